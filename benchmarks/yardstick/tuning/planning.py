"""Families in which an action's worth shows later."""

from itertools import product

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from scipy.stats import binom

from benchmarks.yardstick.tabular import END, tabulate


def random_mdp(rng, sparse):
    """Each action leads to one of three random states, and has a random reward.

    In the variant only three states pay, and a state is shown as two categories.
    """
    shape = tuple(rng.integers(5, 8, 2).tolist()) if sparse else (int(rng.integers(25, 50)),)
    states, actions = list(np.ndindex(shape)), int(rng.integers(3, 6))
    successors = rng.integers(len(states), size=(*shape, actions, 3))
    successors[..., 0, 0] = np.roll(np.arange(len(states)), -1).reshape(shape)  # joins them all
    successors = rng.permuted(successors, axis=-2)
    chances = rng.dirichlet([1, 1, 1], (*shape, actions))
    prizes = rng.permutation(len(states)) < 3 if sparse else rng.normal(size=len(states))
    pay = rng.normal(0, 0 if sparse else 0.5, (*shape, actions))

    def outcomes(state, action):
        for chance, after in zip(chances[state][action], successors[state][action], strict=True):
            yield chance, states[after], pay[state][action] + prizes[after]

    categories = MultiDiscrete(shape) if sparse else Discrete(len(states))
    return tabulate(states, Discrete(actions), outcomes, categories=categories)


def late_bill(rng, endless):
    """Run for some of a day's hours, at prices that vary. The bill and any fine come at its end.

    In the variant one day follows another.
    """
    hours = int(rng.integers(12, 21))
    needed, angles = round(hours * rng.uniform(0.3, 0.5)), np.arange(hours) * 2 * np.pi / hours
    first, second = rng.uniform(0, 2 * np.pi, 2)
    waves = 2 * np.sin(angles + first) + np.sin(3 * angles + second)
    prices, fine = np.rint(4 + waves).astype(int).tolist(), rng.uniform(7, 10)

    def outcomes(state, run):
        hour, done, bill = state
        done, bill = done + run, bill + run * prices[hour]
        if hour + 1 < hours:
            yield 1.0, (hour + 1, done, bill), 0.0
        else:
            yield 1.0, (0, 0, 0) if endless else END, -bill - fine * max(needed - done, 0)

    return tabulate([(0, 0, 0)], Discrete(2), outcomes, horizon=None if endless else hours)


def stock(rng, delayed):
    """Order whole units for a shelf, paying for each delivery and for what is held.

    Demand is high or low for spells; or, in the variant, steady while orders take a step to come.
    """
    shelf, most, spell = int(rng.integers(14, 21)), 8, rng.uniform(15, 40)
    delivery, holding, price = rng.uniform(1, 3), rng.uniform(0.1, 0.25), rng.uniform(2, 3)
    means = rng.uniform(1, 2), rng.uniform(4, 5.5)
    demands = [
        binom.pmf(range(most + 1), most, m / most).tolist() for m in (*means, np.mean(means))
    ]

    def sell(held, order, demand):
        for wanted, chance in enumerate(demand):
            sold = min(wanted, held)
            costs = order + delivery * (order > 0) + holding * (held - sold)
            yield chance, held - sold, price * sold - costs

    def in_spells(state, order):
        held, busy = state
        for chance, left, profit in sell(min(held + order, shelf), order, demands[busy]):
            yield chance * (1 - 1 / spell), (left, busy), profit
            yield chance / spell, (left, 1 - busy), profit

    def with_delay(state, order):
        held, coming = state
        for chance, left, profit in sell(min(held + coming, shelf), order, demands[-1]):
            yield chance, (left, order), profit

    orders = Box(0, most, (1,), np.int64)
    return tabulate(product([0], (0, 1)), orders, with_delay if delayed else in_spells)
