"""A perceptron with one layer of sigmoid hidden units, as in Yoshida's section 4.1."""

import math
from dataclasses import dataclass

import numpy as np

from twinsense.approximators.base import Approximator, Plan
from twinsense.approximators.inputs import Inputs, input_count
from twinsense.jit import Floats, Unsaved, copy, kernel, same
from twinsense.spaces.sensors import Sensors


class Mlp(Approximator):
    """outputs = V sigmoid(W phi + b) + c. Any output nonlinearity is the caller's."""

    inputs: Unsaved[Inputs]
    hidden_weights: Floats  # W, (input units, hidden)
    hidden_bias: Floats  # b, (hidden,)
    output_weights: Floats  # V, (outputs, hidden)
    output_bias: Floats  # c, (outputs,)
    activity: Unsaved[Floats]  # (hidden,)
    activity_readings: Unsaved[Floats]  # (sensors,), where `activity` holds; NaN if nowhere
    hidden_change: Unsaved[Floats]  # (hidden,)

    @kernel
    def evaluate(self, readings: Floats, outputs: Floats) -> None:
        self.activate(readings)
        copy(self.output_bias, outputs)
        for output in range(len(outputs)):
            weighted = 0.0
            for hidden in range(len(self.activity)):
                weighted += self.output_weights[output, hidden] * self.activity[hidden]
            outputs[output] += weighted

    @kernel
    def adjust(self, readings: Floats, change: Floats) -> None:
        """Backpropagation."""
        self.activate(readings)
        activity, hidden_change = self.activity, self.hidden_change
        hidden_change[:] = 0.0
        for output in range(len(change)):
            self.output_bias[output] += change[output]
            for hidden in range(len(activity)):
                hidden_change[hidden] += change[output] * self.output_weights[output, hidden]
                self.output_weights[output, hidden] += change[output] * activity[hidden]
        for hidden in range(len(activity)):
            hidden_change[hidden] *= activity[hidden] * (1.0 - activity[hidden])
            self.hidden_bias[hidden] += hidden_change[hidden]
        for sensor in range(len(readings)):
            unit, drive = self.inputs.drive(readings, sensor)
            for hidden in range(len(activity)):
                self.hidden_weights[unit, hidden] += drive * hidden_change[hidden]
        self.activity_readings[0] = math.nan

    @kernel
    def activate(self, readings: Floats) -> None:
        if same(readings, self.activity_readings):
            return
        copy(readings, self.activity_readings)
        activity = self.activity
        copy(self.hidden_bias, activity)
        for sensor in range(len(readings)):
            unit, drive = self.inputs.drive(readings, sensor)
            for hidden in range(len(activity)):
                activity[hidden] += drive * self.hidden_weights[unit, hidden]
        for hidden in range(len(activity)):
            activity[hidden] = 1.0 / (1.0 + math.exp(-activity[hidden]))


@dataclass(frozen=True)
class MlpPlan(Plan):
    """Output weights start at 0, and the others uniform in +-1 / fan-in."""

    hidden: int = 20

    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        return 8 * (self.hidden + 1) * (input_count(sensors) + outputs + 3)

    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Mlp:
        fan_in = input_count(sensors)
        return Mlp(
            inputs=Inputs.of(sensors),
            hidden_weights=source.uniform(-1 / fan_in, 1 / fan_in, (fan_in, self.hidden)),
            hidden_bias=source.uniform(-1 / fan_in, 1 / fan_in, self.hidden),
            output_weights=np.zeros((outputs, self.hidden)),
            output_bias=np.zeros(outputs),
            activity=np.zeros(self.hidden),
            activity_readings=np.full(sensors.count, np.nan),
            hidden_change=np.zeros(self.hidden),
        )
