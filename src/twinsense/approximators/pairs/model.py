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
    HALF,
    LANES,
    STRIP,
    aligned_zeros,
    load_like,
    multiply_add,
    padded,
    spread,
    spread_half,
    spread_strip,
    store,
    where_positive,
)

TASK, NOVELTY, DOUBT, TRAILING = range(4)
PLANES = 4


class Pairs(State):
    """`evaluate` an input first: the other kernels work on the rows that it reached."""

    tables: Tables
    weights: Singles  # (rows, PLANES, outputs padded to whole vectors, or to half of one)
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
        weights = aligned_zeros(_rows(categories, slots), PLANES, _row_width(outputs))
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
        tables = (_rows(categories, slots) + KNOTS) * PLANES * _row_width(outputs)
        return 4 * (tables + 2 * (inward + padded(outputs)) * padded(units))

    @kernel
    def evaluate(self, readings: Floats) -> None:
        """Fill `outputs`, but for the trailing plane."""
        self.tables.encode(readings, self.features)
        self.share_out()
        self.across(_add_up, self.outputs)
        self.hidden.add_outputs(self.features, self.outputs[TASK])

    @kernel
    def evaluate_trailing(self, readings: Floats) -> None:
        """Fill that plane alone."""
        self.tables.encode(readings, self.features)
        self.across(_add_up_trailing, self.outputs[TRAILING])
        self.trailing_hidden.add_outputs(self.features, self.outputs[TRAILING])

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
        self.across(_move, (change, floor))

    @kernel
    def visit(self, amounts: Singles, drift: float) -> None:
        """Lower each output's doubt. After visits that add up to n, a row's is 1 / (1 + n).

        That of an output with no amount moves `drift` of the way back to 1.
        """
        self.across(_visit, (amounts, drift))

    @kernel
    def across(self, work: Any, given: Any) -> None:
        """Go along the outputs in the widest vectors that fit.

        `work(model, lane, zero, given)` deals with those from `lane` on, as many as `zero` has.
        """
        width = self.weights.shape[2]
        if width == HALF:
            work(self, 0, spread_half(0), given)
            return
        for lane in range(0, width - width % STRIP, STRIP):
            work(self, lane, spread_strip(0), given)
        for lane in range(width - width % STRIP, width, LANES):
            work(self, lane, spread(0), given)


@kernel
def _add_up(model: Pairs, lane: int, zero: Any, outputs: Singles) -> None:
    features, weights, width = model.features, model.weights, model.weights.shape[2]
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
        doubt = multiply_add(model.shares[group], d1 + d2, doubt)
    store(outputs[TASK], lane, task)
    store(outputs[NOVELTY], lane, novelty)
    store(outputs[DOUBT], lane, doubt)


@kernel
def _add_up_trailing(model: Pairs, lane: int, zero: Any, outputs: Singles) -> None:
    features, weights, width = model.features, model.weights, model.weights.shape[2]
    even = odd = zero
    for index in range(np.uint64(features.ends[GROUPS])):
        row = load_like(zero, weights, (features.rows[index] * PLANES + TRAILING) * width + lane)
        even, odd = odd, multiply_add(features.strengths[index], row, even)
    store(outputs, lane, even + odd)


@kernel
def _move(model: Pairs, lane: int, zero: Any, given: tuple[Singles, float]) -> None:
    features, weights, width = model.features, model.weights, model.weights.shape[2]
    change, floor = given
    rows, strengths, last = features.rows, features.strengths, len(change) - 1
    for group in range(GROUPS):
        task = load_like(zero, change[TASK], lane) * model.shares[group]
        novelty = load_like(zero, change[last], lane) * model.shares[group]
        for index in features.group(group):
            place = rows[index] * PLANES * width + lane
            gain = (load_like(zero, weights, place + 2 * width) + floor) * strengths[index]
            store(weights, place, multiply_add(gain, task, load_like(zero, weights, place)))
            if last == NOVELTY:
                old = load_like(zero, weights, place + width)
                store(weights, place + width, multiply_add(gain, novelty, old))


@kernel
def _visit(model: Pairs, lane: int, zero: Any, given: tuple[Singles, float]) -> None:
    features, weights, width = model.features, model.weights, model.weights.shape[2]
    amounts, drift = given
    amount = load_like(zero, amounts, lane)
    growth = drift - where_positive(amount, drift)
    for index in range(features.ends[GROUPS]):
        place = (features.rows[index] * PLANES + DOUBT) * width + lane
        doubt, strength = load_like(zero, weights, place), features.strengths[index]
        lowered = doubt / (1 + amount * doubt * strength)
        store(weights, place, multiply_add(growth * strength, 1 - doubt, lowered))


def _row_width(outputs: int) -> int:
    """Reading rows takes most of the time, and with few outputs a row fits in one cache line."""
    return HALF if outputs <= HALF else padded(outputs)


def _rows(categories: Ints, slots: int) -> int:
    tables = sum(int(sizes.sum()) for sizes in table_sizes(categories, slots))
    return 1 + tables + couples(most_flags(categories, slots))
