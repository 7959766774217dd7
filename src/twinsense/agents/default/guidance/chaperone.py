"""A learner's side of a leash: it keeps the accounts, and remembers each step's guide."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.agents.default.guidance.leash import LEAST_NOISE, Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.transition import NONE, Transition
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy_rows, kernel
from twinsense.random import Random
from twinsense.spaces.leeway import GUIDE, UNGUIDED

SUPPORT, CHANCE = 0, 1
WHOLE = 2**16 - 1


class Chaperone(State):
    """It has memory's rows."""

    held: Bools  # (rows,), whether the step had a guide
    shares: NDArray[np.uint16]  # (rows, 2, stepped options): each one's support, and its chance
    # Of the steps in which each head departed from the guide:
    departures: Floats  # (heads,), their count
    letdowns: Floats  # the running mean of -TD error
    error: float = 0.0  # that of |TD error|, for all heads together
    departed: Unsaved[Floats]  # (heads,), how far the newest step is one, from 0 to 1
    is_held: Unsaved[bool] = False  # whether it has a guide
    logged: Unsaved[bool] = False  # whether it came from a log
    leash: Unsaved[Leash]
    options: Unsaved[Ints]  # (stepped options,), their numbers among all

    @classmethod
    def of(cls, leash: Leash, rows: int) -> Self:
        """With nothing remembered."""
        options = leash.heads.stepped_options()
        shares = np.zeros((rows, 2, len(options)), np.uint16)
        departures, letdowns, departed = np.zeros((3, leash.heads.count))
        return cls(
            held=np.zeros(rows, bool),
            shares=shares,
            departures=departures,
            letdowns=letdowns,
            departed=departed,
            leash=leash,
            options=options,
        )

    @staticmethod
    def row_bytes(options: int) -> int:
        """For one step, with this many stepped options."""
        return 1 + 4 * options

    def is_sound(self) -> bool:
        return bool(min(self.departures.min(), self.error) >= 0)

    def guides(self) -> Ints:
        """(rows, stepped heads): the choice with most support, or `UNGUIDED`."""
        guides = np.full((len(self.held), self.leash.steps.count), UNGUIDED)
        supports = np.split(self.shares[self.held, SUPPORT], self.leash.steps.first[1:-1], axis=1)
        guides[self.held] = np.transpose([each.argmax(axis=1) for each in supports])
        return guides

    @kernel
    def record(self, memory: Memory, step: Transition, random: Random) -> int:
        """Put a step in memory, and leave the leash advised of it. Returns its row."""
        leash = self.leash
        if not step.logged:  # a logged step was just assessed, which advised the leash
            leash.advise(step.readings, step.assessment.leeway)
        self.is_held, self.logged = leash.holds, step.logged
        if step.logged and leash.holds:
            self.attribute(step)
        if leash.holds:
            self.account(step)
        row = memory.record(step, random)
        if memory.kept != NONE:
            self.held[memory.kept] = self.held[row]
            if self.held[row]:
                copy_rows(self.shares[row], self.shares[memory.kept])
        self.held[row] = leash.holds
        for index in range(len(self.options) * leash.holds):
            self.shares[row, SUPPORT, index] = WHOLE * leash.support[index]
            self.shares[row, CHANCE, index] = WHOLE * step.probabilities[self.options[index]] + 0.5
        return row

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
        leash, heads, cost = self.leash, self.leash.heads, 0.0
        leash.guided |= step.assessment.leeway[GUIDE, 0] != UNGUIDED
        leash.territory.take_in(step.readings)
        for index, head in enumerate(leash.stepped):
            departure = 1 - leash.support[leash.steps.first[index] + step.choices[head]]
            self.departed[head] = departure
            if not step.logged:
                # Levels learn from their neighbours, so there are only two ways to go.
                leash.trials[head] += departure / (2 if leash.ordered[head] else leash.rivals(head))
                if step.mask[heads.first[head] + leash.leeway[GUIDE, head]]:
                    cost = max(cost, departure * (not leash.ordered[head]))
        if not step.logged:
            leash.budget.spend(cost)

    @kernel
    def recall(self, row: int) -> None:
        """Let the leash hold the stepped heads as it did at a remembered step.

        While a log is read, the values learned are its controller's, which it has the steps to
        show. Acting on those is one step of improvement (Brandfonbrener and others, 2021).
        """
        leash = self.leash
        leash.holds, leash.imitates, leash.is_lost = self.held[row], self.logged, False
        for index in range(len(self.options) * leash.holds):
            leash.support[index] = self.shares[row, SUPPORT, index] / WHOLE
            leash.usual[index] = self.shares[row, CHANCE, index] / WHOLE

    @kernel
    def calibrate(self, td_error: float, usual: float) -> float:
        """Take in the newest step's error, before it was learned from. Returns the noise in a gain.

        Steps that follow the guide can be foreseen far better than the few that do not. And if
        those turn out worse than foreseen, the guide knows something: its margin grows by that.
        """
        leash, window = self.leash, self.leash.tuning.lately
        if not self.is_held:
            return max(usual, LEAST_NOISE)
        for head in leash.stepped:
            if self.departed[head]:
                self.departures[head] += self.departed[head]
                rate = self.departed[head] / min(self.departures[head], window)
                self.letdowns[head] -= rate * (td_error + self.letdowns[head])
                self.error += rate * (abs(td_error) - self.error) / len(leash.stepped)
        noise = max(self.error, usual, LEAST_NOISE)
        for head in leash.stepped:
            leash.margins[head] = leash.tuning.margin + max(self.letdowns[head], 0.0) / noise
        return noise
