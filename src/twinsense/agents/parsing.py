"""Keywords as a checked record, and a record as plain data."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np

from twinsense.errors import TwinsenseError, unknown

Record = TypeVar("Record")


def parse(record: type[Record], values: Mapping[str, Any], kind: str = "setting") -> Record:
    """A dataclass from keywords, with each name and value checked against its fields."""
    fields = {field.name: field for field in dataclasses.fields(record)}  # type: ignore[arg-type]
    hints, checked = typing.get_type_hints(record, include_extras=True), {}
    for name, value in values.items():
        if name not in fields:
            raise unknown(kind, name, fields)
        try:
            checked[name] = msgspec.convert(plain(value), hints[name])
        except msgspec.ValidationError as error:
            raise TwinsenseError(f"bad {kind} {name}: {error}") from None
    for name, field in fields.items():
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.init and name not in checked:
            raise TwinsenseError(f"the {kind} {name} is missing")
    try:
        return record(**checked)
    except ValueError as error:  # from the record's own checks
        raise TwinsenseError(f"bad {kind}: {error}") from None


def plain(value: Any) -> Any:
    """`value` in JSON's types."""
    return msgspec.to_builtins(value, enc_hook=_from_numpy)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TwinsenseError(f"a setting or a note must be a number, a string or a list, not {value!r}")
