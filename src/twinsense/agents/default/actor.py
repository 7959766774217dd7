"""The actor's half of a replay: what the scores say of a remembered action, and how they change."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.agents.heads import Heads
from twinsense.jit import Bools, Floats, Singles, State, kernel

NEIGHBOURLINESS = 0.8  # of the levels of a Box action


class Actor(State):
    """The advantage is A(s, a) = sum over heads of (score of a - mean score under the policy)."""

    heads: Heads
    ordered: Bools  # (heads,)
    uncentring: float
    mask: Bools  # (options,)
    policy: Floats  # (options,)
    slopes: Floats  # (options,), dA / dscore

    @classmethod
    def of(cls, heads: Heads, ordered: Bools) -> Self:
        """Scratch space for these heads."""
        options = heads.first[-1]
        return cls(
            heads=heads,
            ordered=ordered,
            uncentring=0.08 / math.sqrt(heads.count),
            mask=np.zeros(options, bool),
            policy=np.zeros(options),
            slopes=np.zeros(options),
        )

    @kernel
    def judge(
        self, scores: Floats, beta: float, choices: NDArray[np.int32], behaviour: Singles
    ) -> tuple[float, float]:
        """The action's advantage, and how much less likely it has become: 1 - min(pi / mu, 1)."""
        for option in range(len(scores)):
            self.mask[option] = behaviour[option] > 0
        self.heads.boltzmann(scores, self.mask, beta, self.policy)
        advantage, ratio = 0.0, 1.0
        for head in range(self.heads.count):
            taken = self.heads.first[head] + choices[head]
            ratio = min(ratio * self.policy[taken] / behaviour[taken], 1e100)
            for option in self.heads.span(head):
                self.slopes[option] = (option == taken) - self.policy[option]
                advantage += self.slopes[option] * scores[option]
        return advantage, 1 - min(ratio, 1.0)

    @kernel
    def correct(self, scores: Floats, push: float, pull: float, change: Floats) -> None:
        """change = push x slope - pull x (score - mean score), for the action last judged.

        A sure policy has no slope at its favourite, so could never learn that it has gone bad.
        The slope therefore leans a little toward what it would be under a uniform policy.
        """
        power = 0.0
        for head in range(self.heads.count):
            options, allowed, mean = self.heads.span(head), 0, 0.0
            for option in options:
                allowed += self.mask[option]
                mean += scores[option] * self.mask[option]
            even = 1 / allowed
            for option in options:
                lean = self.policy[option] - self.mask[option] * even
                self.slopes[option] += self.uncentring * lean
                power += self.slopes[option] ** 2
                change[option] = -pull * (scores[option] - mean * even) * self.mask[option]
            if self.ordered[head]:
                _share_with_neighbours(self.slopes[options.start : options.stop])
        if power > 2:  # more than one head can give, so the heads would overshoot together
            push /= (power / 2) ** 0.7
        for option in range(len(change)):
            change[option] += push * self.slopes[option]


@kernel
def _share_with_neighbours(slopes: Floats) -> None:
    for level in range(1, len(slopes)):
        slopes[level] += NEIGHBOURLINESS * slopes[level - 1]
    for level in range(len(slopes) - 2, -1, -1):
        slopes[level] += NEIGHBOURLINESS * slopes[level + 1]
