"""A sample of a log's steps, as examples of what its controller does."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.formats.dense import FARTHEST_INPUT, Input
from twinsense.formats.guidance import Habit
from twinsense.formats.past import Slot
from twinsense.formats.spaces import StoredActions, by_head
from twinsense.jit import Bools, Floats, Ints, kernel
from twinsense.logs.reading import Reading

MOST_ROWS, MOST_CELLS = 24_576, 2**22  # of the sample
STRETCH = 1024  # consecutive steps, in a sample of a longer log
BLOCKS, HELD_OUT = 84, 6  # the sample is cut into this many, and one in this many is held out
SETTLING = 96  # steps after a break, in which a controller may still remember what came before
MOST_SENSORS, MOST_CATEGORIES = 64, 1024  # that a habit reads, and that one of them has
EXACT, SURE = 2e-4, 1e-3  # a miss of this share of a range, or of the choices, is as good as none
UNEXPLAINED = 1e-3  # so is this share of an action's variance
WILD = 10.0  # usual ranges, beyond which a reading is a fault
HEADROOM = 1.25  # so that no usual reading, however rare, is clipped as a habit's input
LARGEST = 1e100  # so that a reading's square is finite

Cue: TypeAlias = int | Slot
"""What a controller may act on: a sensor, or something of the past."""


class Clone(NamedTuple):
    """A habit whose readings are these cues, in order."""

    cues: list[Cue]
    habit: Habit


class Examples:
    """Each array has a row for each step."""

    def __init__(
        self, log: Reading, categories: Ints, heads: Heads, actions: StoredActions
    ) -> None:
        self.steps, self.categories, self.heads, self.actions = len(log), categories, heads, actions
        width = int(np.clip(categories, 1, MOST_CATEGORIES).sum()) + int(heads.first[-1])
        most = min(max(MOST_CELLS // width, STRETCH), MOST_ROWS)
        length = len(log) if len(log) <= most else STRETCH
        starts = np.linspace(0, len(log) - length, min(most, len(log)) // length).astype(int)
        blocks = [log.block(slice(start, start + length)) for start in starts]
        readings = np.vstack([block.readings for block in blocks]).clip(-LARGEST, LARGEST)
        ends = (block.terminated | block.truncated for block in blocks)
        begins = np.hstack([np.r_[True, each[:-1]] for each in ends])
        sane = _sane(readings, categories)
        self.readings = readings[sane]
        self.choices = np.vstack([block.choices for block in blocks])[sane]
        self.shares: Floats = self.choices / np.maximum(heads.highest, 1)
        self.begins: Bools = (begins | ~np.roll(sane, 1))[sane]
        rows = np.arange(len(self.begins))
        ages = rows - np.maximum.accumulate(rows * self.begins)
        self.settled: Bools = ages >= min(SETTLING, np.median(ages))
        self.held_out: Bools = rows * BLOCKS // len(rows) % HELD_OUT == HELD_OUT // 2
        self.floors: Floats = np.where(actions.ordered, EXACT**2, SURE)

    def shortlist(self) -> list[Cue]:
        """The sensors that move. If they are many, those that go most with the actions."""
        moving = (np.ptp(self.readings, axis=0) > 0) & (self.categories <= MOST_CATEGORIES)
        sensors = np.flatnonzero(moving)
        if len(sensors) > MOST_SENSORS:
            readings, shares = _standard(self.readings[:, sensors]), self.shares
            pairs = (
                (readings, shares),
                (abs(readings), shares),
                (np.diff(readings.T).T, np.diff(shares.T).T),
            )
            links = np.max([abs(_standard(x).T @ _standard(y)) for x, y in pairs], axis=(0, 2))
            sensors = np.sort(sensors[np.argsort(-links, kind="stable")[:MOST_SENSORS]])
        return list(sensors.tolist())

    def average(self, rate: float, sensor: int | None = None, head: int | None = None) -> Slot:
        """The cue for a running mean of one of the two. A rate of 1 is the step before."""
        return Slot(
            reading=0,
            sensor=sensor,
            head=head,
            stages=1,
            rate=rate,
            start=None if head is None else float(self.shares[:, head].mean()),
            skipped=None,
            relative=sensor is not None and not self.categories[sensor],
        )

    def read(self, cues: Sequence[Cue]) -> Floats:
        """(rows, cues)"""
        columns = np.empty((len(cues), len(self.begins)))
        for cue, column in zip(cues, columns, strict=True):
            if isinstance(cue, int):
                column[:] = self.readings[:, cue]
                continue
            of_head = cue.sensor is None
            source = (self.shares[:, cue.head] if of_head else self.readings[:, cue.sensor]).copy()
            start = math.nan if cue.start is None else cue.start
            _trail(source, self.begins, cue.rate, start, column)
            if cue.relative:
                column[:] = source - column
        return columns.T

    def inputs(self, cues: Sequence[Cue]) -> tuple[tuple[Input, ...], list[Floats]]:
        """How to standardise each cue so that only wild readings are cut off, and its columns."""
        readings, inputs = self.read(cues), []
        for place, cue in enumerate(cues):
            reading = readings[:, place]
            low, high = np.quantile(reading, (0.001, 0.999))
            usual = reading.clip(low, high) if low < high else reading
            centre = float(usual.mean())
            deviation = max(usual.std(), HEADROOM * abs(usual - centre).max() / FARTHEST_INPUT)
            count = int(self.categories[cue]) if isinstance(cue, int) else 0
            scale = 1 / float(deviation) if deviation > 1 / LARGEST else 0.0
            inputs.append(Input(sensor=place, categories=count, centre=centre, scale=scale))
        return tuple(inputs), [each.columns(readings).astype(float) for each in inputs]

    def judged(self, cues: Sequence[Cue]) -> Bools:
        """The rows in which these cues are as the controller had them."""
        lasting = any(isinstance(cue, Slot) and cue.rate < 1 for cue in cues)
        return self.settled if lasting else np.ones_like(self.settled)

    def misses(self, habit: Habit, readings: Floats, rows: Bools) -> Floats:
        """For each head: the mean square of its likeliest's miss, or else half its Brier score."""
        guide, support = habit.advise(readings, self.actions)
        misses = np.mean((guide - self.shares[rows]) ** 2, axis=0)
        for head, odds in enumerate(by_head(support, self.actions.sizes)):
            if not self.actions.ordered[head]:
                chances = odds / odds.sum(axis=1, keepdims=True)
                chances[np.arange(len(chances)), self.choices[rows, head]] -= 1
                misses[head] = np.sum(chances**2) / len(chances) / 2
        return np.asarray(misses + self.floors)

    def tested(self, clone: Clone) -> Bools:
        """The rows that it is judged by: the held-out ones, if the log is long enough for any."""
        rows = self.judged(clone.cues)
        return rows & self.held_out if np.any(rows & self.held_out) else rows

    def trial(self, clone: Clone) -> Floats:
        """Its `misses` there."""
        rows = self.tested(clone)
        return self.misses(clone.habit, self.read(clone.cues)[rows], rows)

    def repeating(self, rows: Bools) -> Floats:
        """The `misses` of always doing what was done the step before."""
        changes = ((self.shares - np.roll(self.shares, 1, axis=0)) * ~self.begins[:, None])[rows]
        return np.asarray(np.where(self.actions.ordered, changes**2, changes != 0).mean(axis=0))

    def is_exact(self, clone: Clone) -> bool:
        """Whether it needs no bettering. Rounding to many levels leaves misses of its own."""
        actions, least = self.actions, UNEXPLAINED * self.shares.var(axis=0)
        rounding = (actions.ordered & ~actions.continuous) / (3 * actions.last) ** 2
        allowed = np.clip(rounding, least, 10 * least) + 2 * self.floors
        return bool(np.all(self.trial(clone) <= allowed))

    def with_spreads(self, clone: Clone) -> Clone:
        """The same, with the spreads that it has here."""
        spreads = np.sqrt(self.trial(clone)).clip(max=1)
        return Clone(clone.cues, dataclasses.replace(clone.habit, spreads=spreads))


def gain(before: Floats, after: Floats) -> float:
    """By how much misses have fallen: the logarithm of the factor, if there is one head."""
    return float(np.log(before / after).sum() / math.sqrt(len(before)))


def _sane(readings: Floats, categories: Ints) -> Bools:
    """The rows with no fault code in them, unless those are most."""
    low, high = np.quantile(readings, (0.01, 0.99), axis=0)
    margin = np.where((high > low) & (categories == 0), WILD * (high - low), np.inf)
    sane = np.all((readings >= low - margin) & (readings <= high + margin), axis=1)
    return np.asarray(sane | (sane.mean() < 0.5))


def _standard(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1 / LARGEST))


@kernel
def _trail(source: Floats, begins: Bools, rate: float, start: float, averages: Floats) -> None:
    """What a slot with one stage holds as each step begins."""
    average = 0.0
    for row in range(len(source)):
        if begins[row]:
            average = source[row] if math.isnan(start) else start
        averages[row] = average
        average = (1 - rate) * average + rate * source[row]
