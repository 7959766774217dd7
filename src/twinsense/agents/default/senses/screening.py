"""Watching every sensor for signs that it is of use, at a cost that is linear in the sensors."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.senses.evidence import FARTHEST, Correlations, Standardiser
from twinsense.agents.heads import Heads
from twinsense.agents.transition import Transition
from twinsense.approximators.pairs.tables import NOBODY
from twinsense.jit import Bools, Floats, Ints, Singles, State, Unsaved, copy, kernel
from twinsense.jit.simd import aligned_zeros, padded

BLOCK = 16  # steps; shorter at first, until there have been `FEWEST_BLOCKS` of them
FEWEST_BLOCKS = 64
WINDOW = 1024  # steps, of the running means
TREND = 128  # steps; anything slower than this in the outcomes is left out
ANCHORS = 8  # sensors in use, that the others are compared with at a time
PRODUCTS = 6000  # a step, that it may spend on trying pairs
# Tests of relevance: a reading, its distance from the mean, then its products with other readings.
PLAIN, DISTANCE, PAIRED = range(3)


class Screen(State):
    """Gathers a block of steps, then adds it to the evidence. Readings are standardised."""

    readings: Standardiser
    surprises: Standardiser
    steps: int = 0
    stillness: Floats  # (sensors,), the running share of steps that left the reading as it was
    persistence: Floats  # (sensors,), how far that exceeds the share for unrelated steps
    distances: Singles  # (sensors,), the running mean of |position|
    trends: Floats  # (contrasts + 1,), the running means of the outcomes
    last: Floats  # (sensors,), the readings of the step before
    anchors: Ints  # (ANCHORS,), or NOBODY
    offsets: Ints  # (tries,); each sensor is tried with those that lie this far along from it
    # The block so far:
    filled: int = 0
    positions: Singles  # (BLOCK, padded sensors)
    changes: Singles  # (BLOCK, padded sensors)
    exploration: Singles  # (BLOCK, contrasts): an option was taken or not, less its probability
    outcomes: Singles  # (BLOCK, contrasts + 1): exploration x surprise, then the surprise alone
    # The evidence:
    response: Correlations  # changes, with exploration
    coupling: Correlations  # changes, with each anchor's position and the change in its square
    relevance: Correlations  # each test's function of the positions, with the outcomes
    heads: Unsaved[Heads]
    ordered: Unsaved[Bools]  # (heads,)
    categories: Unsaved[Ints]  # (sensors,)
    values: Unsaved[Floats]  # (sensors,)
    products: Unsaved[Singles]  # (BLOCK, padded sensors)
    anchoring: Unsaved[Singles]  # (BLOCK, 2)

    @classmethod
    def of(cls, categories: Ints, heads: Heads, ordered: Bools) -> Self:
        """With no evidence yet."""
        sensors, contrasts = len(categories), int(heads.first[-1]) - heads.count
        tries = _tries(sensors, contrasts)
        positions, changes, products = aligned_zeros(3, BLOCK, padded(sensors))
        stillness, persistence, last, values = np.zeros((4, sensors))
        return cls(
            readings=Standardiser.of(sensors),
            surprises=Standardiser.of(1),
            stillness=stillness,
            persistence=persistence,
            distances=np.zeros(sensors, np.float32),
            trends=np.zeros(contrasts + 1),
            last=last,
            anchors=np.full(ANCHORS, NOBODY),
            offsets=np.arange(1, tries + 1),
            positions=positions,
            changes=changes,
            exploration=aligned_zeros(BLOCK, contrasts),
            outcomes=aligned_zeros(BLOCK, contrasts + 1),
            response=Correlations.of(1, contrasts, sensors),
            coupling=Correlations.of(ANCHORS, 2, sensors),
            relevance=Correlations.of(_tests(tries), contrasts + 1, sensors),
            heads=heads,
            ordered=ordered,
            categories=categories,
            values=values,
            products=products,
            anchoring=aligned_zeros(BLOCK, 2),
        )

    @staticmethod
    def nbytes(sensors: int, contrasts: int) -> int:
        """Of the evidence and the block, which are nearly all of it."""
        series = contrasts + 2 * ANCHORS + _tests(_tries(sensors, contrasts)) * (contrasts + 1)
        return 4 * padded(sensors) * (2 * series + 3 * BLOCK) + 8 * BLOCK * contrasts

    def is_sound(self) -> bool:
        return bool(
            self.steps >= 0
            and 0 <= self.filled < BLOCK
            and np.all((self.anchors >= NOBODY) & (self.anchors < len(self.last)))
            and np.all((self.offsets > 0) & (self.offsets < len(self.last)))
        )

    @kernel
    def watch(self, step: Transition, surprise: float, distant: Floats) -> None:
        """Take in a new step, its TD error before any learning, and any other step's readings."""
        self.steps += 1
        rate = 1 / min(self.steps, WINDOW)
        self.watch_readings(step, distant, rate)
        self.watch_outcome(step, surprise, rate)
        self.filled += 1
        if self.filled >= min(self.steps // FEWEST_BLOCKS, BLOCK):
            self.add_block()

    @kernel
    def watch_readings(self, step: Transition, distant: Floats, rate: float) -> None:
        now, following = step.readings[: len(self.last)], step.next_readings[: len(self.last)]
        positions, changes = self.positions[self.filled], self.changes[self.filled]
        self.embed(now)
        self.readings.note(self.values, rate)
        self.readings.score(self.values, positions)
        self.embed(now if step.terminated else following)
        self.readings.score(self.values, changes)
        neighbour = self.last if step.terminated else following
        for sensor in range(len(now)):
            # A few faults would drown all the other changes.
            is_fair = max(abs(changes[sensor]), abs(positions[sensor])) < FARTHEST
            changes[sensor] = (changes[sensor] - positions[sensor]) * is_fair
            further = abs(positions[sensor]) - self.distances[sensor]
            self.distances[sensor] += np.float32(rate) * further
        for sensor in range(len(now)):
            still = 1.0 if now[sensor] == neighbour[sensor] else 0.0
            self.stillness[sensor] += rate * (still - self.stillness[sensor])
            still -= 1.0 if now[sensor] == distant[sensor] else 0.0
            self.persistence[sensor] += rate * (still - self.persistence[sensor])
        copy(now, self.last)

    @kernel
    def embed(self, readings: Floats) -> None:
        """Fill `values`. Categories have no order, so they are scattered."""
        for sensor in range(len(readings)):
            reading = readings[sensor]
            self.values[sensor] = math.sin(reading**2) if self.categories[sensor] > 2 else reading

    @kernel
    def watch_outcome(self, step: Transition, surprise: float, rate: float) -> None:
        """Slow trends are taken out, since any slow sensor would seem to go with them."""
        exploration, outcomes = self.exploration[self.filled], self.outcomes[self.filled]
        self.values[0] = surprise
        self.surprises.note(self.values[:1], rate)
        self.surprises.score(self.values[:1], outcomes[-1:])
        surprise = outcomes[-1] - self.trends[-1]
        for head in range(self.heads.count):
            options, explored = self.heads.span(head), 0.0
            chosen = self.heads.option(head, step.choices[head])
            for option in range(options.start, options.stop - 1):
                taken = option == chosen
                # For the levels of a quantity, "this or lower" says more than "exactly this".
                explored = explored * self.ordered[head] + taken - step.probabilities[option]
                exploration[option - head], outcomes[option - head] = explored, explored * surprise
        for column in range(len(outcomes)):
            outcomes[column] -= self.trends[column]
            self.trends[column] += outcomes[column] / TREND

    @kernel
    def add_block(self) -> None:
        steps, self.filled = self.filled, 0
        self.response.add(0, self.changes, self.exploration[:steps])
        for index, anchor in enumerate(self.anchors):
            if anchor != NOBODY:
                for step in range(steps):
                    position, change = self.positions[step, anchor], self.changes[step, anchor]
                    self.anchoring[step, 0] = position
                    self.anchoring[step, 1] = (2 * position + change) * change
                self.coupling.add(index, self.changes, self.anchoring[:steps])
        for test in range(len(self.relevance.sums)):
            if self.partner(test, 0) != NOBODY:
                for step in range(steps):
                    self.prepare(test, self.positions[step, : len(self.last)], self.products[step])
                self.relevance.add(test, self.products, self.outcomes[:steps])

    @kernel
    def prepare(self, test: int, positions: Singles, products: Singles) -> None:
        """What a test of relevance makes of each sensor's position."""
        other, sensors = self.partner(test, 0), len(positions)
        if test == PLAIN:
            copy(positions, products)
        elif test == DISTANCE:
            for sensor in range(sensors):
                products[sensor] = abs(positions[sensor]) - self.distances[sensor]
        elif test < PAIRED + len(self.offsets):
            _multiply(positions[other:], positions, products)
            _multiply(positions[sensors - other :], positions, products[sensors - other :])
        else:
            factor = positions[other]
            for sensor in range(sensors):
                products[sensor] = positions[sensor] * factor

    @kernel
    def partner(self, test: int, sensor: int) -> int:
        """The other sensor in a test of relevance: itself, one further along, or an anchor."""
        if test < PAIRED:
            return sensor
        if test < PAIRED + len(self.offsets):
            return int(sensor + self.offsets[test - PAIRED]) % len(self.last)
        return int(self.anchors[test - PAIRED - len(self.offsets)])

    @kernel
    def has_moved(self, sensor: int) -> bool:
        return bool(self.readings.deviations[sensor] > 0)

    @kernel
    def holds_still(self, sensor: int) -> bool:
        """Whether it keeps its reading mostly, or well beyond chance, as a flag or a mode does."""
        mostly = self.has_moved(sensor) and self.stillness[sensor] > 1 - 1 / BLOCK
        return bool(mostly or self.persistence[sensor] > 2 / BLOCK)

    @kernel
    def motion(self, sensor: int) -> float:
        """Evidence that a sensor answers to the actions, or moves with an anchor."""
        strongest = 0.0
        for index in range(ANCHORS):
            for column in range(2 * (self.anchors[index] != sensor)):
                strongest = max(strongest, self.coupling.chi_squared(index, column, sensor))
        return max(strongest - math.log(2 * ANCHORS), self.over_heads(self.response, 0, sensor))

    @kernel
    def outcome(self, test: int, sensor: int) -> float:
        """Evidence that a sensor, or a product of two, tells what the model gets wrong."""
        for_value = self.relevance.chi_squared(test, self.outcomes.shape[1] - 1, sensor)
        strongest = max(for_value, self.over_heads(self.relevance, test, sensor))
        return strongest - (2 * math.log(len(self.relevance.sums)) if test >= PAIRED else 0.0)

    @kernel
    def over_heads(self, evidence: Correlations, test: int, sensor: int) -> float:
        """Heads explore independently, so their evidence adds. Options in one head do not.

        A sensor may also matter to one head alone, which the sum over many would drown.
        """
        summed = strongest = 0.0
        for head in range(self.heads.count):
            options, best = self.heads.span(head), 0.0
            for option in range(options.start, options.stop - 1):
                best = max(best, evidence.chi_squared(test, option - head, sensor))
            if len(options) > 2:
                best -= 2 * math.log(len(options) - 1)
            summed, strongest = summed + best, max(strongest, best)
        # Fisher's approximation to the tail of a sum of chi-squares.
        excess = max(math.sqrt(max(summed, 0.0)) - math.sqrt(self.heads.count), 0.0)
        strongest -= math.log(self.heads.count)  # the more heads, the more pass by chance
        return max(strongest, 2 * excess**2 * (self.heads.count > 1))

    @kernel
    def turn(self, review: int, in_use: Ints, kept: float) -> None:
        """Keep this share of the evidence, and give each test its next partners."""
        tries = len(self.offsets)
        self.filled = 0
        self.response.fade(0, kept)
        for test in range(PAIRED):
            self.relevance.fade(test, kept)
        for index in range(tries):
            offset = 1 + (review * tries + index) % (len(self.last) // 2)
            self.relevance.fade(PAIRED + index, kept * (offset == self.offsets[index]))
            self.offsets[index] = offset
        start = review * ANCHORS if len(in_use) > ANCHORS else 0
        for index in range(ANCHORS):
            anchor = in_use[(start + index) % len(in_use)] if index < len(in_use) else NOBODY
            own = kept * (anchor == self.anchors[index])
            self.coupling.fade(index, own)
            if index < tries:
                self.relevance.fade(PAIRED + tries + index, own)
            self.anchors[index] = anchor


def _tries(sensors: int, contrasts: int) -> int:
    return min(max(PRODUCTS // (contrasts + 1) // padded(sensors), 1), BLOCK, sensors // 2)


def _tests(tries: int) -> int:
    return PAIRED + tries + min(tries, ANCHORS)


@kernel
def _multiply(first: Singles, second: Singles, product: Singles) -> None:
    for index in range(len(first)):
        product[index] = first[index] * second[index]
