"""Desensitization: the model reads a sensor only while there is a reason to."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.influence import Influence
from twinsense.agents.default.senses.past.inquirer import LENIENCE, Inquirer
from twinsense.agents.default.senses.screening import ANCHORS, BLOCK, WINDOW, Screen
from twinsense.agents.default.senses.wiring import Wiring
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.learner import Recollection
from twinsense.agents.past import FREE, Slots
from twinsense.agents.transition import NONE, Transition
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random

WARM_UP = 128  # steps before the first review, and so before any learning
SPAN = 8  # windows that evidence lasts for, and reviews that a bond does
SLICES = 32  # steps over which a review of many sensors is spread
MOST_CATEGORIES = 16  # that screening can see into


class Selector(State):
    """Reviews the evidence now and then: often at first, and later once a `WINDOW`."""

    wiring: Wiring
    screen: Screen
    influence: Influence
    inquirer: Inquirer
    leases: Ints  # (readings,), the review until which evidence keeps each in use
    admissions: Ints  # (readings,)
    required: Bools  # (readings,), those that a habit reads, on which outcomes may then depend
    asleep: Bools  # (sensors,), those that have never moved
    reviews: int = 0
    interval: int = WARM_UP
    waited: int = 0  # steps since the last review ended
    cursor: int = 0  # the next sensor of a review that is under way
    trusted: Unsaved[Bools]  # (sensors,), those that need no evidence
    has_choices: Unsaved[bool]  # whether any sensor or pair could ever be left out
    tuning: Unsaved[Tuning]
    idle: Unsaved[Bools]  # (readings,)
    anchors: Unsaved[Ints]  # (sensors,)

    @classmethod
    def of(
        cls,
        wiring: Wiring,
        slots: Slots,
        ordered: Bools,
        selective: bool,
        tuning: Tuning,
        short_of_pairs: bool,
    ) -> Self:
        """One that has admitted no sensor."""
        sensors, width, heads = slots.sensors, slots.width, slots.heads
        categories = wiring.inputs.categories[:sensors]
        trusted = (categories > MOST_CATEGORIES) | (sensors == 1 or not selective)
        return cls(
            wiring=wiring,
            screen=Screen.of(categories, heads, ordered),
            influence=Influence.of(width, heads),
            inquirer=Inquirer.of(slots, wiring.inputs, ordered, tuning),
            leases=np.zeros(width, np.int64),
            admissions=np.zeros(width, np.int64),
            required=np.zeros(width, bool),
            asleep=~trusted,
            trusted=trusted,
            has_choices=not trusted.all() or short_of_pairs,
            tuning=tuning,
            idle=np.zeros(width, bool),
            anchors=np.zeros(sensors, np.int64),
        )

    def is_sound(self) -> bool:
        return min(self.reviews, self.cursor, self.admissions.min()) >= 0

    def recollection(self, memory: Memory, guides: Ints) -> Recollection:
        """`guides` has memory's rows. A sensor counts as in use if a slot keeps its past."""
        slots, is_used = self.inquirer.slots, self.wiring.inputs.is_used
        read = np.concatenate([np.flatnonzero(is_used), slots.sources[is_used[slots.sensors :]]])
        sensors = np.intersect1d(read, np.arange(slots.sensors))
        shares = guides[: memory.steps] / memory.heads.highest.clip(1)
        return Recollection(memory.readings[: memory.steps], sensors, shares)

    def relevance(self, memory: Memory, noise: float) -> Floats:
        """Each reading's influence, measured afresh."""
        influence = Influence.of(len(self.leases), self.influence.heads)
        influence.survey(self.wiring, memory, noise)
        return np.array(influence.shares)

    @kernel
    def update(
        self, memory: Memory, step: Transition, surprise: float, noise: float, random: Random
    ) -> None:
        """Call after every step. No call does much of the work."""
        if self.has_choices:
            self.screen.watch(step, surprise, memory.readings[memory.spread_row(memory.steps)])
            self.admit_wakers(memory, step.readings, random)
        if memory.steps % BLOCK == 0 and (self.has_choices or self.inquirer.slots.end):
            self.measure_influence(memory, random)
        self.wiring.tend(memory, step.readings)
        found = self.inquirer.update(memory)
        if found != NONE:
            self.admit(memory, found, memory.readings[(memory.steps - 1) % memory.ring], random)
        self.waited += 1
        if self.waited >= self.interval:
            sensors = len(self.trusted)
            end = min(self.cursor + max(sensors // SLICES, BLOCK), sensors)
            for sensor in range(self.cursor, end):
                self.review(memory, sensor, step.readings, random)
            self.cursor = end % sensors
            if end == sensors:
                for reading, is_required in enumerate(self.required):
                    if is_required:
                        self.admit(memory, reading, step.readings, random)
                self.conclude(memory, noise)
                self.interval, self.waited = min(max(step.number // 4, WARM_UP // 2), WINDOW), 0

    @kernel
    def admit_wakers(self, memory: Memory, readings: Floats, random: Random) -> None:
        """A sensor that has never moved, and now does, is news that cannot wait for a review."""
        for sensor in range(len(self.asleep)):
            if self.asleep[sensor] and self.screen.has_moved(sensor):
                self.asleep[sensor] = False
                if self.reviews:
                    self.admit(memory, sensor, readings, random)

    @kernel
    def measure_influence(self, memory: Memory, random: Random) -> None:
        """Of a few sensors in turn."""
        used = self.wiring.inputs.used
        start = memory.steps // BLOCK % (1 + (used - 1) // ANCHORS) * ANCHORS if used else 0
        sensors = self.wiring.inputs.in_use[start : min(start + ANCHORS, used)]
        here = memory.readings[random.below(memory.stored())]
        other = memory.readings[random.below(memory.stored())]
        self.influence.probe(self.wiring, sensors, here, other, BLOCK / (WINDOW / 2))

    @kernel
    def review(self, memory: Memory, sensor: int, readings: Floats, random: Random) -> None:
        """The more sensors there are, the stronger the evidence for any one must be."""
        screen, threshold = self.screen, 2 * math.log(len(self.trusted)) + self.tuning.strictness
        if self.trusted[sensor] or screen.holds_still(sensor) or screen.motion(sensor) > threshold:
            self.admit(memory, sensor, readings, random)
        for test in range(len(screen.relevance.sums)):
            if screen.outcome(test, sensor) > threshold:
                other = screen.partner(test, sensor)
                for each in (sensor, other):
                    self.admit(memory, each, readings, random)
                if other != sensor:
                    self.wiring.bond(sensor, other, SPAN)

    @kernel
    def conclude(self, memory: Memory, noise: float) -> None:
        """Drop the sensors that have neither evidence nor influence."""
        inputs, shares, slots = self.wiring.inputs, self.influence.shares, self.inquirer.slots
        self.reviews += 1
        self.influence.compare(noise)
        for sensor in range(len(shares)):
            least = self.tuning.least_influence / (1 if sensor < slots.sensors else LENIENCE)
            is_weak = inputs.is_used[sensor] and shares[sensor] < least
            self.idle[sensor] = is_weak and self.reviews > self.leases[sensor]
            if self.idle[sensor]:
                self.influence.forget(sensor)
                if sensor >= slots.sensors:
                    slots.sources[sensor - slots.sensors] = FREE
        self.wiring.review(memory, self.idle, shares)
        kept = math.exp(-self.waited / (SPAN * WINDOW))
        count = 0
        for sensor in inputs.in_use[: inputs.used]:
            if sensor < slots.sensors:
                self.anchors[count], count = sensor, count + 1
        self.screen.turn(self.reviews, self.anchors[:count], kept)

    @kernel
    def admit(self, memory: Memory, sensor: int, readings: Floats, random: Random) -> None:
        """A sensor that keeps coming back is kept twice as long each time."""
        if not self.wiring.inputs.is_used[sensor]:
            self.wiring.connect(memory, sensor, readings[sensor], random)
            self.admissions[sensor] += 1
        usual = 1 if sensor < len(self.trusted) else LENIENCE  # no evidence renews a slot's lease
        self.leases[sensor] = self.reviews + 1 + (usual << min(self.admissions[sensor], 30))
