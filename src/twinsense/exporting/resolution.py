"""Which signals single precision cannot follow."""

import numpy as np

from twinsense.agents.landmarks import span_of
from twinsense.exporting.printing.sheet import Signal, quoted
from twinsense.exporting.program import SINGLE
from twinsense.formats.records import Array
from twinsense.formats.spaces import StoredActions

FEWEST_STEPS = 2000  # that must be told apart within a signal's range
REMEDY = "Export with double=True (--double), or train on units that are nearer to 0 and 1."


def losses(
    sensors: list[Signal], columns: Array, actions: list[Signal], stored: StoredActions
) -> list[str]:
    """A warning for each. `columns` holds the sensors' remembered readings."""
    warnings = []
    for sensor, column in zip(sensors, columns.T, strict=True):
        if column.min() < column.max():
            size = float(np.quantile(np.abs(column), 0.5, method="lower"))
            step = max(span_of(column) / FEWEST_STEPS, float(np.all(column % 1 == 0)))
            warnings += _loss(f"sensor {quoted(sensor.name)}", size, step)
    for action in actions:
        low, high = stored.low[action.index], stored.high[action.index]
        if low < high:
            step = 1 if stored.whole[action.index] else (high - low) / FEWEST_STEPS
            warnings += _loss(f"action {quoted(action.name)}", max(-low, high), step)
    return warnings


def _loss(signal: str, size: float, step: float) -> list[str]:
    in_range = step > 1 / SINGLE.largest and max(size, step) < SINGLE.largest
    if in_range and np.spacing(np.float32(size)) <= step:
        return []
    return [
        f"single precision is too coarse for the {signal}, where a change of {step:.2g} in "
        f"{size:.7g} can matter. {REMEDY}"
    ]
