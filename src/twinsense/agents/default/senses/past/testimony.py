"""How each candidate goes with what the present leaves unexplained, and which does so best."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.senses.evidence import Correlations
from twinsense.agents.default.senses.past.candidates import CANDIDATES
from twinsense.agents.default.senses.past.outcomes import TARGETS
from twinsense.agents.default.senses.past.present import (
    BATCH,
    FIRST_TERM,
    OUTCOMES,
    RIDGE,
    TERMS,
    Present,
)
from twinsense.approximators.dense.matrices import add_multiple, clear, multiply, whole_tiles
from twinsense.jit import Singles, State, Unsaved, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, multiply_add, store

STRANGERS = 64  # unused sensors, whose present readings follow the candidates
WITNESSES = CANDIDATES + STRANGERS
RICH, PLAIN, TERM = 0, OUTCOMES, 2 * OUTCOMES  # where each kind of series starts
SERIES = TERM + TERMS
CHANGES_FALL = 2.5  # more than a reward's, as contacts make dynamics far rougher than the rich fit
LITTLE = 0.05  # keeps a share of a variance from 0, where a division by it would blow up noise


class Testimony(State):
    """Sums of products of each witness with each series that `Present.misses` gives."""

    products: Correlations  # (1, SERIES, WITNESSES)
    powers: Singles  # (WITNESSES,), sums of squares
    series: Unsaved[Singles]  # (BATCH, SERIES)
    witnesses: Unsaved[Singles]  # (BATCH, WITNESSES)
    block: Unsaved[Singles]  # (SERIES, WITNESSES)
    own: Unsaved[Singles]  # (WITNESSES,), the sum of squares that the plain terms leave of each

    @classmethod
    def of(cls) -> Self:
        """Of no step yet."""
        powers, own = aligned_zeros(2, WITNESSES)
        return cls(
            products=Correlations.of(1, SERIES, WITNESSES),
            powers=powers,
            series=aligned_zeros(BATCH, SERIES),
            witnesses=aligned_zeros(BATCH, WITNESSES),
            block=aligned_zeros(SERIES, WITNESSES),
            own=own,
        )

    @kernel
    def begin(self, terms: int) -> None:
        clear(self.products.sums[0, : TERM + terms])
        clear(self.products.squares[0, : TERM + terms])
        clear(self.witnesses)
        self.powers[:] = 0

    @kernel
    def add(self, count: int, terms: int) -> None:
        """Take in this many rows of `series` and `witnesses`, as one block."""
        sums, squares = self.products.sums, self.products.squares
        multiply(self.series.T[: whole_tiles(TERM + terms), :count], self.witnesses, self.block)
        for place in range(0, (TERM + terms) * WITNESSES, LANES):
            block = load(self.block, place)
            store(sums, place, load(sums, place) + block)
            store(squares, place, multiply_add(block, block, load(squares, place)))
        for lane in range(0, WITNESSES, LANES):
            power = load(self.powers, lane)
            for step in range(count):
                value = load(self.witnesses, step * WITNESSES + lane)
                power = multiply_add(value, value, power)
            store(self.powers, lane, power)

    @kernel
    def conclude(self, present: Present) -> None:
        """Fill `own`."""
        sums, fitted = self.products.sums[0, TERM:], self.block[0]
        self.own[:] = 0
        add_multiple(self.powers, np.float32(1), self.own)
        for term in range(present.plain):
            fitted[:] = 0
            for other in range(present.plain):
                add_multiple(sums[other], present.plain_fit[term, FIRST_TERM + other], fitted)
            for witness in range(WITNESSES):
                self.own[witness] -= fitted[witness] * sums[term, witness]

    @kernel
    def weigh(
        self, present: Present, witness: int, outcome: int, threshold: float
    ) -> tuple[float, float]:
        """A witness's news about an outcome, and its merit as the next input. Both can be 0.

        The news is a correlation: the covariance that the rich fit leaves, over the two whole
        spreads. What a model misses of the present looks like news too. But then the rich fit
        leaves less than the plain one, and a richer would leave less again, so that fall is taken
        off again. And where the present explains little of either, it can have missed little.
        """
        sums, series = self.products.sums[0], RICH if witness < CANDIDATES else PLAIN
        if not self.is_significant(present, witness, series, outcome, threshold):
            return 0.0, 0.0
        found = abs(sums[series + outcome, witness])
        plainly = sums[PLAIN + outcome, witness] * np.sign(sums[series + outcome, witness])
        if witness < CANDIDATES:
            found *= present.steps / present.freedom()
            found -= max(plainly - found, 0.0) * (CHANGES_FALL if outcome < TARGETS else 1)
        whole = self.powers[witness] - sums[TERM, witness] ** 2 / present.steps
        if not (found > 0 and whole > RIDGE * self.powers[witness]):
            return 0.0, 0.0
        own = min(max(self.own[witness] / whole, 0.0), 1.0)
        doubt = min(2 * (present.explained(outcome) + 1 - own) + LITTLE, 1.0)
        spread = whole * present.variances[outcome] * present.steps
        return found / math.sqrt(spread * doubt), plainly / math.sqrt(spread * (own + LITTLE))

    @kernel
    def is_significant(
        self, present: Present, witness: int, series: int, outcome: int, threshold: float
    ) -> bool:
        """By the blocks' spread, which allows for drift, and by the steps', for rare events."""
        if not self.products.chi_squared(0, series + outcome, witness) > threshold:
            return False
        unexplained = present.variances[outcome] * (1 - present.explained(outcome))
        variance = max(self.own[witness], RIDGE * self.powers[witness]) * unexplained
        return bool(self.products.sums[0, series + outcome, witness] ** 2 > threshold * variance)
