"""`Log`: recorded steps, checked and ready to learn from."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Bools, Ints
from twinsense.logs import datasets, guessing
from twinsense.logs.columns import Column, Columns, usable
from twinsense.logs.matching import listing
from twinsense.logs.steps import FINE, Reasons, find_steps
from twinsense.logs.timeline import Timeline, arrange
from twinsense.spaces.leaves import Space
from twinsense.storage import PathLike

if TYPE_CHECKING:
    from twinsense.logs.historian import Choice


class Log:
    """Row t holds an observation, the action taken on it, and the reward that followed.

    Each argument is an array, a list, a data frame or a series, or a dict or tuple of arrays.
    Arrays of numbers are not copied. A cell with no number in it breaks the stream of steps, and
    so does a gap in `time`, which is by default a data frame's index if that tells it.

    A step's outcome is the next row's observation, so the last row before a break gives no step
    unless it `terminated`. To lose none, give `next_observations`, or one observation more.

    >>> print(Log([20.0, 20.5, np.nan, 21.0, 21.5], [0, 1, 1, 0, 1], [0.0, 1.0, 1.0, 0.0, 1.0]))
    2 steps from 5 rows, in 2 unbroken runs
    Rows that give no step:
      2  sensor 0 is empty or not a number (first: row 2)
      1  the last row has no outcome (first: row 5)
    """

    def __init__(
        self,
        observations: Any,
        actions: Any,
        rewards: Any,
        terminated: Any = None,
        truncated: Any = None,
        *,
        time: Any = None,
        next_observations: Any = None,
    ) -> None:
        self.rewards = _single(rewards, "rewards")
        self.rows = rows = len(self.rewards)
        if not rows:
            raise DataError("the log has no rows")
        paired = next_observations is not None
        self.observations = self.outcomes = Columns.of(observations, "observations", rows)
        self.actions = Columns.of(actions, "actions", rows)
        self.terminated = _flags(terminated, "terminated", rows)
        self.truncated = _flags(truncated, "truncated", rows)
        self.time = _times(time, observations, rows)
        _check_rows("actions", self.actions.rows, rows)
        if paired or self.observations.rows != rows + 1:
            _check_rows("observations", self.observations.rows, rows)
        if paired:
            self.outcomes = _in_order_of(self.observations, next_observations, rows)
        self.observation_space: Space = self.observations.form
        self._action_space: Space | None = None
        self._find_steps(paired)

    @classmethod
    def from_csv(
        cls,
        path: PathLike,
        actions: "Choice",
        reward: str,
        sensors: "Choice | None" = None,
        time: str | Sequence[str] | None = None,
        *,
        terminated: str | None = None,
        truncated: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """A log from a historian's or a spreadsheet's file, by the names of its columns.

        `sensors` is by default all other columns that hold numbers. It and `actions` can also be
        a dict, from the name to use to the column. `time` is one column, or a date's and a
        clock's, and is found if it is not given; `time=[]` reads the rows as they come.
        """
        from twinsense.logs.historian import read_csv

        if not isinstance(reward, str):
            raise DataError(f"reward must be the name of one column, not {reward!r}")
        singles = {"rewards": reward, "terminated": terminated, "truncated": truncated}
        arguments, notes = read_csv(Path(path), actions, sensors, singles, time, decimal, encoding)
        log = cls(**arguments)
        log.notes[:0] = notes
        return log

    @classmethod
    def from_minari(cls, dataset: Any) -> Self:
        """A log from a Minari dataset, or the ID of a local one, with the dataset's own spaces."""
        dataset = datasets.open_dataset(dataset)
        log = cls(**datasets.read_dataset(dataset))
        log.observation_space, log._action_space = dataset.observation_space, dataset.action_space
        return log

    @property
    def sensor_names(self) -> list[str]:
        """Those of the columns, or else their positions."""
        return list(self.observations.names)

    @property
    def action_names(self) -> list[str]:
        """Those of the columns, or else their positions."""
        return list(self.actions.names)

    @property
    def action_space(self) -> Space:
        """Switches for 0 and 1, choices for other small whole numbers, or else the range seen."""
        return self.action_space_within({}) if self._action_space is None else self._action_space

    def action_space_within(self, limits: Mapping[str, tuple[float, float]]) -> Space:
        """As `action_space`, but the actions that are named are quantities from low to high."""
        return guessing.action_space(self.actions, self.steps.rows, limits)

    @property
    def summary(self) -> str:
        """How many steps there are, how many rows were lost and why, and what was assumed."""
        runs = int(np.sum(self.steps.terminated | self.steps.truncated))
        lines = [
            f"{len(self):,} step{'s' * (len(self) != 1)} from {self.rows:,} rows, "
            f"in {runs:,} unbroken run{'s' * (runs != 1)}"
        ]
        for title, columns in (("Sensors", self.observations), ("Actions", self.actions)):
            if columns.names.meaningful:
                lines.append(f"{title}: {listing(list(columns.names))}")
        if self.losses:
            width = len(f"{self.losses[0].rows:,}")
            lines.append("Rows that give no step:")
            lines += [f"  {n:{width},}  {why} (first: row {at:,})" for why, n, at in self.losses]
        return "\n".join(lines + self.notes)

    def __len__(self) -> int:
        return len(self.steps.rows)

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<Log: {self.summary.splitlines()[0]}>"

    def _find_steps(self, paired: bool) -> None:
        reasons = Reasons()
        sensed = reasons.faults(_labelled("sensor", self.observations), self.observations.rows)
        outcomes = _labelled("sensor", self.outcomes)
        ensuing = reasons.faults(outcomes, self.rows) if paired else sensed
        others = [*_labelled("action", self.actions), ("the reward", self.rewards)]
        others += [("terminated", self.terminated), ("truncated", self.truncated)]
        faults = sensed[: self.rows]
        faults = np.where(faults == FINE, reasons.faults(others, self.rows), faults)
        timeline = self._timeline()
        ends = self.terminated == 1, self.truncated == 1
        self.steps, self.losses = find_steps(timeline, faults, ensuing, *ends, paired, reasons)
        self.notes = timeline.notes
        if 2 * len(self) < len(timeline.rows) - 2 or not len(self):
            why, lost, _ = self.losses[0]
            problem = f"{lost:,} of the log's {self.rows:,} rows give no step, because {why}"
            if not len(self):
                raise DataError(f"there is nothing to learn from: {problem}")
            warnings.warn(problem, stacklevel=3)

    def _timeline(self) -> Timeline:
        """Rows that hold nothing, as one of units does, are no rows if time can show the gap."""
        columns = [*self.observations.values, *self.actions.values, self.rewards]
        filled = np.zeros(self.rows, bool) if self.time is None else ~np.isnan(self.time)
        for column in columns:
            if not filled.all():
                filled |= usable(column[: self.rows])
        rows = np.flatnonzero(filled)
        if not len(rows):
            raise DataError("the log holds no numbers")
        if self.time is None:
            return Timeline(np.arange(rows[0], rows[-1] + 1), np.zeros(np.ptp(rows) + 1, bool), [])

        def alike(first: Ints, second: Ints) -> Bools:
            pairs = (np.isclose(each[first], each[second], 0, 0, True) for each in columns)
            return np.asarray(np.all(list(pairs), axis=0))

        return arrange(self.time, rows, alike)


def _labelled(kind: str, columns: Columns) -> Iterator[tuple[str, Column]]:
    for name, column in zip(columns.names, columns.values, strict=True):
        yield repr(name) if columns.names.meaningful else f"{kind} {name}", column


def _check_rows(field: str, found: int, rows: int) -> None:
    if found != rows:
        raise DataError(f"{field} has {found:,} rows, but rewards has {rows:,}; give one a step")


def _single(data: Any, field: str) -> Column:
    first, *more = Columns.of(data, field).values
    if more:
        raise DataError(f"{field} has {1 + len(more)} columns, but must have one")
    return first


def _flags(data: Any, field: str, rows: int) -> Column:
    if data is None:
        return np.zeros(rows, bool)
    flags = _single(data, field)
    _check_rows(field, len(flags), rows)
    if len(odd := np.flatnonzero(usable(flags) & (flags != 0) & (flags != 1))):
        raise DataError(f"{field} is {flags[odd[0]]} in row {odd[0] + 1:,}, but must be 0 or 1")
    return flags


def _times(time: Any, observations: Any, rows: int) -> Column | None:
    index: Any = getattr(observations, "index", None)
    if time is None and not hasattr(index, "dtype"):
        return None
    from twinsense.logs.stamps import read_stamps, tells_time

    if time is None:
        return read_stamps(index[:rows], "the index") if tells_time(index) else None
    if np.ndim(time) != 1:
        raise DataError(f"time must be a column with a time for each row, not {time!r:.80}")
    _check_rows("time", len(time), rows)
    return read_stamps(time if hasattr(time, "array") else np.asarray(time), "time")


def _in_order_of(observations: Columns, data: Any, rows: int) -> Columns:
    """The next observations, column for column with the observations."""
    given = Columns.of(data, "next_observations", rows)
    _check_rows("next_observations", given.rows, rows)
    if len(given.values) != len(observations.values):
        raise DataError("next_observations must have the columns that observations has")
    by_name = dict(zip(given.names, given.values, strict=True))
    same_names = by_name.keys() == set(observations.names)
    values = [by_name[name] for name in observations.names] if same_names else given.values
    return Columns(values, observations.names, observations.form)
