"""The heater of the package `tclab`, and a PI controller that is tuned for it."""

import contextlib
import io
import random

import gymnasium as gym
import numpy as np
from tclab import TCLabModel

import twinsense as ts

SECONDS = 10.0  # of a step
WEAR = 0.02  # the cost of moving the power by 1%, in degrees of error
STEPS_A_GOAL = 150
FIRST_POWER = 30.0  # %
LOAD, LOAD_CHANGES = 15.0, 1 / 30  # its most degrees either way, and its chance a step
JUNK = 40


class Lab(TCLabModel):
    """Already warm, and with a sensor whose noise does not come from the global generator."""

    def __init__(self, seed):
        with contextlib.redirect_stdout(io.StringIO()):
            super().__init__(synced=False)
        self.noise = random.Random(seed)
        self._H1 = self._T1 = 40.0
        self.tlast, self.maxstep = 0.0, 2.0

    def measurement(self, temperature):
        return self.quantize(temperature + self.noise.normalvariate(0, 0.043))


class Heater(gym.Env):
    """Its sensors are the temperature and its goal. The room's temperature drifts, and has none.

    Power arrives `delay` steps late. A `load` is a draught that changes now and then, and is the
    third sensor. A step costs the error in degrees, plus wear.
    """

    def __init__(self, delay=0, load=False):
        self.delay, self.loaded = delay, load
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2 + load,), np.float64)
        self.action_space = gym.spaces.Box(0, 100, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lab, self.powers = Lab(seed), [FIRST_POWER] * (self.delay + 1)
        self.steps, self.travel, self.room, self.load = 0, 0.0, 0.0, 0.0
        self.goal = self.np_random.uniform(30, 60)
        return self._readings(self.lab.T1), {}

    def step(self, action):
        power, rng = min(max(float(action[0]), 0.0), 100.0), self.np_random
        moved = abs(power - self.powers[-1])
        self.powers = [*self.powers[1:], power]
        self.steps, self.travel = self.steps + 1, self.travel + moved
        self.room = 0.998 * self.room + rng.normal(0, 0.15)
        self.lab.Ta = 21 + self.room - self.load
        self.lab.Q1(self.powers[0])
        self.lab.update(SECONDS * self.steps)
        temperature = self.lab.T1
        cost = abs(temperature - self.goal) + WEAR * moved
        if self.steps % STEPS_A_GOAL == 0:
            self.goal = rng.uniform(30, 60)
        if self.loaded and rng.random() < LOAD_CHANGES:
            self.load = rng.uniform(-LOAD, LOAD)
        return self._readings(temperature), -cost, False, False, {}

    def _readings(self, temperature):
        return np.array([temperature, self.goal, self.load][: 2 + self.loaded])


def loaded_heater():
    """The load is sensor 2, and those after it are junk that drifts."""
    return ts.AddNoise(Heater(load=True), JUNK, 0.98)


class PI:
    """Skogestad's SIMC tuning for a heater with this `delay`, made `slow` times slower.

    Call it once a step.
    """

    LAG, GAIN = 150.0, 0.6  # the heater's, in seconds and in degrees for 1% of power

    def __init__(self, delay=0, slow=1.0):
        dead_time = 15.0 + SECONDS * delay
        response = dead_time + slow * max(dead_time, 30.0)
        self.gain = self.LAG / (self.GAIN * response)
        self.rate = SECONDS / min(self.LAG, 4 * response)
        self.bias = FIRST_POWER

    def __call__(self, observation):
        temperature, goal = observation[:2]
        power = min(max(self.bias + self.gain * (goal - temperature), 0.0), 100.0)
        self.bias += self.rate * (power - self.bias)  # follows the limited power, so no wind-up
        return np.array([power])
