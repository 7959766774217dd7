"""An action's independent heads: sampling and masking, at a cost that is linear in the options."""

import math
from typing import Self

import numpy as np

from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.random import Random
from twinsense.spaces import leeway

LOWEST_EXPONENT = -60.0
"""An allowed option's weight is at least exp of this, so only a masked one has probability 0."""


class Heads(State):
    """Head h owns the options from first[h] up to first[h + 1].

    A continuous head has far more choices than options, which are marks along its range.
    """

    first: Ints  # (heads + 1,)
    count: int
    highest: Ints  # (heads,), of each one's choices
    continuous: Bools  # (heads,)
    no_mask: Bools  # (options,), all True
    free: Ints  # (3, heads), the leeway of a step with no bounds and no guide

    @classmethod
    def of(cls, sizes: Ints, highest: Ints | None = None) -> Self:
        """Heads with these numbers of options."""
        highest = sizes - 1 if highest is None else highest
        first = np.cumsum([0, *sizes], dtype=np.int64)
        return cls(
            first=first,
            count=len(sizes),
            highest=highest,
            continuous=highest >= sizes,
            no_mask=np.ones(first[-1], bool),
            free=leeway.free(highest),
        )

    @property
    def sizes(self) -> Ints:
        """How many options each has."""
        return np.diff(self.first)

    def stepped(self) -> "Heads":
        """Those that are not continuous, on their own."""
        return Heads.of(self.sizes[~self.continuous])

    def stepped_options(self) -> Ints:
        """The numbers that their options have here."""
        return np.flatnonzero(np.repeat(~self.continuous, self.sizes))

    def can_choose(self, choices: Ints) -> bool:
        """Whether these are all choices. The last axis is the heads'."""
        return bool(np.all((choices >= 0) & (choices <= self.highest)))

    @kernel
    def span(self, head: int) -> range:
        """The head's options."""
        return range(self.first[head], self.first[head + 1])

    @kernel
    def share(self, head: int, choice: int) -> float:
        """Where a choice lies in the head's range, from 0 to 1."""
        return float(choice / max(self.highest[head], 1))

    @kernel
    def option(self, head: int, choice: int) -> int:
        """The option that a choice is, or lies nearest to."""
        if self.continuous[head]:
            choice = int(self.share(head, choice) * (len(self.span(head)) - 1) + 0.5)
        return int(self.first[head] + choice)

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
        """Sample each head, or take its most likely option."""
        if greedy:
            self.most_likely(probabilities, choices)
            return
        for head in range(self.count):
            chosen, remaining = self.first[head], random.fraction()
            for option in self.span(head):
                if remaining >= 0.0 and probabilities[option] > 0.0:
                    chosen = option
                    remaining -= probabilities[option]
            choices[head] = chosen - self.first[head]

    @kernel
    def most_likely(self, probabilities: Floats, choices: Ints) -> None:
        """Of equals, the first."""
        for head in range(self.count):
            chosen = self.first[head]
            for option in self.span(head):
                if probabilities[option] > probabilities[chosen]:
                    chosen = option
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
