"""Where each head lies among the networks' inputs and outputs."""

from typing import Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.jit import Ints, State, kernel
from twinsense.spaces.leeway import GUIDE, HIGH, LOW, UNGUIDED

MOVES = 1  # the first input after the bias


class Layout(State):
    """Inputs are 1, the continuous heads' moves, their origins, and then the sensors'.

    The actor's outputs are the other heads' logits, then the means, then the widths' logarithms.
    A critic's are a value, then the other heads' scores.
    """

    heads: Heads
    smooth: Ints  # the continuous heads
    stepped: Ints  # the others
    steps: Heads  # those on their own
    options: Ints  # their options' numbers among all
    origins: int
    sensors: int
    means: int
    widths: int

    @classmethod
    def of(cls, heads: Heads) -> Self:
        """For heads of which at least one is continuous."""
        is_smooth, options = heads.continuous, heads.stepped_options()
        count = int(is_smooth.sum())
        return cls(
            heads=heads,
            smooth=np.flatnonzero(is_smooth),
            stepped=np.flatnonzero(~is_smooth),
            steps=heads.stepped(),
            options=options,
            origins=MOVES + count,
            sensors=MOVES + 2 * count,
            means=len(options),
            widths=len(options) + count,
        )

    @kernel
    def position(self, head: int, choice: int) -> float:
        """From -1 to 1."""
        return 2 * self.heads.share(head, choice) - 1

    @kernel
    def mark(self, head: int, option: int) -> float:
        """The position of one of a continuous head's options."""
        options = self.heads.span(head)
        return 2 * (option - options.start) / (len(options) - 1) - 1

    @kernel
    def frame(self, head: int, leeway: Ints) -> tuple[float, float, float]:
        """The positions that a continuous head moves from, and between."""
        guide = leeway[GUIDE, head]
        origin = 0.0 if guide == UNGUIDED else self.position(head, guide)
        low, high = self.position(head, leeway[LOW, head]), self.position(head, leeway[HIGH, head])
        return origin, low, high
