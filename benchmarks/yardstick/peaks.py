"""Contextual bandits with continuous actions. The best and the mean pay have closed forms."""

import math

import numpy as np
from gymnasium.spaces import Box, Dict
from scipy.special import ndtr

from benchmarks.yardstick.contextual import Contextual
from benchmarks.yardstick.problems import Problem
from twinsense.jit import Floats, kernel
from twinsense.random import Random


class Peaks(Contextual):
    """Each amount pays a bell curve about its ideal. The mode decides the ideals and the height.

    An action is the amounts, and then one choice or some switches, which spell the mode in binary.
    """

    heights: Floats  # (contexts, modes)
    ideals: Floats  # (contexts, modes, amounts)
    most: Floats  # (contexts,), the best pay
    width: float

    @kernel
    def step(self, action: Floats, random: Random) -> tuple[float, bool]:
        amounts, mode, reward = self.ideals.shape[2], 0, 0.0
        for head in range(amounts, len(action)):
            mode = 2 * mode + int(action[head])
        for head in range(amounts):
            miss = (action[head] - self.ideals[self.context, mode, head]) / self.width
            reward += self.heights[self.context, mode] * math.exp(-miss * miss / 2) / amounts
        self.regret = self.most[self.context] - reward
        self.reset(random)
        return reward, self.ends


def peaks(contexts, heights, ideals, width, *, ends, modes=None):
    """`ideals` and `width` are shares of the range. `modes` is a `Discrete` or `MultiBinary`."""
    rules = Peaks(
        readings=np.zeros(contexts.shape[1]),
        contexts=contexts,
        heights=heights,
        ideals=ideals,
        most=heights.max(axis=1),
        width=width,
        ends=ends,
    )
    areas = width * math.sqrt(2 * math.pi) * (ndtr((1 - ideals) / width) - ndtr(-ideals / width))
    amounts = Box(0, 1, ideals.shape[2:])
    actions = amounts if modes is None else Dict(amounts=amounts, mode=modes)
    random = np.mean(heights * areas.mean(axis=2))
    return Problem(rules, actions, rules.most.mean(), random, 1 if ends else None)


def waves(rng, causes, *shape):
    """(contexts, *shape): smooth functions of the causes, from -1 to 1."""
    sensors, count = causes.shape[1], math.prod(shape)
    angles = causes @ rng.normal(0, 2 / np.sqrt(sensors), (sensors, count))
    return np.sin(angles + rng.uniform(-1, 1, count)).reshape(-1, *shape)
