"""`Record`: plain data that is stored as JSON, with its arrays beside it and their axes named."""

import dataclasses
import typing
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from twinsense.errors import CheckpointError
from twinsense.storage import Arrays

Array: TypeAlias = NDArray[Any]

_KINDS: dict[str, type["Record"]] = {}


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
class Record:
    """A frozen dataclass of JSON scalars, records, tuples of records, and arrays.

    An array's field names its axes, as in `weights: Annotated[Array, "input", "output"]`. A class
    that can be stored gives its `kind`. Files depend on all of these names.
    """

    kind: ClassVar[str]
    _axes: ClassVar[dict[str, tuple[str, ...]]]  # for each field, none unless it is an array

    def __init_subclass__(cls, kind: str = "") -> None:
        dataclasses.dataclass(frozen=True, kw_only=True, eq=False)(cls)
        hints = typing.get_type_hints(cls, include_extras=True)
        fields = (field for field in hints if typing.get_origin(hints[field]) is not ClassVar)
        cls._axes = {field: getattr(hints[field], "__metadata__", ()) for field in fields}
        if kind:
            cls.kind, _KINDS[kind] = kind, cls

    def describe(self, name: str) -> tuple[dict[str, Any], Arrays]:
        """Its JSON, and its own arrays, not copies, under names that start with `name`."""
        arrays: Arrays = {}

        def described(value: Any, path: str, axes: tuple[str, ...] = ()) -> Any:
            if isinstance(value, np.ndarray):
                arrays[path] = value
                return {"array": path, "axes": list(axes)}
            if isinstance(value, tuple):
                return [described(part, f"{path}.{index}") for index, part in enumerate(value)]
            if not isinstance(value, Record):
                return value
            return {"kind": value.kind} | {
                field: described(getattr(value, field), f"{path}.{field}", axes)
                for field, axes in value._axes.items()
            }

        return described(self, name), arrays

    @classmethod
    def rebuild(cls, description: dict[str, Any], arrays: Arrays) -> Self:
        """The record that `describe` was called on. An array's axes can come in any order."""

        def rebuilt(value: Any, axes: tuple[str, ...] = ()) -> Any:
            if axes and value is not None:
                return arrays[value["array"]].transpose([value["axes"].index(a) for a in axes])
            if isinstance(value, list):
                return tuple(map(rebuilt, value))
            if not isinstance(value, dict):
                return value
            kind = _KINDS[value["kind"]]
            fields = {field: part for field, part in value.items() if field != "kind"}
            return kind(**{key: rebuilt(part, kind._axes[key]) for key, part in fields.items()})

        try:
            record = rebuilt(description)
        except (KeyError, TypeError, ValueError) as error:
            raise CheckpointError(f"its {cls.kind} is not as the format has it: {error}") from None
        if not isinstance(record, cls):
            raise CheckpointError(f"it holds something else in place of its {cls.kind}")
        return record

    def equals(self, other: "Record") -> bool:
        """Whether all of their values are the same."""
        (ours, our_arrays), (theirs, their_arrays) = self.describe(""), other.describe("")
        return ours == theirs and all(
            np.array_equal(array, their_arrays[name], equal_nan=True)
            for name, array in our_arrays.items()
        )
