"""Which rows of weights an input reaches, and how strongly.

Every sensor in use has a table of its own, and some pairs of them share one. Each table comes
coarse and fine, and is read by linear interpolation between its knots. A categorical sensor has
a knot for each category. Row 0 is a bias, and the coarse single tables follow it.
"""

from typing import Self

import numpy as np

from twinsense.jit import Floats, Ints, Singles, State, Unsaved, kernel

COARSE, FINE = 0, 1
INTERVALS = (4, 16)
PAIRED_CATEGORIES = 128  # beyond this many, categories share knots in pair tables
NOBODY = -1
CROWD = 12  # sensors; beyond this, single tables take more of each change, as few pairs have one


def knot_counts(categories: Ints) -> Ints:
    """(levels, sensors)"""
    return np.where(categories > 0, categories, np.array(INTERVALS)[:, None] + 1)


def table_sizes(categories: Ints, pair_slots: int) -> tuple[Ints, Ints]:
    """The rows of each single table, and of each slot that can hold any pair's."""
    knots = knot_counts(categories)
    largest_pair = np.sort(np.minimum(knots, PAIRED_CATEGORIES))[:, -2:].prod(axis=1)
    return knots, np.repeat(largest_pair[:, None], pair_slots, axis=1)


class Features(State):
    """A sparse vector, in groups that learn at different rates."""

    rows: Ints
    strengths: Singles
    ends: Ints  # (groups + 1,), from 0
    terms: Floats  # (groups,), among how many tables or units each one's share is split


class Tables(State):
    """The layout of the tables. The weights are the model's."""

    low: Floats  # (sensors,), where the first knot lies
    high: Floats  # (sensors,)
    resting: Floats  # (sensors,), a reading that reaches no row; NaN if there is none
    in_use: Ints  # (sensors,), of which the first `used` count
    used: int = 0
    partners: Ints  # (pair slots, 2), NOBODY in a free slot
    bias: Unsaved[float]  # its feature's strength
    categories: Unsaved[Ints]  # (sensors,)
    knots: Unsaved[Ints]  # (levels, sensors)
    single_row: Unsaved[Ints]  # (levels, sensors), where each table starts
    pair_row: Unsaved[Ints]  # (levels, pair slots)
    pair_size: Unsaved[Ints]  # (levels,)
    awake: Unsaved[Ints]  # (sensors,), those in use whose last reading was not the resting one
    knot: Unsaved[Ints]  # (levels, sensors), the one at or below the last reading
    beyond: Unsaved[Singles]  # (levels, sensors), how far toward the next that lay

    @classmethod
    def of(cls, categories: Ints, pair_slots: int) -> Self:
        """Tables with no sensor in use."""
        singles, pairs = table_sizes(categories, pair_slots)
        starts = np.cumsum([1, *singles.ravel(), *pairs.ravel()])
        return cls(
            low=np.zeros(len(categories)),
            high=np.zeros(len(categories)),
            resting=np.full(len(categories), np.nan),
            in_use=np.zeros(len(categories), np.int64),
            partners=np.full((pair_slots, 2), NOBODY),
            # A bias drags every input along with the last, and many categories are unrelated.
            bias=0.35 / max(categories.min() / 6, 1),
            categories=categories,
            knots=singles,
            single_row=starts[: singles.size].reshape(singles.shape),
            pair_row=starts[singles.size : -1].reshape(pairs.shape),
            pair_size=pairs.max(axis=1, initial=0),
            awake=np.zeros(len(categories), np.int64),
            knot=np.zeros_like(singles),
            beyond=np.zeros(singles.shape, np.float32),
        )

    def is_sound(self) -> bool:
        in_use = self.in_use[: self.used].tolist()
        linked = self.partners[self.partners[:, 0] != NOBODY]
        return bool(
            self.used == len(set(in_use) & set(range(len(self.in_use))))
            and np.isin(linked, in_use).all()
            and np.all(linked[:, 0] != linked[:, 1])
            and np.isfinite(self.high - self.low).all()
        )

    @kernel
    def uses(self, sensor: int) -> bool:
        matches = 0
        for other in self.in_use[: self.used]:
            matches += other == sensor
        return matches > 0

    @kernel
    def complete(self) -> bool:
        """Whether every sensor has a table, and so has every pair."""
        sensors, linked = len(self.in_use), 0
        for slot in range(len(self.partners)):
            linked += self.partners[slot, 0] != NOBODY
        return self.used == sensors and 2 * linked == sensors * (sensors - 1)

    @kernel
    def position(self, sensor: int, reading: float) -> float:
        """From 0 at the first knot to just under 1 at the last, clipped."""
        width = self.high[sensor] - self.low[sensor]
        position: float = (reading - self.low[sensor]) / width if width > 0 else 0.0
        return min(max(position, 0.0), 1.0 - 1e-9)

    @kernel
    def encode(self, readings: Floats, features: Features) -> None:
        """Fill four groups: coarse singles with the bias, fine singles, coarse and fine pairs."""
        rows, strengths, one = features.rows, features.strengths, np.float32(1)
        awake, resting = 0, self.resting
        for sensor in self.in_use[: self.used]:
            self.awake[awake] = sensor
            awake += readings[sensor] != resting[sensor]
            position = self.position(sensor, readings[sensor])
            for level in (COARSE, FINE):
                place = readings[sensor] if self.categories[sensor] else position * INTERVALS[level]
                self.knot[level, sensor] = int(place)
                self.beyond[level, sensor] = place - int(place)
        rows[0], strengths[0] = 0, self.bias
        count = np.uint64(1)
        for level in (COARSE, FINE):
            for sensor in self.awake[:awake]:
                row = self.single_row[level, sensor] + self.knot[level, sensor]
                beyond = self.beyond[level, sensor]
                count = append(rows, strengths, count, row, one - beyond)
                count = append(rows, strengths, count, row + 1, beyond)
            features.ends[1 + level] = count
            features.terms[level] = min(awake, CROWD) + (level == COARSE) * self.bias**2
        for level in (COARSE, FINE):
            knots, knot, beyond, linked = self.knots[level], self.knot[level], self.beyond[level], 0
            for slot in range(len(self.partners)):
                if self.partners[slot, 0] == NOBODY:
                    continue
                first, second = np.uint64(self.partners[slot, 0]), np.uint64(self.partners[slot, 1])
                if readings[first] == resting[first] or readings[second] == resting[second]:
                    continue
                stride = min(knots[second], PAIRED_CATEGORIES)
                row = self.pair_row[level, slot] + (knot[second] & PAIRED_CATEGORIES - 1)
                row += (knot[first] & PAIRED_CATEGORIES - 1) * stride
                down, across = beyond[first], beyond[second]
                count = append(rows, strengths, count, row, (one - down) * (one - across))
                count = append(rows, strengths, count, row + 1, (one - down) * across)
                count = append(rows, strengths, count, row + stride, down * (one - across))
                count = append(rows, strengths, count, row + stride + 1, down * across)
                linked += 1
            features.ends[3 + level] = count
            features.terms[2 + level] = linked


@kernel
def append(
    rows: Ints, strengths: Singles, count: np.uint64, row: int, strength: float
) -> np.uint64:
    """Add a feature if its strength is above zero. Returns the new count."""
    rows[count], strengths[count] = row, strength
    return count + np.uint64(strength > 0)
