"""A stored policy: from flat observations to readings, through a rule, to flat actions."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from twinsense.errors import DataError
from twinsense.formats.familiarity import Landmarks
from twinsense.formats.past import MOST_SLOTS, Slot
from twinsense.formats.records import Array, Record

LOWEST_EXPONENT = -60.0  # so that only a masked option has probability 0

Bounds: TypeAlias = tuple[ArrayLike | None, ArrayLike | None]


class Leeway(NamedTuple):
    """What each row is allowed, and advised. Numbers are shares of each head's range."""

    mask: Array  # (rows, options)
    low: Array  # (rows, heads), for continuous heads; the mask holds the others' bounds
    high: Array  # (rows, heads)
    guide: Array | None  # (rows, heads)
    tolls: Array | None = None  # (rows, options), what each must gain over the guide's

    def of(self, row: int) -> "Leeway":
        """One row's."""
        guide, tolls = (None if each is None else each[[row]] for each in (self.guide, self.tolls))
        return Leeway(self.mask[[row]], self.low[[row]], self.high[[row]], guide, tolls)


class Verdict(NamedTuple):
    """What a rule makes of each row of readings."""

    values: Array  # (rows,)
    scores: Array  # (rows, alternatives)
    probabilities: Array  # (rows, alternatives)
    choices: Array  # (rows, heads), the most likely: an option, or a continuous head's share


class Answers(NamedTuple):
    """For each row, what the agent's `value`, `action_values` and so on would return."""

    values: Array  # (rows,)
    scores: Array  # (rows, alternatives)
    probabilities: Array  # (rows, alternatives)
    actions: Array  # (rows, heads): the most likely, flat and in the plant's own units


class Adviser(Record):
    """What has a say in the leeway before a rule does."""

    def advise(self, readings: Array, leeway: Leeway, actions: "StoredActions") -> Leeway:
        """The leeway that the rule is to keep to."""
        raise NotImplementedError


class Rule(Record):
    """The learned part of a policy."""

    leash: Adviser | None = None  # if it can follow a guide

    def judge(self, readings: Array, leeway: Leeway, actions: "StoredActions") -> Verdict:
        """`readings` has a row for each step: the sensors', then the slots' of the past."""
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
    """Each element of the flat action is a head, whose options lie evenly from `low` to `high`.

    A `continuous` one can be anywhere between them. A `whole` one is then rounded.
    """

    sizes: Annotated[Array, "head"]
    continuous: Annotated[Array, "head"]
    ordered: Annotated[Array, "head"]  # whether it is of a `Box`, and so takes bounds
    low: Annotated[Array, "head"]
    high: Annotated[Array, "head"]
    whole: Annotated[Array, "head"]

    def decode(self, choices: Array) -> Array:
        """Flat actions, from a verdict's (rows, heads)."""
        spacing = (self.high - self.low) / np.where(self.continuous, 1, self.last)
        values = np.minimum(self.low + choices * spacing, self.high)
        return np.asarray(np.where(self.whole, np.rint(values), values))

    @property
    def last(self) -> Array:
        """Each head's last option, or 1 if it has only one."""
        return np.asarray(np.maximum(self.sizes - 1, 1))

    def leeway(
        self, rows: int, mask: ArrayLike, bounds: Bounds | None, guide: ArrayLike | None
    ) -> Leeway:
        """From flags for the options, and flat bounds and guides in the plant's units."""
        shape = rows, int(self.sizes.sum())
        if np.shape(mask) not in ((), shape[1:], shape):
            raise DataError(f"the mask must be {shape[1:]} or {shape}, not {np.shape(mask)}")
        low, high = (None, None) if bounds is None else bounds
        low = np.maximum(self.low, self._each(self.low if low is None else low, "low", rows))
        high = np.minimum(self.high, self._each(self.high if high is None else high, "high", rows))
        low, high = np.where(self.whole, [np.ceil(low), np.floor(high)], [low, high])
        if np.any((low > high) & self.ordered):
            raise DataError("the bounds allow no action; widen them")
        heads = np.repeat(np.arange(len(self.sizes)), self.sizes)
        levels = np.concatenate([np.arange(size) for size in self.sizes])
        values = self.decode(levels[:, None])[np.arange(len(heads)), heads]
        within = (values >= low[:, heads]) & (values <= high[:, heads])
        allowed = np.asarray(mask, bool) & (within | (self.continuous | ~self.ordered)[heads])
        if not all(head.any(axis=1).all() for head in by_head(allowed, self.sizes)):
            raise DataError("the mask allows no action; allow at least one for each choice")
        guides = None if guide is None else self.shares(self._each(guide, "guide", rows))
        return Leeway(allowed, self.shares(low), self.shares(high), guides)

    def _each(self, values: ArrayLike, name: str, rows: int) -> Array:
        given, shape = np.asarray(values, float), (rows, len(self.sizes))
        if given.shape not in ((), shape[1:], shape) or np.isnan(given).any():
            raise DataError(f"{name} must be a number, or {shape[1:]} or {shape} of them")
        return np.broadcast_to(given, shape)

    def shares(self, values: Array) -> Array:
        """Where flat actions lie in their heads' ranges, from 0 to 1."""
        width = np.where(self.high > self.low, self.high - self.low, 1)
        return np.asarray(np.clip((values - self.low) / width, 0, 1))


class StoredPolicy(Record, kind="policy"):
    """All that it takes to act."""

    sensors: StoredSensors
    actions: StoredActions
    past: tuple[Slot, ...] = ()
    rule: Rule
    landmarks: Landmarks | None = None  # of an agent that remembers its steps

    def __post_init__(self) -> None:
        sensors = range(len(self.sensors.start))
        if self.landmarks and not set(self.landmarks.sensors).issubset(sensors):
            raise ValueError("its landmarks name a sensor that it lacks")

    def answer(
        self,
        observations: ArrayLike,
        mask: ArrayLike = True,
        bounds: Bounds | None = None,
        guide: ArrayLike | None = None,
        episode_start: ArrayLike = True,
        applied: ArrayLike | None = None,
    ) -> Answers:
        """See `compute_policy`."""
        readings = self.sensors.read(observations)
        leeway = self.actions.leeway(len(readings), mask, bounds, guide)
        readings = np.pad(readings, [(0, 0), (0, MOST_SLOTS * bool(self.past))])
        if not (self.past and len(readings)):
            return self.respond(readings, leeway)
        answers, lines = [], []
        starts = np.broadcast_to(episode_start, len(readings))
        for row, now in enumerate(readings):
            if starts[row] or not row:
                lines = [slot.begin(now) for slot in self.past]
            for slot, line in zip(self.past, lines, strict=True):
                now[slot.reading] = slot.read(line, now)
            answers.append(self.respond(now[None], leeway.of(row)))
            action = answers[-1].actions[0] if applied is None else np.asarray(applied)[row]
            shares, pairs = self.actions.shares(action), zip(self.past, lines, strict=True)
            lines = [slot.advance(line, now, shares) for slot, line in pairs]
        return Answers(*map(np.concatenate, zip(*answers, strict=True)))

    def respond(self, readings: Array, leeway: Leeway) -> Answers:
        """To rows of readings that have their slots' too."""
        if self.rule.leash:
            leeway = self.rule.leash.advise(readings, leeway, self.actions)
        values, scores, probabilities, choices = self.rule.judge(readings, leeway, self.actions)
        return Answers(values, scores, probabilities, self.actions.decode(choices))


def by_head(options: Array, sizes: Array) -> list[Array]:
    """(rows, options), split into each head's columns."""
    return np.split(options, np.cumsum(sizes)[:-1], axis=1)


def boltzmann(
    scores: Array, mask: Array, sizes: Array, beta: float, tolls: Array | None = None
) -> tuple[Array, Array]:
    """Each head's softmax of beta x score over the allowed options, and its first likeliest.

    With `tolls`, it is sure to take the first allowed option with the highest score less toll.
    """
    shares = []
    if tolls is not None:
        merits = by_head(np.where(mask, scores - tolls, -np.inf), sizes)
        mask = np.hstack([np.arange(own.shape[1]) == own.argmax(1)[:, None] for own in merits])
    for own, allowed in zip(by_head(scores, sizes), by_head(mask, sizes), strict=True):
        best = own.max(axis=1, keepdims=True, where=allowed, initial=-np.inf)
        weights = np.exp(np.clip(beta * (own - best), LOWEST_EXPONENT, 0)) * allowed
        shares.append(weights / weights.sum(axis=1, keepdims=True))
    return np.hstack(shares), np.column_stack([head.argmax(axis=1) for head in shares])
