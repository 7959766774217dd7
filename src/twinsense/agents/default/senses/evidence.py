"""Running statistics of many series at once, which neither drift nor wild values can fool."""

from typing import Self

import numpy as np

from twinsense.jit import Floats, Ints, Singles, State, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, multiply_add, padded, spread, store

FARTHEST, FARTHEST_PULL = 30.0, 4.0  # deviations: that a score can be, and can move a mean from
TRIAL, WILD = 12, 100  # a series starts again if its first changes were this much beyond the rest


class Standardiser(State):
    """The mean of each series, and its mean distance from that."""

    means: Floats
    deviations: Floats  # 0 until the value first changes
    last: Floats
    changes: Ints  # counted up to TRIAL
    largest: Floats  # of those, but for the first two: a wild value's coming and going

    @classmethod
    def of(cls, count: int) -> Self:
        """For this many series."""
        means, deviations, last, largest = np.zeros((4, count))
        changes = np.zeros(count, np.int64)
        return cls(means=means, deviations=deviations, last=last, changes=changes, largest=largest)

    @kernel
    def note(self, values: Floats, rate: float) -> None:
        """Take in each series' next value. A rate of 1 starts afresh."""
        means, deviations = self.means, self.deviations
        for index in range(len(values)):
            if rate == 1 or self.changes[index] < TRIAL:
                self.try_out(index, values[index], rate == 1)
        for index in range(len(values)):
            offset = values[index] - means[index]
            deviation = deviations[index] if deviations[index] > 0 else min(abs(offset), 1e300)
            pull = min(max(offset, -FARTHEST_PULL * deviation), FARTHEST_PULL * deviation)
            means[index] += rate * pull
            deviations[index] = deviation + rate * (abs(pull) - deviation)

    @kernel
    def try_out(self, index: int, value: float, afresh: bool) -> None:
        """A first change has nothing to be judged by. If the next are all tiny, it was wild."""
        change = abs(value - self.last[index])
        if afresh:
            self.means[index], self.deviations[index], self.changes[index] = value, 0.0, 0
        elif change > 0:
            self.changes[index] += 1
            largest = max(self.largest[index], change) if self.changes[index] > 2 else 0.0
            self.largest[index] = largest
            if self.changes[index] == TRIAL and largest * WILD < self.deviations[index]:
                self.means[index], self.deviations[index] = value, largest / 2
        self.last[index] = value

    @kernel
    def score(self, values: Floats, scores: Singles) -> None:
        """In deviations from the mean."""
        for index in range(len(values)):
            score = (values[index] - self.means[index]) / (self.deviations[index] + 1e-300)
            scores[index] = min(max(score, -FARTHEST), FARTHEST)


class Correlations(State):
    """Tests of whether something about each sensor goes with each of a few series.

    Products are summed in blocks of consecutive steps, and the blocks' spread stands in for the
    variance, so that a series' memory of itself does not pass for evidence.
    """

    sums: Singles  # (tests, series, padded sensors)
    squares: Singles

    @classmethod
    def of(cls, tests: int, series: int, sensors: int) -> Self:
        """With no evidence yet."""
        shape = tests, series, padded(sensors)
        return cls(sums=aligned_zeros(*shape), squares=aligned_zeros(*shape))

    @kernel
    def add(self, test: int, values: Singles, series: Singles) -> None:
        """A block: `values` is (steps, padded sensors), and `series` is (steps, series)."""
        width = values.shape[1]
        for column in range(series.shape[1]):
            for lane in range(0, width, LANES):
                even = odd = spread(0)
                for step in range(len(series)):
                    row = load(values, step * width + lane)
                    even, odd = odd, multiply_add(series[step, column], row, even)
                block, place = even + odd, (test * series.shape[1] + column) * width + lane
                store(self.sums, place, load(self.sums, place) + block)
                store(self.squares, place, multiply_add(block, block, load(self.squares, place)))

    @kernel
    def fade(self, test: int, kept: float) -> None:
        size = self.sums[test].size
        for place in range(test * size, (test + 1) * size, LANES):
            store(self.sums, place, load(self.sums, place) * kept)
            store(self.squares, place, load(self.squares, place) * kept**2)

    @kernel
    def chi_squared(self, test: int, column: int, sensor: int) -> float:
        """With one degree of freedom, if the two are unrelated."""
        spread = self.squares[test, column, sensor] + np.float32(1e-20)
        return float(self.sums[test, column, sensor] ** 2 / spread)
