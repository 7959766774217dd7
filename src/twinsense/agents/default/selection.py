"""Desensitization: the model reads a sensor only while there is a reason to."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default import ranges
from twinsense.agents.default.correlation import BLOCKS
from twinsense.agents.default.influence import Probe
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.partners import RANKED, Matchmaker
from twinsense.agents.default.screening import ANCHORS, Screen
from twinsense.agents.learner import Step
from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import connect, disconnect
from twinsense.approximators.pairs.tables import NOBODY
from twinsense.jit import Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random
from twinsense.spaces.actions import Actions

FIRST_REVIEW, LONGEST_INTERVAL, WINDOW = 128, 1024, 2048  # steps
FEW = 8  # sensors; so few are cheaper to read than to doubt for long
STRICTNESS = 7.0  # a test must pass sqrt(2 ln sensors + this) standard deviations
FIRST_INFLUENCE, LEAST_INFLUENCE = 0.3, 0.2
BOND = 9  # reviews


class Selector(State):
    """Reviews recent steps now and then: often at first, later every `LONGEST_INTERVAL`."""

    matchmaker: Matchmaker
    leases: Ints  # (sensors,), the review until which evidence keeps each in use
    admissions: Ints  # (sensors,)
    reviews: int = 0
    next_review: int = FIRST_REVIEW
    settled: bool = False  # there is nothing left to admit, and nothing may be dropped
    steps: Unsaved[int] = 0
    threshold: Unsaved[float]
    trusted_from: Unsaved[Ints]  # (sensors,), the step from which it needs no evidence
    all_trusted_from: Unsaved[int]
    screen: Unsaved[Screen]
    probe: Unsaved[Probe]
    places: Unsaved[Ints]  # (WINDOW,)
    extremes: Unsaved[Floats]  # (2, a hundredth of WINDOW)
    shares: Unsaved[Floats]  # (sensors,)
    offset: Unsaved[Floats]  # (outputs,)

    @classmethod
    def of(cls, model: Pairs, actions: Actions, selective: bool) -> Self:
        """One that has admitted no sensor."""
        categories = model.tables.categories
        sensors = len(categories)
        trusted_from = np.full(sensors, WINDOW if sensors <= FEW else 2**62)
        if np.count_nonzero(categories > 2) <= FEW:
            trusted_from[categories > 2] = 0
        trusted_from *= selective and sensors > 1
        screen = Screen.of(sensors, actions, WINDOW)
        return cls(
            matchmaker=Matchmaker(
                influence=np.zeros(sensors),
                bonds=np.zeros(len(model.tables.partners), np.int64),
                ranking=np.zeros(RANKED, np.int64),
            ),
            leases=np.zeros(sensors, np.int64),
            admissions=np.zeros(sensors, np.int64),
            threshold=math.sqrt(2 * math.log(sensors) + STRICTNESS),
            trusted_from=trusted_from,
            all_trusted_from=trusted_from.max(),
            screen=screen,
            probe=Probe.of(sensors, screen.heads),
            places=np.zeros(WINDOW, np.int64),
            extremes=np.zeros((2, 2 + WINDOW // 100)),
            shares=np.zeros(sensors),
            offset=np.zeros(1 + actions.options),
        )

    @staticmethod
    def nbytes(sensors: int, actions: Actions) -> int:
        """Nearly all of it is the screen's series."""
        return 4 * WINDOW * (sensors + 2 * actions.options + 2 * ANCHORS)

    def is_sound(self) -> bool:
        return self.reviews >= 0 and self.admissions.min() >= 0

    def relevance(self, model: Pairs, memory: Memory, noise: float) -> Floats:
        """Influence now, from a larger sample than a review takes."""
        shares = np.zeros(len(self.shares))
        places = self.places[WINDOW - memory.latest(self.places) :]
        self.probe.measure(model, memory, places, 512 if len(places) else 0, noise, shares)
        return shares

    @kernel
    def update(
        self, model: Pairs, memory: Memory, step: Step, steps: int, noise: float, random: Random
    ) -> bool:
        """Call after every step. Returns whether the model is ready to learn."""
        self.steps = steps
        if self.reviews:
            ranges.follow(model, step.readings)
            self.admit_wakers(model, step.readings, random)
        if steps >= self.next_review:
            self.next_review = steps + min(max(steps // 4 // BLOCKS, 1) * BLOCKS, LONGEST_INTERVAL)
            self.reviews += 1
            stored = memory.latest(self.places) // BLOCKS * BLOCKS
            if stored:
                self.review(model, memory, self.places[WINDOW - stored :], noise, random)
        return self.reviews > 0

    @kernel
    def admit_wakers(self, model: Pairs, readings: Floats, random: Random) -> None:
        """A sensor that has never moved, and now does, is news that cannot wait for a review."""
        tables = model.tables
        for sensor in range(len(readings)):
            old = tables.low[sensor]
            if old == tables.high[sensor] and readings[sensor] != old and not tables.uses(sensor):
                ranges.wake(model, sensor, readings[sensor])
                self.admit(model, sensor, old == 0, random)

    @kernel
    def review(
        self, model: Pairs, memory: Memory, places: Ints, noise: float, random: Random
    ) -> None:
        influence = self.matchmaker.influence
        for sensor in range(len(influence)):
            ranges.refit(model, memory, places, sensor, self.extremes)
        self.settled = self.steps >= self.all_trusted_from and model.tables.complete()
        if self.settled:
            return
        self.probe.measure(model, memory, places, 32, noise, self.shares)
        for sensor in model.tables.in_use[: model.tables.used]:
            influence[sensor] += (self.shares[sensor] - influence[sensor]) / 2

        self.offset[:] = 0.0
        self.probe.add_mean(model, memory, places, 1, self.offset)
        anchors = min(self.matchmaker.rank(), ANCHORS)
        self.screen_singles(model, memory, places, anchors, random)
        self.screen_pairs(model, anchors, random)
        for sensor in range(len(influence)):
            idle = self.reviews > self.leases[sensor] and influence[sensor] < LEAST_INFLUENCE
            if idle and model.tables.uses(sensor):
                disconnect(model, sensor)
                influence[sensor] = 0.0
        self.matchmaker.review(model)
        # The bias takes over whatever the tables that left were adding on average.
        self.probe.add_mean(model, memory, places, -1, self.offset)
        model.shift(self.offset)

    @kernel
    def screen_singles(
        self, model: Pairs, memory: Memory, places: Ints, anchors: int, random: Random
    ) -> None:
        tables, screen, salt = model.tables, self.screen, random.uniform(1.0, 1000.0)
        screen.open(memory, places)
        for index in range(anchors):
            screen.trace(tables, memory, places, self.matchmaker.ranking[index], salt)
            screen.anchor(index)
        for sensor in range(len(self.leases)):
            screen.trace(tables, memory, places, sensor, salt)
            if self.steps >= self.trusted_from[sensor] or (
                tables.high[sensor] > tables.low[sensor]
                and (
                    screen.holds_still(memory, places)
                    or screen.motion_score(anchors) > self.threshold
                    or screen.outcome_score(sensor, NOBODY) > self.threshold
                    or screen.outcome_score(sensor, sensor) > self.threshold
                )
            ):
                zeros = 0
                for place in places:
                    zeros += memory.readings[place, sensor] == 0
                self.admit(model, sensor, zeros > 0.6 * len(places), random)

    @kernel
    def screen_pairs(self, model: Pairs, anchors: int, random: Random) -> None:
        """Each sensor meets a few others, and a few anchors, in turn: the cost stays linear."""
        screen, sensors = self.screen, len(self.leases)
        tests = 1 + len(screen.regret) - screen.heads.count
        tries = min(max(48 // tests, 1), 16, sensors // 2)
        for sensor in range(sensors):
            for attempt in range(tries + min(tries, anchors)):
                turn = self.reviews * tries + attempt
                if attempt < tries:
                    other = (sensor + 1 + turn % (sensors // 2)) % sensors
                else:
                    other = self.matchmaker.ranking[turn % anchors]
                if other != sensor and screen.outcome_score(sensor, other) > self.threshold + 0.3:
                    self.admit(model, sensor, False, random)
                    self.admit(model, other, False, random)
                    self.matchmaker.pair(model, sensor, other, BOND)

    @kernel
    def admit(self, model: Pairs, sensor: int, mostly_zero: bool, random: Random) -> None:
        """A sensor that keeps coming back is kept twice as long each time."""
        tables = model.tables
        if not tables.uses(sensor):
            spread = 1.2 / math.sqrt(max(tables.used, 4)) / (1 + self.steps / 4000)
            connect(model, sensor, spread, random)
            rests = mostly_zero and tables.categories[sensor] <= 2
            tables.resting[sensor] = 0.0 if rests else math.nan
            self.matchmaker.influence[sensor] = FIRST_INFLUENCE
            self.admissions[sensor] += 1
        self.leases[sensor] = self.reviews + (1 << min(self.admissions[sensor], 30))
