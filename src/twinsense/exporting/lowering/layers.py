"""`Layer`: the matrix products that every kind of network is made of."""

import numpy as np

from twinsense.exporting.values import Axis, Value, apply, table, where
from twinsense.formats.records import Array


class Layer:
    """inputs @ weights + bias, along `axis`."""

    def __init__(self, name: str, weights: Array, bias: Array, axis: Axis | None = None) -> None:
        self.name, self.weights = name, weights
        self.axis = axis or Axis(f"{name}_unit", len(bias))
        self.bias = table(f"{name}_bias", bias, self.axis)

    def of(self, inputs: Value, along: Axis) -> Value:
        """For a vector with an element for each row of the weights."""
        weights = table(f"{self.name}_weights", self.weights, along, self.axis)
        return (inputs * weights).sum(along, start=self.bias).kept(self.name)

    def of_readings(
        self, readings: Value, scaled: Value, used: Axis, categorical: Array, first_rows: Array
    ) -> Value:
        """A categorical reading picks one of its sensor's rows. Another is taken as `scaled`."""
        counted = table("categorical", np.asarray(categorical, bool), used)
        row = table("first_row", first_rows, used) + apply("truncate", where(counted, readings, 0))
        rows = Axis("row", len(self.weights))
        weights = table(f"{self.name}_weights", self.weights, rows, self.axis)
        terms = where(counted, 1.0, scaled).called("drive") * weights.at(rows, row.called("picked"))
        return terms.sum(used, start=self.bias).kept(self.name)
