"""A stored policy's sensors and actions, and what a step allows of the actions."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from twinsense.errors import DataError
from twinsense.formats.records import Array, Record

Bounds: TypeAlias = tuple[ArrayLike | None, ArrayLike | None]


class Leeway(NamedTuple):
    """What each row is allowed, and advised. Numbers are shares of each head's range."""

    mask: Array  # (rows, options)
    low: Array  # (rows, heads), for continuous heads; the mask holds the others' bounds
    high: Array  # (rows, heads)
    guide: Array | None  # (rows, heads)
    tolls: Array | None = None  # (rows, options), what each must gain over the guide's

    def of(self, row: int) -> "Leeway":
        """One row's."""
        guide, tolls = (None if each is None else each[[row]] for each in (self.guide, self.tolls))
        return Leeway(self.mask[[row]], self.low[[row]], self.high[[row]], guide, tolls)


class StoredSensors(Record, kind="sensors"):
    """A reading is an element of the observation, less its `start`."""

    start: Annotated[Array, "sensor"]
    categories: Annotated[Array, "sensor"]  # 0 for a continuous sensor

    def read(self, observations: ArrayLike) -> Array:
        """(rows, sensors)"""
        rows = np.atleast_2d(np.asarray(observations, float))
        if rows.shape[1:] != self.start.shape:
            raise DataError(f"observations must be (rows, {len(self.start)}), not {rows.shape}")
        readings: Array = rows - self.start
        counted = (readings == np.rint(readings)) & (readings >= 0) & (readings < self.categories)
        if len(bad := np.argwhere(~np.where(self.categories, counted, np.isfinite(readings)))):
            row, sensor = bad[0]
            raise DataError(f"observation {row}: sensor {sensor} cannot be {rows[row, sensor]}")
        return readings


class StoredActions(Record, kind="actions"):
    """Each element of the flat action is a head, whose options lie evenly from `low` to `high`.

    A `continuous` one can be anywhere between them. A `whole` one is then rounded.
    """

    sizes: Annotated[Array, "head"]
    continuous: Annotated[Array, "head"]
    ordered: Annotated[Array, "head"]  # whether it is of a `Box`, and so takes bounds
    low: Annotated[Array, "head"]
    high: Annotated[Array, "head"]
    whole: Annotated[Array, "head"]
    single: Annotated[Array, "head"]  # whether its levels meet bounds in single precision

    def decode(self, choices: Array) -> Array:
        """Flat actions, from a verdict's (rows, heads)."""
        spacing = (self.high - self.low) / np.where(self.continuous, 1, self.last)
        values = np.minimum(self.low + choices * spacing, self.high)
        return np.asarray(np.where(self.whole, np.rint(values), values))

    @property
    def last(self) -> Array:
        """Each head's last option, or 1 if it has only one."""
        return np.asarray(np.maximum(self.sizes - 1, 1))

    def flags(self, rows: int, mask: ArrayLike = True) -> Array:
        """(rows, options), from a mask that is for all rows or for each."""
        shape = rows, int(self.sizes.sum())
        if np.shape(mask) not in ((), shape[1:], shape):
            raise DataError(f"the mask must be {shape[1:]} or {shape}, not {np.shape(mask)}")
        return np.full(shape, mask, bool)

    def leeway(
        self, flags: Array, bounds: Bounds | None = None, guide: ArrayLike | None = None
    ) -> Leeway:
        """From `flags`, and flat bounds and guides in the plant's units."""
        rows = len(flags)
        low, high = (None, None) if bounds is None else bounds
        low = self.for_rows(self.low if low is None else low, "low", rows)
        high = self.for_rows(self.high if high is None else high, "high", rows)
        low, high = np.maximum(self.low, low), np.minimum(self.high, high)
        low, high = np.where(self.whole, [np.ceil(low), np.floor(high)], [low, high])
        if np.any((low > high) & self.ordered):
            raise DataError("the bounds allow no action; widen them")
        allowed = flags & self._within(low, high)
        if not all(head.any(axis=1).all() for head in by_head(allowed, self.sizes)):
            raise DataError("the mask allows no action; allow at least one for each choice")
        guides = None if guide is None else self.shares(self.for_rows(guide, "guide", rows))
        return Leeway(allowed, self.shares(low), self.shares(high), guides)

    def for_rows(self, values: ArrayLike, name: str, rows: int) -> Array:
        """(rows, heads), from flat actions that are for all rows or for each."""
        given, shape = np.asarray(values, float), (rows, len(self.sizes))
        if given.shape not in ((), shape[1:], shape) or np.isnan(given).any():
            raise DataError(f"{name} must be a number, or {shape[1:]} or {shape} of them")
        return np.broadcast_to(given, shape)

    def shares(self, values: Array) -> Array:
        """Where flat actions lie in their heads' ranges, from 0 to 1."""
        width = np.where(self.high > self.low, self.high - self.low, 1)
        return np.asarray(np.clip((values - self.low) / width, 0, 1))

    def _within(self, low: Array, high: Array) -> Array:
        """(rows, options). A level that misses the bounds only by rounding serves if none fits."""
        heads = np.repeat(np.arange(len(self.sizes)), self.sizes)
        levels = np.concatenate([np.arange(size) for size in self.sizes])
        values = self.decode(levels[:, None])[np.arange(len(heads)), heads]
        single = self.single[heads]
        values[single] = values[single].astype(np.float32)
        grain = np.where(self.single, np.finfo(np.float32).eps, np.finfo(float).eps)
        miss = np.maximum(low[:, heads] - values, values - high[:, heads])
        none_fits = np.minimum.reduceat(miss, np.flatnonzero(levels == 0), axis=1) > 0
        slack = none_fits * grain * np.maximum(-self.low, self.high)
        return np.asarray((miss <= slack[:, heads]) | (self.continuous | ~self.ordered)[heads])


class Gates(Record, kind="gates"):
    """An observation's own mask: an option is forbidden while its sensor reads `closed_at`."""

    sensors: Annotated[Array, "option"]
    closed_at: Annotated[Array, "option"]


def by_head(options: Array, sizes: Array) -> list[Array]:
    """(rows, options), split into each head's columns."""
    return np.split(options, np.cumsum(sizes)[:-1], axis=1)
