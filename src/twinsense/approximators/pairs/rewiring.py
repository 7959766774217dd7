"""Changing which sensors and pairs a model reads, and where their knots lie, as it learns."""

import math

import numpy as np

from twinsense.approximators.pairs.model import DOUBT, PLANES, TASK, TRAILING, Pairs
from twinsense.approximators.pairs.tables import (
    COARSE,
    FINE,
    INTERVALS,
    NOBODY,
    PAIRED_CATEGORIES,
    place_among,
)
from twinsense.jit import Floats, Singles, copy, kernel
from twinsense.random import Random


@kernel
def connect(model: Pairs, sensor: int, spread: float, random: Random) -> None:
    """Start to use a sensor: blank tables, and random weights of this size to the hidden units."""
    tables, inward = model.tables, model.hidden.inward
    tables.in_use[tables.used], tables.is_used[sensor] = sensor, True
    tables.used += 1
    for level in (COARSE, FINE):
        _blank(model.weights, tables.single_row[level, sensor], tables.length[level, sensor])
    if not math.isnan(tables.resting[sensor]):
        _add_flag(model, sensor)
    start, length = tables.single_row[COARSE, sensor], tables.length[COARSE, sensor]
    for unit in range(inward.shape[1]):
        slope = spread * random.normal_pair()[0]
        for row in range(length):
            model.trailing_hidden.inward[start + row, unit] = 0
            if tables.categories[sensor] > 2:
                inward[start + row, unit] = spread * random.normal_pair()[0]
            else:
                from_middle = (2 * row + 1 - length) / max((length - 1) / 2, 1)
                inward[start + row, unit] = slope * from_middle


@kernel
def _add_flag(model: Pairs, sensor: int) -> None:
    """Give it blank rows with every other flag, if there is room."""
    tables = model.tables
    for place, flag in enumerate(tables.flags):
        if flag == NOBODY:
            tables.flags[place], tables.flagged = sensor, max(tables.flagged, place + 1)
            _blank(model.weights, tables.couple(0, place), place)
            for later in range(place + 1, tables.flagged):
                _blank(model.weights, tables.couple(place, later), 1)
            return


@kernel
def disconnect(model: Pairs, sensor: int) -> None:
    """Stop using a sensor, and the pairs that it is in."""
    tables, kept = model.tables, 0
    for other in tables.in_use[: tables.used]:
        if other != sensor:
            tables.in_use[kept] = other
            kept += 1
    tables.used, tables.is_used[sensor] = kept, False
    for slot in range(len(tables.partners)):
        if tables.partners[slot, 0] == sensor or tables.partners[slot, 1] == sensor:
            tables.partners[slot, 0] = tables.partners[slot, 1] = NOBODY
    for place, flag in enumerate(tables.flags):
        if flag == sensor:
            tables.flags[place] = NOBODY


@kernel
def link(model: Pairs, slot: int, first: int, second: int) -> None:
    """Give a slot, blank, to two sensors that are in use."""
    tables = model.tables
    tables.partners[slot, 0], tables.partners[slot, 1] = first, second
    for level in (COARSE, FINE):
        _blank(model.weights, tables.pair_row[level, slot], tables.pair_size[level])


@kernel
def move_knots(model: Pairs, sensor: int, knots: Floats) -> None:
    """Give each of a sensor's new knots what was learned at its place."""
    tables, weights = model.tables, model.weights
    old, outputs = tables.knots[sensor], weights.shape[2]
    for level in (COARSE, FINE):
        length, start = tables.length[level, sensor], tables.single_row[level, sensor]
        moved = knots[:: INTERVALS[FINE] // INTERVALS[level]]
        _resample(weights, start, 1, old, moved, outputs, model.line)
        if level == COARSE:
            for inward in (model.hidden.inward, model.trailing_hidden.inward):
                _resample(inward, start, 1, old, moved, 0, model.line)
        for slot in range(len(tables.partners)):
            first, second = tables.partners[slot, 0], tables.partners[slot, 1]
            if sensor != first and sensor != second:
                continue
            lines = min(tables.length[level, first + second - sensor], PAIRED_CATEGORIES)
            along, between = (lines, 1) if sensor == first else (1, length)
            for line in range(lines):
                start = tables.pair_row[level, slot] + line * between
                _resample(weights, start, along, old, moved, outputs, model.line)
    copy(knots, old)


@kernel
def _resample(
    weights: Singles,
    start: int,
    stride: int,
    old: Floats,
    new: Floats,
    doubts: int,
    line: Singles,
) -> None:
    """Interpolate a line of rows anew. Each has this many `doubts`, made 1 past all the old."""
    width, last = weights.size // len(weights), len(new) - 1
    for row in range(len(new)):
        before = weights[start + row * stride].flat
        for column in range(width):
            line[row, column] = before[column]
    for row in range(len(new)):
        place = place_among(old, new[row]) * last / INTERVALS[FINE]
        below = min(int(place), last - 1)
        beyond, after = np.float32(place - below), weights[start + row * stride].flat
        for column in range(width):
            rise = line[below + 1, column] - line[below, column]
            after[column] = line[below, column] + beyond * rise
        under = new[row] < old[0] and new[min(row + 1, last)] <= old[0]
        if under or (new[row] > old[-1] and new[max(row - 1, 0)] >= old[-1]):
            for column in range(DOUBT * doubts, (DOUBT + 1) * doubts):
                after[column] = 1


@kernel
def _blank(weights: Singles, start: int, rows: int) -> None:
    for row in range(start, start + rows):
        for plane in range(PLANES):
            for column in range(weights.shape[2]):
                weights[row, plane, column] = plane == DOUBT


@kernel
def scale_task(model: Pairs, factor: float) -> None:
    """Multiply the task's outputs at every input."""
    for plane, hidden in ((TASK, model.hidden), (TRAILING, model.trailing_hidden)):
        for output in range(model.weights.shape[2]):
            for row in range(len(model.weights)):
                model.weights[row, plane, output] *= factor
            for unit in range(len(hidden.outward)):
                hidden.outward[unit, output] *= factor
