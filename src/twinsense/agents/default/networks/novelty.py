"""How seldom the agent has been in a state, judged one input at a time."""

import math
from typing import Self

import numpy as np

from twinsense.jit import Floats, Singles, State, Unsaved, kernel

BINS, SPAN = 32, 8.0  # deviations that they cover


class Novelty(State):
    """A histogram of each input. A state's novelty is the mean of their surprisals."""

    counts: Floats  # (inputs, BINS)
    surprisals: Floats  # (inputs, BINS): -log count
    usual: float = 0.0  # the running mean over new states

    @classmethod
    def of(cls, inputs: int) -> Self:
        """Before any state."""
        return cls(counts=np.zeros((inputs, BINS)), surprisals=np.zeros((inputs, BINS)))

    @kernel
    def visit(self, inputs: Singles, rate: float) -> None:
        for index, value in enumerate(inputs):
            place = _bin(value)
            self.counts[index, place] += 1
            self.surprisals[index, place] = -math.log(1 + self.counts[index, place])
        self.usual += rate * self.of_state(inputs)

    @kernel
    def of_state(self, inputs: Singles) -> float:
        """Less the usual."""
        summed = 0.0
        for index, value in enumerate(inputs):
            summed += self.surprisals[index, _bin(value)]
        return summed / max(len(inputs), 1) - self.usual


@kernel
def _bin(value: float) -> int:
    return min(max(int((value / SPAN + 0.5) * BINS), 0), BINS - 1)
