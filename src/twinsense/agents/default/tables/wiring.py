"""Giving sensors their tables, and taking them away."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.screening import BLOCK, WINDOW
from twinsense.agents.default.senses.selection import WARM_UP
from twinsense.agents.default.senses.wiring import Wiring
from twinsense.agents.default.tables.knots import Surveyor, is_outside
from twinsense.agents.default.tables.partners import Matchmaker
from twinsense.approximators.pairs import NOVELTY, TASK, TRAILING, Pairs
from twinsense.approximators.pairs.rewiring import connect, disconnect
from twinsense.jit import Bools, Floats, Unsaved, copy, kernel
from twinsense.random import Random


class TableWiring(Wiring):
    """It also moves the knots, and pairs the sensors."""

    matchmaker: Matchmaker
    model: Unsaved[Pairs]
    surveyor: Unsaved[Surveyor]
    offset: Unsaved[Floats]  # (planes, padded outputs)

    @classmethod
    def of(cls, model: Pairs) -> Self:
        """For a model that reads no sensor yet."""
        tables = model.tables
        return cls(
            inputs=tables,
            matchmaker=Matchmaker.of(len(tables.partners), len(tables.categories)),
            model=model,
            surveyor=Surveyor.of(),
            offset=np.zeros(model.outputs.shape),
        )

    @kernel
    def connect(self, memory: Memory, sensor: int, reading: float, random: Random) -> None:
        """The hidden units should not be upset more than they have learned to bear."""
        self.surveyor.start(self.model.tables, memory, sensor, reading)
        spread = 1 / math.sqrt(1 + self.model.tables.used) / (1 + memory.steps / (4 * WINDOW))
        connect(self.model, sensor, spread, random)

    @kernel
    def review(self, memory: Memory, idle: Bools, shares: Floats) -> None:
        """The bias takes over whatever the tables that leave were adding on average."""
        model = self.model
        self.offset[:] = 0.0
        self.add_mean(memory, 1)
        for sensor in range(len(idle)):
            if idle[sensor]:
                disconnect(model, sensor)
        copy(shares, self.matchmaker.influence)
        self.matchmaker.review(model)
        self.add_mean(memory, -1)
        for plane in (TASK, NOVELTY, TRAILING):
            for output in range(model.weights.shape[2]):
                model.weights[0, plane, output] += self.offset[plane, output]

    @kernel
    def add_mean(self, memory: Memory, sign: int) -> None:
        for sample in range(BLOCK):
            readings = memory.readings[memory.spread_row(sample)]
            self.model.evaluate(readings)
            self.model.evaluate_trailing(readings)
            for plane in (TASK, NOVELTY, TRAILING):
                for output in range(self.offset.shape[1]):
                    self.offset[plane, output] += sign / BLOCK * self.model.outputs[plane, output]

    @kernel
    def tend(self, memory: Memory, readings: Floats) -> None:
        """Of one sensor at most: one that has left its range, or now and then the next in turn."""
        tables = self.model.tables
        turn = memory.steps // WARM_UP % max(tables.used, 1) if memory.steps % WARM_UP == 0 else -1
        for place, sensor in enumerate(tables.in_use[: tables.used]):
            if not tables.categories[sensor] and (
                place == turn or is_outside(tables.knots[sensor], readings[sensor])
            ):
                self.surveyor.revise(self.model, memory, sensor, readings[sensor])
                return

    @kernel
    def respond(self, readings: Floats, outputs: Floats) -> None:
        self.model.evaluate(readings)
        copy(self.model.outputs[TASK, : len(outputs)], outputs)

    @kernel
    def bond(self, first: int, second: int, reviews: int) -> None:
        self.matchmaker.pair(self.model, first, second, reviews)
