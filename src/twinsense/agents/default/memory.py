"""The latest steps, and the older ones that the learner most wants kept."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.agents.heads import Heads
from twinsense.agents.transition import NONE, Transition
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, kernel
from twinsense.random import Random
from twinsense.spaces.actions import Actions

PROPOSED, APPLIED = 0, 1
KEEPSAKES = 4  # one row in this many holds a keepsake, and one step in this many replays one
GOLDEN = (5**0.5 - 1) / 2  # its multiples, less their whole parts, spread evenly


class Memory(State):
    """The first rows are a ring, in which step n lies at n % `ring`. The rest are keepsakes."""

    readings: Floats  # (rows, readings): the sensors', then the slots' of the past
    masks: Bools  # (rows, options)
    choices: NDArray[np.signedinteger]  # (rows, 2, heads), as proposed and as applied
    chances: Floats  # (rows,), the proposal's probability at the time
    rewards: Floats  # (rows,)
    next_readings: Floats  # (rows, readings)
    terminated: Bools  # (rows,)
    follows: Ints  # (rows,), the number of the step that led to it, or NONE
    earlier: Ints  # (ring,), the number of the step before it in its episode, jump or no jump
    later: Ints  # (ring,), that of the step after it
    novelty: Floats  # (rows,), its claim to be kept: for the networks, a random number
    steps: int = 0
    rival: int = NONE  # the keepsake that a step leaving the ring must outdo; if NONE, any
    kept: Unsaved[int] = NONE  # where the last `record` put the step that left the ring
    ring: Unsaved[int]
    heads: Unsaved[Heads]
    categories: Unsaved[Ints]  # (sensors,)

    @classmethod
    def of(cls, rows: int, categories: Ints, heads: Heads) -> Self:
        """An empty one."""
        ring = rows - rows // KEEPSAKES
        return cls(
            readings=np.zeros((rows, len(categories))),
            masks=np.zeros((rows, heads.first[-1]), bool),
            choices=np.zeros((rows, 2, heads.count), _choice_type(heads.continuous)),
            chances=np.zeros(rows),
            rewards=np.zeros(rows),
            next_readings=np.zeros((rows, len(categories))),
            terminated=np.zeros(rows, bool),
            follows=np.zeros(rows, np.int64),
            earlier=np.zeros(ring, np.int64),
            later=np.zeros(ring, np.int64),
            novelty=np.zeros(rows),
            ring=ring,
            heads=heads,
            categories=categories,
        )

    @staticmethod
    def row_bytes(readings: int, actions: Actions) -> int:
        """The size of one remembered step."""
        choices = 2 * _choice_type(actions.continuous).itemsize * len(actions.sizes)
        return 16 * readings + actions.options + choices + 49

    def is_sound(self) -> bool:
        counted, counts = self.categories > 0, self.categories[self.categories > 0]
        both = (self.readings, self.next_readings)
        return bool(
            self.steps >= 0
            and (self.rival == NONE or self.ring <= self.rival < len(self.rewards))
            and all(np.isfinite(readings).all() for readings in both)
            and all(np.all(each[:, counted] % counts // 1 == each[:, counted]) for each in both)
            and self.heads.can_choose(self.choices)
        )

    @kernel
    def stored(self) -> int:
        """How many rows are filled: always the first ones."""
        return min(self.steps, len(self.rewards))

    @kernel
    def spread_row(self, index: int) -> int:
        """Any run of indices gives rows from all over memory."""
        return int(index * GOLDEN % 1 * self.stored())

    @kernel
    def any_keepsake(self, random: Random) -> int:
        return self.ring + random.below(self.stored() - self.ring)

    @kernel
    def is_recent(self, number: int) -> bool:
        """Whether a step is still in the ring."""
        return max(self.steps - self.ring, 0) <= number < self.steps

    @kernel
    def record(self, step: Transition, random: Random) -> int:
        """Returns the step's row."""
        row, chance = self.steps % self.ring, 1.0
        self.kept = NONE
        if self.steps >= self.ring:
            self.keep_if_novel(row, random)
        for head in range(self.heads.count):
            chance *= step.probabilities[self.heads.option(head, step.choices[head])]
        copy(step.readings, self.readings[row])
        copy(step.mask, self.masks[row])
        copy(step.choices, self.choices[row, PROPOSED])
        copy(step.applied, self.choices[row, APPLIED])
        copy(step.next_readings, self.next_readings[row])
        self.chances[row], self.rewards[row] = max(chance, 1e-300), step.reward
        self.terminated[row] = step.terminated
        self.link(row, step)
        self.steps += 1
        return row

    @kernel
    def link(self, row: int, step: Transition) -> None:
        """Memory may have started later than the agent did, and counts from there."""
        shift = self.steps - step.number
        earlier = NONE if step.earlier == NONE else step.earlier + shift
        if self.is_recent(earlier):
            self.later[earlier % self.ring] = self.steps
        self.earlier[row], self.later[row] = earlier, NONE
        self.follows[row] = NONE if step.follows == NONE else step.follows + shift

    @kernel
    def keep_if_novel(self, row: int, random: Random) -> None:
        """A step that leaves the ring takes the place of a keepsake that is more familiar.

        Its outcome has no say in that, so keepsakes are a fair sample of what happens there.
        """
        place = self.steps
        if place >= len(self.rewards):
            place = self.any_keepsake(random) if self.rival == NONE else self.rival
            if self.novelty[place] >= self.novelty[row]:
                return
        copy(self.readings[row], self.readings[place])
        copy(self.masks[row], self.masks[place])
        for whose in (PROPOSED, APPLIED):
            copy(self.choices[row, whose], self.choices[place, whose])
        copy(self.next_readings[row], self.next_readings[place])
        self.chances[place], self.rewards[place] = self.chances[row], self.rewards[row]
        self.terminated[place], self.novelty[place] = self.terminated[row], self.novelty[row]
        self.follows[place], self.kept = NONE, place


def _choice_type(continuous: Bools) -> np.dtype[np.signedinteger]:
    return np.dtype(np.int64 if continuous.any() else np.int32)
