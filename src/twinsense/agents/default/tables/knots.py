"""Placing a sensor's knots: evenly where it has readings, with the empty stretches closed up.

So its units do not matter, a wild reading costs a few knots at most, and a rare one gets its own.
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import move_knots
from twinsense.approximators.pairs.tables import Tables, place_among
from twinsense.formats.tables import COARSENESS, KNOTS
from twinsense.jit import Floats, State, copy, kernel, sort

INTERVALS = KNOTS - 1
SAMPLE = INTERVALS**2 + 1  # readings
LARGEST = 1e300  # so that the distance between two knots is finite


class Surveyor(State):
    """Scratch space."""

    sample: Floats  # (SAMPLE,), in order
    distances: Floats  # (SAMPLE,), from the lowest reading, with the gaps closed up
    knots: Floats  # (KNOTS,)

    @classmethod
    def of(cls) -> Self:
        """One that serves any sensor."""
        sample, distances = np.zeros((2, SAMPLE))
        return cls(sample=sample, distances=distances, knots=np.zeros(KNOTS))

    @kernel
    def start(self, tables: Tables, memory: Memory, sensor: int, reading: float) -> None:
        """Place the knots of a sensor that is about to be used.

        One that nearly always reads its lowest or its highest, as a flag does, rests there.
        """
        sample, knots, few = self.sample, tables.knots[sensor], SAMPLE // 4
        knots[:] = _bounded(reading)
        self.survey(knots, memory, sensor, reading)
        copy(self.knots, knots)
        rests = sample[0] == sample[-few] or sample[few] == sample[-1]
        rests &= tables.categories[sensor] <= 2
        tables.resting[sensor] = sample[SAMPLE // 2] if rests else math.nan

    @kernel
    def revise(self, model: Pairs, memory: Memory, sensor: int, reading: float) -> None:
        """Move the knots if they are over a coarse interval off: each move blurs the tables."""
        old, new, shift = model.tables.knots[sensor], self.knots, 0.0
        self.survey(old, memory, sensor, reading)
        for knots in (old, new):
            for knot in knots:
                shift = max(shift, abs(place_among(new, knot) - place_among(old, knot)))
        if shift > COARSENESS or is_outside(old, reading) or self.finds_an_island(old):
            move_knots(model, sensor, new)

    @kernel
    def finds_an_island(self, old: Floats) -> bool:
        """Whether a new knot lies further from every old one than the middle half of them spans."""
        islands, middle = 0, old[KNOTS - 1 - KNOTS // 4] - old[KNOTS // 4]
        for knot in self.knots:
            nearest = math.inf
            for other in old:
                nearest = min(nearest, abs(knot - other))
            islands += nearest > middle
        return islands > 0

    @kernel
    def survey(self, old: Floats, memory: Memory, sensor: int, reading: float) -> None:
        """Fill `knots` from remembered readings, this one, and the old knots."""
        sample, distances, drawn = self.sample, self.distances, SAMPLE - KNOTS - 1
        for index in range(drawn):
            row = memory.spread_row(memory.steps + index)
            sample[index] = _bounded(memory.readings[row, sensor])
        sample[drawn] = _bounded(reading)
        copy(old, sample[drawn + 1 :])
        sort(sample)
        # Readings that crowd together for a while must not draw the knots from all other places.
        widest = self.usual_span(sample)
        widest = max(widest, widest * math.sqrt(self.usual_span(old) / (widest or 1.0)))
        distances[0] = 0.0
        for index in range(1, SAMPLE):
            distances[index] = distances[index - 1] + min(sample[index] - sample[index - 1], widest)
        index = 0
        for knot in range(KNOTS):
            wanted = distances[-1] * (knot / INTERVALS)
            while index < SAMPLE - 1 and distances[index + 1] - wanted <= wanted - distances[index]:
                index += 1
            self.knots[knot] = sample[index]
        self.knots[-1] = sample[-1]

    @kernel
    def usual_span(self, ascending: Floats) -> float:
        """The median width of a sixteenth of these, among those that have any."""
        spans, count, stride = self.knots, 0, len(ascending) // INTERVALS
        for start in range(0, len(ascending) - 1, stride):
            spans[count] = ascending[start + stride] - ascending[start]
            count += spans[count] > 0
        sort(spans[:count])
        return float(spans[max(count - 1, 0) // 2])


@kernel
def is_outside(knots: Floats, reading: float) -> bool:
    """Whether a reading lies beyond an end by more than the interval there."""
    below, above = knots[0] - _bounded(reading), _bounded(reading) - knots[-1]
    return bool(below > knots[1] - knots[0] or above > knots[-1] - knots[-2])


@kernel
def _bounded(reading: float) -> float:
    return min(max(reading, -LARGEST), LARGEST)
