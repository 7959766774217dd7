"""An observation as one flat vector of sensor readings."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
from twinsense.jit import Floats, Ints, kernel
from twinsense.spaces.leaves import (
    LEAVES,
    UNBOUNDED,
    Space,
    extent,
    leaves,
    numbers,
    shape_of,
    split,
    unflatten,
)
from twinsense.spaces.names import Names


class Sensors:
    """The layout of an observation space.

    An element of a `Box` is a continuous sensor. An element of any other space is a categorical
    one, whose reading counts its categories from 0.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._leaves = list(leaves(space, "observation"))
        self._shapes = [shape_of(leaf) for _, leaf in self._leaves]
        sizes = [math.prod(shape) for shape in self._shapes]
        self.count = sum(sizes)
        if not self.count:
            raise TwinsenseError(f"the observation space {space} is empty; give it a sensor")
        self.names = Names(space, "observation")
        self._first = np.cumsum([0, *sizes])
        self.low, self.high = np.concatenate([extent(leaf) for _, leaf in self._leaves], axis=1)
        counted = np.repeat([not isinstance(leaf, spaces.Box) for _, leaf in self._leaves], sizes)
        self.start: Floats = np.where(counted, self.low, 0.0)
        self.categories: Ints = np.zeros(self.count, np.int64)  # 0 for a continuous sensor
        self.categories[counted] = self.high[counted] - self.low[counted] + 1

    def can_read(self, space: Space) -> bool:
        """Whether observations of another space mean the same. Bounds and key order may differ."""
        return _alike(self.space, space)

    def writer(self, readings: Floats) -> Callable[[Any], None]:
        """A function that checks an observation's shape and copies it into `readings`."""
        views = unflatten(self.space, readings)
        view, shape, shifted = views[0], self._shapes[0], self.start.any()

        def write_array(observation: Any) -> None:
            if type(observation) is not np.ndarray:
                observation = self.names.in_order(observation, "observation")
            view[...] = numbers(observation, "observation", shape)

        def write_any(observation: Any) -> None:
            parts = self._parts(observation)
            for target, (field, part) in zip(views, parts, strict=True):
                target[...] = numbers(part, field, target.shape)
            if shifted:
                np.subtract(readings, self.start, out=readings)

        return write_array if self.space is self._leaves[0][1] and not shifted else write_any

    def rows(self, observation: Any) -> tuple[Floats, bool]:
        """One observation or a batch as a matrix of readings, and whether it was a batch."""
        parts = list(self._parts(observation))
        leading = numbers(parts[0][1], parts[0][0])
        batch = leading.shape[:1] if leading.ndim > len(self._shapes[0]) else ()
        rows = np.empty((math.prod(batch), self.count))
        for leaf, (field, part) in enumerate(parts):
            columns = rows[:, self._first[leaf] : self._first[leaf + 1]]
            columns[:] = numbers(part, field, batch + self._shapes[leaf]).reshape(columns.shape)
        rows -= self.start
        return rows, bool(batch)

    def complaint(self, rows: Floats) -> DataError | None:
        """What is wrong with the first bad reading in a matrix of them."""
        for row, readings in enumerate(rows):
            sensor = first_bad(readings, self.categories)
            if sensor < 0:
                continue
            low, high = self.low[sensor], self.high[sensor]
            wanted = f"one of {low:.0f}..{high:.0f}" if self.categories[sensor] else "finite"
            return DataError(
                f"observation{f' {row}' if len(rows) > 1 else ''}: sensor {self.names[sensor]} is "
                f"{readings[sensor] + self.start[sensor]}, but must be {wanted}. Nothing was "
                "changed: call again with good data, or drop the step with end_episode()"
            )
        return None

    def bounded(self, bounds: Sequence[Any] | None) -> Self:
        """These sensors with finite bounds, for approximators that scale their inputs by them.

        `bounds` is one (low, high) for every unbounded sensor, or one each for the first sensors.
        """
        result = copy.copy(self)
        limits = np.column_stack([self.low, self.high])
        if bounds is not None:
            given = numbers(bounds, "bounds")
            paired = given.ndim <= 2 and given.shape[-1] == 2 and given.size <= limits.size
            if not (paired and np.all(np.diff(given) > 0) and np.all(np.abs(given) < UNBOUNDED)):
                raise TwinsenseError(
                    "bounds must be [low, high], or one such pair for each of the "
                    f"{self.count} sensors, finite and with low below high"
                )
            limits[_open_ended(limits) if given.ndim == 1 else slice(len(given))] = given
        if _open_ended(limits).any():
            raise TwinsenseError(
                f"sensor {self.names[int(_open_ended(limits).argmax())]} is unbounded, and this "
                "agent scales sensors by their bounds. Pass bounds=[[low, high], ...] with a pair "
                "for each sensor, or use the agent 'default', which needs none"
            )
        result.low, result.high = limits.T.copy()
        return result

    def marked(self, indices: Sequence[int], setting: str) -> list[bool]:
        """For each sensor, whether the setting's list of indices includes it."""
        if any(not 0 <= index < self.count for index in indices):
            raise TwinsenseError(
                f"{setting} must list sensors from 0 to {self.count - 1}, not {list(indices)}"
            )
        return [index in indices for index in range(self.count)]

    def _parts(self, observation: Any) -> Iterator[tuple[str, Any]]:
        return split(self.space, self.names.in_order(observation, "observation"), "observation")


def _alike(ours: Space, theirs: Space) -> bool:
    if isinstance(ours, spaces.Dict) and isinstance(theirs, spaces.Dict):
        return ours.keys() == theirs.keys() and all(_alike(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, spaces.Tuple) and isinstance(theirs, spaces.Tuple):
        return len(ours) == len(theirs) and all(map(_alike, ours, theirs))
    if not (isinstance(ours, LEAVES) and isinstance(theirs, LEAVES)):
        return False
    if isinstance(ours, spaces.Box) or isinstance(theirs, spaces.Box):
        both = isinstance(ours, spaces.Box) and isinstance(theirs, spaces.Box)
        return both and ours.shape == theirs.shape
    return shape_of(ours) == shape_of(theirs) and np.array_equal(extent(ours), extent(theirs))


def _open_ended(limits: Floats) -> Any:
    return ~(np.abs(limits) < UNBOUNDED).all(axis=1)


@kernel
def first_bad(readings: Floats, categories: Ints) -> int:
    """The first sensor that is not finite or not one of its categories, or -1."""
    for sensor in range(len(readings)):
        reading = readings[sensor]
        if not math.isfinite(reading):
            return sensor
        if categories[sensor] and not (
            0 <= reading < categories[sensor] and reading == int(reading)
        ):
            return sensor
    return -1
