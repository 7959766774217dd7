"""Families in which something must be held in place."""

from itertools import product

import numpy as np
from gymnasium.spaces import Box, Discrete

from benchmarks.yardstick.linear import regulate
from benchmarks.yardstick.tabular import END, clip, either, rounded, tabulate


def set_point(rng, coupled):
    """Follow a set point through two lags; or follow two, with inputs that affect both."""
    first, second = 1 / rng.uniform(3, 10, 2)
    effort, jump = rng.uniform(0.05, 0.15), 1 / rng.uniform(30, 80)
    if coupled:
        drift = np.diag([1 - first, 1 - second, 1, 1])
        leak, back = rng.uniform(-0.5, 0.5, 2)
        drive = [[first, first * leak], [second * back, second], [0, 0], [0, 0]]
        errors, noise, jumps = (
            [[1, 0, -1, 0], [0, 1, 0, -1]],
            [0.05, 0.05, 0, 0],
            [0, 0, jump, jump],
        )
        return regulate(drift, drive, errors, effort, noise, jumps, Box(-1, 1, (2,)))
    drift = [[1 - first, 0, 0], [second, 1 - second, 0], [0, 0, 1]]
    drive, noise = [[first], [0], [0]], [0.05, 0.02, 0]
    return regulate(drift, drive, [[0, 1, -1]], effort, noise, [0, 0, jump], Discrete(9))


def tank(rng, sparse):
    """Keep a leaking tank at a mark that moves. It pays minus the error, or only near the mark."""
    top, leak, change = int(rng.integers(30, 50)), rng.uniform(0.3, 0.8), 1 / rng.uniform(60, 150)
    marks = [round(top * share) for share in np.array([0.2, 0.5, 0.8]) + rng.uniform(-0.1, 0.1, 3)]

    def outcomes(state, valve):
        level, mark = state
        flows = rounded(0.8 * (valve - 2) - leak * level / top)
        for (chance, flow), splash, new in product(flows, (-1, 0, 1), marks):
            after = clip(level + flow + splash, 0, top)
            chance *= (0.1 if splash else 0.8) * (
                change / len(marks) + (1 - change) * (new == mark)
            )
            error = abs(after - mark)
            yield chance, (after, new), error <= 1 if sparse else -error

    return tabulate(product(range(top + 1), marks), Discrete(5), outcomes, blur=1.0)


def balance(rng, fined):
    """Stay on a ridge in gusts. Each step on it pays; or nothing does, and falling is fined."""
    edge, fastest = int(rng.integers(16, 25)), 6
    slope, gusty = rng.uniform(0.8, 1.3) / edge, rng.uniform(0.15, 0.3)

    def outcomes(state, push):
        place, speed = state
        pulls = rounded(speed + push - 1 + slope * place)
        for (chance, pulled), (odds, blows), way in product(pulls, either(gusty), (-1, 1)):
            moving = clip(pulled + blows * way, -fastest, fastest)
            falls = abs(place + moving) > edge
            reward = -falls if fined else 1
            yield chance * odds / 2, END if falls else (place + moving, moving), reward

    return tabulate(product(range(-3, 4), (-1, 0, 1)), Discrete(3), outcomes, horizon=100, blur=1.0)
