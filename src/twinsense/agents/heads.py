"""An action's independent heads: sampling and masking, at a cost that is linear in the options."""

import math
from typing import Self

import numpy as np

from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.random import Random

LOWEST_EXPONENT = -60.0
"""An allowed option's weight is at least exp of this, so only a masked one has probability 0."""


class Heads(State):
    """Head h owns the options from first[h] up to first[h + 1]."""

    first: Ints  # (heads + 1,)
    count: int
    no_mask: Bools  # (options,), all True

    @classmethod
    def of(cls, sizes: Ints) -> Self:
        """Heads with these numbers of options."""
        first = np.concatenate([[0], np.cumsum(sizes)])
        return cls(first=first, count=len(sizes), no_mask=np.ones(first[-1], bool))

    @kernel
    def span(self, head: int) -> range:
        """The head's options."""
        return range(self.first[head], self.first[head + 1])

    @kernel
    def boltzmann(self, scores: Floats, mask: Bools, beta: float, probabilities: Floats) -> None:
        """Yoshida's (5): pi is proportional to exp(-beta E), with scores = -E.

        Energies add over heads, so pi is a product of one small softmax for each.
        """
        self.softmax(scores, mask, beta, LOWEST_EXPONENT, probabilities)

    @kernel
    def softmax(
        self, scores: Floats, mask: Bools, beta: float, lowest: float, shares: Floats
    ) -> None:
        """Within each head. No allowed option gets less than exp(lowest) of the best's share."""
        rarest = math.exp(lowest)
        for head in range(self.count):
            best, partition = -math.inf, 0.0
            for option in self.span(head):
                if mask[option]:
                    best = max(best, scores[option])
            for option in self.span(head):
                exponent = beta * (scores[option] - best)
                weight = 1.0
                if exponent < 0.0:
                    weight = math.exp(exponent) if exponent > lowest else rarest
                shares[option] = weight * mask[option]
                partition += shares[option]
            for option in self.span(head):
                shares[option] /= partition

    @kernel
    def pick(self, probabilities: Floats, random: Random, greedy: bool, choices: Ints) -> None:
        """Sample each head, or take its first most likely option."""
        for head in range(self.count):
            chosen = self.first[head]
            remaining = 0.0 if greedy else random.fraction()
            for option in self.span(head):
                if greedy:
                    if probabilities[option] > probabilities[chosen]:
                        chosen = option
                elif remaining >= 0.0 and probabilities[option] > 0.0:
                    chosen = option
                    remaining -= probabilities[option]
            choices[head] = chosen - self.first[head]

    @kernel
    def first_closed(self, mask: Bools) -> int:
        """The first head that the mask leaves no option, or -1."""
        for head in range(self.count):
            open_options = 0
            for option in self.span(head):
                open_options += mask[option]
            if not open_options:
                return head
        return -1
