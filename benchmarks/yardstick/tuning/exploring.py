"""Families in which the first reward that turns up is not the one to settle for."""

from itertools import product

from gymnasium.spaces import Discrete, MultiDiscrete

from benchmarks.yardstick.tabular import END, clip, rounded, tabulate

MOVES = (0, 1), (1, 0), (0, -1), (-1, 0)


def chain(rng, scrambled):
    """Drifting pays a little at the foot of a stream, and much more from its head.

    In the variant the places are categories, and the way upstream differs from each to the next.
    """
    top, small = int(rng.integers(6, 11)), rng.uniform(0.02, 0.1)
    ahead, back = rng.uniform(0.6, 0.8), 0.05
    upstream = rng.integers(2, size=top + 1) if scrambled else [rng.integers(2)] * (top + 1)

    def outcomes(state, stroke):
        (place,) = state
        if stroke != upstream[place]:
            yield 1.0, (max(place - 1, 0),), {0: small, top: 1.0}.get(place, 0.0)
            return
        for chance, move in (ahead, 1), (back, -1), (1 - ahead - back, 0):
            yield chance, (clip(place + move, 0, top),), 0.0

    categories = Discrete(top + 1) if scrambled else None
    return tabulate([(0,)], Discrete(2), outcomes, categories=categories)


def rooms(rng, costly):
    """A slippery floor with a poor exit near the start, and a rich one through a door.

    In the variant each step costs, and row and column are categories.
    """
    side, slip, poor = int(rng.integers(7, 10)), rng.uniform(0, 0.15), rng.uniform(0.1, 0.25)
    wall, (door, far, near) = side // 2, rng.integers(side, size=3).tolist()
    exits = {(near, 0): poor, (far, side - 1): 1.0}
    floor = {cell for cell in product(range(side), repeat=2) if cell[1] != wall or cell[0] == door}

    def outcomes(cell, heading):
        for chance, turn in (1 - slip, 0), (slip / 2, 1), (slip / 2, -1):
            down, right = MOVES[(heading + turn) % 4]
            after = cell[0] + down, cell[1] + right
            after = after if after in floor else cell
            yield chance, END if after in exits else after, exits.get(after, 0) - 0.01 * costly

    starts = [(row, 1) for row in range(side)]
    categories = MultiDiscrete([side, side]) if costly else None
    return tabulate(starts, Discrete(4), outcomes, horizon=100, categories=categories)


def kiln(rng, endless):
    """Fuel costs at once, and idling is free. A batch pays after several steps in the heat.

    Shutting the burner then sells it. That ends the episode, or in the variant loads a cold one.
    """
    hot, firing = int(rng.integers(8, 12)), int(rng.integers(3, 6))
    cooling, price = rng.uniform(0.8, 1.0), rng.uniform(6, 9) * (hot + firing)

    def outcomes(state, burner):
        heat, fired = state
        if fired == firing and burner == 0:
            yield 1.0, (0, 0) if endless else END, price
            return
        warmed = heat + 0.9 * burner - 0.4 - cooling * heat / hot
        for chance, after in rounded(clip(warmed, 0, hot + 4)):
            yield chance, (after, min(fired + 1, firing) if after >= hot else 0), -burner

    return tabulate([(0, 0)], Discrete(3), outcomes, horizon=None if endless else 80, blur=(1, 0))
