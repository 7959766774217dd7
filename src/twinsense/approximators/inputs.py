"""Sensors as a network's input units: one-hot if categorical, scaled by their bounds if not."""

from typing import Self

import numpy as np

from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.spaces.sensors import Sensors


def input_count(sensors: Sensors) -> int:
    """How many input units the sensors need."""
    return int(np.maximum(sensors.categories, 1).sum())


class Inputs(State):
    """Each sensor drives one unit at a time, so a one-hot code costs one row of weights."""

    first_unit: Ints  # (sensors,)
    categorical: Bools  # (sensors,)
    origin: Floats  # (sensors,)
    scale: Floats  # (sensors,)

    @classmethod
    def of(cls, sensors: Sensors) -> Self:
        """Scale to [-1, 1], or to [0, 1] from a lower bound of 0, which keeps flags sparse."""
        units = np.maximum(sensors.categories, 1)
        origin = np.where(sensors.low == 0, 0.0, (sensors.low + sensors.high) / 2)
        reach = sensors.high - origin
        return cls(
            first_unit=np.cumsum(units) - units,
            categorical=sensors.categories > 0,
            origin=origin,
            scale=1 / np.where(reach > 0, reach, np.inf),
        )

    @kernel
    def drive(self, readings: Floats, sensor: int) -> tuple[int, float]:
        """The unit that a sensor drives, and how strongly. Readings are clipped to the bounds."""
        if self.categorical[sensor]:
            return self.first_unit[sensor] + int(readings[sensor]), 1.0
        scaled = (readings[sensor] - self.origin[sensor]) * self.scale[sensor]
        return self.first_unit[sensor], min(max(scaled, -1.0), 1.0)
