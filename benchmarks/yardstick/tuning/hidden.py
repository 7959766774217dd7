"""Families in which the present readings do not tell the state.

The actions are continuous in the three plants, and stepped in their variants.
"""

import numpy as np
from gymnasium.spaces import Box, Discrete
from scipy.linalg import block_diag, expm

from benchmarks.yardstick.linear import regulate
from benchmarks.yardstick.tabular import END, tabulate


def actuator(stepped):
    return Discrete(9) if stepped else Box(0, 1, (1,))


def dead_time(rng, stepped):
    """Follow a set point through a pipe and a lag, against a drift that is not measured."""
    delay, rate, kept = int(rng.integers(3, 8)), 1 / rng.uniform(2, 5), 0.995
    drift = block_diag([[1 - rate, 0, rate], [0, 1, 0], [0, 0, kept]], np.eye(delay, k=-1))
    drift[0, -1] = rate
    states = np.eye(3 + delay)  # the output, its set point, the drift, and then the pipe
    noise = 0.02 * states[0] + np.sqrt(1 - kept**2) * rng.uniform(1, 1.5) * states[2]
    errors, jumps = [states[0] - states[1]], states[1] / rng.uniform(60, 120)
    effort, drive = rng.uniform(0.02, 0.06), states[:, [3]]
    return regulate(drift, drive, errors, effort, noise, jumps, actuator(stepped), seen=[0, 1])


def position_only(rng, stepped):
    """Still a shaken mass on a spring. Only its speed tells how to damp it, and has no sensor."""
    spring, damping = rng.uniform(0.2, 0.4) ** 2, rng.uniform(0.02, 0.04)
    drift, effort = expm(np.array([[0, 1], [-spring, -damping]])), rng.uniform(100, 200)
    drive, noise, jumps = drift[:, [1]], [0, 0.1], [0, 0]
    return regulate(drift, drive, [[1, 0]], effort, noise, jumps, actuator(stepped), seen=[0])


def noisy_sensor(rng, stepped):
    """Cancel a slow load, whose one sensor has more noise than signal."""
    kept, blur = 1 - 1 / rng.uniform(100, 200), rng.uniform(1.5, 2.5)
    drift, drive, noise = [[0, 1], [0, kept]], [[1], [0]], [0, np.sqrt(1 - kept**2)]
    actions = actuator(stepped)
    return regulate(drift, drive, [[1, 0]], 0.05, noise, [0, 0], actions, seen=[1], blur=blur)


def cue(rng, endless):
    """A lamp flashes at the start of a corridor, and tells which door to take at its end.

    In the variant one of three lamps flashes now and then, and each step pays for naming the last.
    """
    length, flash = int(rng.integers(5, 13)), 1 / rng.uniform(10, 25)

    def corridor(state, door):
        lamp, place = state
        yield (1.0, END, door == lamp) if place == length else (1.0, (lamp, place + 1), 0.0)

    def panel(state, named):
        lamp, _ = state
        yield 1 - flash, (lamp, 0), named == lamp
        yield from ((flash / 3, (new, 1), named == lamp) for new in range(3))

    def lamps(state):
        return np.eye(3)[state[0]] * state[1]

    def view(state):
        return (2 * state[0] - 1) * (state[1] == 0), state[1]

    if endless:
        return tabulate([(lamp, 1) for lamp in range(3)], Discrete(3), panel, show=lamps)
    return tabulate([(0, 0), (1, 0)], Discrete(2), corridor, horizon=length + 1, show=view)
