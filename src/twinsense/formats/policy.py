"""A stored policy: from flat observations to readings, through a rule, to flat actions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twinsense.errors import DataError
from twinsense.formats.familiarity import Landmarks
from twinsense.formats.past import MOST_SLOTS, Slot
from twinsense.formats.records import Array, Record
from twinsense.formats.spaces import Bounds, Gates, Leeway, StoredActions, StoredSensors, by_head

LOWEST_EXPONENT = -60.0  # so that only a masked option has probability 0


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


class StoredPolicy(Record, kind="policy"):
    """All that it takes to act."""

    sensors: StoredSensors
    actions: StoredActions
    gates: Gates | None = None  # if observations carry a mask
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
        allowed = self.actions.flags(len(readings), mask)
        if gates := self.gates:
            allowed &= (readings + self.sensors.start)[:, gates.sensors] != gates.closed_at
        leeway = self.actions.leeway(allowed, bounds, guide)
        readings = np.pad(readings, [(0, 0), (0, MOST_SLOTS * bool(self.past))])
        if not (self.past and len(readings)):
            return self.respond(readings, leeway)
        answers, lines = [], []
        if np.shape(episode_start) not in ((), (len(readings),)):
            raise DataError(f"episode_start must be one flag, or {len(readings)} of them")
        starts = np.broadcast_to(episode_start, len(readings))
        taken = None if applied is None else self.actions.for_rows(applied, "applied", len(starts))
        for row, now in enumerate(readings):
            if starts[row] or not row:
                lines = [slot.begin(now) for slot in self.past]
            for slot, line in zip(self.past, lines, strict=True):
                now[slot.reading] = slot.read(line, now)
            answers.append(self.respond(now[None], leeway.of(row)))
            action = answers[-1].actions[0] if taken is None else taken[row]
            shares, pairs = self.actions.shares(action), zip(self.past, lines, strict=True)
            lines = [slot.advance(line, now, shares) for slot, line in pairs]
        return Answers(*map(np.concatenate, zip(*answers, strict=True)))

    def respond(self, readings: Array, leeway: Leeway) -> Answers:
        """To rows of readings that have their slots' too."""
        if self.rule.leash:
            leeway = self.rule.leash.advise(readings, leeway, self.actions)
        values, scores, probabilities, choices = self.rule.judge(readings, leeway, self.actions)
        return Answers(values, scores, probabilities, self.actions.decode(choices))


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
