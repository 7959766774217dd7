"""Sums of table look-ups that know how little they know.

Each row of a table holds four planes, each with a number for every output: a weight for the task,
one for novelty, the doubt about both, which falls from 1 as the row is visited, and a trailing
weight, which is a running mean of the task's.
"""

import math
from typing import Any, Self

import numpy as np

from twinsense.approximators.pairs.hidden import Hidden
from twinsense.approximators.pairs.tables import (
    COARSE,
    FINE,
    GROUPS,
    Features,
    Tables,
    most_flags,
    table_sizes,
)
from twinsense.formats.tables import KNOTS, couples
from twinsense.jit import Floats, Ints, Singles, State, Unsaved, kernel
from twinsense.jit.simd import (
    LANES,
    STRIP,
    aligned_zeros,
    load,
    load_like,
    multiply_add,
    padded,
    spread,
    spread_strip,
    store,
    where_positive,
)

TASK, NOVELTY, DOUBT, TRAILING = range(4)
PLANES = 4


class Pairs(State):
    """`evaluate` an input first: the other kernels work on the rows that it reached."""

    tables: Tables
    weights: Singles  # (rows, PLANES, outputs padded to whole vectors)
    hidden: Hidden  # it adds to the task's plane only
    trailing_hidden: Hidden
    outputs: Unsaved[Singles]  # (PLANES, padded outputs); doubt is a mean, weighted by `shares`
    features: Unsaved[Features]
    priors: Unsaved[Floats]  # (GROUPS,), how much of a function each group is expected to hold
    shares: Unsaved[Singles]  # (GROUPS,), of one table of each; over all that were read, 1
    line: Unsaved[Singles]  # (KNOTS, the longest row), for resampling a table

    @classmethod
    def of(cls, categories: Ints, outputs: int, slots: int, units: int, priors: Floats) -> Self:
        """A model that uses no sensor yet, with room for `slots` pairs."""
        tables, width = Tables.of(categories, slots), padded(outputs)
        weights = aligned_zeros(_rows(categories, slots), PLANES, width)
        weights[0, DOUBT] = 1
        layer = tables.single_row[FINE, 0], padded(units), width
        return cls(
            tables=tables,
            weights=weights,
            hidden=Hidden.of(*layer),
            trailing_hidden=Hidden.of(*layer),
            outputs=aligned_zeros(PLANES, width),
            features=Features.of(len(categories), slots),
            priors=priors,
            shares=np.zeros(GROUPS, np.float32),
            line=np.zeros((KNOTS, max(PLANES * width, padded(units))), np.float32),
        )

    @staticmethod
    def nbytes(categories: Ints, outputs: int, slots: int, units: int) -> int:
        """Of the weights, which are nearly all of it."""
        inward = int(table_sizes(categories, slots)[0][COARSE].sum())
        rows = (_rows(categories, slots) + KNOTS) * PLANES + 2 * padded(units)
        return 4 * (rows * padded(outputs) + 2 * inward * padded(units))

    @kernel
    def evaluate(self, readings: Floats) -> None:
        """Fill `outputs`, but for the trailing plane."""
        self.tables.encode(readings, self.features)
        self.share_out()
        width = self.outputs.shape[1]
        for lane in range(0, width - width % STRIP, STRIP):
            self.add_up(lane, spread_strip(0))
        for lane in range(width - width % STRIP, width, LANES):
            self.add_up(lane, spread(0))
        self.hidden.add_outputs(self.features, self.outputs[TASK])

    @kernel
    def evaluate_trailing(self, readings: Floats) -> None:
        """Fill that plane alone."""
        features, weights, width = self.features, self.weights, self.outputs.shape[1]
        self.tables.encode(readings, features)
        for lane in range(0, width, LANES):
            even = odd = spread(0)
            for index in range(np.uint64(features.ends[GROUPS])):
                row = load(weights, (features.rows[index] * PLANES + TRAILING) * width + lane)
                even, odd = odd, multiply_add(features.strengths[index], row, even)
            store(self.outputs, TRAILING * width + lane, even + odd)
        self.trailing_hidden.add_outputs(features, self.outputs[TRAILING])

    @kernel
    def add_up(self, lane: int, zero: Any) -> None:
        """The outputs from `lane` on, as many as `zero` has lanes."""
        features, weights, width = self.features, self.weights, self.outputs.shape[1]
        rows, strengths = features.rows, features.strengths
        task = novelty = doubt = zero
        for group in range(GROUPS):
            # Two sums of each in rotation, so that none waits for the addition before it.
            t1 = t2 = n1 = n2 = d1 = d2 = zero
            for index in features.group(group):
                place, strength = rows[index] * PLANES * width + lane, strengths[index]
                t1, t2 = t2, multiply_add(strength, load_like(zero, weights, place), t1)
                n1, n2 = n2, multiply_add(strength, load_like(zero, weights, place + width), n1)
                d1, d2 = d2, multiply_add(strength, load_like(zero, weights, place + 2 * width), d1)
            task, novelty = task + (t1 + t2), novelty + (n1 + n2)
            doubt = multiply_add(self.shares[group], d1 + d2, doubt)
        store(self.outputs, TASK * width + lane, task)
        store(self.outputs, NOVELTY * width + lane, novelty)
        store(self.outputs, DOUBT * width + lane, doubt)

    @kernel
    def share_out(self) -> None:
        """A group counts for more the more tables it has, but not in proportion."""
        tables, whole = self.features.tables, 0.0
        for group in range(GROUPS):
            self.shares[group] = self.priors[group] / math.sqrt(max(tables[group], 1))
            whole += self.shares[group] * tables[group]
        for group in range(GROUPS):
            self.shares[group] *= 1 / whole

    @kernel
    def adjust(self, change: Singles, floor: float) -> None:
        """Add change x (doubt + floor) x share x strength to the weights of each row.

        So an output moves by at most change x (its doubt + floor), most of it in rows that are
        new. `change` has a row of padded outputs for the task, and may have one for novelty.
        """
        width = self.outputs.shape[1]
        for lane in range(0, width - width % STRIP, STRIP):
            self.move(lane, spread_strip(floor), change)
        for lane in range(width - width % STRIP, width, LANES):
            self.move(lane, spread(floor), change)

    @kernel
    def move(self, lane: int, floor: Any, change: Singles) -> None:
        """The outputs from `lane` on, as many as `floor` has lanes."""
        features, weights, width = self.features, self.weights, self.outputs.shape[1]
        rows, strengths, last = features.rows, features.strengths, len(change) - 1
        for group in range(GROUPS):
            task = load_like(floor, change, TASK * width + lane) * self.shares[group]
            novelty = load_like(floor, change, last * width + lane) * self.shares[group]
            for index in features.group(group):
                place = rows[index] * PLANES * width + lane
                gain = (load_like(floor, weights, place + 2 * width) + floor) * strengths[index]
                old = load_like(floor, weights, place)
                store(weights, place, multiply_add(gain, task, old))
                if last == NOVELTY:
                    old = load_like(floor, weights, place + width)
                    store(weights, place + width, multiply_add(gain, novelty, old))

    @kernel
    def visit(self, amounts: Singles, drift: float) -> None:
        """Lower each output's doubt. After visits that add up to n, a row's is 1 / (1 + n).

        That of an output with no amount moves `drift` of the way back to 1.
        """
        features, weights, width = self.features, self.weights, self.outputs.shape[1]
        for lane in range(0, width, LANES):
            amount = load(amounts, lane)
            growth = drift - where_positive(amount, drift)
            for index in range(features.ends[GROUPS]):
                place = (features.rows[index] * PLANES + DOUBT) * width + lane
                doubt, strength = load(weights, place), features.strengths[index]
                lowered = doubt / (1 + amount * doubt * strength)
                store(weights, place, multiply_add(growth * strength, 1 - doubt, lowered))


def _rows(categories: Ints, slots: int) -> int:
    tables = sum(int(sizes.sum()) for sizes in table_sizes(categories, slots))
    return 1 + tables + couples(most_flags(categories, slots))
