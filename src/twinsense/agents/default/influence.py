"""How much the model's outputs depend on each sensor that it uses."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.heads import Heads
from twinsense.approximators.pairs import Pairs
from twinsense.jit import Floats, Ints, State, copy, kernel


class Probe(State):
    """Swaps one reading for that of a distant step, and watches the outputs."""

    heads: Heads
    readings: Floats  # (sensors,)
    outputs: Floats  # (1 + options,)
    swapped: Floats  # (1 + options,)
    on_value: Floats  # (sensors,)
    on_choice: Floats  # (sensors,)

    @classmethod
    def of(cls, sensors: int, heads: Heads) -> Self:
        """Scratch space for one model."""
        return cls(
            heads=heads,
            readings=np.zeros(sensors),
            outputs=np.zeros(1 + heads.first[-1]),
            swapped=np.zeros(1 + heads.first[-1]),
            on_value=np.zeros(sensors),
            on_choice=np.zeros(sensors),
        )

    @kernel
    def measure(
        self, model: Pairs, memory: Memory, places: Ints, samples: int, noise: float, shares: Floats
    ) -> None:
        """From 0 to 1: the larger of a sensor's effects on the value and on the advantages.

        Each is relative to the strongest sensor's plus the `noise` in what is being learned.
        """
        in_use = model.tables.in_use[: model.tables.used]
        self.on_value[:], self.on_choice[:], shares[:] = 0.0, 0.0, 0.0
        for sample in range(samples):
            here = memory.readings[places[sample * len(places) // samples]]
            distant = memory.readings[places[int(sample * 0.618034 % 1 * len(places))]]
            copy(here, self.readings)
            model.evaluate(here, self.outputs)
            for sensor in in_use:
                self.readings[sensor] = distant[sensor]
                model.evaluate(self.readings, self.swapped)
                self.readings[sensor] = here[sensor]
                self.on_value[sensor] += (self.swapped[0] - self.outputs[0]) ** 2 / samples
                self.on_choice[sensor] += self.shift_in_advantages() / samples
        for effects, floor in ((self.on_value, 2 * noise), (self.on_choice, noise / 2)):
            strongest = 1e-300
            for effect in effects:
                strongest = max(strongest, effect)
            for sensor in in_use:
                share = math.sqrt(effects[sensor]) / (math.sqrt(strongest) + floor)
                shares[sensor] = max(shares[sensor], share)
        strongest = 1e-300
        for share in shares:
            strongest = max(strongest, share)
        for sensor in in_use:
            shares[sensor] /= strongest

    @kernel
    def shift_in_advantages(self) -> float:
        """The variance of the change in scores within a head, summed over heads."""
        variance = 0.0
        for head in range(self.heads.count):
            options, mean, square = self.heads.span(head), 0.0, 0.0
            for option in options:
                shift = self.swapped[1 + option] - self.outputs[1 + option]
                mean += shift / len(options)
                square += shift * shift / len(options)
            variance += max(square - mean * mean, 0.0)
        return variance

    @kernel
    def add_mean(self, model: Pairs, memory: Memory, places: Ints, sign: int, sums: Floats) -> None:
        """Add or subtract the model's mean outputs over a sample of the steps."""
        samples = 64
        for sample in range(samples):
            model.evaluate(memory.readings[places[sample * len(places) // samples]], self.outputs)
            for output in range(len(sums)):
                sums[output] += sign * self.outputs[output] / samples
