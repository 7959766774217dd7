"""Giving sensors their inputs to the networks, and keeping those standardised."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.networks.layout import MOVES
from twinsense.agents.default.networks.policy import FIRST_WEIGHTS, NetworkPolicy
from twinsense.agents.default.senses.wiring import Wiring
from twinsense.formats.dense import FARTHEST_INPUT
from twinsense.jit import Bools, Floats, Ints, Unsaved, kernel, sort
from twinsense.random import Random

SAMPLE = 128  # readings that a sensor's centre and scale start from
TRIMMED = 4  # of those at either end, which may be wild
LARGEST = 1e150  # so that a reading's square is finite


class NetworkWiring(Wiring):
    """A reading pulls on its sensor's centre and scale no harder than the networks see it.

    One that is out of their sight, and the same as the last such, is a fault's code, and has none.
    """

    inputs: Unsaved[Inputs]
    counts: Ints  # (sensors,), of the readings behind each centre and scale
    outliers: Floats  # (sensors,), the last reading that was out of sight
    policy: Unsaved[NetworkPolicy]
    sample: Unsaved[Floats]  # (SAMPLE,)

    @classmethod
    def of(cls, policy: NetworkPolicy) -> Self:
        """For a policy that reads no sensor yet."""
        sensors = len(policy.inputs.categories)
        return cls(
            inputs=policy.inputs,
            counts=np.zeros(sensors, np.int64),
            outliers=np.zeros(sensors),
            policy=policy,
            sample=np.zeros(SAMPLE),
        )

    @kernel
    def connect(self, memory: Memory, sensor: int, reading: float, random: Random) -> None:
        """Its weights are random while the networks have little to lose, and later near 0."""
        inputs, policy = self.inputs, self.policy
        inputs.in_use[inputs.used], inputs.is_used[sensor] = sensor, True
        inputs.used += 1
        self.survey(memory, sensor, reading)
        size = FIRST_WEIGHTS / (1 + policy.critic.descent.steps / policy.tuning.lately)
        for layer in (policy.actor.first, policy.critic.first, policy.rival.first):
            for _ in range(max(inputs.categories[sensor], 1)):
                layer.add_input()
                for unit in range(layer.outputs):
                    weight, row = size * random.normal_pair()[0], layer.inputs - 1
                    layer.weights[row, unit] = layer.trailing[row, unit] = weight

    @kernel
    def survey(self, memory: Memory, sensor: int, reading: float) -> None:
        """One that has hardly moved is scaled by how far it has."""
        sample, mean, square = self.sample, 0.0, 0.0
        for index in range(SAMPLE):
            each = memory.readings[memory.spread_row(index), sensor] if index else reading
            sample[index] = min(max(each, -LARGEST), LARGEST)
        sort(sample)
        start, end = _usual(sample)
        usual = sample[start:end]
        for each in usual:
            mean += (each - usual[0]) / len(usual)
        mean += usual[0]
        for each in usual:
            square += (each - mean) ** 2 / len(usual)
        deviation = math.sqrt(square) or (sample[-1] - sample[0]) / TRIMMED
        self.inputs.centres[sensor] = mean
        self.inputs.scales[sensor] = 1 / deviation if deviation > 1 / LARGEST else 0.0
        self.counts[sensor] = SAMPLE + self.policy.critic.descent.steps

    @kernel
    def review(self, memory: Memory, idle: Bools, shares: Floats) -> None:
        """A dropped input is as good as one at its centre."""
        inputs, policy, kept = self.inputs, self.policy, 0
        row = policy.layout.sensors
        for sensor in inputs.in_use[: inputs.used]:
            count = max(inputs.categories[sensor], 1)
            if idle[sensor]:
                inputs.is_used[sensor] = False
                for layer in (policy.actor.first, policy.critic.first, policy.rival.first):
                    layer.remove_inputs(row, count)
            else:
                inputs.in_use[kept] = sensor
                kept, row = kept + 1, row + count
        inputs.used = kept

    @kernel
    def tend(self, memory: Memory, readings: Floats) -> None:
        inputs = self.inputs
        for sensor in inputs.in_use[: inputs.used]:
            if not inputs.scales[sensor]:
                if readings[sensor] != inputs.centres[sensor]:
                    self.survey(memory, sensor, readings[sensor])
                continue
            score = inputs.standard(sensor, readings[sensor])
            if abs(score) == FARTHEST_INPUT:
                if readings[sensor] == self.outliers[sensor]:
                    continue
                self.outliers[sensor] = readings[sensor]
            self.counts[sensor] += 1
            count = max(self.counts[sensor], 2)
            inputs.centres[sensor] += score / count / inputs.scales[sensor]
            inputs.scales[sensor] /= math.sqrt(1 + (score**2 - 1) / count)

    @kernel
    def respond(self, readings: Floats, outputs: Floats) -> None:
        """A continuous head's scores rise toward its most likely move, as its energy falls."""
        policy, layout = self.policy, self.policy.layout
        policy.look(readings, policy.heads.free)
        policy.weigh(policy.actor.answers, policy.heads.no_mask)
        for index, option in enumerate(layout.options):
            outputs[1 + option] = policy.chances[index]
        for index, head in enumerate(layout.smooth):
            move = math.tanh(policy.actor.answers[layout.means + index])
            policy.seen[MOVES + index] = move
            for option in policy.heads.span(head):
                outputs[1 + option] = move * layout.mark(head, option)
        layout.steps.most_likely(policy.chances, policy.picked)
        outputs[0] = policy.worth()


@kernel
def _usual(sample: Floats) -> tuple[int, int]:
    """Where a sorted sample starts and ends, less its tips and all that is far from its middle."""
    start, end = TRIMMED, SAMPLE - TRIMMED
    low, high = sample[SAMPLE // 4], sample[-1 - SAMPLE // 4]
    reach = FARTHEST_INPUT * (high - low) or math.inf
    while sample[start] < low - reach:
        start += 1
    while sample[end - 1] > high + reach:
        end -= 1
    return start, end
