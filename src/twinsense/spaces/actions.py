"""An action as one choice from each of several heads, and a mask as a flag for each option."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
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

BOX_LEVELS = 11


class Actions:
    """The layout of an action space.

    Each element of the space is a head: a switch with two options, a one-of-K choice, or a
    `Box` element cut into evenly spaced levels. Options are numbered across all heads.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._parts = [_Part(leaf) for _, leaf in leaves(space, "action")]
        counts = [len(part.sizes) for part in self._parts]
        if not sum(counts):
            raise TwinsenseError(f"the action space {space} is empty; give it an action")
        ends = np.cumsum(counts)
        self._spans = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
        self.sizes: Ints = np.concatenate([part.sizes for part in self._parts])  # (heads,)
        self.ordered: Bools = np.repeat([part.is_box for part in self._parts], counts)  # (heads,)
        self.options = int(self.sizes.sum())
        self.all_bits = all(isinstance(part.leaf, spaces.MultiBinary) for part in self._parts)

    def reader(self, choices: Ints) -> Callable[[], Any]:
        """A function that makes a new action from what `choices` holds at the time."""
        if isinstance(self.space, spaces.Discrete):
            start, scalar = int(self.space.start), self._parts[0].dtype.type
            return lambda: scalar(choices.item() + start)
        if isinstance(self.space, spaces.MultiBinary):
            bits, dtype = choices.reshape(self.space.shape), self._parts[0].dtype
            return lambda: bits.astype(dtype)
        return lambda: self.decode(choices)

    def decode(self, choices: Ints) -> Any:
        """The action for (heads,) choices, or the batch of actions for (rows, heads)."""
        pairs = zip(self._parts, self._spans, strict=True)
        return join(self.space, (part.decode(choices[..., span]) for part, span in pairs))

    def encode(self, action: Any, field: str) -> Ints:
        """The choices that make up an action."""
        pairs = zip(self._parts, split(self.space, action, field), strict=True)
        return np.concatenate([part.encode(value, name) for part, (name, value) in pairs])

    def allowed(self, mask: Any, field: str) -> Bools:
        """The options that a mask in the form of Gymnasium's `space.sample(mask=...)` leaves."""
        pairs = zip(self._parts, split(self.space, mask, field), strict=True)
        return np.concatenate([part.allowed(value, name) for part, (name, value) in pairs])


class _Part:
    """The heads of one leaf space. Option k of a head stands for low + k * spacing."""

    def __init__(self, leaf: Leaf) -> None:
        self.leaf = leaf
        self.shape = shape_of(leaf)
        self.dtype = np.dtype(leaf.dtype)
        self.is_box = isinstance(leaf, spaces.Box)
        self.low, self.high = _closed(*extent(leaf))
        width = self.high - self.low
        if self.dtype.kind == "f":
            sizes = np.where(width > 0, BOX_LEVELS, 1)
        else:
            sizes = np.minimum(width + 1, BOX_LEVELS if self.is_box else math.inf)
        self.sizes: Ints = sizes.astype(np.int64)
        self.spacing = np.where(width > 0, width, 1) / np.maximum(self.sizes - 1, 1)

    def decode(self, choices: Ints) -> Any:
        values = np.minimum(self.low + choices * self.spacing, self.high)
        if self.dtype.kind != "f":
            values = np.rint(values)
        action = values.astype(self.dtype).reshape(choices.shape[:-1] + self.shape)
        return action[()] if isinstance(self.leaf, spaces.Discrete) else action

    def encode(self, action: Any, field: str) -> Ints:
        steps = (numbers(action, field, self.shape).ravel() - self.low) / self.spacing
        nearest = np.clip(np.rint(steps), 0, self.sizes - 1)
        if not np.all(np.isfinite(steps) if self.is_box else nearest == steps):
            raise DataError(f"{field} is {action!r}, which is not an action of {self.leaf}")
        return np.asarray(nearest, np.int64)

    def allowed(self, mask: Any, field: str) -> Bools:
        if mask is None:
            return np.ones(self.sizes.sum(), bool)
        if self.is_box:
            raise DataError(f"{field} must be None: a Box action cannot be masked")
        if isinstance(self.leaf, spaces.MultiBinary):
            forced = numbers(mask, field, self.shape).ravel()
            off, on, free = forced == 0, forced == 1, forced == 2
            if not np.all(off | on | free):
                raise DataError(f"{field} must hold 0 (force off), 1 (force on) or 2 (free)")
            return np.column_stack([~on, ~off]).ravel()
        flags = _flags(mask, self.sizes.reshape(self.shape), field)
        allowed: Bools = flags == 1
        if np.count_nonzero(flags) != np.count_nonzero(allowed):
            raise DataError(f"{field} must hold 1 (allowed) or 0 (forbidden), not {mask!r:.80}")
        return allowed


def _flags(mask: Any, sizes: Ints, field: str) -> Any:
    """One array from a mask that nests as `sizes` does."""
    if sizes.ndim == 0:
        return numbers(mask, field, (int(sizes),))
    if not hasattr(mask, "__len__") or len(mask) != len(sizes):
        raise DataError(f"{field} must be a tuple of {len(sizes)} masks, one for each action")
    return np.concatenate([_flags(mask[i], size, f"{field}[{i}]") for i, size in enumerate(sizes)])


def _closed(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Replace a missing bound by -1 or 1, or by one that lies 2 from the other bound."""
    no_low, no_high = low <= -UNBOUNDED, high >= UNBOUNDED
    low = np.where(no_low, np.where(no_high, -1.0, high - 2), low)
    return low, np.where(no_high, low + 2, high)
