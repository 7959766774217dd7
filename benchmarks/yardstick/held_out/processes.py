"""Held-out families with continuous actions, hidden states, or both."""

from itertools import product

import numpy as np
from gymnasium.spaces import Box, Discrete
from scipy.linalg import block_diag, expm

from benchmarks.yardstick.linear import regulate
from benchmarks.yardstick.tabular import tabulate


def furnace(rng, unmeasured):
    """Keep a row of zones even under two wandering loads, with a burner at each end.

    In the variant only the end zones have sensors, and the loads have none.
    """
    zones, kept = int(rng.integers(3, 5)), 1 - 1 / rng.uniform(40, 80)
    links = rng.uniform(0.1, 0.25) * (np.eye(zones, k=1) + np.eye(zones, k=-1))
    flows = links - np.diag(links.sum(axis=1) + rng.uniform(0.08, 0.15))
    drift, states = block_diag(expm(flows), kept * np.eye(2)), np.eye(zones + 2)
    drift[:zones, zones:] = 0.2 * rng.dirichlet(np.ones(zones), 2).T
    drive, jumps = 0.2 * states[:, [0, zones - 1]], np.zeros(zones + 2)
    noise = np.repeat([0.03, np.sqrt(1 - kept**2)], [zones, 2])
    seen, effort = [0, zones - 1] if unmeasured else None, rng.uniform(0.05, 0.15)
    return regulate(drift, drive, states[:zones], effort, noise, jumps, Box(0, 1, (2,)), seen=seen)


def conveyor(rng, sorting):
    """Material is weighed some steps before it arrives, and must be made up to weight when it does.

    In the variant it is one of three kinds of part, and goes to that kind's bin.
    """
    delay, kept = int(rng.integers(2, 5)), rng.uniform(0.3, 0.6)

    def outcomes(belt, chute):
        for new in range(3):
            yield 1 / 3, (new, *belt[:-1]), chute == belt[-1]

    if sorting:
        starts = product(range(3), repeat=delay + 1)
        return tabulate(starts, Discrete(3), outcomes, show=lambda belt: belt[:1], blur=0.5)
    states = np.eye(delay + 2)  # the belt, and then the error in what leaves it
    drift = np.eye(delay + 2, k=-1) + kept * np.diag(states[0])
    drive, noise, jumps = states[:, [-1]], states[0], 0 * states[0]
    return regulate(drift, drive, states[[-1]], 0.05, noise, jumps, Box(0, 1, (1,)), seen=[0])


def swell(rng, stepped):
    """Hold a sluggish platform level in waves. There is one noisy sensor, of its tilt."""
    turn, rate, kept = 2 * np.pi / rng.uniform(12, 30), 1 / rng.uniform(3, 6), 0.99
    drift = block_diag(1 - rate, kept * expm(np.array([[0, turn], [-turn, 0]])))
    drift[0, 1] = rate
    drive, noise = [[rate], [0], [0]], np.sqrt(1 - kept**2) * np.array([0, 1, 1])
    actions, blur = Discrete(7) if stepped else Box(0, 1, (1,)), rng.uniform(0.1, 0.3)
    return regulate(drift, drive, [[1, 0, 0]], 0.05, noise, [0, 0, 0], actions, seen=[0], blur=blur)
