"""The sensors in use, as standardised inputs of the networks."""

import math
from typing import Self

import numpy as np

from twinsense.formats.dense import FARTHEST_INPUT
from twinsense.jit import Bools, Floats, Ints, Singles, State, Unsaved, kernel


class Inputs(State):
    """They follow one another in the order of `in_use`. A categorical sensor has one a category."""

    in_use: Ints  # (sensors,), of which the first `used` count
    used: int = 0
    is_used: Bools  # (sensors,)
    centres: Floats  # (sensors,)
    scales: Floats  # (sensors,)
    categories: Unsaved[Ints]  # (sensors,)

    @classmethod
    def of(cls, categories: Ints) -> Self:
        """With no sensor in use."""
        count = len(categories)
        return cls(
            in_use=np.zeros(count, np.int64),
            is_used=np.zeros(count, bool),
            centres=np.zeros(count),
            scales=np.zeros(count),
            categories=categories,
        )

    @staticmethod
    def width(categories: Ints) -> int:
        """How many inputs these sensors make."""
        return int(np.maximum(categories, 1).sum())

    def is_sound(self) -> bool:
        in_use = self.in_use[: self.used]
        return bool(
            self.used == len(in_use)
            and np.array_equal(np.sort(in_use), np.flatnonzero(self.is_used))
            and math.isfinite(self.scales.sum())
        )

    @kernel
    def write(self, readings: Floats, inputs: Singles) -> None:
        """`inputs` can be a column of a batch."""
        row = np.uint64(0)
        for index in range(self.used):
            sensor = np.uint64(self.in_use[index])
            if self.categories[sensor]:
                for category in range(self.categories[sensor]):
                    inputs[row] = readings[sensor] == category
                    row += np.uint64(1)
            else:
                inputs[row] = self.standard(sensor, readings[sensor])
                row += np.uint64(1)

    @kernel
    def standard(self, sensor: int | np.uint64, reading: float) -> float:
        scale = self.scales[sensor]
        score = (reading - self.centres[sensor]) * scale if scale else 0.0
        return float(min(max(score, -FARTHEST_INPUT), FARTHEST_INPUT))
