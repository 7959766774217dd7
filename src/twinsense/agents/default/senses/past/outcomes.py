"""What a good state should predict: how the sensors change, and the reward."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.evidence import Standardiser
from twinsense.agents.default.senses.past.columns import Columns
from twinsense.agents.default.senses.past.present import OUTCOMES, TERMS
from twinsense.agents.past import LARGEST
from twinsense.jit import Floats, Singles, State, Unsaved, kernel

TARGETS = OUTCOMES // 2  # the other outcomes are the reward, alone and times a term of the present
FARTHEST = 4.0  # deviations that an outcome can be from its mean
UNUSUAL = 2.5  # deviations from their mean, beyond which rewards are too few to leave any out


class Outcomes(State):
    """Of steps from a log, the outcomes can be the actions instead, so that it can be imitated."""

    targets: Columns  # sensors, or else actions
    rewards: Standardiser
    imitating: bool = False
    horizon: int = 1  # steps over which a change is taken
    terms: int = 1  # that can multiply the reward
    first_term: int = 0
    reward: Unsaved[Floats]  # (1,)

    @classmethod
    def of(cls, width: int, heads: int) -> Self:
        """For steps with this many readings and heads."""
        targets = Columns.of(TARGETS, width, heads)
        return cls(targets=targets, rewards=Standardiser.of(1), reward=np.zeros(1))

    def is_sound(self) -> bool:
        sensors = self.targets.sources[: self.targets.count] < self.targets.width
        return self.first_term >= 0 and 0 < self.terms <= TERMS and (self.imitating or all(sensors))

    @kernel
    def note(self, memory: Memory, row: int, end: int, rate: float) -> None:
        """Let a step tell of the outcomes' scales. Steps from `end` on are not looked at."""
        self.gather(memory, row, end)
        self.targets.scales.note(self.targets.values[: self.targets.count], rate)
        self.rewards.note(self.reward, rate)

    @kernel
    def is_unusual(self, reward: float) -> bool:
        distance = abs(reward - self.rewards.means[0])
        return not self.imitating and bool(distance > UNUSUAL * self.rewards.deviations[0])

    @kernel
    def read(self, memory: Memory, row: int, end: int, terms: Singles, outcomes: Singles) -> None:
        """The reward's products show a past that matters only to one action, or in one place."""
        targets = self.targets
        self.gather(memory, row, end)
        outcomes[:] = 0
        targets.scales.score(targets.values[: targets.count], outcomes)
        if not self.imitating:
            self.rewards.score(self.reward, outcomes[TARGETS:])
        for outcome in range(TARGETS + 1):
            outcomes[outcome] = min(max(outcomes[outcome], -FARTHEST), FARTHEST)
        for index in range(min(self.terms, OUTCOMES - TARGETS) - 1):
            term = 1 + (self.first_term + index) % (self.terms - 1)
            outcomes[TARGETS + 1 + index] = outcomes[TARGETS] * terms[term]

    @kernel
    def gather(self, memory: Memory, row: int, end: int) -> None:
        targets, last = self.targets, row
        self.reward[0] = memory.rewards[row]
        targets.gather(memory, row)
        if self.imitating:
            return
        for _ in range(self.horizon - 1):
            if 0 <= memory.later[last] < end:
                last = memory.later[last] % memory.ring
        for column in range(targets.count):
            after = memory.next_readings[last, targets.sources[column]]
            targets.values[column] = min(max(after - targets.values[column], -LARGEST), LARGEST)
