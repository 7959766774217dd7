"""A few of a remembered step's readings and actions, free of their units and offsets."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import APPLIED, Memory
from twinsense.agents.default.senses.evidence import Standardiser
from twinsense.jit import Floats, Ints, Singles, State, Unsaved, kernel

PLAIN = -1  # in place of a category: the column holds the number itself


class Columns(State):
    """A source is the place of a reading, or else the count of readings + a head."""

    sources: Ints  # of which the first `count` count
    categories: Ints  # the one that each column flags, or PLAIN
    count: int = 0
    scales: Standardiser
    width: Unsaved[int]  # the count of readings
    heads: Unsaved[int]
    values: Unsaved[Floats]  # of the step last gathered, in their own units

    @classmethod
    def of(cls, room: int, width: int, heads: int) -> Self:
        """None yet."""
        return cls(
            sources=np.zeros(room, np.int64),
            categories=np.zeros(room, np.int64),
            scales=Standardiser.of(room),
            width=width,
            heads=heads,
            values=np.zeros(room),
        )

    def is_sound(self) -> bool:
        known = (self.sources >= 0) & (self.sources < self.width + self.heads)
        return bool(0 <= self.count <= len(self.sources) and known.all())

    @kernel
    def add(self, source: int, categories: int) -> None:
        """One column for a quantity or a flag, or one a category, as far as there is room."""
        for category in range(categories if categories > 2 else 1):
            if self.count < len(self.sources):
                self.sources[self.count] = source
                self.categories[self.count] = category if categories > 2 else PLAIN
                self.count += 1

    @kernel
    def gather(self, memory: Memory, row: int) -> None:
        for column in range(self.count):
            source, category = self.sources[column], self.categories[column]
            if source < self.width:
                value = memory.readings[row, source]
            else:
                value = float(memory.choices[row, APPLIED, source - self.width])
            self.values[column] = value if category == PLAIN else value == category

    @kernel
    def note(self, memory: Memory, row: int, rate: float) -> None:
        """Let a step tell of the columns' means and spreads."""
        self.gather(memory, row)
        self.scales.note(self.values[: self.count], rate)

    @kernel
    def read(self, memory: Memory, row: int, scores: Singles) -> None:
        self.gather(memory, row)
        self.scales.score(self.values[: self.count], scores)
