"""A stored policy: from flat observations to readings, through a rule, to flat actions."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twinsense.errors import DataError
from twinsense.formats.records import Array, Record

LOWEST_EXPONENT = -60.0  # so that only a masked option has probability 0


class Verdict(NamedTuple):
    """What a rule makes of each row of readings."""

    values: Array  # (rows,)
    scores: Array  # (rows, alternatives)
    probabilities: Array  # (rows, alternatives)
    choices: Array  # (rows, heads), the most likely


class Answers(NamedTuple):
    """For each row, what the agent's `value`, `action_values` and so on would return."""

    values: Array  # (rows,)
    scores: Array  # (rows, alternatives)
    probabilities: Array  # (rows, alternatives)
    actions: Array  # (rows, elements): the most likely, flat and in the plant's own units


class Rule(Record):
    """The learned part of a policy."""

    def judge(self, readings: Array, mask: Array, sizes: Array) -> Verdict:
        """`mask` is (rows, options), and `sizes` counts each head's options."""
        raise NotImplementedError


class StoredSensors(Record, kind="sensors"):
    """A reading is an element of the observation, less its `start`."""

    start: Annotated[Array, "sensor"]
    categories: Annotated[Array, "sensor"]  # 0 for a continuous sensor

    def read(self, observations: ArrayLike) -> Array:
        """(rows, sensors)"""
        rows = np.atleast_2d(np.asarray(observations, float))
        if rows.shape[1:] != self.start.shape:
            raise DataError(f"observations must be (rows, {len(self.start)}), not {rows.shape}")
        readings: Array = rows - self.start
        counted = (readings == np.rint(readings)) & (readings >= 0) & (readings < self.categories)
        if len(bad := np.argwhere(~np.where(self.categories, counted, np.isfinite(readings)))):
            row, sensor = bad[0]
            raise DataError(f"observation {row}: sensor {sensor} cannot be {rows[row, sensor]}")
        return readings


class StoredActions(Record, kind="actions"):
    """An element of the action is min(low + rank spacing, high), rounded if it is `whole`.

    Its rank is the sum, over its heads, of the choice times the place value.
    """

    sizes: Annotated[Array, "head"]
    element: Annotated[Array, "head"]
    place_value: Annotated[Array, "head"]
    low: Annotated[Array, "element"]
    high: Annotated[Array, "element"]
    spacing: Annotated[Array, "element"]
    whole: Annotated[Array, "element"]

    def decode(self, choices: Array) -> Array:
        """(rows, elements), from (rows, heads)."""
        ranks = np.zeros((len(choices), len(self.low)), np.int64)
        np.add.at(ranks.T, self.element, (choices * self.place_value).T)
        values = np.minimum(self.low + ranks * self.spacing, self.high)
        return np.where(self.whole, np.rint(values), values)


class StoredPolicy(Record, kind="policy"):
    """All that it takes to act."""

    sensors: StoredSensors
    actions: StoredActions
    rule: Rule

    def answer(self, observations: ArrayLike, mask: ArrayLike = True) -> Answers:
        """See `compute_policy`."""
        readings, sizes = self.sensors.read(observations), self.actions.sizes
        shape = len(readings), int(sizes.sum())
        if np.shape(mask) not in ((), shape[1:], shape):
            raise DataError(f"the mask must be {shape[1:]} or {shape}, not {np.shape(mask)}")
        allowed = np.broadcast_to(np.asarray(mask, bool), shape)
        if not all(head.any(axis=1).all() for head in by_head(allowed, sizes)):
            raise DataError("the mask allows no action; allow at least one for each choice")
        values, scores, probabilities, choices = self.rule.judge(readings, allowed, sizes)
        return Answers(values, scores, probabilities, self.actions.decode(choices))


def by_head(options: Array, sizes: Array) -> list[Array]:
    """(rows, options), split into each head's columns."""
    return np.split(options, np.cumsum(sizes)[:-1], axis=1)


def boltzmann(scores: Array, mask: Array, sizes: Array, beta: float) -> tuple[Array, Array]:
    """Each head's softmax of beta x score over the allowed options, and its first likeliest."""
    shares = []
    for own, allowed in zip(by_head(scores, sizes), by_head(mask, sizes), strict=True):
        best = own.max(axis=1, keepdims=True, where=allowed, initial=-np.inf)
        weights = np.exp(np.clip(beta * (own - best), LOWEST_EXPONENT, 0)) * allowed
        shares.append(weights / weights.sum(axis=1, keepdims=True))
    return np.hstack(shares), np.column_stack([head.argmax(axis=1) for head in shares])
