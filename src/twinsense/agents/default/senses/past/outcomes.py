"""What a good state should predict: how the sensors change, and the reward."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.past.columns import PLAIN, REWARD, Columns
from twinsense.agents.default.senses.past.present import OUTCOMES, TERMS
from twinsense.agents.past import LARGEST
from twinsense.jit import Ints, Singles, State, kernel

TARGETS = OUTCOMES // 2  # the other outcomes are the reward, times terms of the present
FARTHEST = 4.0  # deviations that an outcome can be from its mean


class Outcomes(State):
    """Each is standardised, and clipped so that no fault outweighs the rest."""

    targets: Columns  # sensors
    reward: Columns
    factors: Ints  # the terms that multiply the reward. They show what matters only to an action.
    horizon: int = 1  # steps over which a change is taken

    @classmethod
    def of(cls, width: int, heads: int) -> Self:
        """For steps with this many readings and heads."""
        targets, reward = Columns.of(TARGETS, width, heads), Columns.of(1, width, heads)
        reward.sources[0], reward.categories[0], reward.count = REWARD, PLAIN, 1
        return cls(targets=targets, reward=reward, factors=np.zeros(OUTCOMES - TARGETS, np.int64))

    def is_sound(self) -> bool:
        sources = self.targets.sources[: self.targets.count]
        return bool(
            np.all((self.factors >= 0) & (self.factors < TERMS))
            and np.all((sources >= 0) & (sources < self.targets.width))
        )

    @kernel
    def note(self, memory: Memory, row: int, end: int, rate: float) -> None:
        """Let a step tell of the outcomes' scales. Steps from `end` on are not looked at."""
        self.gather(memory, row, end)
        self.targets.scales.note(self.targets.values[: self.targets.count], rate)
        self.reward.note(memory, row, rate)

    @kernel
    def is_rare(self, memory: Memory, row: int) -> bool:
        """Whether steps with such an ending or reward are too few to leave any out of a sample."""
        column, scales, reward = self.reward, self.reward.scales, memory.rewards[row]
        if memory.terminated[row]:
            return True
        if column.has_usual(0):
            return bool(reward != column.usual[0])
        return bool(abs(reward - scales.means[0]) > FARTHEST * scales.deviations[0])

    @kernel
    def read(self, memory: Memory, row: int, end: int, terms: Singles, outcomes: Singles) -> None:
        self.gather(memory, row, end)
        outcomes[:] = 0
        self.targets.scales.score(self.targets.values[: self.targets.count], outcomes)
        self.reward.read(memory, row, outcomes[TARGETS:])
        for outcome in range(TARGETS + 1):
            outcomes[outcome] = min(max(outcomes[outcome], -FARTHEST), FARTHEST)
        reward = outcomes[TARGETS]
        for index, term in enumerate(self.factors):
            outcomes[TARGETS + index] = reward * terms[term]

    @kernel
    def gather(self, memory: Memory, row: int, end: int) -> None:
        targets, last = self.targets, row
        targets.gather(memory, row)
        for _ in range(self.horizon - 1):
            if 0 <= memory.later[last] < end:
                last = memory.later[last] % memory.ring
        for column in range(targets.count):
            after = memory.next_readings[last, targets.sources[column]]
            targets.values[column] = min(max(after - targets.values[column], -LARGEST), LARGEST)
