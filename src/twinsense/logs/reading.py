"""`Reading`: a log in one agent's terms, a block of steps at a time."""

from typing import NamedTuple

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints
from twinsense.logs.columns import Columns
from twinsense.logs.log import Log
from twinsense.logs.matching import match
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import join, unflatten
from twinsense.spaces.names import Names
from twinsense.spaces.sensors import Sensors

OVERSHOOT = 0.05  # of an action's range. A valve's position reads -1% or 102%, but not 200%.


class Block(NamedTuple):
    """Each field has a row for each step."""

    readings: Floats
    choices: Ints
    rewards: Floats
    terminated: Bools
    truncated: Bools
    outcomes: Floats  # the next readings


class Reading:
    """Making one checks every step against the spaces, so no block can be refused."""

    def __init__(self, log: Log, sensors: Sensors, actions: Actions) -> None:
        if not isinstance(log, Log):
            raise DataError(
                f"expected a Log, not {log!r:.60}; make one with twinsense.Log or Log.from_csv"
            )
        self._log, self._sensors, self._actions = log, sensors, actions
        self._sensed = match(sensors.names, log.observations.names, "sensor")
        self._acted = match(actions.names, log.actions.names, "action")
        steps, successors = log.steps, log.steps.successors[log.steps.has_outcome]
        for sensor in np.flatnonzero(sensors.categories).tolist():
            bounds = sensors.low[sensor], sensors.high[sensor]
            for columns, rows in ((log.observations, steps.rows), (log.outcomes, successors)):
                _check(columns, self._sensed[sensor], rows, "sensor", *bounds, counted=True)
        elements = [
            (low, high, not part.is_box)
            for part in actions.parts
            for low, high in zip(part.low, part.high, strict=True)
        ]
        for column, element in zip(self._acted, elements, strict=True):
            _check(log.actions, column, steps.rows, "action", *element)

    def __len__(self) -> int:
        return len(self._log)

    def lend_names(self) -> None:
        """Give the log's names to sensors and actions that have none of their own."""
        _lend(self._log.observations.names, self._sensed, self._sensors.names)
        _lend(self._log.actions.names, self._acted, self._actions.names)

    def block(self, steps: slice) -> Block:
        """These steps, as the agent's kernels take them."""
        log, start = self._log, self._sensors.start
        rows, successors = log.steps.rows[steps], log.steps.successors[steps]
        readings = log.observations.take(rows, self._sensed) - start
        outcomes = log.outcomes.take(successors, self._sensed) - start
        unknown = ~log.steps.has_outcome[steps]
        outcomes[unknown] = readings[unknown]
        return Block(
            readings=readings,
            choices=self._encode(log.actions.take(rows, self._acted)),
            rewards=log.rewards[rows].astype(float),
            terminated=log.steps.terminated[steps],
            truncated=log.steps.truncated[steps],
            outcomes=outcomes,
        )

    def _encode(self, values: Floats) -> Ints:
        actions, batch = self._actions, (len(values),)
        parts = iter(unflatten(actions.space, values))
        return np.ascontiguousarray(actions.encode(join(actions.space, parts), "actions", batch))


def _lend(offered: Names, columns: list[int], names: Names) -> None:
    if offered.meaningful and not names.meaningful:
        names.give(offered[column] for column in columns)


def _check(
    columns: Columns, column: int, rows: Ints, kind: str, low: float, high: float, counted: bool
) -> None:
    values = columns.values[column][rows].astype(float)
    slack = 0 if counted else OVERSHOOT * (high - low) + 1e-6 * max(-low, high)
    wrong = (values < low - slack) | (values > high + slack)
    if counted:
        wrong |= values != np.rint(values)
    if wrong.any():
        first = int(wrong.argmax())
        raise DataError(
            f"the log's {kind} {columns.names[column]!r} is {values[first]:g} in row "
            f"{rows[first] + 1:,}, but the agent's is {'a whole number ' * counted}from {low:g} to "
            f"{high:g}; convert the column, or make the agent with spaces that hold it"
        )
