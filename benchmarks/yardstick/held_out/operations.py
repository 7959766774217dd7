"""Held-out families from operations research."""

import math
from itertools import product

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary

from benchmarks.yardstick.tabular import clip, either, rounded, tabulate


def admission(rng, two_servers):
    """Take or refuse jobs that offer different fees, and pay for each while it waits.

    In the variant a job can also go to a second, slower queue.
    """
    room, fees = 6 if two_servers else 12, np.sort(rng.uniform(0.5, 10, 5)).tolist()
    rates = [rng.uniform(0.25, 0.4), rng.uniform(0.1, 0.2)][: 1 + two_servers]
    waiting, offers = rng.uniform(0.25, 0.5), range(len(fees))

    def outcomes(state, route):
        offer, *queues = state
        taken = route > 0 and queues[route - 1] < room
        if taken:
            queues[route - 1] += 1
        reward = fees[offer] * taken - waiting * sum(queues)
        for served in product(*map(either, rates)):
            chances, done = zip(*served, strict=True)
            left = [max(queue - gone, 0) for queue, gone in zip(queues, done, strict=True)]
            for following in offers:
                yield math.prod(chances) / len(fees), (following, *left), reward

    starts = [(offer, *[0] * len(rates)) for offer in offers]
    actions = Discrete(1 + len(rates))
    return tabulate(starts, actions, outcomes, show=lambda state: (fees[state[0]], *state[1:]))


def replacement(rng, three):
    """Two or three machines wear, yield less and then fail. One call-out can renew several."""
    count, failed = (3, 4) if three else (2, 7)
    wear, worth = rng.uniform(0.3, 0.6, count).tolist(), rng.uniform(0.7, 1.3, count).tolist()
    part, call_out = rng.uniform(0.6, 1.2), rng.uniform(0.4, 1.0)

    def outcomes(ages, *renewed):
        ages = [0 if new else age for age, new in zip(ages, renewed, strict=True)]
        made = sum(w * (1 - (age / failed) ** 2) for w, age in zip(worth, ages, strict=True))
        reward = made - part * sum(renewed) - call_out * any(renewed)
        for worn in product(*map(either, wear)):
            chances, steps = zip(*worn, strict=True)
            after = tuple(min(age + step, failed) for age, step in zip(ages, steps, strict=True))
            yield math.prod(chances), after, reward

    return tabulate([(0,) * count], MultiBinary(count), outcomes, blur=1.0)


def storage(rng, daily):
    """Buy energy cheaply and sell it dear, with losses. The price wanders, or follows the day."""
    capacity, loss = int(rng.integers(6, 11)), rng.uniform(0.03, 0.08)
    phases, pull, peak = 12, rng.uniform(0.15, 0.3), rng.uniform(0, 2 * np.pi)

    def price(phase):
        return 10 + (5 * math.sin(2 * np.pi * phase / phases + peak) if daily else phase - 5.5)

    def following(phase):
        if daily:
            return [(1.0, (phase + 1) % phases)]
        moves = product(rounded(phase + pull * (5.5 - phase)), (-3, -1, 1, 3))
        return [(chance / 4, clip(mean + shock, 0, phases - 1)) for (chance, mean), shock in moves]

    def outcomes(state, power):
        charge, phase = state
        flow = clip(power - 2, -charge, capacity - charge)
        for chance, after in following(phase):
            yield chance, (charge + flow, after), -price(phase) * (flow + loss * abs(flow))

    def show(state):
        return (state[0], price(state[1]), state[1])[: 2 + daily]

    return tabulate([(0, 0)], Box(-2, 2, (1,), np.int64), outcomes, show=show)
