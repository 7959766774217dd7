"""The sizes of a network, and how its patterns are drawn."""

from dataclasses import dataclass

import numpy as np

from twinsense.approximators.axes import Axes
from twinsense.approximators.base import Plan, RecentReadings
from twinsense.approximators.sdnn import coding
from twinsense.approximators.sdnn.coding import MiddleLayer
from twinsense.approximators.sdnn.network import Sdnn
from twinsense.approximators.sdnn.synapses import JOURNAL_INPUTS, Synapses
from twinsense.jit import Bools
from twinsense.spaces.sensors import Sensors


@dataclass(frozen=True)
class SdnnPlan(Plan):
    """The defaults are the paper's."""

    elements: int = 200
    anchors: int = 9
    units: int = 600
    value_range: tuple[float, float] = (-10.0, 10.0)
    cyclic: tuple[int, ...] = ()

    has_gradient = False

    @property
    def output_range(self) -> tuple[float, float]:
        return self.value_range

    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        pairs = max(sensors.count * (sensors.count - 1), 1)
        levels = int(np.where(sensors.categories, sensors.categories, self._most_levels).sum())
        words = coding.words_for(self.elements)
        weights = pairs * self.elements * (3 * outputs * self.units + 34)
        codes = levels * (8 * words * sensors.count + 2 * self.elements)
        return weights + codes + 16 * words * pairs * JOURNAL_INPUTS + 80 * outputs * self.units

    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Sdnn:
        rings = sensors.marked(self.cyclic, "cyclic")
        codes = [
            self._code(categories, ring, source)
            for categories, ring in zip(sensors.categories, rings, strict=True)
        ]
        axes = Axes.of(sensors, [len(code) for code in codes], self.cyclic)
        layer = MiddleLayer.of(axes, codes, source)
        lowest, highest = self.value_range
        all_units = outputs * self.units
        return Sdnn(
            layer=layer,
            synapses=Synapses.of(layer, all_units, source),
            units=self.units,
            lowest=lowest,
            resolution=(highest - lowest) / self.units,
            recent=RecentReadings.of(sensors.count),
            activities=layer.blank(2),
            potentials=np.zeros((2, all_units), np.int64),
            caught_up=np.zeros(2, np.int64),
            chosen=np.zeros(all_units, np.int64),
            directions=np.zeros(all_units, np.int64),
        )

    @property
    def _steps(self) -> int:
        """Neighbouring anchors differ in half their elements, so this is about a swap a step."""
        return max(self.elements // 4, 1)

    @property
    def _most_levels(self) -> int:
        return self.anchors * self._steps

    def _code(self, categories: int, ring: bool, source: np.random.Generator) -> Bools:
        patterns = coding.random_patterns(categories or self.anchors, self.elements, source)
        return patterns if categories else coding.interpolate(patterns, self._steps, ring, source)


@dataclass(frozen=True)
class WanderingSdnnPlan(SdnnPlan):
    """The same laboratory's coding for regression: a random walk instead of anchors.

    Two readings `reach` apart, as a share of their range, get patterns that correlate by 1 / e.
    """

    levels: int = 513
    reach: float = 0.1

    @property
    def _most_levels(self) -> int:
        return self.levels

    def _code(self, categories: int, ring: bool, source: np.random.Generator) -> Bools:
        (start,) = coding.random_patterns(1, self.elements, source)
        flips = self.elements / (4 * self.reach * self.levels)
        return coding.wander(start, self.levels, flips, source)
