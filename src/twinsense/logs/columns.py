"""`Columns`: arrays, data frames and nests of them, as flat columns that are not copied."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints
from twinsense.spaces.leaves import UNBOUNDED, Space
from twinsense.spaces.names import Names

Column: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Columns:
    """A log's sensors or its actions."""

    values: list[Column]  # each (rows,), with NaN for a cell that holds no number
    names: Names
    form: Space  # how one row nests, with a Box for each array

    @classmethod
    def flat(cls, values: Sequence[Column], names: Sequence[Any], field: str) -> Self:
        """A table's columns. Labels that are not text, as pandas' 0, 1, 2, are not names."""
        form = _box((len(values),))
        columns = cls(list(values), Names(form, field), form)
        if all(isinstance(name, str) and name.strip() for name in names):
            columns.names.give([name.strip() for name in names])
        return columns

    @classmethod
    def of(cls, data: Any, field: str, rows: int | None = None) -> "Columns":
        """`rows` is about how many there are, which tells a tuple of rows from one of parts."""
        if isinstance(data, Columns):
            return data
        values: list[Column] = []
        form = _take_apart(data, field, rows, values)
        if not values:
            raise DataError(f"{field} has no columns")
        if len(lengths := sorted(set(map(len, values)))) > 1:
            raise DataError(f"parts of {field} have {lengths[0]:,} rows, and others {lengths[1]:,}")
        columns = cls(values, Names(form, field), form)
        if is_frame(data):
            return cls.flat(values, list(data.columns), field)
        if isinstance(name := getattr(data, "name", None), str) and name and len(values) == 1:
            columns.names.give([name])  # a series
        return columns

    @property
    def rows(self) -> int:
        """How many each column has."""
        return len(self.values[0])

    def take(self, rows: Ints, columns: Sequence[int]) -> Floats:
        """(rows, columns)"""
        block = np.empty((len(rows), len(columns)))
        for place, column in enumerate(columns):
            block[:, place] = self.values[column][rows]
        return block


def is_frame(data: Any) -> bool:
    """Whether it is a data frame, of pandas or of polars."""
    return hasattr(data, "columns") and hasattr(data, "dtypes")


def usable(column: Column) -> Bools:
    """Which cells hold a reading. Historians also write 3.4e38 for none."""
    return np.abs(column) < np.float64(UNBOUNDED)


def _take_apart(data: Any, field: str, rows: int | None, values: list[Column]) -> Space:
    """Add its columns to `values`, and return the form of a row."""
    if is_frame(data):
        if len(set(labels := list(data.columns))) < len(labels):
            twice = next(label for label in labels if labels.count(label) > 1)
            raise DataError(f"{field} has two columns called {twice!r}; rename or drop one")
        values += [_numbers(np.asarray(data[name]), f"{field}[{name!r}]") for name in labels]
        return _box((len(labels),))
    if isinstance(data, Mapping):
        parts = ((key, _take_apart(data[key], f"{field}[{key!r}]", rows, values)) for key in data)
        return spaces.Dict(list(parts))
    if isinstance(data, tuple) and rows is not None and _holds_parts(data, rows):
        return _take_parts(data, field, rows, values)
    try:
        if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
            by_key = {key: [row[key] for row in data] for key in data[0]}
            return _take_apart(by_key, field, rows, values)
        if isinstance(data, list | tuple) and data and _is_nest(data[0]):
            return _take_parts(list(map(list, zip(*data, strict=True))), field, rows, values)
        array = np.asarray(data)
    except DataError:
        raise
    except (ValueError, KeyError, TypeError):
        raise DataError(f"the rows of {field} differ in their shape or their keys") from None
    if not array.ndim:
        raise DataError(f"{field} must have a row for each step, and not be {data!r:.80}")
    table = array.reshape(len(array), math.prod(array.shape[1:]))
    values += [_numbers(column, field) for column in table.T]
    return _box(array.shape[1:])


def _take_parts(parts: Sequence[Any], field: str, rows: int | None, values: list[Column]) -> Space:
    return spaces.Tuple(
        [_take_apart(part, f"{field}[{place}]", rows, values) for place, part in enumerate(parts)]
    )


def _holds_parts(data: tuple[Any, ...], rows: int) -> bool:
    parts = (isinstance(part, Mapping | tuple) or np.shape(part)[:1] >= (rows,) for part in data)
    return len(data) not in (rows, rows + 1) and all(parts)


def _is_nest(row: Any) -> bool:
    return isinstance(row, tuple) and not all(map(np.isscalar, row))


def _numbers(column: Column, field: str) -> Column:
    if column.ndim > 1:
        raise DataError(f"{field} has an array in each cell; give each element a column")
    if column.dtype.kind in "fiub":
        return column
    if column.dtype.kind in "OUT":
        from twinsense.logs.cells import read_column

        if usable(numbers := read_column(column, field)).any():
            return numbers
    raise DataError(
        f"{field} holds no numbers, but {column[:1].tolist()!s:.60} and the like; leave it out, "
        "and if it holds time stamps, pass it as time="
    )


def _box(shape: tuple[int, ...]) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape, np.float64)
