"""A linear function of the input units. On one categorical sensor it is a table."""

from dataclasses import dataclass

import numpy as np

from twinsense.approximators.base import Approximator, Plan
from twinsense.approximators.inputs import Inputs, input_count
from twinsense.jit import Floats, Unsaved, kernel
from twinsense.spaces.sensors import Sensors


class Linear(Approximator):
    """outputs = weights . phi, from weights of zero."""

    inputs: Unsaved[Inputs]
    constant: Unsaved[float]  # the last input: 0 where one-hot codes make a bias needless
    weights: Floats  # (input units + 1, outputs)

    @kernel
    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        for output in range(len(outputs)):
            outputs[output] = self.constant * self.weights[-1, output]
        for sensor in range(len(readings)):
            unit, drive = self.inputs.drive(readings, sensor)
            for output in range(len(outputs)):
                outputs[output] += drive * self.weights[unit, output]

    @kernel
    def adjust(self, readings: Floats, change: Floats) -> None:
        """The gradient step is divided by |phi|^2, so the outputs move by exactly `change`."""
        squared_norm = self.constant
        for sensor in range(len(readings)):
            squared_norm += self.inputs.drive(readings, sensor)[1] ** 2
        for sensor in range(len(readings)):
            unit, drive = self.inputs.drive(readings, sensor)
            for output in range(len(change)):
                self.weights[unit, output] += change[output] * drive / squared_norm
        for output in range(len(change)):
            self.weights[-1, output] += change[output] * self.constant / squared_norm


@dataclass(frozen=True)
class LinearPlan(Plan):
    """It has no settings."""

    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        return 8 * (input_count(sensors) + 1) * outputs

    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Linear:
        return Linear(
            inputs=Inputs.of(sensors),
            constant=float(not sensors.categories.any()),
            weights=np.zeros((input_count(sensors) + 1, outputs)),
        )
