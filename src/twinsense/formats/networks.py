"""The approximators of the papers' agents, each as a function of rows of readings."""

from typing import Annotated

import numpy as np

from twinsense.formats.records import Array, Record


class Network(Record):
    """A function from (rows, sensors) to (rows, outputs)."""

    def outputs(self, readings: Array) -> Array:
        """Compute it."""
        raise NotImplementedError


class InputUnits(Record, kind="inputs"):
    """A categorical sensor is one-hot. Another drives one unit, clipped to [-1, 1]."""

    first_unit: Annotated[Array, "sensor"]
    categorical: Annotated[Array, "sensor"]
    origin: Annotated[Array, "sensor"]
    scale: Annotated[Array, "sensor"]

    def times(self, readings: Array, weights: Array) -> Array:
        """The units' activity, times weights that have a row for each."""
        units = self.first_unit + np.where(self.categorical, readings, 0).astype(int)
        drive = np.where(self.categorical, 1, np.clip((readings - self.origin) * self.scale, -1, 1))
        return np.asarray(np.einsum("rs,rso->ro", drive, weights[units]))


class LinearNetwork(Network, kind="linear"):
    """The last input is `constant`."""

    inputs: InputUnits
    constant: float
    weights: Annotated[Array, "input", "output"]

    def outputs(self, readings: Array) -> Array:
        bias: Array = self.constant * self.weights[-1]
        return self.inputs.times(readings, self.weights) + bias


class Perceptron(Network, kind="perceptron"):
    """One layer of sigmoid hidden units."""

    inputs: InputUnits
    hidden_weights: Annotated[Array, "input", "unit"]
    hidden_bias: Annotated[Array, "unit"]
    output_weights: Annotated[Array, "output", "unit"]
    output_bias: Annotated[Array, "output"]

    def outputs(self, readings: Array) -> Array:
        drive = self.inputs.times(readings, self.hidden_weights) + self.hidden_bias
        activity = np.exp(-np.logaddexp(0, -drive))
        return np.asarray(activity @ self.output_weights.T + self.output_bias)


class Grid(Record, kind="grid"):
    """For each sensor, a line or a ring of evenly spaced points."""

    points: Annotated[Array, "sensor"]
    ring: Annotated[Array, "sensor"]
    origin: Annotated[Array, "sensor"]
    scale: Annotated[Array, "sensor"]

    def positions(self, readings: Array) -> Array:
        """In points from the first: wrapped round a ring, clipped to the ends of a line."""
        positions = (readings - self.origin) * self.scale
        wraps = self.ring & (np.abs(positions) < 2.0**52)
        clipped = np.clip(positions, 0, self.points - 1)
        return np.asarray(np.where(wraps, positions % self.points, clipped))


class Gaussians(Network, kind="gaussians"):
    """One at each point of the grid, in row-major order. At or below `cutoff`, one counts as 0."""

    grid: Grid
    categorical: Annotated[Array, "sensor"]  # these reach their own point alone
    sigma: Annotated[Array, "sensor"]  # in spacings of the grid
    cutoff: float
    weights: Annotated[Array, "output", "centre"]

    def outputs(self, readings: Array) -> Array:
        outputs = np.empty((len(readings), len(self.weights)))
        for row, positions in enumerate(self.grid.positions(readings)):
            features = np.ones(1)
            for sensor, position in enumerate(positions):
                features = np.outer(features, self._profile(sensor, position)).ravel()
            outputs[row] = self.weights @ np.where(features > self.cutoff, features, 0)
        return outputs

    def _profile(self, sensor: int, position: float) -> Array:
        points = self.grid.points[sensor]
        distance = np.abs(np.arange(points) - position)
        if self.categorical[sensor]:
            return np.asarray(distance == 0)
        if self.grid.ring[sensor]:
            distance = np.minimum(distance, points - distance)
        return np.asarray(np.exp(-0.5 * (distance / self.sigma[sensor]) ** 2))


class Desensitized(Network, kind="sdnn"):
    """An output is lowest + resolution x the number of its units whose potential is above 0.

    A sensor's level is its nearest point. For each pair, the middle units are the carrier's
    pattern of +-1 where the context's gate is open, and 0 elsewhere; a last one is always 1.
    Patterns and gates are rows of `elements` bits, in words, lowest bit first.
    """

    grid: Grid
    elements: int
    patterns: Annotated[Array, "pattern", "word"]
    first_pattern: Annotated[Array, "sensor"]
    gates: Annotated[Array, "gate", "word"]
    first_gate: Annotated[Array, "pair"]
    carrier: Annotated[Array, "pair"]
    context: Annotated[Array, "pair"]
    weights: Annotated[Array, "output", "unit", "middle"]
    lowest: float
    resolution: float

    def outputs(self, readings: Array) -> Array:
        levels = (self.grid.positions(readings) + 0.5).astype(int) % self.grid.points
        signs = 2.0 * self._bits(self.patterns[(self.first_pattern + levels)[:, self.carrier]]) - 1
        gates = self._bits(self.gates[self.first_gate + levels[:, self.context]])
        middle = (signs * gates).reshape(len(readings), self.weights.shape[2] - 1)
        potentials = self.weights[..., :-1] @ middle.T + self.weights[..., -1:]
        return np.asarray(self.lowest + self.resolution * (potentials > 0).sum(axis=1).T)

    def _bits(self, words: Array) -> Array:
        octets = np.ascontiguousarray(words, "<u8").view(np.uint8)
        return np.unpackbits(octets, axis=-1, count=self.elements, bitorder="little")
