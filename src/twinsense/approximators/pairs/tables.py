"""Which rows of weights an input reaches, and how strongly.

Every sensor in use has a table of its own, and some pairs of them share one. Each table comes
coarse and fine, and is read by linear interpolation between its rows. A categorical sensor has
a row for each category. Row 0 is a bias, and the coarse single tables follow it.

A flag is a sensor that mostly rests at one reading. Few are awake at once, so every couple of
them can have a row, which is read while both are. That is what one-hot readings need.
"""

from typing import Self

import numpy as np

from twinsense.formats.tables import COARSENESS, KNOTS, couples
from twinsense.jit import Bools, Floats, Ints, Singles, State, Unsaved, Words, kernel

COARSE, FINE = 0, 1
INTERVALS = ((KNOTS - 1) // COARSENESS, KNOTS - 1)
PAIRED_CATEGORIES = 128  # beyond this many, categories share rows in pair tables
NOBODY = -1
MOST_FLAGS = 64  # that have rows for their couples
BIAS, SINGLES, PAIRS, COUPLES = 0, 1, 3, 5  # groups; tables have two, coarse then fine
GROUPS = 6


def table_sizes(categories: Ints, pair_slots: int) -> tuple[Ints, Ints]:
    """At each level, the rows of each single table, and of each slot that can hold any pair's."""
    singles = np.where(categories > 0, categories, np.array(INTERVALS)[:, None] + 1)
    largest_pair = np.sort(np.minimum(singles, PAIRED_CATEGORIES))[:, -2:].prod(axis=1)
    return singles, np.repeat(largest_pair[:, None], pair_slots, axis=1)


def most_flags(categories: Ints, pair_slots: int) -> int:
    """How many get rows for their couples: 0 if every pair has a slot, or there are no slots."""
    is_short = 0 < pair_slots < couples(len(categories))
    return min(int(np.sum(categories <= 2)), MOST_FLAGS) * is_short


class Features(State):
    """A sparse vector, in groups that learn at different rates."""

    rows: Ints
    strengths: Singles
    ends: Ints  # (GROUPS + 1,), from 0
    tables: Ints  # (GROUPS,), how many were read

    @classmethod
    def of(cls, sensors: int, pair_slots: int) -> Self:
        """Room for every table at once."""
        most = 2 + len(INTERVALS) * (2 * sensors + 4 * pair_slots) + couples(MOST_FLAGS)
        return cls(
            rows=np.zeros(most, np.int64),
            strengths=np.zeros(most, np.float32),
            ends=np.zeros(GROUPS + 1, np.int64),
            tables=np.zeros(GROUPS, np.int64),
        )

    @kernel
    def close(self, group: int, end: np.uint64, tables: int) -> None:
        self.ends[group + 1], self.tables[group] = end, tables

    @kernel
    def group(self, group: int) -> range:
        return range(np.uint64(self.ends[group]), np.uint64(self.ends[group + 1]))

    @kernel
    def coarse_singles(self) -> range:
        """With the bias."""
        return range(np.uint64(self.ends[SINGLES + FINE]))


class Tables(State):
    """The layout of the tables. The weights are the model's."""

    knots: Floats  # (sensors, KNOTS), the readings at the rows of a fine table, in order
    resting: Floats  # (sensors,), a reading that reaches no row; NaN if there is none
    in_use: Ints  # (sensors,), of which the first `used` count
    used: int = 0
    is_used: Bools  # (sensors,)
    partners: Ints  # (pair slots, 2), NOBODY in a free slot
    flags: Ints  # (most flags,), sensors in use, or NOBODY
    flagged: int = 0  # how many of those places have ever been taken
    categories: Unsaved[Ints]  # (sensors,)
    length: Unsaved[Ints]  # (levels, sensors), of each single table
    single_row: Unsaved[Ints]  # (levels, sensors), where each table starts
    pair_row: Unsaved[Ints]  # (levels, pair slots)
    pair_size: Unsaved[Ints]  # (levels,)
    couple_row: Unsaved[int]  # where their rows start
    awake: Unsaved[Ints]  # (sensors,), scratch: those not at rest, then raised flags' places
    live: Unsaved[Words]  # (pair slots,), those with both partners awake
    below: Unsaved[Ints]  # (levels, sensors), the row at or below the last reading
    beyond: Unsaved[Singles]  # (levels, sensors), how far toward the next that lay

    @classmethod
    def of(cls, categories: Ints, pair_slots: int) -> Self:
        """Tables with no sensor in use."""
        singles, pairs = table_sizes(categories, pair_slots)
        starts = np.cumsum([1, *singles.ravel(), *pairs.ravel()])
        return cls(
            knots=np.zeros((len(categories), KNOTS)),
            resting=np.full(len(categories), np.nan),
            in_use=np.zeros(len(categories), np.int64),
            is_used=np.zeros(len(categories), bool),
            partners=np.full((pair_slots, 2), NOBODY),
            flags=np.full(most_flags(categories, pair_slots), NOBODY),
            categories=categories,
            length=singles,
            single_row=starts[: singles.size].reshape(singles.shape),
            pair_row=starts[singles.size : -1].reshape(pairs.shape),
            pair_size=pairs.max(axis=1, initial=0),
            couple_row=int(starts[-1]),
            awake=np.zeros(len(categories), np.int64),
            live=np.zeros(pair_slots, np.uint64),
            below=np.zeros_like(singles),
            beyond=np.zeros(singles.shape, np.float32),
        )

    def is_sound(self) -> bool:
        in_use = self.in_use[: self.used]
        linked = self.partners[self.partners[:, 0] != NOBODY]
        return bool(
            self.used == len(in_use)
            and np.array_equal(np.sort(in_use), np.flatnonzero(self.is_used))
            and np.isin(linked, in_use).all()
            and np.all(linked[:, 0] != linked[:, 1])
            and np.isin(self.flags, [NOBODY, *in_use]).all()
            and 0 <= self.flagged <= len(self.flags)
            and np.isfinite(self.knots[:, -1] - self.knots[:, 0]).all()
            and np.all(np.diff(self.knots) >= 0)
        )

    @kernel
    def encode(self, readings: Floats, features: Features) -> None:
        """Fill every group."""
        rows, strengths, one = features.rows, features.strengths, np.float32(1)
        awake, resting = 0, self.resting
        for index in range(self.used):
            sensor = np.uint64(self.in_use[index])
            reading = readings[sensor]
            if reading == resting[sensor]:
                continue
            self.awake[awake] = sensor
            awake += 1
            fine = coarse = reading
            if not self.categories[sensor]:
                fine = place_among(self.knots[sensor], reading)
                coarse = fine * (INTERVALS[COARSE] / INTERVALS[FINE])
            self.below[COARSE, sensor], self.beyond[COARSE, sensor] = coarse, coarse - int(coarse)
            self.below[FINE, sensor], self.beyond[FINE, sensor] = fine, fine - int(fine)
        rows[0], strengths[0] = 0, one
        features.close(BIAS, np.uint64(1), 1)
        count = np.uint64(1)
        for level in (COARSE, FINE):
            for index in range(awake):
                sensor = np.uint64(self.awake[index])
                row = self.single_row[level, sensor] + self.below[level, sensor]
                beyond = self.beyond[level, sensor]
                count = _append(rows, strengths, count, row, one - beyond)
                count = _append(rows, strengths, count, row + 1, beyond)
            features.close(SINGLES + level, count, awake)
        # Arrays are named outside the loops, or each store would make the compiler fetch them anew.
        partners, live, linked = self.partners, self.live, np.uint64(0)
        for slot in range(len(partners)):
            if partners[slot, 0] != NOBODY:
                first, second = np.uint64(partners[slot, 0]), np.uint64(partners[slot, 1])
                live[linked] = slot
                rests = (readings[first] == resting[first]) | (readings[second] == resting[second])
                linked += np.uint64(not rests)
        for level in (COARSE, FINE):
            length, below, beyonds = self.length[level], self.below[level], self.beyond[level]
            starts = self.pair_row[level]
            for place in range(linked):
                pair = live[place]
                first, second = np.uint64(partners[pair, 0]), np.uint64(partners[pair, 1])
                stride = min(length[second], PAIRED_CATEGORIES)
                row = starts[pair] + (below[second] & PAIRED_CATEGORIES - 1)
                row += (below[first] & PAIRED_CATEGORIES - 1) * stride
                down, across = beyonds[first], beyonds[second]
                count = _append(rows, strengths, count, row, (one - down) * (one - across))
                count = _append(rows, strengths, count, row + 1, (one - down) * across)
                count = _append(rows, strengths, count, row + stride, down * (one - across))
                count = _append(rows, strengths, count, row + stride + 1, down * across)
            features.close(PAIRS + level, count, int(linked))
        self.encode_couples(readings, features)

    @kernel
    def encode_couples(self, readings: Floats, features: Features) -> None:
        count, raised = features.ends[COUPLES], 0
        for place, flag in enumerate(self.flags[: self.flagged]):
            if flag != NOBODY and readings[flag] != self.resting[flag]:
                for other in self.awake[:raised]:
                    features.rows[count], features.strengths[count] = self.couple(other, place), 1
                    count += 1
                self.awake[raised], raised = place, raised + 1
        features.close(COUPLES, np.uint64(count), count - features.ends[COUPLES])

    @kernel
    def couple(self, earlier: int, later: int) -> int:
        """The row of two places in `flags`."""
        return self.couple_row + later * (later - 1) // 2 + earlier

    @kernel
    def is_plain_flag(self, sensor: int) -> bool:
        """Whether it has only two readings, so that its couples say all that a pair table could."""
        knots, between, places = self.knots[sensor], 0, 0
        for knot in knots:
            between += knots[0] < knot < knots[-1] and not self.categories[sensor]
        for flag in self.flags[: self.flagged]:
            places += flag == sensor
        return places > 0 and between == 0


@kernel
def place_among(knots: Floats, reading: float) -> float:
    """From 0 at the first knot to 16 at the last, clipped. Among equal knots it takes the last."""
    passed = 0
    for knot in range(1, KNOTS):
        passed += reading >= knots[knot]
    below = np.uint64(passed)
    if passed == KNOTS - 1 or reading <= knots[below]:
        return float(passed)
    return float(passed + (reading - knots[below]) / (knots[below + np.uint64(1)] - knots[below]))


@kernel
def _append(
    rows: Ints, strengths: Singles, count: np.uint64, row: int, strength: float
) -> np.uint64:
    """Add a feature if its strength is above zero. Returns the new count."""
    rows[count], strengths[count] = row, strength
    return count + np.uint64(strength > 0)
