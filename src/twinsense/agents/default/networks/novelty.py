"""How seldom the agent has been in a state, judged one sensor at a time."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.networks.inputs import Inputs
from twinsense.jit import Floats, State, Unsaved, kernel

BINS, BINS_A_DEVIATION = 32, 4


class Novelty(State):
    """A histogram of each sensor in use. A state's novelty is their mean surprisal."""

    surprisals: Floats  # (sensors, BINS): -log(1 + visits)
    usual: float = 0.0  # the running mean over new states
    inputs: Unsaved[Inputs]

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        """Before any state."""
        return cls(surprisals=np.zeros((len(inputs.categories), BINS)), inputs=inputs)

    @kernel
    def visit(self, readings: Floats, rate: float) -> None:
        for sensor in self.inputs.in_use[: self.inputs.used]:
            place = sensor, self.bin(sensor, readings[sensor])
            self.surprisals[place] -= math.log1p(math.exp(self.surprisals[place]))
        self.usual += rate * self.excess(readings)

    @kernel
    def excess(self, readings: Floats) -> float:
        """Over the usual, so that going on is worth no more than ending."""
        summed = 0.0
        for sensor in self.inputs.in_use[: self.inputs.used]:
            summed += self.surprisals[sensor, self.bin(sensor, readings[sensor])]
        return summed / max(self.inputs.used, 1) - self.usual

    @kernel
    def bin(self, sensor: int, reading: float) -> int:
        if self.inputs.categories[sensor]:
            return int(reading) % BINS
        place = self.inputs.standard(sensor, reading) * BINS_A_DEVIATION + BINS / 2
        return min(max(int(place), 0), BINS - 1)
