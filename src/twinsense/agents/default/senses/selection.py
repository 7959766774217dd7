"""Desensitization: the model reads a sensor only while there is a reason to."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.influence import Influence
from twinsense.agents.default.senses.screening import ANCHORS, BLOCK, WINDOW, Screen
from twinsense.agents.default.tables.knots import Surveyor, is_outside
from twinsense.agents.default.tables.partners import Matchmaker
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.heads import Heads
from twinsense.agents.transition import Transition
from twinsense.approximators.pairs import NOVELTY, TASK, Pairs
from twinsense.approximators.pairs.rewiring import connect, disconnect
from twinsense.approximators.pairs.tables import KNOTS
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random

WARM_UP = 128  # steps before the first review, and so before any learning
SPAN = 8  # windows that evidence lasts for, and reviews that a bond does
SLICES = 32  # steps over which a review of many sensors is spread


class Selector(State):
    """Reviews the evidence now and then: often at first, and later once a `WINDOW`."""

    screen: Screen
    influence: Influence
    matchmaker: Matchmaker
    leases: Ints  # (sensors,), the review until which evidence keeps each in use
    admissions: Ints  # (sensors,)
    asleep: Bools  # (sensors,), those that have never moved
    reviews: int = 0
    interval: int = WARM_UP
    waited: int = 0  # steps since the last review ended
    cursor: int = 0  # the next sensor of a review that is under way
    trusted: Unsaved[Bools]  # (sensors,), those that need no evidence
    has_choices: Unsaved[bool]  # whether any sensor or pair could ever be left out
    tuning: Unsaved[Tuning]
    surveyor: Unsaved[Surveyor]
    offset: Unsaved[Floats]  # (2, padded outputs)

    @classmethod
    def of(
        cls, model: Pairs, heads: Heads, ordered: Bools, selective: bool, tuning: Tuning
    ) -> Self:
        """One that has admitted no sensor. Screening cannot see into very many categories."""
        categories, slots = model.tables.categories, len(model.tables.partners)
        sensors = len(categories)
        trusted = (categories >= KNOTS) | (sensors == 1 or not selective)
        influence = Influence.of(sensors, heads)
        return cls(
            screen=Screen.of(categories, heads, ordered),
            influence=influence,
            matchmaker=Matchmaker.of(slots, influence.shares),
            leases=np.zeros(sensors, np.int64),
            admissions=np.zeros(sensors, np.int64),
            asleep=~trusted,
            trusted=trusted,
            has_choices=not trusted.all() or math.comb(sensors, 2) > slots,
            tuning=tuning,
            surveyor=Surveyor.of(tuning),
            offset=np.zeros((2, model.outputs.shape[1])),
        )

    def is_sound(self) -> bool:
        return min(self.reviews, self.cursor, self.admissions.min()) >= 0

    @kernel
    def update(
        self,
        model: Pairs,
        memory: Memory,
        step: Transition,
        surprise: float,
        noise: float,
        random: Random,
    ) -> None:
        """Call after every step. No call does much of the work."""
        if self.has_choices:
            self.screen.watch(step, surprise)
            self.admit_wakers(model, memory, step.readings, random)
            if memory.steps % BLOCK == 0:
                self.measure_influence(model, memory, random)
        self.move_knots(model, memory, step.readings)
        self.waited += 1
        if self.waited >= self.interval:
            sensors = len(step.readings)
            end = min(self.cursor + max(sensors // SLICES, BLOCK), sensors)
            for sensor in range(self.cursor, end):
                self.review(model, memory, sensor, step.readings, random)
            self.cursor = end % sensors
            if end == sensors:
                self.conclude(model, memory, noise)
                self.interval, self.waited = min(max(step.number // 4, WARM_UP // 2), WINDOW), 0

    @kernel
    def admit_wakers(self, model: Pairs, memory: Memory, readings: Floats, random: Random) -> None:
        """A sensor that has never moved, and now does, is news that cannot wait for a review."""
        for sensor in range(len(readings)):
            if self.asleep[sensor] and self.screen.has_moved(sensor):
                self.asleep[sensor] = False
                if self.reviews:
                    self.admit(model, memory, sensor, readings, random)

    @kernel
    def measure_influence(self, model: Pairs, memory: Memory, random: Random) -> None:
        """Of a few sensors in turn."""
        used = model.tables.used
        start = memory.steps // BLOCK % (1 + (used - 1) // ANCHORS) * ANCHORS if used else 0
        sensors = model.tables.in_use[start : min(start + ANCHORS, used)]
        here, other = random.below(memory.stored()), random.below(memory.stored())
        self.influence.probe(
            model, sensors, memory.readings[here], memory.readings[other], BLOCK / (WINDOW / 2)
        )

    @kernel
    def move_knots(self, model: Pairs, memory: Memory, readings: Floats) -> None:
        """Of one sensor at most: one that has left its range, or now and then the next in turn."""
        tables = model.tables
        turn = memory.steps // WARM_UP % max(tables.used, 1) if memory.steps % WARM_UP == 0 else -1
        for place, sensor in enumerate(tables.in_use[: tables.used]):
            if not tables.categories[sensor] and (
                place == turn or is_outside(tables.knots[sensor], readings[sensor])
            ):
                self.surveyor.revise(model, memory, sensor, readings[sensor])
                return

    @kernel
    def review(
        self, model: Pairs, memory: Memory, sensor: int, readings: Floats, random: Random
    ) -> None:
        """The more sensors there are, the stronger the evidence for any one must be."""
        screen, threshold = self.screen, 2 * math.log(len(readings)) + self.tuning.strictness
        if self.trusted[sensor] or screen.holds_still(sensor) or screen.motion(sensor) > threshold:
            self.admit(model, memory, sensor, readings, random)
        for test in range(len(screen.relevance.sums)):
            if screen.outcome(test, sensor) > threshold:
                other = screen.partner(test, sensor)
                for each in (sensor, other):
                    self.admit(model, memory, each, readings, random)
                if other != sensor:
                    self.matchmaker.pair(model, sensor, other, SPAN)

    @kernel
    def conclude(self, model: Pairs, memory: Memory, noise: float) -> None:
        """Drop the sensors that have neither evidence nor influence, and pair the rest."""
        tables, shares = model.tables, self.influence.shares
        self.reviews += 1
        self.influence.compare(noise)
        self.offset[:] = 0.0
        self.add_mean(model, memory, 1)
        for sensor in range(len(shares)):
            idle = (
                self.reviews > self.leases[sensor] and shares[sensor] < self.tuning.least_influence
            )
            if idle and tables.is_used[sensor]:
                disconnect(model, sensor)
                self.influence.forget(sensor)
        self.matchmaker.review(model)
        # The bias takes over whatever the tables that left were adding on average.
        self.add_mean(model, memory, -1)
        for plane in (TASK, NOVELTY):
            for output in range(self.offset.shape[1]):
                model.weights[0, plane, output] += self.offset[plane, output]
        kept = math.exp(-self.waited / (SPAN * WINDOW))
        self.screen.turn(self.reviews, tables.in_use[: tables.used], kept)

    @kernel
    def add_mean(self, model: Pairs, memory: Memory, sign: int) -> None:
        for sample in range(BLOCK):
            model.evaluate(memory.readings[memory.spread_row(sample)])
            for plane in (TASK, NOVELTY):
                for output in range(self.offset.shape[1]):
                    self.offset[plane, output] += sign / BLOCK * model.outputs[plane, output]

    @kernel
    def admit(
        self, model: Pairs, memory: Memory, sensor: int, readings: Floats, random: Random
    ) -> None:
        """A sensor that keeps coming back is kept twice as long each time."""
        if not model.tables.is_used[sensor]:
            self.surveyor.start(model.tables, memory, sensor, readings[sensor])
            # The hidden units should not be upset more than they have learned to bear.
            connect(model, sensor, self.tuning.spread / (1 + memory.steps / (4 * WINDOW)), random)
            self.admissions[sensor] += 1
        self.leases[sensor] = self.reviews + 1 + (1 << min(self.admissions[sensor], 30))
