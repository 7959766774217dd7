"""Raw readings, checked, and with a stand-in for any that is bad."""

import numpy as np

from twinsense.exporting.values import Axis, Input, Value, apply, table, where
from twinsense.formats.records import Array
from twinsense.formats.spaces import StoredSensors


class Readings:
    """Of the sensors in use, which lie along `axis`."""

    def __init__(self, sensors: StoredSensors, in_use: list[int]) -> None:
        self.in_use, self.axis = in_use, Axis("sensor", len(in_use))
        self.raw = Input(name="readings", axes=(self.axis,))
        self.given = self.raw - self.each("start", sensors.start)
        counts = sensors.categories.astype(float)
        last = self.each("last_category", np.maximum(counts - 1, 0))
        finite = abs(self.raw) <= np.inf
        category = apply("real", apply("truncate", where(finite, self.given, 0.0).clip(0.0, last)))
        fits = self.each("any_number", counts == 0) | self.given.equals(category)
        self.good = (finite & fits).kept("good")
        self.any_bad = where(self.good, 0, 1).sum(self.axis) > 0

    def each(self, name: str, data: Array) -> Value:
        """A table for the sensors in use, from an array for all."""
        return table(name, data[self.in_use], self.axis)

    def mended(self, stand_ins: Value) -> Value:
        """Counted as a rule counts them, with these in place of the bad ones."""
        return where(self.good, self.given, stand_ins)
