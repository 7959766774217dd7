"""Families in which each step stands alone."""

import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

from benchmarks.yardstick.contextual import bandit

CONTEXTS = 16_384


def contexts(rng, endless):
    """Each arm's pay is a smooth function of a few readings, one of them skewed."""
    sensors, arms, waves = rng.integers(2, 5), int(rng.integers(3, 8)), 3
    causes = rng.uniform(-1, 1, (CONTEXTS, sensors))
    angles = causes @ rng.normal(0, 2.2 / np.sqrt(sensors), (sensors, arms * waves))
    pay = np.sin(angles + rng.uniform(0, 2 * np.pi, arms * waves)).reshape(-1, 1, arms, waves)
    pay = pay.sum(axis=3) - pay.sum(axis=3).mean(axis=0)
    readings = np.column_stack([np.exp(2 * causes[:, 0]), causes[:, 1:]])
    return bandit(readings, pay, Discrete(arms), ends=not endless)


def rare_events(rng, penalties):
    """Running pays a little. Much of what is at stake comes on under 1% of the steps.

    Either two rare readings, far outside the usual range, mark a windfall and a loss; or, in the
    variant, running under a high load brings a rare penalty that outweighs the pay.
    """
    load, pay = rng.random(CONTEXTS), np.zeros((CONTEXTS, 1, 2))
    run, rarity = rng.integers(2), rng.uniform(0.004, 0.008)
    pay[:, 0, run] = 1.0
    if penalties:
        hazards = np.zeros_like(pay)
        hazards[load > rng.uniform(0.4, 0.6), 0, run] = rarity
        penalty = rng.uniform(3, 5) / rarity
        return bandit(load[:, None], pay, Discrete(2), ends=True, hazards=hazards, penalty=penalty)
    count, near = round(rarity * CONTEXTS), rng.uniform(2, 5)
    for group, reading in enumerate(rng.permutation([near, near * rng.uniform(2.5, 10)])):
        rows = slice(group * count, (group + 1) * count)
        load[rows] = reading * rng.uniform(0.97, 1.03, count)
        pay[rows, 0, run] = (-1) ** group * 0.5 / rarity
    return bandit(load[:, None], pay, Discrete(2), ends=True)


def switches(rng, analogue):
    """One reward for a bank of switches, each of which should follow two of the sensors.

    The sensors are bits, in episodes of one step; or quantities, in one stream.
    """
    sensors, count = int(rng.integers(6, 11)), int(rng.integers(8, 17))
    readings = rng.uniform(-1, 1, (CONTEXTS, sensors))
    readings = readings if analogue else np.sign(readings)
    pay = np.zeros((CONTEXTS, count, 2))
    for switch in range(count):
        first, second = readings[:, rng.choice(sensors, 2, replace=False)].T
        rules = first, first * second, np.minimum(first, second), np.maximum(first, -second)
        on = rules[rng.integers(len(rules))] * rng.choice([-1, 1]) > 0
        pay[:, switch] = rng.uniform(0.5, 1.5) * np.column_stack([~on, on])
    if analogue:
        return bandit(readings, pay, MultiBinary(count), ends=False)
    return bandit(readings > 0, pay, MultiBinary(count), ends=True, categories=MultiBinary(sensors))
