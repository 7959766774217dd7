"""Held-out families in which something moves."""

from itertools import product

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from scipy.linalg import expm

from benchmarks.yardstick.linear import regulate
from benchmarks.yardstick.tabular import END, clip, either, tabulate


def courier(rng, counted):
    """A trolley on a rail must fetch a parcel from one bay and set it down in another.

    It drives and grips at once. Each step costs; or, in the variant, only delivery pays.
    """
    length, stall = int(rng.integers(7, 11)), rng.uniform(0, 0.15)
    bays, held = rng.choice(length, 3, replace=False).tolist(), 3

    def outcomes(state, drive, grip):
        place, parcel, wanted = state
        cost = 0.0 if counted else 0.05
        if grip and parcel == held and place == bays[wanted]:
            yield 1.0, END, 1.0
            return
        if grip and parcel != held and place == bays[parcel]:
            parcel = held
        elif grip:
            cost += 0.02
        for chance, stalled in either(stall):
            after = clip(place + (drive - 1) * (not stalled), 0, length - 1)
            yield chance, (after, parcel, wanted), -cost

    starts = [s for s in product(range(length), range(3), range(3)) if s[1] != s[2]]
    categories = MultiDiscrete([length, 4, 3]) if counted else None
    return tabulate(starts, MultiDiscrete([3, 2]), outcomes, horizon=60, categories=categories)


def rover(rng, stormy):
    """Digging pays more far from the charger. A flat battery ends the episode, at a cost.

    In the variant, storms come and go, and double the drain.
    """
    far, full, snag = int(rng.integers(3, 5)), int(rng.integers(16, 23)), rng.uniform(0.1, 0.3)
    ore = np.arange(far + 1) ** rng.uniform(0.7, 1.2)
    rescue = ore[far] * rng.uniform(15, 30)

    def outcomes(state, move):
        place, charge, storm = state
        after, digs = clip(place + move - 1, 0, far), move == 1
        for (chance, snagged), (odds, turns) in product(either(snag), either(0.08 * stormy)):
            left = min(charge + 6, full) if after == 0 else charge - 1 - snagged - storm
            if left > 0:
                yield chance * odds, (after, left, storm ^ turns), ore[after] * digs
            else:
                yield chance * odds, END, -rescue

    starts = [(0, charge, 0) for charge in range(full // 2, full + 1)]
    return tabulate(
        starts, Discrete(3), outcomes, horizon=300, show=lambda state: state[: 2 + stormy]
    )


def vibration(rng, two_masses):
    """Still a lightly damped mass that is being shaken, or one that hangs from the driven mass."""
    count = 1 + two_masses
    own, link = rng.uniform(0.3, 0.6) ** 2, rng.uniform(0.3, 0.5) ** 2
    springs = np.array([[own + link, -link], [-link, link]] if two_masses else [[own]])
    damping = rng.uniform(0.1, 0.2) * np.eye(count)
    drift = expm(np.block([[0 * damping, np.eye(count)], [-springs, -damping]]))
    drive, errors = drift[:, [count]], np.eye(2 * count)[:count]
    noise, jumps = np.repeat([0, 0.1], count), np.zeros(2 * count)
    actions = Discrete(9) if two_masses else Box(-1, 1, (1,))
    return regulate(drift, drive, errors, rng.uniform(2, 6), noise, jumps, actions)
