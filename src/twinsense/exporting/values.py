"""Arithmetic on arrays whose axes have names: the language in which a policy is described.

A value is the same all along any axis that it lacks, so a matrix product is
`(inputs * weights).sum(row)`. Nothing is computed here, and what is trivial is left out.

>>> sensor = Axis("sensor", 3)
>>> readings = Input(name="readings", axes=(sensor,))
>>> readings * table("gain", [1.0, 1.0, 1.0], sensor) + 0 is readings
True
"""

import dataclasses
import enum
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from twinsense.formats.records import Array

Operand: TypeAlias = "Value | float"


class Axis(NamedTuple):
    """Its name is also that of the loop's counter."""

    name: str
    size: int


class Kind(enum.Enum):
    """What a value's elements are."""

    REAL = enum.auto()
    WHOLE = enum.auto()
    FLAG = enum.auto()


# What `Apply` can do. A printer has one line for each.
FUNCTIONS: dict[str, Any] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "modulo": np.mod,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": np.less,
    "at_most": np.less_equal,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "where": np.where,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "truncate": np.trunc,  # from REAL to WHOLE
    "real": np.asarray,  # from WHOLE to REAL
}
RESULTS = {"truncate": Kind.WHOLE, "real": Kind.REAL}
RESULTS |= dict.fromkeys(("less", "at_most", "equal"), Kind.FLAG)
NEUTRAL = {"add": 0, "multiply": 1, "and": True, "or": False, "minimum": np.inf, "maximum": -np.inf}
ABSORBING = {"multiply": 0, "and": False, "or": True}


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Value:
    """An array that the exported program can work out."""

    axes: tuple[Axis, ...] = ()
    kind: Kind = Kind.REAL
    parts: tuple["Value", ...] = ()  # what it is made from
    name: str = ""

    def __add__(self, other: Operand) -> "Value":
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> "Value":
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> "Value":
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> "Value":
        return apply("divide", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return apply("divide", other, self)

    def __mod__(self, other: Operand) -> "Value":
        return apply("modulo", self, other)

    def __lt__(self, other: Operand) -> "Value":
        return apply("less", self, other)

    def __gt__(self, other: Operand) -> "Value":
        return apply("less", other, self)

    def __le__(self, other: Operand) -> "Value":
        return apply("at_most", self, other)

    def __ge__(self, other: Operand) -> "Value":
        return apply("at_most", other, self)

    def __and__(self, other: "Value") -> "Value":
        return apply("and", self, other)

    def __or__(self, other: "Value") -> "Value":
        return apply("or", self, other)

    def __invert__(self) -> "Value":
        return apply("not", self)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def equals(self, other: Operand) -> "Value":
        """Element by element."""
        return apply("equal", self, other)

    def clip(self, low: Operand = -np.inf, high: Operand = np.inf) -> "Value":
        """Where they cross, `high` wins."""
        return apply("minimum", apply("maximum", self, low), high)

    def at(self, axis: Axis, index: "Value | int") -> "Value":
        """The elements at these places along an axis. Every index must be in range."""
        index = index if isinstance(index, Value) else literal(index)
        if axis not in self.axes:
            return self
        if isinstance(self, Counter):
            return index
        axes = _union([[each for each in self.axes if each != axis], index.axes])
        return Lookup(axes=axes, kind=self.kind, parts=(self, index), axis=axis)

    def sum(self, *axes: Axis, start: Operand = 0) -> "Value":
        """Over these axes, the first in the outermost loop."""
        return self.fold("add", axes, start)

    def fold(self, function: str, axes: Iterable[Axis], start: Operand) -> "Value":
        """Combine `start` with all the elements along these axes, by add, minimum or maximum."""
        over, start = tuple(axes), _like(self, start)
        if not all(axis.size for axis in over) or _is(self, NEUTRAL[function]):
            return start
        left = _union([[axis for axis in self.axes if axis not in over], start.axes])
        return Fold(axes=left, kind=self.kind, parts=(self, start), function=function, over=over)

    def kept(self, name: str) -> "Value":
        """Worked out once, into an array. Any other value is worked out wherever it is used."""
        return self._as(Kept, name)

    def called(self, name: str) -> "Value":
        """Worked out one element at a time, into a variable, as early as its loops allow."""
        return self._as(Local, name)

    def walk(self, seen: set["Value"]) -> Iterator["Value"]:
        """All that it is made from and then itself, but for those that have been seen."""
        if self not in seen:
            seen.add(self)
            for part in self.parts:
                yield from part.walk(seen)
            yield self

    def _as(self, variable: type["Value"], name: str) -> "Value":
        if not self.parts or isinstance(self, Kept | Joined):
            return self
        return variable(axes=self.axes, kind=self.kind, parts=(self,), name=name)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Constant(Value):
    """A table, or with no axes a number. An infinity stands for the largest number in use."""

    data: Array


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Input(Value):
    """What the caller gives. One with a `default` can be left out."""

    default: float | None = None
    meaning: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Apply(Value):
    """One of the `FUNCTIONS`, element by element."""

    function: str


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Lookup(Value):
    """See `Value.at`."""

    axis: Axis


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Fold(Value):
    """See `Value.fold`."""

    function: str
    over: tuple[Axis, ...]


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Joined(Value):
    """See `join`. It is kept in an array."""

    along: tuple[Axis, ...]  # one for each part


class Counter(Value):
    """0, 1, 2 and so on along its axis."""


class Kept(Value):
    """See `Value.kept`."""


class Local(Value):
    """See `Value.called`."""


def table(name: str, data: ArrayLike, *axes: Axis) -> Value:
    """Numbers that are known now. Their type gives the kind."""
    axes = tuple(axis for axis in axes if axis.size != 1)
    array = np.reshape(data, [axis.size for axis in axes])
    kind = {"f": Kind.REAL, "b": Kind.FLAG}.get(array.dtype.kind, Kind.WHOLE)
    if array.size and np.all(array == array.flat[0]):
        return Constant(kind=kind, data=np.asarray(array.flat[0]))
    if kind is Kind.WHOLE and array.size and np.array_equal(array, np.arange(array.size)):
        return counter(*axes)
    return Constant(axes=axes, kind=kind, name=name, data=array)


def literal(number: float) -> Value:
    """A float, an int or a bool."""
    return table("", number)


def counter(axis: Axis) -> Value:
    """Each element's own index."""
    return literal(0) if axis.size == 1 else Counter(axes=(axis,), kind=Kind.WHOLE)


def join(name: str, *pieces: tuple[Value, Axis]) -> tuple[Value, Axis]:
    """Vectors end to end, and their new axis, which takes this name with `_at`."""
    pieces = tuple(piece for piece in pieces if piece[1].size)
    if len(pieces) == 1:
        return pieces[0][0].kept(name), pieces[0][1]
    axis = Axis(f"{name}_at", sum(along.size for _, along in pieces))
    if not pieces:
        return literal(0.0), axis
    parts, along = zip(*pieces, strict=True)
    return Joined(axes=(axis,), kind=parts[0].kind, parts=parts, name=name, along=along), axis


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    """Both may be worked out, so neither may divide by zero or index out of range."""
    model = otherwise if isinstance(otherwise, Value) else literal(otherwise)
    model = chosen if isinstance(chosen, Value) else model
    options = _like(model, chosen), _like(model, otherwise)
    if isinstance(condition, Constant) and not condition.axes:
        return options[not condition.data]
    parts = condition, *options
    axes = _union(part.axes for part in parts)
    return Apply(axes=axes, kind=model.kind, parts=parts, function="where")


def apply(function: str, *operands: Operand) -> Value:
    """The operands are of one kind, which a plain number takes on."""
    model = next(each for each in operands if isinstance(each, Value))
    neutral = {"subtract": 0, "divide": 1}.get(function, NEUTRAL.get(function))
    if isinstance(operands[-1], float) and operands[-1] == neutral:  # even for a WHOLE model
        return model
    parts = tuple(_like(model, each) for each in operands)
    if any(part.kind is not model.kind for part in parts):
        raise TypeError(f"cannot {function} {[part.kind.name for part in parts]}")
    kind = RESULTS.get(function, model.kind)
    numbers = [part.data for part in parts if isinstance(part, Constant) and not part.axes]
    if len(numbers) == len(parts):
        return Constant(kind=kind, data=np.asarray(FUNCTIONS[function](*numbers)))
    if _is(parts[-1], neutral):
        return parts[0]
    if _is(parts[0], NEUTRAL.get(function)):
        return parts[1]
    for part in parts:
        if _is(part, ABSORBING.get(function)):
            return part
    axes = _union(part.axes for part in parts)
    return Apply(axes=axes, kind=kind, parts=parts, function=function)


def tanh(value: Value) -> Value:
    """By way of exp, since Structured Text has no such function."""
    return 1 - 2 / (apply("exp", value.clip(-20, 20) * 2) + 1)


def _like(model: Value, operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    return Constant(kind=model.kind, data=np.asarray(operand))


def _is(value: Value, number: float | None) -> bool:
    return isinstance(value, Constant) and not value.axes and value.data.item() == number


def _union(groups: Iterable[Iterable[Axis]]) -> tuple[Axis, ...]:
    return tuple(dict.fromkeys(axis for group in groups for axis in group))
