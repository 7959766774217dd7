"""The rule of `default` for stepped actions: a sum of table look-ups and a small hidden layer."""

import itertools
from typing import Annotated

import numpy as np

from twinsense.formats.policy import Rule, Verdict, boltzmann
from twinsense.formats.records import Array, Record
from twinsense.formats.spaces import Leeway, StoredActions, by_head

KNOTS = 17  # and as many rows in a fine table
COARSENESS = 4  # a coarse table has a row at every fourth knot


def couples(count: int) -> int:
    """How many ways there are to take two of this many."""
    return count * (count - 1) // 2


class Single(Record, kind="single"):
    """The tables of one sensor. A categorical one has no knots, and a row for each category."""

    sensor: int
    knots: Annotated[Array | None, "knot"]  # readings, in order; ties are possible
    resting: float | None  # at this reading, every table that has this sensor adds nothing
    coarse: Annotated[Array, "row", "output"]
    fine: Annotated[Array, "row", "output"]
    to_hidden: Annotated[Array, "row", "unit"]  # a coarse table, into the hidden units

    def __post_init__(self) -> None:
        knots = self.knots
        if knots is not None and not (len(knots) == KNOTS and np.all(np.diff(knots) >= 0)):
            raise ValueError(f"sensor {self.sensor} needs {KNOTS} knots, in order")

    def awake(self, readings: Array) -> Array:
        """Whether it is away from its resting value, in each row of readings."""
        return np.asarray(readings[:, self.sensor] != self.resting)

    def place(self, readings: Array, coarse: bool) -> Array:
        """Where each row of readings lies in a table. Among equal knots, it is at the last."""
        reading = readings[:, self.sensor]
        if self.knots is None:
            return reading
        below = np.maximum(np.searchsorted(self.knots, reading, side="right") - 1, 0)
        low, high = self.knots[below], self.knots[np.minimum(below + 1, KNOTS - 1)]
        beyond = (np.clip(reading, low, high) - low) / np.where(high > low, high - low, 1)
        return np.asarray((below + beyond) / (COARSENESS if coarse else 1))


class Pair(Record, kind="pair"):
    """The tables of two sensors, each of which also has a `Single`.

    Where a sensor has more categories than a table has rows for it, they wrap round.
    """

    first: int
    second: int
    coarse: Annotated[Array, "first", "second", "output"]
    fine: Annotated[Array, "first", "second", "output"]


class Flags(Record, kind="flags"):
    """A row for every two of some sensors that rest. It is added while neither does.

    The couples of places come in the order (0, 1), (0, 2), (1, 2), (0, 3) and so on.
    """

    sensors: tuple[int | None, ...]  # None at a place that is free
    rows: Annotated[Array, "couple", "output"]

    def __post_init__(self) -> None:
        if len(self.rows) != couples(len(self.sensors)):
            raise ValueError("there must be a row for every two flags")

    def held(self) -> list[tuple[int, int, Array]]:
        """Each couple of sensors whose row is not blank, and that row."""
        every = [(a, b) for place, a in enumerate(self.sensors) for b in self.sensors[:place]]
        return [
            (a, b, row)
            for (a, b), row in zip(every, self.rows, strict=True)
            if a is not None and b is not None and row.any()
        ]


class TableRule(Rule, kind="tables"):
    """The outputs are V, then a score for each option. Each head is a Boltzmann choice."""

    level: float  # a value, in the reward's units, is level + unit x the output
    unit: float
    beta: float  # the inverse temperature, for the scores as they come out
    bias: Annotated[Array, "output"]
    singles: tuple[Single, ...]
    pairs: tuple[Pair, ...]
    flags: Flags
    hidden_bias: Annotated[Array, "unit"]
    from_hidden: Annotated[Array, "unit", "output"]

    def __post_init__(self) -> None:
        sensors = {single.sensor for single in self.singles}
        paired = all(len({pair.first, pair.second} & sensors) == 2 for pair in self.pairs)
        if not paired or len(sensors) < len(self.singles):
            raise ValueError("each sensor in use needs one single table, and a pair two sensors")
        if not set(self.flags.sensors) <= {None, *sensors}:
            raise ValueError("each flag needs a single table")

    def outputs(self, readings: Array) -> Array:
        """(rows, outputs)"""
        singles = {single.sensor: single for single in self.singles}
        outputs = np.zeros((len(readings), 1)) + self.bias
        hidden = np.zeros((len(readings), 1)) + self.hidden_bias
        for single in self.singles:
            outputs += _look_up(single.coarse, readings, [single], coarse=True)
            outputs += _look_up(single.fine, readings, [single], coarse=False)
            hidden += _look_up(single.to_hidden, readings, [single], coarse=True)
        for pair in self.pairs:
            both = [singles[pair.first], singles[pair.second]]
            outputs += _look_up(pair.coarse, readings, both, coarse=True)
            outputs += _look_up(pair.fine, readings, both, coarse=False)
        for first, second, row in self.flags.held():
            outputs[singles[first].awake(readings) & singles[second].awake(readings)] += row
        return np.asarray(outputs + np.maximum(hidden, 0) @ self.from_hidden)

    def judge(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Verdict:
        """It reports Q = V + score - the head's mean score under the policy."""
        mask, sizes = leeway.mask, actions.sizes
        values, scores = np.split(self.outputs(readings), [1], axis=1)
        probabilities, choices = boltzmann(scores, mask, sizes, self.beta, leeway.tolls)
        means = np.column_stack([own.sum(axis=1) for own in by_head(probabilities * scores, sizes)])
        q = values + scores - np.repeat(means, sizes, axis=1)
        return Verdict(
            self.level + self.unit * values[:, 0],
            self.level + self.unit * q,
            probabilities,
            choices,
        )


def _look_up(table: Array, readings: Array, sensors: list[Single], coarse: bool) -> Array:
    """Linear interpolation along each sensor's axis."""
    neighbours = []  # for each axis: the rows on either side, and the weight of each
    for single, length in zip(sensors, table.shape, strict=False):
        beyond, below = np.modf(single.place(readings, coarse))
        row, awake = below.astype(int), single.awake(readings)
        neighbours.append(
            [(row % length, (1 - beyond) * awake), ((row + 1) % length, beyond * awake)]
        )
    total = np.zeros((len(readings), table.shape[-1]))
    for corner in itertools.product(*neighbours):
        rows, weights = zip(*corner, strict=True)
        total += np.prod(weights, axis=0)[:, None] * table[rows]
    return total
