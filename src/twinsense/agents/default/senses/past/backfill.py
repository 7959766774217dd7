"""Working out a new slot's readings for the steps that are already remembered."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import APPLIED, Memory
from twinsense.agents.default.senses.past.walk import Walk
from twinsense.agents.past import Slots
from twinsense.agents.transition import NONE
from twinsense.formats.past import MOST_STAGES
from twinsense.jit import Floats, Ints, State, Unsaved, copy, kernel

STRIDE = 512  # rows at a time


class Backfill(State):
    """A keepsake has lost the steps before it, so is filled in as if its episode began there.

    First every row is filled that way. Then the ring's are done again, along their episodes.
    """

    slot: int = NONE
    cursor: int = 0  # the next row of the first round
    walk: Walk
    line: Floats
    applied: Unsaved[Ints]  # (heads,)

    @classmethod
    def of(cls, heads: int) -> Self:
        """With nothing to do."""
        return cls(walk=Walk(), line=np.zeros(1 + MOST_STAGES), applied=np.zeros(heads, np.int64))

    def is_sound(self) -> bool:
        return self.cursor >= 0

    @kernel
    def proceed(self, memory: Memory, slots: Slots) -> bool:
        """Returns whether it is done."""
        for _ in range(STRIDE):
            row, begins = self.cursor, True
            self.cursor += 1
            if row == len(memory.rewards):  # the oldest steps will leave before it reaches them
                oldest = memory.steps - memory.ring + memory.ring // STRIDE + 1
                self.walk.cover(max(oldest, 0), memory.steps)
            if row >= len(memory.rewards):
                number = self.walk.step(memory)
                if number == NONE:
                    return True
                row, begins = number % memory.ring, self.walk.begins
            if row < memory.stored():
                self.fill(memory, slots, row, begins)
        return False

    @kernel
    def fill(self, memory: Memory, slots: Slots, row: int, begins: bool) -> None:
        before, after, slot = memory.readings[row], memory.next_readings[row], self.slot
        if begins:
            self.line[:] = 0.0
        copy(memory.choices[row, APPLIED], self.applied)
        before[slots.sensors + slot] = slots.read(slot, self.line, before)
        slots.take_in(slot, self.line, before, self.applied)
        after[slots.sensors + slot] = slots.read(slot, self.line, after)
