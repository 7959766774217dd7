"""A new approximator in one file: a Fourier basis, under the package's own Q-learning."""

import itertools
import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import twinsense as ts
from twinsense.agents.presets import QSettings
from twinsense.approximators.base import Approximator, Plan
from twinsense.jit import Floats, Unsaved, kernel


class Fourier(Approximator):
    """outputs = weights . cos(frequencies . (readings - low))"""

    weights: Floats  # (outputs, waves); all that a checkpoint needs
    frequencies: Unsaved[Floats]  # (waves, sensors)
    low: Unsaved[Floats]  # (sensors,)

    @kernel
    def wave(self, index, readings):
        phase = 0.0
        for sensor in range(len(readings)):
            phase += self.frequencies[index, sensor] * (readings[sensor] - self.low[sensor])
        return math.cos(phase)

    @kernel
    def evaluate(self, readings, outputs):
        outputs[:] = 0.0
        for index in range(len(self.frequencies)):
            feature = self.wave(index, readings)
            for output in range(len(outputs)):
                outputs[output] += feature * self.weights[output, index]

    @kernel
    def adjust(self, readings, change):
        for index in range(len(self.frequencies)):
            feature = self.wave(index, readings) / len(self.frequencies)
            for output in range(len(change)):
                self.weights[output, index] += feature * change[output]


@dataclass(frozen=True)
class FourierPlan(Plan):
    order: int

    def nbytes(self, sensors, outputs):
        return 8 * (self.order + 1) ** sensors.count * (outputs + sensors.count)

    def build(self, sensors, outputs, source):
        cycles = np.array(list(itertools.product(range(self.order + 1), repeat=sensors.count)))
        frequencies = np.pi * cycles / (sensors.high - sensors.low)
        return Fourier(
            weights=np.zeros((outputs, len(cycles))), frequencies=frequencies, low=sensors.low
        )


@dataclass(frozen=True, kw_only=True)
class FourierQ(QSettings):
    order: int = 5

    def approximator(self):
        return FourierPlan(self.order)


ts.register_agent("fourier-q", FourierQ)

if __name__ == "__main__":
    env = gym.make("twinsense/MountainCar-v0")
    agent = ts.make_agent("fourier-q", env.observation_space, env.action_space, seed=0)
    ts.train(agent, env, steps=50_000, seed=0)
    agent.save("fourier.safetensors")
    history = ts.train(ts.load("fourier.safetensors"), env, episodes=20, seed=1)
    print(f"Mean return: {history.returns.mean():.0f}")
