"""Supervised learning of one output, with any approximator."""

from typing import Self

import numpy as np
from gymnasium.spaces import Box

from twinsense.approximators.base import Approximator, Plan
from twinsense.jit import Floats, Ints, State, kernel
from twinsense.spaces.sensors import Sensors

ROWS_A_CALL = 1024  # Ctrl-C waits for a kernel to return


def unit_cube(variables: int) -> Sensors:
    """Inputs from 0 to 1."""
    return Sensors(Box(0.0, 1.0, (variables,), np.float64))


class Regression(State):
    """Inputs lie in the unit cube, in contiguous rows."""

    model: Approximator
    output: Floats  # (1,)

    @classmethod
    def of(cls, plan: Plan, variables: int, source: np.random.Generator) -> Self:
        """An untrained one."""
        return cls(model=plan.build(unit_cube(variables), 1, source), output=np.zeros(1))

    def learn(
        self, inputs: Floats, targets: Floats, step_size: float, source: np.random.Generator
    ) -> None:
        """One pass, in random order."""
        order = source.permutation(len(inputs))
        for start in range(0, len(order), ROWS_A_CALL):
            self.learn_rows(inputs, targets, order[start : start + ROWS_A_CALL], step_size)

    def predict(self, inputs: Floats) -> Floats:
        """The output for each row. Neighbours are visited together, which an SDNN does faster."""
        strips = np.floor(inputs[:, :-1] * len(inputs) ** (1 / inputs.shape[1]) / 2)
        order, outputs = np.lexsort([inputs[:, -1], *strips.T]), np.empty(len(inputs))
        for start in range(0, len(order), ROWS_A_CALL):
            self.predict_rows(inputs, order[start : start + ROWS_A_CALL], outputs)
        return outputs

    @kernel
    def learn_rows(self, inputs: Floats, targets: Floats, rows: Ints, step_size: float) -> None:
        for row in rows:
            self.model.evaluate(inputs[row], self.output)
            self.output[0] = step_size * (targets[row] - self.output[0])
            self.model.adjust(inputs[row], self.output)

    @kernel
    def predict_rows(self, inputs: Floats, rows: Ints, outputs: Floats) -> None:
        for row in rows:
            self.model.evaluate(inputs[row], outputs[row : row + 1])
