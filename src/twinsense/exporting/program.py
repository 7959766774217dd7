"""`Program`: one step of a frozen policy, ready to be printed, and what it computes."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from twinsense.exporting.values import (
    FUNCTIONS,
    Apply,
    Axis,
    Constant,
    Counter,
    Fold,
    Input,
    Joined,
    Kind,
    Lookup,
    Value,
)
from twinsense.formats.records import Array


class Precision(NamedTuple):
    """The type of real numbers, and the largest in use: one that leaves room for sums."""

    real: type[np.floating[Any]]
    largest: float

    def cast(self, data: Any, kind: Kind) -> Array:
        """Numbers as the exported program holds them."""
        if kind is Kind.REAL:
            return np.asarray(np.asarray(data, float).clip(-self.largest, self.largest), self.real)
        return np.asarray(data, bool if kind is Kind.FLAG else np.int64)


SINGLE, DOUBLE = Precision(np.float32, 1e30), Precision(np.float64, 1e300)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Program:
    """From `readings`, `past` and the `extras` to an action. A past that starts with 0 is blank."""

    in_use: list[int]  # which elements of an observation `readings` holds
    readings: Input
    past: Input
    extras: tuple[Input, ...]  # masks, bounds and the guide, as far as it has them
    head: Axis  # the action's
    action: Value
    next_past: Value  # along the axis of `past`
    fault: Value
    familiarity: Value | None  # of `readings` alone
    remembers: bool  # whether the past matters even while all readings are good

    def run(self, given: dict[str, Any], precision: Precision) -> dict[str, Array]:
        """What every printed form must compute, from inputs by name."""
        evaluate = _Evaluation(given, precision)
        with np.errstate(all="ignore"):
            return {name: evaluate(*output) for name, output in self.outputs().items()}

    def names(self) -> set[str]:
        """Those of its inputs, its outputs and its axes."""
        seen: set[Value] = set()
        values = [each for value, _ in self.outputs().values() for each in value.walk(seen)]
        axes = {axis.name for value in values for axis in value.axes} | {self.head.name}
        return axes | {"readings", "past", *self.outputs(), *(each.name for each in self.extras)}

    def outputs(self) -> dict[str, tuple[Value, tuple[Axis, ...]]]:
        """Each by its name, with its axes."""
        return {
            "action": (self.action, (self.head,)),
            "next_past": (self.next_past, self.past.axes),
            "fault": (self.fault, ()),
        } | ({"familiarity": (self.familiarity, ())} if self.familiarity else {})


def shape(axes: tuple[Axis, ...]) -> list[int]:
    """Of an array with these axes."""
    return [axis.size for axis in axes]


class _Evaluation:
    def __init__(self, given: dict[str, Any], precision: Precision) -> None:
        self.given, self.precision = given, precision
        self.own = functools.cache(self._own)

    def __call__(self, value: Value, axes: tuple[Axis, ...]) -> Array:
        """The value, spread over these axes."""
        order = [value.axes.index(axis) for axis in axes if axis in value.axes]
        sizes = [axis.size if axis in value.axes else 1 for axis in axes]
        return np.broadcast_to(self.own(value).transpose(order).reshape(sizes), shape(axes))

    def _own(self, value: Value) -> Array:
        axes, parts = value.axes, value.parts
        result: Any
        match value:
            case Constant():
                result = self.precision.cast(value.data, value.kind)
            case Input():
                absent = self.precision.cast(value.default or 0, value.kind)
                result = np.broadcast_to(self.given.get(value.name, absent), shape(axes))
            case Counter():
                result = np.arange(axes[0].size)
            case Apply():
                result = FUNCTIONS[value.function](*(self(part, axes) for part in parts))
            case Lookup():
                source, index = parts
                places = dict(zip(axes, np.indices(shape(axes), sparse=True), strict=True))
                places[value.axis] = self(index, axes)
                result = self.own(source)[tuple(places[axis] for axis in source.axes)]
            case Fold():
                function, over = FUNCTIONS[value.function], tuple(range(len(value.over)))
                folded = function.reduce(self(parts[0], value.over + axes), over)
                result = function(self(parts[1], axes), folded)
            case Joined():
                pieces = zip(parts, value.along, strict=True)
                result = np.concatenate([self(part, (axis,)) for part, axis in pieces])
            case _:
                result = self.own(parts[0])
        return np.asarray(result, self.precision.cast(0, value.kind).dtype)
