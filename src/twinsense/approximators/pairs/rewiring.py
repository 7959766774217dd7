"""Changing which sensors and pairs a model reads, and over what range, as it learns."""

import numpy as np

from twinsense.approximators.pairs.model import Pairs
from twinsense.approximators.pairs.tables import COARSE, FINE, NOBODY, PAIRED_CATEGORIES
from twinsense.jit import Singles, kernel
from twinsense.random import Random


@kernel
def connect(model: Pairs, sensor: int, spread: float, random: Random) -> None:
    """Start to use a sensor: empty tables, and random weights of this size to the hidden units."""
    tables = model.tables
    tables.in_use[tables.used] = sensor
    tables.used += 1
    for level in (COARSE, FINE):
        _clear(model.weights, tables.single_row[level, sensor], tables.knots[level, sensor])
    start, knots = tables.single_row[COARSE, sensor], tables.knots[COARSE, sensor]
    for unit in range(len(model.hidden)):
        slope = spread * random.normal_pair()[0]
        for knot in range(knots):
            if tables.categories[sensor] > 2:
                model.hidden_weights[start + knot, unit] = spread * random.normal_pair()[0]
            else:
                from_middle = (2 * knot + 1 - knots) / max((knots - 1) / 2, 1)
                model.hidden_weights[start + knot, unit] = slope * from_middle


@kernel
def disconnect(model: Pairs, sensor: int) -> None:
    """Stop using a sensor, and the pairs that it is in."""
    tables, kept = model.tables, 0
    for other in tables.in_use[: tables.used]:
        if other != sensor:
            tables.in_use[kept] = other
            kept += 1
    tables.used = kept
    for slot in range(len(tables.partners)):
        if tables.partners[slot, 0] == sensor or tables.partners[slot, 1] == sensor:
            tables.partners[slot, 0] = tables.partners[slot, 1] = NOBODY


@kernel
def link(model: Pairs, slot: int, first: int, second: int) -> None:
    """Give a slot, emptied, to two sensors that are in use."""
    tables = model.tables
    tables.partners[slot, 0], tables.partners[slot, 1] = first, second
    for level in (COARSE, FINE):
        _clear(model.weights, tables.pair_row[level, slot], tables.pair_size[level])


@kernel
def move_range(model: Pairs, sensor: int, low: float, high: float) -> None:
    """Spread a sensor's knots over a new range, giving each what was learned at its new place."""
    tables = model.tables
    old_low, old_width = tables.low[sensor], tables.high[sensor] - tables.low[sensor]
    tables.low[sensor], tables.high[sensor] = low, high
    if not tables.uses(sensor) or tables.categories[sensor]:
        return
    reach = (0.0, 0.0)
    if old_width > 0:
        reach = ((low - old_low) / old_width, (high - old_low) / old_width)
    for level in (COARSE, FINE):
        knots, start = tables.knots[level, sensor], tables.single_row[level, sensor]
        _resample(model.weights, start, 1, knots, reach, model.line)
        if level == COARSE:
            _resample(model.hidden_weights, start, 1, knots, reach, model.line)
        for slot in range(len(tables.partners)):
            first, second = tables.partners[slot, 0], tables.partners[slot, 1]
            if sensor != first and sensor != second:
                continue
            lines = min(tables.knots[level, first + second - sensor], PAIRED_CATEGORIES)
            along, between = (lines, 1) if sensor == first else (1, knots)
            for line in range(lines):
                start = tables.pair_row[level, slot] + line * between
                _resample(model.weights, start, along, knots, reach, model.line)


@kernel
def _resample(
    weights: Singles, start: int, stride: int, knots: int, reach: tuple[float, float], old: Singles
) -> None:
    """Interpolate a line of rows anew, from reach[0] to reach[1] of its old length."""
    width = weights.shape[1]
    for knot in range(knots):
        for column in range(width):
            old[knot, column] = weights[start + knot * stride, column]
    for knot in range(knots):
        position = reach[0] + (reach[1] - reach[0]) * knot / (knots - 1)
        place = min(position, 1.0) * (knots - 1) if position > 0 else 0.0
        below = min(int(place), knots - 2)
        beyond = np.float32(place - below)
        for column in range(width):
            rise = old[below + 1, column] - old[below, column]
            weights[start + knot * stride, column] = old[below, column] + beyond * rise


@kernel
def _clear(weights: Singles, start: int, rows: int) -> None:
    for row in range(start, start + rows):
        for column in range(weights.shape[1]):
            weights[row, column] = 0
