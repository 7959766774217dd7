"""Fitting each sensor's knots to its readings, whatever its units, and despite wild ones."""

import math

from twinsense.agents.default.memory import Memory
from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import move_range
from twinsense.jit import Floats, Ints, kernel

MARGIN = 0.06  # of the width; added whenever a range grows, so that it seldom must
STALE = 1000.0  # a range this many times wider than the readings is abandoned
LARGEST = 1e300


@kernel
def follow(model: Pairs, readings: Floats) -> None:
    """Take in readings just outside their range at once. Far ones wait for `refit`."""
    tables = model.tables
    for sensor in tables.in_use[: tables.used]:
        low, high, reading = tables.low[sensor], tables.high[sensor], readings[sensor]
        if 0 < max(low - reading, reading - high) < (high - low) / 2:
            _cover(model, sensor, reading, reading)


@kernel
def wake(model: Pairs, sensor: int, reading: float) -> None:
    """Give a sensor that was constant the range from there to its first other reading."""
    old, reading = model.tables.low[sensor], min(max(reading, -LARGEST), LARGEST)
    move_range(model, sensor, min(old, reading), max(old, reading))


@kernel
def refit(model: Pairs, memory: Memory, places: Ints, sensor: int, extremes: Floats) -> None:
    """Cover all but the most extreme hundredth of recent readings on each side."""
    tables, kept = model.tables, 2 + len(places) // 100
    lowest, highest = extremes[0, :kept], extremes[1, :kept]
    lowest[:], highest[:] = math.inf, math.inf
    for place in places:
        reading = min(max(memory.readings[place, sensor], -LARGEST), LARGEST)
        if reading < lowest[kept - 1]:
            _insert(lowest, reading)
        if -reading < highest[kept - 1]:
            _insert(highest, -reading)
    low, high = lowest[kept - 1], -highest[kept - 1]
    width = tables.high[sensor] - tables.low[sensor]
    if width == 0 and low == high:  # a flag that is seldom raised
        low, high = lowest[0], -highest[0]
    if width == 0 or width > STALE * (high - low) > 0:
        move_range(model, sensor, low, high)
    elif low < tables.low[sensor] or high > tables.high[sensor]:
        _cover(model, sensor, low, high)


@kernel
def _insert(ascending: Floats, value: float) -> None:
    place = len(ascending) - 1
    while place and ascending[place - 1] > value:
        ascending[place] = ascending[place - 1]
        place -= 1
    ascending[place] = value


@kernel
def _cover(model: Pairs, sensor: int, lowest: float, highest: float) -> None:
    low, high = model.tables.low[sensor], model.tables.high[sensor]
    margin = MARGIN * (max(high, highest) - min(low, lowest))
    low, high = (
        lowest - margin if lowest < low else low,
        highest + margin if highest > high else high,
    )
    move_range(model, sensor, max(low, -LARGEST), min(high, LARGEST))
