"""Desensitization: the model reads a sensor only while there is a reason to."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default import ranges
from twinsense.agents.default.correlation import BLOCKS
from twinsense.agents.default.influence import Probe
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.screening import ANCHORS, Screen
from twinsense.agents.learner import Step
from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import connect, disconnect, link
from twinsense.approximators.pairs.tables import NOBODY
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random
from twinsense.spaces.actions import Actions

FIRST_REVIEW, LONGEST_INTERVAL, WINDOW = 128, 1024, 2048  # steps
FEW = 8
RANKED = 16


class Selector(State):
    """Reviews recent steps now and then: often at first, later every `LONGEST_INTERVAL`."""

    influence: Floats  # (sensors,), smoothed over reviews; 0 if not in use
    leases: Ints  # (sensors,), the review until which evidence keeps each in use
    admissions: Ints  # (sensors,)
    bonds: Ints  # (pair slots,), the review until which evidence keeps each pair
    reviews: int = 0
    next_review: int = FIRST_REVIEW
    trusted_from: Unsaved[Ints]  # (sensors,), the step from which it needs no evidence
    screen: Unsaved[Screen]
    probe: Unsaved[Probe]
    places: Unsaved[Ints]  # (WINDOW,)
    extremes: Unsaved[Floats]
    shares: Unsaved[Floats]  # (sensors,)
    ranking: Unsaved[Ints]  # (RANKED,), the most influential sensors
    offset: Unsaved[Floats]  # (outputs,)
    in_use: Unsaved[Bools]
    strict: Unsaved[float]
    keep: Unsaved[float]
    spread: Unsaved[float]

    @classmethod
    def of(cls, model: Pairs, actions: Actions, selective: bool, few_from, **knobs) -> Self:
        categories = model.tables.categories
        sensors = len(categories)
        trusted_from = np.full(sensors, few_from if sensors <= FEW else 2**62)
        if np.count_nonzero(categories > 2) <= FEW:
            trusted_from[categories > 2] = 0
        screen = Screen.of(sensors, actions, WINDOW)
        return cls(
            influence=np.zeros(sensors),
            leases=np.zeros(sensors, np.int64),
            admissions=np.zeros(sensors, np.int64),
            bonds=np.zeros(len(model.tables.partners), np.int64),
            trusted_from=trusted_from * (selective and sensors > 1),
            screen=screen,
            probe=Probe.of(sensors, screen.heads),
            places=np.zeros(WINDOW, np.int64),
            extremes=np.zeros((2, 2 + WINDOW // 100)),
            shares=np.zeros(sensors),
            ranking=np.zeros(RANKED, np.int64),
            offset=np.zeros(1 + actions.options),
            in_use=np.zeros(sensors, bool),
            **knobs,
        )

    def relevance(self, model: Pairs, memory: Memory, noise: float) -> Floats:
        """Influence now, from a larger sample than a review takes."""
        shares = np.zeros(len(self.influence))
        if stored := memory.latest(self.places):
            self.probe.measure(model, memory, self.places[-stored:], 512, noise, shares)
        return shares

    @kernel
    def update(
        self, model: Pairs, memory: Memory, step: Step, steps: int, noise: float, random: Random
    ) -> bool:
        """Call after every step. Returns whether the model is ready to learn."""
        ranges.follow(model, step.readings)
        if steps >= self.next_review:
            self.next_review = steps + min(max(steps // 4 // BLOCKS, 1) * BLOCKS, LONGEST_INTERVAL)
            self.reviews += 1
            stored = memory.latest(self.places)
            self.review(model, memory, self.places[WINDOW - stored // BLOCKS * BLOCKS :], steps, noise, random)
        return self.reviews > 0

    @kernel
    def review(
        self, model: Pairs, memory: Memory, places: Ints, steps: int, noise: float, random: Random
    ) -> None:
        tables, screen, sensors = model.tables, self.screen, len(self.influence)
        for sensor in range(sensors):
            ranges.refit(model, memory, places, sensor, self.extremes)
        self.probe.measure(model, memory, places, 32, noise, self.shares)
        self.in_use[:] = False
        for sensor in tables.in_use[: tables.used]:
            self.in_use[sensor] = True
            self.influence[sensor] += (self.shares[sensor] - self.influence[sensor]) / 2
        self.offset[:] = 0.0
        self.probe.add_mean(model, memory, places, 1, self.offset)

        salt = random.uniform(1.0, 1000.0)
        screen.open(memory, places)
        anchors = min(self.rank(), ANCHORS)
        for index in range(anchors):
            screen.trace(tables, memory, places, self.ranking[index], salt)
            screen.anchor(index)
        threshold = math.sqrt(2 * math.log(sensors) + self.strict)
        for sensor in range(sensors):
            screen.trace(tables, memory, places, sensor, salt)
            if steps >= self.trusted_from[sensor] or (
                tables.high[sensor] > tables.low[sensor]
                and (
                    screen.holds_still(memory, places)
                    or screen.motion_score(anchors) > threshold
                    or screen.outcome_score(sensor, NOBODY) > threshold
                    or screen.outcome_score(sensor, sensor) > threshold
                )
            ):
                self.admit(model, sensor, steps, random)
        tries = min(max(48 // (1 + len(screen.regret) - screen.heads.count), 1), 16, sensors // 2)
        for sensor in range(sensors):
            for attempt in range(tries + min(tries, anchors)):
                turn = self.reviews * tries + attempt
                if attempt < tries:
                    other = (sensor + 1 + turn % (sensors // 2)) % sensors
                else:
                    other = self.ranking[turn % anchors]
                if other != sensor and screen.outcome_score(sensor, other) > threshold + 0.3:
                    self.admit(model, sensor, steps, random)
                    self.admit(model, other, steps, random)
                    self.pair(model, sensor, other, self.reviews + 8)
        for sensor in range(sensors):
            if self.in_use[sensor] and self.reviews > self.leases[sensor] and self.influence[sensor] < self.keep:
                disconnect(model, sensor)
                self.influence[sensor] = 0.0
        for second in range(self.rank()):
            for first in range(second):
                self.pair(model, self.ranking[first], self.ranking[second], 0)

        self.probe.add_mean(model, memory, places, -1, self.offset)
        for output in range(len(self.offset)):
            model.weights[0, output] += self.offset[output] / tables.bias

    @kernel
    def admit(self, model: Pairs, sensor: int, steps: int, random: Random) -> None:
        """A sensor that keeps coming back is kept twice as long each time."""
        if not self.in_use[sensor]:
            spread = self.spread / math.sqrt(max(model.tables.used, 4)) / (1 + steps / 4000)
            connect(model, sensor, spread, random)
            self.in_use[sensor] = True
            self.influence[sensor] = 0.3
            self.admissions[sensor] += 1
        self.leases[sensor] = self.reviews + (1 << min(self.admissions[sensor], 30))

    @kernel
    def pair(self, model: Pairs, first: int, second: int, bond: int) -> None:
        """Give two sensors a table, if a slot is free or holds a pair that matters much less."""
        partners, weakest, lowest = model.tables.partners, NOBODY, math.inf
        for slot in range(len(partners)):
            one, other = partners[slot, 0], partners[slot, 1]
            if min(one, other) == min(first, second) and max(one, other) == max(first, second):
                self.bonds[slot] = max(self.bonds[slot], bond)
                return
            worth = -1.0
            if one != NOBODY:
                worth = self.influence[one] * self.influence[other] + (self.bonds[slot] >= self.reviews)
            if worth < lowest:
                weakest, lowest = slot, worth
        if lowest < (1.0 if bond else self.influence[first] * self.influence[second] / 3):
            link(model, weakest, first, second)
            self.bonds[weakest] = bond

    @kernel
    def rank(self) -> int:
        """Fill `ranking`, most influential first. Returns how many it holds."""
        count = 0
        for sensor in range(len(self.influence)):
            influence = self.influence[sensor]
            if influence > (self.influence[self.ranking[RANKED - 1]] if count == RANKED else 0.0):
                count = min(count + 1, RANKED)
                place = count - 1
                while place and self.influence[self.ranking[place - 1]] < influence:
                    self.ranking[place] = self.ranking[place - 1]
                    place -= 1
                self.ranking[place] = sensor
        return count
