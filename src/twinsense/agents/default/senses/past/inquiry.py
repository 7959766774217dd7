"""One search of remembered steps for something that predicts what the present does not."""

from typing import Self

from twinsense.agents.default.memory import GOLDEN, Memory
from twinsense.agents.default.senses.past.candidates import CANDIDATES, Candidates
from twinsense.agents.default.senses.past.columns import Columns
from twinsense.agents.default.senses.past.outcomes import TARGETS, Outcomes
from twinsense.agents.default.senses.past.present import (
    BATCH,
    FIRST_TERM,
    OUTCOMES,
    ROW,
    TERMS,
    UNITS,
    Present,
)
from twinsense.agents.default.senses.past.testimony import SERIES, STRANGERS, WITNESSES, Testimony
from twinsense.agents.default.senses.past.walk import Walk
from twinsense.agents.transition import NONE
from twinsense.jit import Ints, State, kernel
from twinsense.random import Random

GLANCE = 128  # steps that give the scales
BLOCKS = 128


class Inquiry(State):
    """It goes over a sample twice: to fit the present, then to hear the candidates.

    Its columns are chosen by whoever begins it. No call of `proceed` does much of the work.
    """

    present: Present
    outcomes: Outcomes
    candidates: Candidates
    strangers: Columns
    testimony: Testimony
    walk: Walk
    fitted: int = 0  # the number of the next step of the first round
    is_solved: bool = False
    share: float = 1.0  # of the steps, that are in the sample

    @classmethod
    def of(cls, categories: Ints, heads: int) -> Self:
        """For steps with readings of these categories."""
        width = len(categories)
        return cls(
            present=Present.of(width, heads),
            outcomes=Outcomes.of(width, heads),
            candidates=Candidates.of(categories, heads),
            strangers=Columns.of(STRANGERS, width, heads),
            testimony=Testimony.of(),
            walk=Walk(),
        )

    @staticmethod
    def nbytes() -> int:
        """Of the matrices, which are nearly all of it."""
        fits = ROW * (2 * ROW + TERMS + BATCH) + TERMS * UNITS
        return 4 * (fits + WITNESSES * (3 * SERIES + BATCH) + SERIES * BATCH)

    @kernel
    def begin(self, memory: Memory, steps: int, sample: int, random: Random) -> None:
        """On a sample of about this size, from this many of the latest steps."""
        first = self.fitted = memory.steps - steps
        self.is_solved, self.share = False, sample / steps
        self.walk.cover(first, memory.steps)
        self.present.begin(random)
        self.testimony.begin(self.present.plain)
        for count in range(1, 1 + GLANCE):
            row, rate = (first + int(count * GOLDEN % 1 * steps)) % memory.ring, 1 / count
            self.present.inputs.note(memory, row, rate)
            self.outcomes.note(memory, row, memory.steps, rate)
            self.candidates.sources.note(memory, row, rate)
            self.strangers.note(memory, row, rate)

    @kernel
    def proceed(self, memory: Memory) -> bool:
        """Returns whether it is over."""
        if self.fitted < self.walk.end:
            self.fit(memory)
        elif not self.is_solved:
            self.present.solve()
            self.is_solved = True
        else:
            size = min(max(self.present.steps // BLOCKS, 1), BATCH)
            for _ in range(BATCH // size):
                if self.hear(memory, size) < size:
                    self.testimony.conclude(self.present)
                    return True
        return False

    @kernel
    def draw(self, memory: Memory, number: int, place: int) -> bool:
        """If a step is in the sample, fill in this row of the present's, and return True.

        Choosing steps by their outcomes makes no link between those and the past.
        """
        row, turns = number % memory.ring, number * GOLDEN
        is_chosen = turns - int(turns) < self.share or self.outcomes.is_rare(memory, row)
        if not (is_chosen and self.present.describe(memory, row, place)):
            return False
        described = self.present.rows[place]
        self.outcomes.read(memory, row, self.walk.end, described[FIRST_TERM:], described[:OUTCOMES])
        return True

    @kernel
    def fit(self, memory: Memory) -> None:
        count = 0
        while count < BATCH and self.fitted < self.walk.end:
            count += self.draw(memory, self.fitted, count)
            self.fitted += 1
        self.present.add(count)

    @kernel
    def hear(self, memory: Memory, size: int) -> int:
        """One block. Returns how many steps it had."""
        testimony, count = self.testimony, 0
        while count < size:
            number = self.walk.step(memory)
            if number == NONE:
                break
            row = number % memory.ring
            self.candidates.arrive(memory, row, self.walk.begins)
            if self.draw(memory, number, count):
                self.present.misses(count, testimony.series[count])
                self.candidates.read(testimony.witnesses[count])
                self.strangers.read(memory, row, testimony.witnesses[count, CANDIDATES:])
                count += 1
            self.candidates.leave()
        testimony.add(count, self.present.plain)
        return count

    @kernel
    def best(self, first: int, end: int, threshold: float, least: float, for_reward: float) -> int:
        """Of these witnesses, the one that tells most of an outcome of which any tells enough.

        That is more than `least`, or `for_reward` if the outcome is made of the reward.
        """
        best, most = NONE, 0.0
        for outcome in range(OUTCOMES):
            leader, leading, telling = NONE, 0.0, 0.0
            for witness in range(first, end):
                news, merit = self.testimony.weigh(self.present, witness, outcome, threshold)
                if news and (witness >= CANDIDATES or self.candidates.is_possible(witness)):
                    telling = max(telling, news)
                    if merit > leading:
                        leader, leading = witness, merit
            if telling > (least if outcome < TARGETS else for_reward) and leading > most:
                best, most = leader, leading
        return best
