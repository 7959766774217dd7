"""Where a reading lies on a line or a ring of evenly spaced points."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from twinsense.jit import Bools, Floats, Ints, State, kernel
from twinsense.spaces.sensors import Sensors


class Axes(State):
    """One axis for each sensor. A categorical sensor has a point for each category."""

    points: Ints  # (sensors,)
    ring: Bools  # (sensors,)
    origin: Floats  # (sensors,)
    scale: Floats  # (sensors,), points for each unit of the reading

    @classmethod
    def of(cls, sensors: Sensors, points: Sequence[int], cyclic: Sequence[int]) -> Self:
        """A line has a point on each bound; on a ring the two bounds are one point."""
        counted = sensors.categories > 0
        ring = np.array(sensors.marked(cyclic, "cyclic")) & ~counted
        width = sensors.high - sensors.low
        scale = (np.array(points) - 1 + ring) / np.where(width > 0, width, np.inf)
        return cls(
            points=np.array(points),
            ring=ring,
            origin=np.where(counted, 0.0, sensors.low),
            scale=np.where(counted, 1.0, scale),
        )

    @kernel
    def position(self, readings: Floats, sensor: int) -> float:
        """In points from the first: wrapped round a ring, clipped to the ends of a line."""
        position: float = (readings[sensor] - self.origin[sensor]) * self.scale[sensor]
        points: int = self.points[sensor]
        if self.ring[sensor] and abs(position) < 2.0**52:
            return position % points
        return min(max(position, 0.0), points - 1.0)
