"""A small layer of rectified units, for what sums over pairs cannot express."""

import math
from typing import Self

import numpy as np

from twinsense.approximators.pairs.tables import Features
from twinsense.jit import Ints, Singles, State, Unsaved, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, multiply_add, spread, store, total


class Hidden(State):
    """Its inputs are the features of the bias and of the coarse single tables."""

    inward: Singles  # (those rows, units)
    outward: Singles  # (units, outputs padded to whole vectors)
    usual_power: float = 0.0  # the running mean of |activity|^2
    activity: Unsaved[Singles]  # (units,), before rectifying
    active: Unsaved[Ints]  # (units + 1,), of which the first `count` are above 0
    count: Unsaved[int] = 0
    signal: Unsaved[Singles]  # (units,)

    @classmethod
    def of(cls, rows: int, units: int, width: int) -> Self:
        """Silent units. `units` and `width` are whole vectors."""
        inward = aligned_zeros(rows, units)
        inward[0] = -1
        return cls(
            inward=inward,
            outward=aligned_zeros(units, width),
            activity=aligned_zeros(units),
            active=np.zeros(units + 1, np.int64),
            signal=aligned_zeros(units),
        )

    @kernel
    def add_outputs(self, features: Features, outputs: Singles) -> None:
        activity, units, width = self.activity, len(self.activity), len(outputs)
        for lane in range(0, units, LANES):
            even = odd = spread(0)
            for index in features.coarse_singles():
                row = load(self.inward, features.rows[index] * units + lane)
                even, odd = odd, multiply_add(features.strengths[index], row, even)
            store(activity, lane, even + odd)
        count = np.uint64(0)
        for unit in range(units):
            self.active[count] = unit
            count += np.uint64(activity[unit] > 0)
        self.count = int(count)
        for lane in range(0, width, LANES):
            sums = load(outputs, lane)
            for unit in self.active[:count]:
                row = load(self.outward, unit * width + lane)
                sums = multiply_add(activity[np.uint64(unit)], row, sums)
            store(outputs, lane, sums)

    @kernel
    def move_outputs(self, change: Singles, rate: float) -> None:
        """Add up to `change` to the outputs at the last input: less if the units are quiet there.

        A full step at a quiet input would be far more than that at the others.
        """
        activity, active, width = self.activity, self.active[: self.count], len(change)
        power = 0.0
        for unit in active:
            power += activity[np.uint64(unit)] ** 2
        self.usual_power += rate * (power - self.usual_power)
        for lane in range(0, width, LANES):
            step = load(change, lane) * (1 / (1 + max(power, self.usual_power)))
            for unit in active:
                place = unit * width + lane
                row = multiply_add(activity[np.uint64(unit)], step, load(self.outward, place))
                store(self.outward, place, row)

    @kernel
    def backpropagate(
        self, features: Features, change: Singles, share: float, least: float
    ) -> float:
        """Move `inward` along the gradient of outputs . change, by up to this share of `change`.

        While the outputs answer the units more weakly than `least`, it moves by less. Returns the
        root mean square of the units' steps.
        """
        signal, units, width, power = self.signal, len(self.signal), len(change), 0.0
        signal[:] = 0
        for unit in self.active[: self.count]:
            products = spread(0)
            for lane in range(0, width, LANES):
                row = load(self.outward, unit * width + lane)
                products = multiply_add(row, load(change, lane), products)
            signal[np.uint64(unit)] = total(products)
            power += np.float64(total(products)) ** 2
        size = 1e-60
        for value in change:
            size += np.float64(value) ** 2
        scale = share / (len(features.coarse_singles()) * (power / size + least**2) + 1e-30)
        for lane in range(0, units, LANES):
            steps = load(signal, lane) * scale
            for index in features.coarse_singles():
                place = features.rows[index] * units + lane
                row = multiply_add(features.strengths[index], steps, load(self.inward, place))
                store(self.inward, place, row)
        return scale * math.sqrt(power / units)

    @kernel
    def enliven(self, share: float, step: float) -> None:
        """Nudge each unit toward answering this share of inputs, or some fall silent for good."""
        biases, activity = self.inward[0], self.activity
        for unit in range(len(activity)):
            biases[unit] += np.float32(step) * (np.float32(share) - np.float32(activity[unit] > 0))
