"""A learner's side of a leash: it keeps the accounts, and remembers each step's guide."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.agents.default.guidance.leash import LEAST_NOISE, Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.transition import NONE, Transition
from twinsense.jit import Bools, Floats, State, Unsaved, copy, kernel
from twinsense.random import Random
from twinsense.spaces.leeway import GUIDE, UNGUIDED

FULL, GRADES = 255, 16  # the code of a support of 1, and the codes to a factor of e
HAGGLING = 32  # steps, in which a price changes by a factor of e at most
PRICES = (0.01, 1e12)


class Chaperone(State):
    """It has memory's rows."""

    held: Bools  # (rows,), whether the step had a guide
    codes: NDArray[np.uint8]  # (rows, stepped options), of the support for each
    departures: float = 0.0
    error: float = 0.0  # the running mean of |TD error| at those
    departure: Unsaved[float] = 0.0  # how far the newest step was one, from 0 to 1
    leash: Unsaved[Leash]
    supports: Unsaved[Floats]  # (FULL + 1,), for each code

    @classmethod
    def of(cls, leash: Leash, rows: int) -> Self:
        """With nothing remembered."""
        supports = np.exp((np.arange(FULL + 1) - FULL) / GRADES)
        supports[0] = 0
        codes = np.zeros((rows, len(leash.support)), np.uint8)
        return cls(held=np.zeros(rows, bool), codes=codes, leash=leash, supports=supports)

    def is_sound(self) -> bool:
        return min(self.departures, self.error) >= 0

    @kernel
    def attribute(self, step: Transition) -> None:
        """A logged action was drawn from the habit, near enough."""
        leash, heads = self.leash, self.leash.heads
        for head in range(heads.count):
            total = 0.0
            for option in heads.span(head):
                total += leash.odds[option]
            for option in heads.span(head):
                step.probabilities[option] = leash.odds[option] / total

    @kernel
    def account(self, step: Transition) -> None:
        """A departure that a mask forced is a trial, but costs no credit."""
        leash, heads, spent = self.leash, self.leash.heads, 0.0
        leash.guided |= step.assessment.leeway[GUIDE, 0] != UNGUIDED
        for index, head in enumerate(leash.stepped):
            departure = 1 - leash.support[leash.steps.first[index] + step.choices[head]]
            self.departure = max(self.departure, departure)
            if not step.logged:
                # Levels learn from their neighbours, so there are only two ways to go.
                leash.trials[head] += departure / (2 if leash.ordered[head] else leash.rivals(head))
                guide = heads.first[head] + leash.leeway[GUIDE, head]
                if step.mask[guide] and not leash.ordered[head]:
                    spent = max(spent, departure)
        leash.credit = min(leash.credit + leash.reach - spent, leash.most_credit())
        leash.price *= math.exp(min(1 - 2 * leash.credit / leash.most_credit(), 1.0) / HAGGLING)
        leash.price = min(max(leash.price, PRICES[0]), PRICES[1])

    @kernel
    def record(self, memory: Memory, step: Transition, random: Random) -> int:
        """Put a step in memory, and leave the leash advised of it. Returns its row."""
        leash = self.leash
        leash.advise(step.readings, step.assessment.leeway)
        self.departure = 0.0
        if step.logged and leash.holds:
            self.attribute(step)
        if leash.holds:
            self.account(step)
        row = memory.record(step, random)
        if memory.kept != NONE:
            self.held[memory.kept] = self.held[row]
            if self.held[row]:
                copy(self.codes[row], self.codes[memory.kept])
        self.held[row] = self.leash.holds
        for option in range(len(self.leash.support) * self.leash.holds):
            grade = GRADES * math.log(self.leash.support[option] + 1e-300)
            self.codes[row, option] = max(FULL + math.floor(grade), 0)
        return row

    @kernel
    def recall(self, row: int) -> None:
        """Let the leash hold the stepped heads as it did at a remembered step."""
        leash = self.leash
        leash.holds = self.held[row]
        for option in range(len(leash.support) * leash.holds):
            leash.support[option] = self.supports[self.codes[row, option]]

    @kernel
    def noise(self, td_error: float, usual: float) -> float:
        """Take in the newest step's error, before it was learned from. Returns the noise in a gain.

        Steps that follow the guide can be foreseen far better than the few that do not.
        """
        if self.departure:
            self.departures += self.departure
            rate = self.departure / min(self.departures, self.leash.tuning.lately)
            self.error += rate * (abs(td_error) - self.error)
        return max(self.error, usual, LEAST_NOISE)
