"""A least-squares model of what follows from the present: the bar that the past must clear."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.past.columns import Columns
from twinsense.approximators.dense.matrices import add_multiple, clear, multiply, whole_tiles
from twinsense.jit import Singles, State, Unsaved, copy, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, multiply_add, store
from twinsense.random import Random

BATCH = 32  # steps
OUTCOMES, UNITS, TERMS = 16, 64, 112
# A step's row holds the outcomes, random rectified units, then the terms: 1 and the inputs.
FIRST_UNIT, FIRST_TERM = OUTCOMES, OUTCOMES + UNITS
ROW = FIRST_TERM + TERMS
LINKS = 3  # inputs of a unit
RIDGE = 1e-4  # about the least that single precision bears
WIDEST_BIAS, WIDEST_LINK = 1.2, 0.8  # of a random unit, so that it bends among usual readings


class Present(State):
    """Two fits: a *plain* one, linear in the inputs in use, and a *rich* one with all else."""

    inputs: Columns  # those in use, then perhaps some that are not
    plain: int = 1  # terms of the plain fit
    links: Singles  # (TERMS, UNITS)
    steps: int = 0
    moments: Singles  # (ROW, ROW), sums of products; once solved, the rich fit
    plain_fit: Singles  # (TERMS, ROW): each term's weights, and the inverse of the terms' moments
    variances: Singles  # (OUTCOMES,)
    rows: Unsaved[Singles]  # (BATCH, ROW)
    products: Unsaved[Singles]  # (ROW, ROW)

    @classmethod
    def of(cls, width: int, heads: int) -> Self:
        """For steps with this many readings and heads."""
        return cls(
            inputs=Columns.of(TERMS - 1, width, heads),
            links=aligned_zeros(TERMS, UNITS),
            moments=aligned_zeros(ROW, ROW),
            plain_fit=aligned_zeros(TERMS, ROW),
            variances=aligned_zeros(OUTCOMES),
            rows=aligned_zeros(BATCH, ROW),
            products=aligned_zeros(ROW, ROW),
        )

    def is_sound(self) -> bool:
        return 1 <= self.plain <= TERMS

    @kernel
    def begin(self, random: Random) -> None:
        """Once the inputs are chosen, draw the units."""
        self.steps = 0
        clear(self.moments[: FIRST_TERM + 1 + self.inputs.count])
        clear(self.links[: 1 + self.inputs.count])
        clear(self.rows)
        for unit in range(UNITS):
            self.links[0, unit] = random.uniform(-WIDEST_BIAS, WIDEST_BIAS)
            for _ in range(LINKS):
                source = 1 + random.below(self.inputs.count)
                self.links[source, unit] = random.uniform(-WIDEST_LINK, WIDEST_LINK)

    @kernel
    def describe(self, memory: Memory, row: int, place: int) -> bool:
        """Fill in one of `rows`, but for its outcomes. Returns whether it is free of faults."""
        terms, units = self.rows[place, FIRST_TERM:], self.rows[place, FIRST_UNIT:FIRST_TERM]
        terms[0] = 1
        self.inputs.read(memory, row, terms[1:])
        copy(self.links[0], units)
        for term in range(1, 1 + self.inputs.count):
            if self.inputs.is_fault(term - 1, terms[term]):
                return False
            add_multiple(self.links[term], terms[term], units)
        for unit in range(UNITS):
            units[unit] = max(units[unit], np.float32(0))
        return True

    @kernel
    def add(self, count: int) -> None:
        """Take in this many of `rows`."""
        size = FIRST_TERM + 1 + self.inputs.count
        multiply(self.rows.T[: whole_tiles(size), :count], self.rows, self.products)
        for row in range(size):
            add_multiple(self.products[row], np.float32(1), self.moments[row])
        self.steps += count

    @kernel
    def solve(self) -> None:
        """Gauss-Jordan elimination in place: on the plain terms, and then on all else."""
        moments, size = self.moments, FIRST_TERM + 1 + self.inputs.count
        for outcome in range(OUTCOMES):
            mean = moments[FIRST_TERM, outcome] / max(self.steps, 1)
            self.variances[outcome] = moments[outcome, outcome] / max(self.steps, 1) - mean * mean
        for pivot in range(FIRST_UNIT, size):
            moments[pivot, pivot] += RIDGE * (moments[pivot, pivot] + 0.01 * self.steps)
        for pivot in range(FIRST_TERM, FIRST_TERM + self.plain):
            self.eliminate(pivot, size)
        for term in range(self.plain):
            copy(moments[FIRST_TERM + term], self.plain_fit[term])
        for pivot in range(FIRST_UNIT, size):
            if not FIRST_TERM <= pivot < FIRST_TERM + self.plain:
                self.eliminate(pivot, size)

    @kernel
    def eliminate(self, pivot: int, size: int) -> None:
        moments, own = self.moments, self.moments[pivot]
        inverse, own[pivot] = np.float32(1 / own[pivot] if own[pivot] > 0 else 0), 1
        for column in range(ROW):
            own[column] *= inverse
        for row in range(size):
            if row != pivot:
                factor, moments[row, pivot] = moments[row, pivot], 0
                add_multiple(own, -factor, moments[row])

    @kernel
    def explained(self, outcome: int) -> float:
        """The share of an outcome's variance that the rich fit takes, beyond what chance would."""
        left = self.moments[outcome, outcome] / self.freedom() / self.variances[outcome]
        return float(max(1 - left, 0.0))

    @kernel
    def freedom(self) -> int:
        """Steps, less the rich fit's weights."""
        return max(self.steps - UNITS - self.inputs.count, 1)

    @kernel
    def misses(self, place: int, series: Singles) -> None:
        """For one of `rows`: what the rich fit misses, what the plain one does, and its terms."""
        row, terms = self.rows[place], self.rows[place, FIRST_TERM : FIRST_TERM + self.plain]
        for lane in range(0, OUTCOMES, LANES):
            rich = plain = load(row, lane)
            for column in range(FIRST_UNIT, FIRST_TERM + 1 + self.inputs.count):
                rich = multiply_add(-row[column], load(self.moments, column * ROW + lane), rich)
            for term in range(self.plain):
                plain = multiply_add(-terms[term], load(self.plain_fit, term * ROW + lane), plain)
            store(series, lane, rich)
            store(series, OUTCOMES + lane, plain)
        copy(terms, series[2 * OUTCOMES :])
