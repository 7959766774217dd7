"""The base of every agent's settings, and how keywords become them."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, TypeVar, cast

import msgspec
import numpy as np

from twinsense.agents.learner import Learner
from twinsense.errors import TwinsenseError, unknown
from twinsense.spaces.actions import Actions
from twinsense.spaces.sensors import Sensors

Fraction: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0, le=1e300)]
NotNegative: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
Finite: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=10**12)]

Record = TypeVar("Record")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(ABC):
    """A recipe for a learner. Its fields are the keywords that `make_agent` takes."""

    gamma: Fraction = 0.99
    max_bytes: Positive = 2 * 2**30

    @abstractmethod
    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        """The memory that `build` would take. Raises if the learner cannot serve these spaces."""

    @abstractmethod
    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> Learner:
        """A new learner, with any random start drawn from `source`."""


def parse(record: type[Record], values: Mapping[str, Any], kind: str = "setting") -> Record:
    """A dataclass from keywords, with each name and value checked against its fields."""
    fields = [field.name for field in dataclasses.fields(record)]  # type: ignore[arg-type]
    for name in values:
        if name not in fields:
            raise unknown(kind, name, fields)
    try:
        converted: Any = msgspec.convert(plain(dict(values)), record)
        # msgspec leaves defaults off the instance, and `plain` would then leave them out of files.
        return cast(Record, dataclasses.replace(converted))
    except msgspec.ValidationError as error:
        reason, _, place = str(error).partition(" - at `$.")
        raise TwinsenseError(
            f"bad {kind} {place.rstrip('`')}: {reason}".replace(" :", ":")
        ) from None


def plain(value: Any) -> Any:
    """`value` in JSON's types."""
    return msgspec.to_builtins(value, enc_hook=_from_numpy)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TwinsenseError(f"a setting must be a number, a string or a list, not {value!r}")
