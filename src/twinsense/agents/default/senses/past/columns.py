"""A few of a remembered step's readings and actions, free of their units and offsets."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import APPLIED, Memory
from twinsense.agents.default.senses.evidence import FARTHEST, Standardiser
from twinsense.jit import Floats, Ints, Singles, State, Unsaved, kernel

REWARD = -1
CLEAR_LEAD = 32  # votes, of the 128 that an inquiry takes
PLAIN = -1  # in place of a category: the column holds the number itself


class Columns(State):
    """A source is the place of a reading, or the count of readings + a head, or REWARD."""

    sources: Ints  # of which the first `count` count
    categories: Ints  # the one that each column flags, or PLAIN
    count: int = 0
    scales: Standardiser
    usual: Floats  # the value at most steps, if there is one
    leads: Ints  # its margin in Boyer and Moore's vote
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
            usual=np.zeros(room),
            leads=np.zeros(room, np.int64),
            width=width,
            heads=heads,
            values=np.zeros(room),
        )

    def is_sound(self) -> bool:
        known = (self.sources >= REWARD) & (self.sources < self.width + self.heads)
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
            if source == REWARD:
                value = memory.rewards[row]
            elif source < self.width:
                value = memory.readings[row, source]
            else:
                value = float(memory.choices[row, APPLIED, source - self.width])
            self.values[column] = value if category == PLAIN else value == category

    @kernel
    def note(self, memory: Memory, row: int, rate: float) -> None:
        """Let a step tell of the columns' scales and usual values. A rate of 1 starts afresh."""
        self.gather(memory, row)
        self.scales.note(self.values[: self.count], rate)
        for column, value in enumerate(self.values[: self.count]):
            if rate == 1 or not self.leads[column]:
                self.usual[column], self.leads[column] = value, 0
            self.leads[column] += 1 if value == self.usual[column] else -1

    @kernel
    def has_usual(self, column: int) -> bool:
        return bool(self.leads[column] > CLEAR_LEAD)

    @kernel
    def read(self, memory: Memory, row: int, scores: Singles) -> None:
        self.gather(memory, row)
        self.scales.score(self.values[: self.count], scores)

    @kernel
    def is_fault(self, column: int, score: float) -> bool:
        """Whether a score is off the scale, and not just a flag's rare value."""
        return abs(score) >= FARTHEST and not self.has_usual(column)
