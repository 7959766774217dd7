"""An action as one choice from each of several heads."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
from twinsense.formats.spaces import StoredActions
from twinsense.jit import Bools, Floats, Ints
from twinsense.spaces.leaves import (
    UNBOUNDED,
    Leaf,
    Space,
    extent,
    join,
    leaves,
    numbers,
    shape_of,
    split,
)
from twinsense.spaces.names import Names

BOX_LEVELS = 11
MOST_IN_ONE_HEAD = 256  # values of an integer Box; one that has more is continuous
UNBOUNDED_INTEGER = 2**53  # from here on, floats no longer count in ones
FIXED_POINT_BITS = 61
INWARD = np.array([[1], [-1]])  # from a low bound, and from a high one


class Actions:
    """The layout of an action space. Options are numbered across all heads.

    Each element of the space is a head: a switch with two options, a one-of-K choice, or a `Box`
    element. That is cut into at most `levels` evenly spaced options. Without `levels`, an integer
    has all of its values, and a float is continuous: its choice is a fixed-point number, and its
    options are 11 marks along its range, at which values and probabilities are reported.
    """

    def __init__(self, space: Space, levels: int | None = None) -> None:
        self.space = space
        self.parts = parts = [Part(leaf, levels) for _, leaf in leaves(space, "action")]
        counts = [len(part.sizes) for part in parts]
        if not sum(counts):
            raise TwinsenseError(f"the action space {space} is empty; give it an action")
        self.names = Names(space, "action")
        ends = np.cumsum(counts)
        self.spans = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
        # For each head:
        self.sizes: Ints = np.concatenate([part.sizes for part in parts])
        self.highest: Ints = np.concatenate([part.highest for part in parts])  # of its choices
        self.continuous: Bools = self.highest >= self.sizes
        self.ordered: Bools = np.repeat([part.is_box for part in parts], counts)
        self.options = int(self.sizes.sum())
        self.all_bits = all(isinstance(part.leaf, spaces.MultiBinary) for part in parts)

    def reader(self, choices: Ints) -> Callable[[], Any]:
        """A function that makes a new action from what `choices` holds at the time."""
        part = self.parts[0]
        if isinstance(self.space, spaces.Discrete):
            start, scalar = int(self.space.start), part.dtype.type
            return lambda: scalar(choices.item() + start)
        if isinstance(self.space, spaces.MultiBinary):
            bits, dtype = choices.reshape(self.space.shape), part.dtype
            return lambda: bits.astype(dtype)
        decode = part.decode if self.space is part.leaf else self.decode
        return lambda: decode(choices)

    def decode(self, choices: Ints) -> Any:
        """The action for (heads,) choices, or the batch of actions for (rows, heads)."""
        pairs = zip(self.parts, self.spans, strict=True)
        return join(self.space, (part.decode(choices[..., span]) for part, span in pairs))

    def encode(self, action: Any, field: str, batch: tuple[int, ...] = ()) -> Ints:
        """The choices that make up an action, or each of a batch of them."""
        action = self.names.in_order(action, field)
        pairs = zip(self.parts, split(self.space, action, field), strict=True)
        return np.concatenate([part.encode(each, name, batch) for part, (name, each) in pairs], -1)

    def stored(self) -> StoredActions:
        """What `decode` does, as plain data."""
        parts = self.parts
        dtypes = [part.dtype for part in parts for _ in part.low]
        return StoredActions(
            sizes=self.sizes,
            continuous=self.continuous,
            ordered=self.ordered,
            low=np.concatenate([part.low for part in parts]),
            high=np.concatenate([part.high for part in parts]),
            whole=np.array([dtype.kind != "f" for dtype in dtypes]),
            single=np.array([dtype == np.float32 for dtype in dtypes]),
        )


class Part:
    """The heads of one leaf space. An element's value is base + (start + choice) x spacing.

    A continuous one has no base, and a power of two for its spacing, so a value that is encoded
    comes back exactly.
    """

    def __init__(self, leaf: Leaf, levels: int | None) -> None:
        self.leaf = leaf
        self.shape = shape_of(leaf)
        self.dtype = np.dtype(leaf.dtype)
        self.is_box = isinstance(leaf, spaces.Box)
        self.low, self.high = low, high = _closed(*extent(leaf))
        width, is_float = high - low, self.dtype.kind == "f"
        values = np.where(is_float & (width > 0), math.inf, width + 1)
        continuous = (values > MOST_IN_ONE_HEAD) & self.is_box & (not levels)
        most = levels if levels and self.is_box else math.inf
        self.sizes: Ints = np.where(continuous, BOX_LEVELS, np.minimum(values, most)).astype(int)
        self.options = int(self.sizes.sum())

        farthest = np.maximum(-low, high)
        grain = np.maximum(np.ldexp(1.0, np.frexp(farthest)[1] - FIXED_POINT_BITS), math.ulp(0))
        stepped = np.where(width > 0, width, 1) / np.maximum(self.sizes - 1, 1)
        self._spacing = np.where(continuous, grain if is_float else 1, stepped)
        self._base = np.where(continuous, 0, low) if self.is_box else np.zeros_like(low)
        self._start = self._count(low, np.ceil) * (continuous | (not self.is_box))
        top = self._count(high, np.floor) - self._start
        self.highest: Ints = np.where(continuous, top, self.sizes - 1)
        self.any_continuous, self.all_continuous = bool(continuous.any()), bool(continuous.all())
        self._far_ends = np.array([high, low], self.dtype if is_float else float)
        self._rounding = farthest * float(np.spacing(self.dtype.type(1))) * is_float

    def decode(self, choices: Ints) -> Any:
        """The value for (heads,) choices, or the batch of them for (rows, heads)."""
        action = self._values(choices).reshape(choices.shape[:-1] + self.shape)
        return action[()] if isinstance(self.leaf, spaces.Discrete) else action

    def encode(self, action: Any, field: str, batch: tuple[int, ...] = ()) -> Ints:
        """The choices for a value, or in a `Box` for the nearest that there is."""
        values = numbers(action, field)
        if len(self.sizes) != 1 or values.shape != batch:  # a lone element can be a plain number
            numbers(values, field, batch + self.shape)
        values = values.reshape(*batch, len(self.sizes))
        choices = self._nearest(self._clip(values)) if np.isfinite(values).all() else None
        if choices is None or not (self.is_box or np.array_equal(choices + self._start, values)):
            raise DataError(f"{field} is {action!r:.200}, which is not an action of {self.leaf}")
        return choices

    def between(self, bounds: Floats) -> Ints:
        """The lowest and highest choices within (..., 2, heads) bounds. With none, they cross.

        A value that misses them only by its own type's rounding serves if no other does.
        """
        clipped = self._clip(bounds)
        held = clipped.astype(self._far_ends.dtype)
        np.nextafter(held, self._far_ends, out=held, where=(held - clipped) * INWARD < 0)
        choices = self._nearest(held)
        choices += INWARD * ((self._values(choices) - bounds) * INWARD < 0)
        if np.count_nonzero(crossed := choices[..., :1, :] > choices[..., 1:, :]):
            nearest = self._nearest(clipped)
            close = np.abs(self._values(nearest) - bounds) <= self._rounding
            for side in range(2):
                own = slice(side, side + 1)
                choices = np.where(crossed & close[..., own, :], nearest[..., own, :], choices)
        return choices

    def _values(self, choices: Ints) -> Any:
        values = choices + self._start
        if self.all_continuous:
            values = values * self._spacing
        elif self.is_box:
            values = np.minimum(self._base + values * self._spacing, self.high)
            values = values if self.dtype.kind == "f" else np.rint(values)
        return values.astype(self.dtype)

    def _clip(self, values: Any) -> Floats:
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))

    def _nearest(self, values: Any) -> Ints:
        choices = self._count(values, np.rint) - self._start
        return np.asarray(np.minimum(np.maximum(choices, 0), self.highest))

    def _count(self, values: Floats, rounded: Callable[[Floats], Floats]) -> Ints:
        return rounded((values - self._base) / self._spacing).astype(np.int64)


def check_bounded(space: Space) -> None:
    """Refuse an action that has no range to choose from."""
    for path, leaf in leaves(space, "action"):
        limit = UNBOUNDED if np.dtype(leaf.dtype).kind == "f" else UNBOUNDED_INTEGER
        if not np.all(np.abs(extent(leaf)) < limit):
            raise TwinsenseError(
                f"the action {path + ' in ' if path else ''}{leaf} is unbounded, so there is no "
                "range to choose from. Give it the actuator's limits, as in env.action_space = "
                f"Box(-1, 1, {leaf.shape}, np.{leaf.dtype}), and leave out ClipAction, "
                "which removes them"
            )


def _closed(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """An agent saved by 0.1.0 can lack a bound. It acts in -1..1, or within 2 of its other one."""
    no_low, no_high = low <= -UNBOUNDED, high >= UNBOUNDED
    low = np.where(no_low, np.where(no_high, -1.0, high - 2), low)
    return low, np.where(no_high, low + 2, high)
