"""The radial basis function network that Shimbo et al. compare with: Gaussians on a full grid."""

import math
from dataclasses import dataclass

import numpy as np

from twinsense.approximators.axes import Axes
from twinsense.approximators.base import Approximator, Plan, RecentReadings
from twinsense.jit import Bools, Floats, Ints, Singles, Unsaved, kernel
from twinsense.spaces.sensors import Sensors


class Rbf(Approximator):
    """outputs = weights . phi, where phi_k = exp(-|x - centre_k|^2 / (2 sigma^2))."""

    axes: Unsaved[Axes]
    categorical: Unsaved[Bools]  # (sensors,)
    sigma: Unsaved[Floats]  # (sensors,), in grid spacings
    cutoff: Unsaved[float]
    weights: Singles  # (outputs, centres)
    recent: Unsaved[RecentReadings]
    centres: Unsaved[Ints]  # (3, centres): above the cutoff for each recent input, and a spare
    features: Unsaved[Floats]  # (3, centres), their phi
    counts: Unsaved[Ints]  # (2,)
    profile: Unsaved[Floats]  # (points,), the Gaussians along one axis

    @kernel
    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        slot = self.activate(readings)
        centres, features = self.centres[slot], self.features[slot]
        for output in range(len(outputs)):
            weighted = 0.0
            for index in range(self.counts[slot]):
                weighted += features[index] * self.weights[output, np.uint64(centres[index])]
            outputs[output] = weighted

    @kernel
    def adjust(self, readings: Floats, change: Floats) -> None:
        """The gradient step is divided by |phi|^2, so the outputs move by exactly `change`."""
        slot = self.activate(readings)
        centres, features = self.centres[slot], self.features[slot]
        squared_norm = 0.0
        for index in range(self.counts[slot]):
            squared_norm += features[index] ** 2
        for output in range(len(change)):
            if change[output] != 0.0:
                step = change[output] / squared_norm
                for index in range(self.counts[slot]):
                    self.weights[output, np.uint64(centres[index])] += step * features[index]

    @kernel
    def activate(self, readings: Floats) -> int:
        """A Gaussian is a product over axes, so the features grow one axis at a time."""
        slot, is_new = self.recent.slot_for(readings)
        if is_new:
            spare = 2
            source, target = (spare, slot) if len(readings) % 2 else (slot, spare)
            self.centres[source, 0], self.features[source, 0], count = 0, 1.0, 1
            for sensor in range(len(readings)):
                first, last = self.trace_profile(readings, sensor)
                grown = 0
                for index in range(count):
                    base = self.centres[source, index] * self.axes.points[sensor]
                    partial = self.features[source, index]
                    for point in range(first, last + 1):
                        feature = partial * self.profile[point]
                        self.centres[target, grown] = base + point
                        self.features[target, grown] = feature
                        grown += feature > self.cutoff
                source, target, count = target, source, grown
            self.counts[slot] = count
        return slot

    @kernel
    def trace_profile(self, readings: Floats, sensor: int) -> tuple[int, int]:
        """Fill `profile`, and return its first and last point above the cutoff."""
        position, points = self.axes.position(readings, sensor), self.axes.points[sensor]
        if self.categorical[sensor]:
            self.profile[int(position)] = 1.0
            return int(position), int(position)
        first, last = points, -1
        for point in range(points):
            distance = abs(point - position)
            if self.axes.ring[sensor]:
                distance = min(distance, points - distance)
            self.profile[point] = math.exp(-0.5 * (distance / self.sigma[sensor]) ** 2)
            if self.profile[point] > self.cutoff:
                first, last = min(first, point), point
        return first, last


@dataclass(frozen=True)
class RbfPlan(Plan):
    """Each sensor is scaled to [-1, 1]. Gaussians at or below `cutoff` count as zero."""

    points: int = 11
    sigma: float = 0.2
    cutoff: float = 1e-3
    cyclic: tuple[int, ...] = ()

    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        digits = np.log10(self._grid(sensors)).sum()
        centres = math.prod(self._grid(sensors)) if digits < 100 else 10**100
        return centres * (4 * outputs + 48)

    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Rbf:
        grid = self._grid(sensors)
        axes, centres = Axes.of(sensors, grid, self.cyclic), math.prod(grid)
        return Rbf(
            axes=axes,
            categorical=sensors.categories > 0,
            sigma=self.sigma * (axes.points - 1 + axes.ring) / 2,
            cutoff=self.cutoff,
            weights=np.zeros((outputs, centres), np.float32),
            recent=RecentReadings.of(sensors.count),
            centres=np.zeros((3, centres), np.int64),
            features=np.zeros((3, centres)),
            counts=np.zeros(2, np.int64),
            profile=np.zeros(max(grid)),
        )

    def _grid(self, sensors: Sensors) -> list[int]:
        return [count or self.points for count in sensors.categories.tolist()]
