"""The interface of an approximator."""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from twinsense.jit import Floats, State, copy, kernel, same
from twinsense.spaces.sensors import Sensors


class Approximator(State):
    """Subclasses implement both methods as kernels."""

    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        """Write the outputs at `readings`. Nothing that is saved may change."""
        raise NotImplementedError

    def adjust(self, readings: Floats, change: Floats) -> None:
        """Move the outputs at `readings` in the direction of `change`.

        With a gradient, the parameters move along the gradient of outputs . change.
        """
        raise NotImplementedError


class Plan(ABC):
    """An approximator's settings: enough to know its size before building it."""

    has_gradient = True

    @property
    def output_range(self) -> tuple[float, float]:
        """The lowest and highest output that it can represent."""
        return -math.inf, math.inf

    @abstractmethod
    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        """The memory that `build` would take."""

    @abstractmethod
    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Approximator:
        """A new approximator."""


class RecentReadings(State):
    """The last two inputs. A learner returns to both, so work done on them is worth keeping."""

    readings: Floats  # (2, sensors); NaN equals nothing, and so marks an empty slot
    latest: int = 0

    @classmethod
    def of(cls, sensors: int) -> Self:
        """Two empty slots."""
        return cls(readings=np.full((2, sensors), np.nan))

    @kernel
    def slot_for(self, readings: Floats) -> tuple[int, bool]:
        """The slot for these readings, and whether they are new to it."""
        if same(readings, self.readings[self.latest]):
            return self.latest, False
        self.latest = 1 - self.latest
        is_new = not same(readings, self.readings[self.latest])
        copy(readings, self.readings[self.latest])
        return self.latest, is_new

    @kernel
    def forget(self) -> None:
        self.readings[0, 0] = self.readings[1, 0] = math.nan
