"""What the networks need to remember beside `Memory`: each step's leeway, and what came next."""

from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.heads import Heads
from twinsense.agents.transition import NONE, Transition
from twinsense.jit import Bools, Ints, State, Unsaved, copy, copy_rows, kernel


class Sequels(State):
    """It has memory's rows. The next leeway is known only from the next step's `act`."""

    leeways: Ints  # (rows, 3, heads)
    next_leeways: Ints  # the step's own, until another follows it
    next_masks: Bools  # (rows, options)
    leads: Ints  # (rows,), the row of the step that followed it, or NONE
    heads: Unsaved[Heads]

    @classmethod
    def of(cls, rows: int, heads: Heads) -> Self:
        """Empty."""
        return cls(
            leeways=np.zeros((rows, *heads.free.shape), np.int64),
            next_leeways=np.zeros((rows, *heads.free.shape), np.int64),
            next_masks=np.zeros((rows, len(heads.no_mask)), bool),
            leads=np.zeros(rows, np.int64),
            heads=heads,
        )

    @staticmethod
    def row_bytes(sizes: Ints) -> int:
        """For one step."""
        return 48 * len(sizes) + int(sizes.sum()) + 8

    def is_sound(self) -> bool:
        return bool(np.all((self.leads >= NONE) & (self.leads < len(self.leads))))

    @kernel
    def record(self, memory: Memory, row: int, step: Transition, leeway: Ints) -> None:
        """Memory has just put the step in this row."""
        if memory.kept != NONE:
            copy_rows(self.leeways[row], self.leeways[memory.kept])
            copy_rows(self.next_leeways[row], self.next_leeways[memory.kept])
            copy(self.next_masks[row], self.next_masks[memory.kept])
            self.leads[memory.kept] = NONE
        copy_rows(leeway, self.leeways[row])
        copy_rows(leeway, self.next_leeways[row])
        copy(step.next_mask, self.next_masks[row])
        self.leads[row] = NONE
        if memory.is_recent(memory.follows[row]):
            before = memory.follows[row] % memory.ring
            copy_rows(leeway, self.next_leeways[before])
            copy(step.mask, self.next_masks[before])
            self.leads[before] = row
