"""A fixed ring of the latest steps."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from twinsense.agents.heads import Heads
from twinsense.agents.learner import Step
from twinsense.jit import Bools, Floats, Ints, Singles, State, copy, kernel, same
from twinsense.spaces.actions import Actions
from twinsense.spaces.sensors import Sensors


def row_bytes(sensors: Sensors, actions: Actions) -> int:
    """The size of one remembered step."""
    return 8 * sensors.count + 4 * actions.options + 4 * len(actions.sizes) + 18


class Memory(State):
    """A row holds an observation and, if the agent acted on it, what came of that.

    Unless the step terminated, the row after one that was acted on holds the next observation.
    Rows are numbered from the start of training, and row r lies at r % capacity.
    """

    readings: Floats  # (capacity, sensors)
    acted: Bools  # (capacity,)
    choices: NDArray[np.int32]  # (capacity, heads)
    probabilities: Singles  # (capacity, options), at the time; 0 for a masked option
    rewards: Floats  # (capacity,)
    terminated: Bools  # (capacity,)
    surprises: Floats  # (capacity,), the TD error before anything was learned from the step
    written: int = 0

    @classmethod
    def of(cls, capacity: int, sensors: Sensors, actions: Actions) -> Self:
        """An empty one."""
        return cls(
            readings=np.zeros((capacity, sensors.count)),
            acted=np.zeros(capacity, bool),
            choices=np.zeros((capacity, len(actions.sizes)), np.int32),
            probabilities=np.zeros((capacity, actions.options), np.float32),
            rewards=np.zeros(capacity),
            terminated=np.zeros(capacity, bool),
            surprises=np.zeros(capacity),
        )

    def fits(self, categories: Ints, heads: Heads) -> bool:
        """Whether every stored index lies within these spaces."""
        counted = self.readings[:, categories > 0]
        return bool(
            self.written >= 0
            and np.isfinite(self.readings).all()
            and np.all((counted >= 0) & (counted < categories[categories > 0]) & (counted % 1 == 0))
            and np.all((self.choices >= 0) & (self.choices < np.diff(heads.first)))
        )

    @kernel
    def oldest(self) -> int:
        return max(self.written - len(self.acted), 0)

    @kernel
    def at(self, row: int) -> int:
        return row % len(self.acted)

    @kernel
    def record(self, step: Step, surprise: float) -> None:
        here = self.at(self.written - 1)
        if not self.written or self.acted[here] or not same(step.readings, self.readings[here]):
            here = self.add(step.readings)
        self.acted[here] = True
        copy(step.choices, self.choices[here])
        copy(step.probabilities, self.probabilities[here])
        self.rewards[here], self.terminated[here] = step.reward, step.terminated
        self.surprises[here] = surprise
        if not step.terminated:
            self.add(step.next_readings)

    @kernel
    def add(self, readings: Floats) -> int:
        place = self.at(self.written)
        copy(readings, self.readings[place])
        self.acted[place] = False
        self.written += 1
        return place

    @kernel
    def latest(self, places: Ints) -> int:
        """Fill the end of `places` with where the latest steps lie, in order. Returns how many."""
        count = 0
        for row in range(self.written - 1, self.oldest() - 1, -1):
            if count < len(places) and self.acted[self.at(row)]:
                count += 1
                places[len(places) - count] = self.at(row)
        return count
