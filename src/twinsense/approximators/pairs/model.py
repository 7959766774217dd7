"""A sum of table look-ups, plus a small hidden layer for what pairs cannot express."""

import math

import numpy as np

from twinsense.approximators.base import Approximator
from twinsense.approximators.pairs.tables import Features, Tables, append
from twinsense.jit import Floats, Singles, Unsaved, kernel
from twinsense.jit.simd import LANES, load, multiply_add, spread, store, total

GROUPS, HIDDEN = 5, 4  # the tables' four groups of features, then the hidden units
SIGNAL_MEMORY = 1000  # adjustments
ACTIVITY = 0.15  # the share of inputs that each hidden unit is nudged to answer
NUDGE = 3.5  # hidden steps


class Pairs(Approximator):
    """outputs = weights . phi, where phi is the tables' features and the hidden units' activity.

    The hidden units are rectified sums over the coarse single tables' features.
    """

    tables: Tables
    weights: Singles  # (table rows + hidden units, outputs padded to whole vectors)
    hidden_weights: Singles  # (bias and coarse single rows, hidden units)
    hidden_step: float
    signal_power: float = 0.0  # the running mean square of what is propagated back
    adjustments: int = 0
    shares: Unsaved[Singles]  # (groups, padded outputs): who takes how much of a change
    feedback: Unsaved[Floats]  # (outputs,), each one's say in the hidden layer
    features: Unsaved[Features]
    hidden: Unsaved[Singles]  # (hidden units,)
    sums: Unsaved[Singles]  # (padded outputs,)
    powers: Unsaved[Singles]  # (groups,), |phi|^2 for each term
    line: Unsaved[Singles]  # (knots, columns), for resampling a table

    @kernel
    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        features = self.features
        self.tables.encode(readings, features)
        _weigh(self.hidden_weights, features, features.ends[1], self.hidden)
        rows, strengths = features.rows, features.strengths
        first_unit, count = len(self.weights) - len(self.hidden), np.uint64(features.ends[HIDDEN])
        for unit in range(len(self.hidden)):
            count = append(rows, strengths, count, first_unit + unit, self.hidden[unit])
        # Pairs say all there is to say of two sensors. Hidden units count for more beyond that.
        need = max(features.terms[1] - 2, 1e-3) / 4
        features.ends[GROUPS] = count
        features.terms[HIDDEN] = len(self.hidden) / (need * math.sqrt(need))
        _weigh(self.weights, features, features.ends[GROUPS], self.sums)
        for output in range(len(outputs)):
            outputs[output] = self.sums[output]

    @kernel
    def adjust(self, readings: Floats, change: Floats) -> None:
        self.evaluate(readings, change[:0])
        self.adjust_last(change)

    @kernel
    def adjust_last(self, change: Floats) -> None:
        """`adjust` at the readings last evaluated.

        The step is normalised so that, the hidden layer's own learning aside, the outputs move by
        exactly `change`.
        """
        features, shares, steps = self.features, self.shares, self.sums
        self.train_hidden(change)
        for group in range(GROUPS):
            strengths = features.strengths[features.ends[group] : features.ends[group + 1]]
            self.powers[group] = _squared_norm(strengths) / max(features.terms[group], 1e-3)
        for output in range(len(change)):
            steps[output] = change[output]
        width = len(steps)
        for lane in range(0, width, LANES):
            norm = spread(0)
            for group in range(GROUPS):
                norm = multiply_add(self.powers[group], load(shares, group * width + lane), norm)
            step = load(steps, lane) / norm
            for group in range(GROUPS):
                share = load(shares, group * width + lane) * (1 / max(features.terms[group], 1e-3))
                start, end = features.ends[group], features.ends[group + 1]
                _add_to_rows(self.weights, features, start, end, lane, step * share)

    @kernel
    def train_hidden(self, change: Floats) -> None:
        """Backpropagation, divided by its running size so that it has no units."""
        features, signal, width = self.features, self.hidden, len(self.sums)
        size = 0.0
        for output in range(len(change)):
            size += abs(change[output] * self.feedback[output])
        if size == 0.0 or len(signal) == 0:
            return
        for output in range(len(change)):  # scaled, so that products fit single precision
            self.sums[output] = change[output] * self.feedback[output] / size
        nudge = np.float32(self.hidden_step * NUDGE / self.tables.bias)
        for unit in range(len(signal)):  # or units fall silent for good
            self.hidden_weights[0, unit] += nudge * np.float32(ACTIVITY - (signal[unit] > 0))
        signal[:] = 0
        power = 0.0
        for row in features.rows[features.ends[HIDDEN] : features.ends[GROUPS]]:
            products = spread(0)
            for lane in range(0, width, LANES):
                weights = load(self.weights, row * width + lane)
                products = multiply_add(weights, load(self.sums, lane), products)
            signal[row - len(self.weights)] = total(products)
            power += (total(products) * size) ** 2 / len(signal)
        self.adjustments += 1
        self.signal_power += (power - self.signal_power) / min(self.adjustments, SIGNAL_MEMORY)
        if power > 0.0:
            rate = self.hidden_step * size / math.sqrt(self.signal_power)
            for lane in range(0, len(signal), LANES):
                step = load(signal, lane) * min(rate, 1e38)
                _add_to_rows(self.hidden_weights, features, 0, features.ends[1], lane, step)

    @kernel
    def shift(self, change: Floats) -> None:
        """Add to the outputs at every input."""
        for output in range(len(change)):
            self.weights[0, output] += change[output] / self.tables.bias

    @kernel
    def fade(self, first: float, others: float) -> None:
        """Scale the first output, and the others, at every input."""
        for row in range(len(self.weights)):
            for output in range(self.weights.shape[1]):
                self.weights[row, output] *= others if output else first

    def is_sound(self) -> bool:
        return self.adjustments >= 0


@kernel
def _weigh(weights: Singles, features: Features, count: int, sums: Singles) -> None:
    """sums = the first `count` features . weights"""
    rows, strengths, width = features.rows[:count], features.strengths, len(sums)
    for lane in range(0, width, LANES):
        # Four sums in rotation, so that none waits for the addition before it.
        a = b = c = d = spread(0)
        for index in range(len(rows)):
            row = load(weights, rows[index] * width + lane)
            a, b, c, d = b, c, d, multiply_add(strengths[index], row, a)
        store(sums, lane, (a + b) + (c + d))


@kernel
def _add_to_rows(
    weights: Singles, features: Features, start: int, end: int, lane: int, step: Singles
) -> None:
    rows, strengths = features.rows[start:end], features.strengths[start:end]
    for index in range(len(rows)):
        place = rows[index] * weights.shape[1] + lane
        store(weights, place, multiply_add(strengths[index], step, load(weights, place)))


@kernel
def _squared_norm(values: Singles) -> float:
    squares, whole = spread(0), len(values) - len(values) % LANES
    for start in range(0, whole, LANES):
        squares = multiply_add(load(values, start), load(values, start), squares)
    result: float = total(squares)
    for value in values[whole:]:
        result += value * value
    return result
