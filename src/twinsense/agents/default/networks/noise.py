"""The noise that continuous heads explore with. It is pink, and as slow as the plant.

White noise would average out in a slow plant, and slow noise would never find a quick one's gait.
"""

import math

from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.policy import Assessment
from twinsense.agents.transition import Transition
from twinsense.jit import Floats, State, Unsaved, kernel
from twinsense.random import Random

SCALES = 4  # of time, evenly spaced in their logarithm from one step to the plant's own
STEEPNESS = 1.5  # so that a plant whose sensors are well correlated already counts as slow


class Wandering(Assessment):
    """With the continuous heads' Gaussians, and a stream's place in the noise."""

    means: Unsaved[Floats]  # (continuous heads,)
    widths: Unsaved[Floats]
    noise: Floats  # (SCALES, continuous heads), each standard normal
    in_stream: Unsaved[bool]  # if not, every draw is independent


class Tempo(State):
    """How quickly the plant moves."""

    change: float = 1.0  # the running mean of 1 - a sensor's correlation from step to step
    sensors: Unsaved[int]  # the readings after these are of the past
    tuning: Unsaved[Tuning]

    def is_sound(self) -> bool:
        return self.change >= 0

    @kernel
    def note(self, inputs: Inputs, step: Transition, rate: float) -> None:
        """Nothing carries over the end of an episode."""
        summed, count = 0.0, 0
        for sensor in inputs.in_use[: inputs.used]:
            if sensor < self.sensors:
                now, then = step.readings[sensor], step.next_readings[sensor]
                change = (inputs.standard(sensor, then) - inputs.standard(sensor, now)) ** 2 / 2
                summed, count = summed + (1.0 if step.terminated else change), count + 1
        if count:
            self.change += rate * (summed / count - self.change)

    @kernel
    def inertia(self) -> float:
        """Near 1 if a state lasts, and 0 if each has nothing to do with the last."""
        return max(1 - self.change**2, 0.0)

    @kernel
    def draw(self, assessment: Wandering, index: int, random: Random) -> float:
        """A standard normal value for one head."""
        slowest = min(max(self.change**STEEPNESS, 1 / self.tuning.foresight), 1.0)
        noise, summed, lost = assessment.noise, 0.0, 1.0
        for scale in range(SCALES):
            kept = (1 - lost) * assessment.in_stream
            fresh = math.sqrt(1 - kept**2) * random.normal_pair()[0]
            noise[scale, index] = kept * noise[scale, index] + fresh
            summed, lost = summed + noise[scale, index], lost * slowest ** (1 / (SCALES - 1))
        return summed / math.sqrt(SCALES)
