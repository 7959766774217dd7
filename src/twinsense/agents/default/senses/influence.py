"""How much the model's outputs depend on each sensor that it uses."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.wiring import Wiring
from twinsense.agents.heads import Heads
from twinsense.jit import Floats, Ints, State, Unsaved, copy, kernel

SURVEY = 512  # steps


class Influence(State):
    """Swaps one reading for that of another remembered step, and watches the outputs."""

    on_value: Floats  # (sensors,), mean squares
    on_choice: Floats  # (sensors,)
    shares: Floats  # (sensors,), from 0 to 1
    heads: Unsaved[Heads]
    readings: Unsaved[Floats]  # (sensors,)
    outputs: Unsaved[Floats]  # (1 + options,)
    swapped: Unsaved[Floats]  # the same, with one reading swapped

    @classmethod
    def of(cls, sensors: int, heads: Heads) -> Self:
        """With nothing measured yet."""
        on_value, on_choice, shares, readings = np.zeros((4, sensors))
        outputs, swapped = np.zeros((2, 1 + heads.first[-1]))
        return cls(
            on_value=on_value,
            on_choice=on_choice,
            shares=shares,
            heads=heads,
            readings=readings,
            outputs=outputs,
            swapped=swapped,
        )

    @kernel
    def survey(self, wiring: Wiring, memory: Memory, noise: float) -> None:
        """Measure every sensor in use afresh, over all of memory."""
        in_use = wiring.inputs.in_use[: wiring.inputs.used]
        for sample in range(SURVEY if memory.steps else 0):
            here = memory.readings[sample * memory.stored() // SURVEY]
            other = memory.readings[memory.spread_row(sample)]
            self.probe(wiring, in_use, here, other, 1 / (sample + 1))
        self.compare(noise)

    @kernel
    def probe(
        self, wiring: Wiring, sensors: Ints, here: Floats, other: Floats, rate: float
    ) -> None:
        """Move these sensors' means toward one more measurement, at this rate."""
        swapped = self.swapped
        wiring.respond(here, self.outputs)
        copy(here, self.readings)
        for sensor in sensors:
            self.readings[sensor] = other[sensor]
            wiring.respond(self.readings, swapped)
            self.readings[sensor] = here[sensor]
            variance = 0.0  # of the change in scores within a head, summed over heads
            for head in range(self.heads.count):
                options, mean, square = self.heads.span(head), 0.0, 0.0
                for option in options:
                    shift = swapped[1 + option] - self.outputs[1 + option]
                    mean, square = mean + shift, square + shift * shift
                variance += max(square - mean * mean / len(options), 0.0) / len(options)
            shift = swapped[0] - self.outputs[0]
            self.on_value[sensor] += rate * (shift * shift - self.on_value[sensor])
            self.on_choice[sensor] += rate * (variance - self.on_choice[sensor])

    @kernel
    def compare(self, noise: float) -> None:
        """Fill `shares` with the larger of each sensor's two effects.

        Each is relative to the strongest sensor's plus the `noise` in what is being learned. Where
        the value hardly varies, its ripples are no one's merit: they are held against the choices.
        """
        shares = self.shares
        shares[:] = 0.0
        for effects in (self.on_value, self.on_choice):
            scale = math.sqrt(max(_largest(effects), _largest(self.on_choice))) + noise
            for sensor in range(len(shares)):
                shares[sensor] = max(shares[sensor], math.sqrt(effects[sensor]) / scale)
        strongest = _largest(shares)
        for sensor in range(len(shares)):
            shares[sensor] /= strongest

    @kernel
    def forget(self, sensor: int) -> None:
        self.on_value[sensor] = self.on_choice[sensor] = self.shares[sensor] = 0.0


@kernel
def _largest(values: Floats) -> float:
    largest = 1e-300
    for value in values:
        largest = max(largest, value)
    return largest
