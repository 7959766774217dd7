"""Boltzmann policies over independent heads. Every operation is linear in the options."""

import math
from typing import Self

import numpy as np

from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.random import Random

LOWEST_EXPONENT = -60.0
RAREST = math.exp(LOWEST_EXPONENT)
"""An allowed option keeps at least this weight, so only a masked one has probability 0."""


class Heads(State):
    """Head h owns the options from first[h] up to first[h + 1]."""

    first: Ints  # (heads + 1,)
    count: int

    @classmethod
    def of(cls, sizes: Ints) -> Self:
        """Heads with these numbers of options."""
        return cls(first=np.concatenate([[0], np.cumsum(sizes)]), count=len(sizes))

    @kernel
    def span(self, head: int) -> range:
        """The head's options."""
        return range(self.first[head], self.first[head + 1])

    @kernel
    def boltzmann(self, scores: Floats, mask: Bools, beta: float, probabilities: Floats) -> None:
        """Yoshida's (5): pi is proportional to exp(-beta E), with scores = -E.

        Energies add over heads, so pi is a product of one small softmax for each.
        """
        for head in range(self.count):
            best, partition = -math.inf, 0.0
            for option in self.span(head):
                if mask[option]:
                    best = max(best, scores[option])
            for option in self.span(head):
                exponent = beta * (scores[option] - best)
                weight = 1.0
                if exponent < 0.0:
                    weight = math.exp(exponent) if exponent > LOWEST_EXPONENT else RAREST
                probabilities[option] = weight * mask[option]
                partition += probabilities[option]
            for option in self.span(head):
                probabilities[option] /= partition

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
