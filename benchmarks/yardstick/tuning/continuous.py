"""Families whose actions are continuous, and whose sensors tell the whole state."""

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary

from benchmarks.yardstick.linear import regulate
from benchmarks.yardstick.peaks import peaks, waves
from benchmarks.yardstick.tabular import smoothed
from benchmarks.yardstick.tuning.bandits import CONTEXTS
from benchmarks.yardstick.tuning.control import balance, tank


def valves(rng, oversized):
    """Hold three or four flows at their set points, with valves that each disturb the others.

    In the variant there is one valve, which goes from shut to open in a small part of its range.
    """
    count = 1 if oversized else int(rng.integers(3, 5))
    rates, jump = 1 / rng.uniform(2, 8, count), 1 / rng.uniform(30, 80)
    same, none = np.eye(count), np.zeros((count, count))
    coupling = same + (1 - same) * rng.uniform(-0.5, 0.5, (count, count))
    drift = np.block([[np.diag(1 - rates), none], [none, same]])
    drive = np.vstack([rates[:, None] * coupling, none])
    noise, jumps = np.repeat([0.05, 0], count), np.repeat([0, jump], count)
    opens, effort = rng.uniform(0.15, 0.3), rng.uniform(0.05, 0.15)
    window = (opens, opens + rng.uniform(0.08, 0.15)) if oversized else (0, 1)
    errors, actions = np.hstack([same, -same]), Box(0, 1, (count,))
    return regulate(drift, drive, errors, effort, noise, jumps, actions, window=window)


def throttle(rng, filling):
    """`balance` with a continuous push; or in the variant, `tank` with a continuous valve."""
    return smoothed(tank(rng, sparse=True) if filling else balance(rng, fined=False))


def dose(rng, minute):
    """Each of two doses has an ideal that is a smooth function of a few readings.

    In the variant there is one, and all that pays lies within a fifth of its range.
    """
    causes = rng.uniform(-1, 1, (CONTEXTS, rng.integers(2, 4)))
    middle, swing, width = (rng.uniform(0.1, 0.3), 0.06, 0.02) if minute else (0.5, 0.4, 0.12)
    ideals = middle + swing * waves(rng, causes, 1, 1 if minute else 2)
    return peaks(causes, np.ones((CONTEXTS, 1)), ideals, width, ends=not minute)


def blend(rng, switched):
    """Choose one of three additives, or set two switches, and the amount that suits that choice."""
    causes = rng.uniform(-1, 1, (CONTEXTS, rng.integers(2, 4)))
    modes, count = (MultiBinary(2), 4) if switched else (Discrete(3), 3)
    heights = 1 + 0.8 * waves(rng, causes, count)
    ideals = 0.5 + 0.25 * waves(rng, causes, 1, 1) + rng.uniform(-0.2, 0.2, (count, 1))
    return peaks(causes, heights, ideals, 0.15, ends=switched, modes=modes)
