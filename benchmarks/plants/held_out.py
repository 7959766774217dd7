"""Two plants with imperfect controllers. Nothing may be tuned on them."""

import gymnasium as gym
import numpy as np


class Mixer(gym.Env):
    """A hot and a cold valve must give a flow and a temperature, which are sensed with a lag.

    The sensors are those two, their goals, and the hot supply's temperature, which wanders.
    A step costs the errors, in litres a minute and in units of 2 degrees, plus wear.
    """

    COLD, HOT, FULL_FLOW = 12.0, 70.0, 20.0

    def __init__(self):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (5,), np.float64)
        self.action_space = gym.spaces.Box(0, 1, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.valves, self.supply = np.full(2, 0.3), self.HOT
        self.sensed, self.goals = np.array([12.0, 41.0]), np.array([12.0, 41.0])
        return self._readings(), {}

    def step(self, action):
        valves, rng = np.clip(action, 0, 1), self.np_random
        moved, self.valves = np.abs(valves - self.valves).sum(), valves
        hot, cold = self.FULL_FLOW * valves + 0.1  # they leak
        mixed = (hot * self.supply + cold * self.COLD) / (hot + cold)
        self.sensed += (0.5, 0.2) * ((hot + cold, mixed) - self.sensed)
        cost = np.abs(self.sensed - self.goals) @ (1.0, 0.5) + 2 * moved
        self.supply += 0.02 * (self.HOT - self.supply) + rng.normal(0, 1)
        if rng.random() < 1 / 60:
            self.goals = rng.uniform((8, 30), (18, 50))
        return self._readings(), -cost, False, False, {}

    def _readings(self):
        return np.array(
            [*self.sensed + self.np_random.normal(0, 0.05, 2), *self.goals, self.supply]
        )


class TwoLoops:
    """One PI holds the flow with the cold valve, and one the temperature with the hot.

    Each upsets the other, so both have been slowed down. Call it once a step.
    """

    GAINS, RATE = np.array([0.012, 0.015]), 0.25

    def __init__(self):
        self.bias = np.full(2, 0.3)

    def __call__(self, observation):
        flow_error, temperature_error = observation[2:4] - observation[:2]
        valves = np.clip(self.bias + self.GAINS * (temperature_error, flow_error), 0, 1)
        self.bias += self.RATE * (valves - self.bias)
        return valves


class Compressors(gym.Env):
    """Three compressors of different sizes keep an air receiver at 7 bar, as the demand changes.

    The sensors are the pressure, the demand, and which are running. A step costs the error in bar,
    the energy, of which the smallest wastes most, and each start.
    """

    GOAL = 7.0
    AIR, ENERGY, START = np.array([1.0, 2.0, 3.0]), np.array([0.06, 0.08, 0.09]), 0.3

    def __init__(self):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (5,), np.float64)
        self.action_space = gym.spaces.MultiBinary(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pressure, self.demand, self.running = self.GOAL, 3.0, np.zeros(3)
        return self._readings(), {}

    def step(self, action):
        running, rng = np.array(action, float), self.np_random
        starts, self.running = np.sum(running > self.running), running
        drawn = self.demand * self.pressure / self.GOAL + rng.normal(0, 0.2)
        self.pressure = min(self.pressure + 0.05 * (self.AIR @ running - drawn), 10.0)
        cost = abs(self.pressure - self.GOAL) + self.ENERGY @ running + self.START * starts
        if rng.random() < 1 / 50:
            self.demand = rng.uniform(0.5, 5.5)
        return self._readings(), -cost, False, False, {}

    def _readings(self):
        return np.array([self.pressure, self.demand, *self.running])


class PressureSwitches:
    """Each starts below its own pressure and stops 0.4 bar higher, whatever the demand."""

    STARTS_AT, BAND = np.array([7.0, 6.8, 6.6]), 0.4

    def __call__(self, observation):
        pressure, running = observation[0], observation[2:]
        return (pressure < self.STARTS_AT + self.BAND * running).astype(np.int8)
