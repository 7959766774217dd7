"""The base of every agent's settings, and the ranges that their fields can have."""

import copyreg
import dataclasses
import functools
from abc import ABC, abstractmethod
from typing import Annotated, Any, TypeAlias

import msgspec
import numpy as np

from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.spaces.actions import BOX_LEVELS, Actions
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors

Fraction: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0, le=1e300)]
NotNegative: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
Finite: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=10**12)]


def _reduce_limits(limits: msgspec.Meta) -> tuple[Any, ...]:
    given = {name: getattr(limits, name) for name in dir(limits) if not name.startswith("_")}
    return functools.partial(msgspec.Meta, **given), ()


# A script's own settings class reaches a worker by value, with the limits of all its fields.
copyreg.pickle(msgspec.Meta, _reduce_limits)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(ABC):
    """A recipe for a learner. Its fields are the keywords that `make_agent` takes."""

    gamma: Fraction = 0.99
    max_bytes: Annotated[int, msgspec.Meta(gt=0)] | Positive = 2 * 2**30

    def changed(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != _default(field)}

    def lay_out(self, action_space: Space) -> Actions:
        """The heads and options that the learner chooses among."""
        return Actions(action_space, BOX_LEVELS)

    def keeper(self, learner: Learner) -> Keeper:
        """What tells the learner's policy from the rest of its state, for checkpoints."""
        return Keeper(learner)

    @abstractmethod
    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        """The memory that `build` would take. Raises if the learner cannot serve these spaces."""

    @abstractmethod
    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> Learner:
        """A new learner, with any random start drawn from `source`."""


def _default(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()
