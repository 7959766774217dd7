"""Looking through recent steps for signs that a sensor is of use."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.correlation import interleave, standard_score, whiten, z_squared
from twinsense.agents.default.memory import Memory
from twinsense.agents.heads import Heads
from twinsense.approximators.pairs.tables import Tables
from twinsense.jit import Bools, Floats, Ints, Singles, State, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, spread, total
from twinsense.spaces.actions import Actions

ANCHORS = 8


class Screen(State):
    """Scratch space: the series that sensors are tested against, over one window of steps."""

    heads: Heads
    ordered: Bools  # (heads,)
    length: int = 0
    positions: Singles  # (sensors, window)
    surprise: Singles  # (window,)
    exploration: Singles  # (options, window): taken or not, less the probability of that
    regret: Singles  # (options, window): exploration x surprise
    anchors: Singles  # (2 ANCHORS, window): the position and the change in its square of each
    candidate: Singles  # (window,)
    now: Floats  # (window,), in order of time
    next: Floats  # (window,)

    @classmethod
    def of(cls, sensors: int, actions: Actions, window: int) -> Self:
        """Room for windows of up to this many steps."""
        return cls(
            heads=Heads.of(actions.sizes),
            ordered=actions.ordered,
            positions=aligned_zeros(sensors, window),
            surprise=aligned_zeros(window),
            exploration=aligned_zeros(actions.options, window),
            regret=aligned_zeros(actions.options, window),
            anchors=aligned_zeros(2 * ANCHORS, window),
            candidate=aligned_zeros(window),
            now=np.zeros(window),
            next=np.zeros(window),
        )

    @kernel
    def open(self, memory: Memory, places: Ints) -> None:
        """Prepare the series that describe actions and their outcomes."""
        self.length = len(places)
        series = self.now[: self.length]
        for time in range(len(places)):
            series[time] = memory.surprises[places[time]]
        whiten(series)
        interleave(series, self.surprise)
        for head in range(self.heads.count):
            options = self.heads.span(head)
            series[:] = 0.0
            for option in options:
                for time in range(len(places)):
                    taken = options.start + memory.choices[places[time], head] == option
                    # For the levels of a Box, "this or lower" says more than "exactly this".
                    series[time] *= self.ordered[head]
                    series[time] += taken - memory.probabilities[places[time], option]
                interleave(series, self.exploration[option])
                _multiply(
                    self.exploration[option], self.surprise, self.regret[option, : self.length]
                )

    @kernel
    def trace(self, tables: Tables, memory: Memory, places: Ints, sensor: int, salt: float) -> None:
        """Fill `now` and `next` with a sensor's position before and after each step.

        Categories have no order, so each gets a position that `salt` makes new at every review.
        """
        for time in range(len(places)):
            here = places[time]
            after = here if memory.terminated[here] else memory.at(here + 1)
            before, later = memory.readings[here, sensor], memory.readings[after, sensor]
            if tables.categories[sensor] > 2:
                self.now[time], self.next[time] = math.sin(salt * before), math.sin(salt * later)
            else:
                self.now[time] = tables.position(sensor, before) - 0.5
                self.next[time] = tables.position(sensor, later) - 0.5
        interleave(self.now[: self.length], self.positions[sensor])

    @kernel
    def anchor(self, index: int) -> None:
        """Keep the traced sensor as one that others may move with."""
        squares = self.next[: self.length]
        for time in range(len(squares)):
            squares[time] = squares[time] ** 2 - self.now[time] ** 2
        interleave(self.now[: self.length], self.anchors[2 * index])
        interleave(squares, self.anchors[2 * index + 1])

    @kernel
    def holds_still(self, memory: Memory, places: Ints) -> bool:
        """Whether the traced sensor mostly keeps its reading, as a flag or a set point does."""
        steps = held = held_by_chance = 0
        half = len(places) // 2
        for time in range(len(places)):
            if not memory.terminated[places[time]]:
                steps += 1
                held += self.next[time] == self.now[time]
                distant = time + half if time < half else time - half
                held_by_chance += self.now[time] == self.now[distant]
        return steps > 64 and (held > 0.8 * steps or held - held_by_chance > 0.2 * steps)

    @kernel
    def motion_score(self, anchors: int) -> float:
        """Evidence that the traced sensor answers to the actions, or moves with an anchor."""
        change, candidate = self.next[: self.length], self.candidate[: self.length]
        for time in range(len(change)):
            change[time] -= self.now[time]
        interleave(change, candidate)
        coupling = 0.0
        for series in range(2 * anchors):
            coupling = max(coupling, z_squared(candidate, self.anchors[series]))
        whiten(change)
        interleave(change, candidate)
        return max(standard_score(coupling, 1), self.over_heads(candidate, self.exploration))

    @kernel
    def outcome_score(self, first: int, second: int) -> float:
        """Evidence that a sensor, or a product of two, tells which outcomes the model gets wrong.

        With `second` below zero it is the first sensor alone.
        """
        candidate = self.positions[first, : self.length]
        if second >= 0:
            candidate = self.candidate[: self.length]
            _multiply(self.positions[first], self.positions[second], candidate)
            _centre(candidate)
        for_value = standard_score(z_squared(candidate, self.surprise), 1)
        return max(for_value, self.over_heads(candidate, self.regret))

    @kernel
    def over_heads(self, candidate: Singles, series: Singles) -> float:
        """Heads explore independently, so their evidence adds. Options in one head do not.

        A sensor may also matter to one head alone, which the sum over many would drown. That
        needs no stricter test: the more heads there are, the more sensors are likely to matter.
        """
        chi_squared = strongest = 0.0
        for head in range(self.heads.count):
            options, best = self.heads.span(head), 0.0
            for option in range(options.start, options.stop - 1):
                best = max(best, z_squared(candidate, series[option]))
            best -= 2 * math.log(max(len(options) - 1, 1))
            chi_squared, strongest = chi_squared + best, max(strongest, best)
        return max(standard_score(chi_squared, self.heads.count), standard_score(strongest, 1))


@kernel
def _multiply(first: Singles, second: Singles, product: Singles) -> None:
    for index in range(len(product)):
        product[index] = first[index] * second[index]


@kernel
def _centre(series: Singles) -> None:
    sums = spread(0)
    for start in range(0, len(series), LANES):
        sums = sums + load(series, start)
    mean = np.float32(total(sums) / len(series))
    for index in range(len(series)):
        series[index] -= mean
