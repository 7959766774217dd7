"""The readings that an agent has had under a guide. Beyond them, its scores are guesses."""

from typing import Self

import numpy as np

from twinsense.formats import guidance
from twinsense.jit import Bools, Floats, State, Unsaved, kernel

FAR = 1e30  # single precision holds it too


class Territory(State):
    """Only the sensors in use count."""

    low: Floats  # (sensors,)
    high: Floats
    is_used: Unsaved[Bools]  # (readings,), the learner's own

    @classmethod
    def of(cls, sensors: int, is_used: Bools) -> Self:
        """An empty one."""
        return cls(low=np.full(sensors, FAR), high=np.full(sensors, -FAR), is_used=is_used)

    def stored(self) -> guidance.Territory:
        """As plain data."""
        sensors = np.flatnonzero(self.is_used[: len(self.low)])
        return guidance.Territory(sensors=sensors, low=self.low[sensors], high=self.high[sensors])

    @kernel
    def take_in(self, readings: Floats) -> None:
        for sensor in range(len(self.low)):
            self.low[sensor] = min(self.low[sensor], readings[sensor])
            self.high[sensor] = max(self.high[sensor], readings[sensor])

    @kernel
    def is_left(self, readings: Floats) -> bool:
        strays = 0
        for sensor in range(len(self.low)):
            below, above = readings[sensor] < self.low[sensor], readings[sensor] > self.high[sensor]
            strays += self.is_used[sensor] & (below | above)
        return strays > 0
