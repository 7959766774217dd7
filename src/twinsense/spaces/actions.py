"""An action as one choice from each of several heads."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
from twinsense.formats.policy import StoredActions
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
MOST_IN_ONE_HEAD = 256  # values of an integer Box
LARGEST_BASE = 16  # of the digits of one that has more
UNBOUNDED_INTEGER = 2**53  # from here on, floats no longer count in ones


class Actions:
    """The layout of an action space. Options are numbered across all heads.

    Each element of the space is a head: a switch with two options, a one-of-K choice, or a
    `Box` element cut into at most `levels` evenly spaced ones. Without `levels`, a float gets 11,
    and an integer all of its values: if those are many, with one head for each digit.
    """

    def __init__(self, space: Space, levels: int | None = None) -> None:
        self.space = space
        self.parts = [Part(leaf, levels) for _, leaf in leaves(space, "action")]
        counts = [len(part.sizes) for part in self.parts]
        if not sum(counts):
            raise TwinsenseError(f"the action space {space} is empty; give it an action")
        ends = np.cumsum(counts)
        self._spans = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
        self.sizes: Ints = np.concatenate([part.sizes for part in self.parts])  # (heads,)
        self.ordered: Bools = np.repeat([part.is_box for part in self.parts], counts)  # (heads,)
        self.options = int(self.sizes.sum())
        self.all_bits = all(isinstance(part.leaf, spaces.MultiBinary) for part in self.parts)

    def reader(self, choices: Ints) -> Callable[[], Any]:
        """A function that makes a new action from what `choices` holds at the time."""
        if isinstance(self.space, spaces.Discrete):
            start, scalar = int(self.space.start), self.parts[0].dtype.type
            return lambda: scalar(choices.item() + start)
        if isinstance(self.space, spaces.MultiBinary):
            bits, dtype = choices.reshape(self.space.shape), self.parts[0].dtype
            return lambda: bits.astype(dtype)
        return lambda: self.decode(choices)

    def decode(self, choices: Ints) -> Any:
        """The action for (heads,) choices, or the batch of actions for (rows, heads)."""
        pairs = zip(self.parts, self._spans, strict=True)
        return join(self.space, (part.decode(choices[..., span]) for part, span in pairs))

    def encode(self, action: Any, field: str) -> Ints:
        """The choices that make up an action."""
        pairs = zip(self.parts, split(self.space, action, field), strict=True)
        return np.concatenate([part.encode(value, name) for part, (name, value) in pairs])

    def stored(self) -> StoredActions:
        """What `decode` does, as plain data."""
        parts = self.parts
        firsts = np.cumsum([0, *(len(part.low) for part in parts)])
        return StoredActions(
            sizes=self.sizes,
            element=np.concatenate([firsts[i] + part.elements for i, part in enumerate(parts)]),
            place_value=np.concatenate([part.place_values for part in parts]),
            low=np.concatenate([part.low for part in parts]),
            high=np.concatenate([part.high for part in parts]),
            spacing=np.concatenate([part.spacing for part in parts]),
            whole=np.repeat([part.dtype.kind != "f" for part in parts], np.diff(firsts)),
        )


class Part:
    """The heads of one leaf space.

    An element's value is low + rank * spacing, and the choices of its heads are the rank's digits.
    """

    def __init__(self, leaf: Leaf, levels: int | None) -> None:
        self.leaf = leaf
        self.shape = shape_of(leaf)
        self.dtype = np.dtype(leaf.dtype)
        self.is_box = isinstance(leaf, spaces.Box)
        self.low, self.high = _closed(*extent(leaf))
        self._start = np.ravel(getattr(leaf, "start", 0)).astype(np.int64)
        width = self.high - self.low
        if self.dtype.kind == "f":
            ranks = np.where(width > 0, levels or BOX_LEVELS, 1)
        else:
            ranks = np.minimum(width + 1, levels if levels and self.is_box else math.inf)
        self.ranks: Ints = ranks.astype(np.int64)  # (elements,)
        self.spacing = np.where(width > 0, width, 1) / np.maximum(self.ranks - 1, 1)

        one_head = levels or not self.is_box
        digits = [[count] if one_head else _digits(count) for count in self.ranks.tolist()]
        self.sizes: Ints = np.array([size for sizes in digits for size in sizes], np.int64)
        self.options = int(self.sizes.sum())
        self.elements = np.repeat(np.arange(len(digits)), list(map(len, digits)))  # (heads,)
        self._first_heads = np.searchsorted(self.elements, np.arange(len(digits)))  # (elements,)
        self.place_values = np.array(  # (heads,)
            [math.prod(sizes[i + 1 :]) for sizes in digits for i in range(len(sizes))], np.int64
        )

    def decode(self, choices: Ints) -> Any:
        """The value for (heads,) choices, or the batch of them for (rows, heads)."""
        values = self._measure(choices) if self.is_box else choices + self._start
        action = values.astype(self.dtype).reshape(choices.shape[:-1] + self.shape)
        return action[()] if isinstance(self.leaf, spaces.Discrete) else action

    def encode(self, action: Any, field: str) -> Ints:
        """The choices for a value, or in a `Box` for the nearest that there is."""
        steps = (numbers(action, field, self.shape).ravel() - self.low) / self.spacing
        nearest = np.clip(np.rint(steps), 0, self.ranks - 1)
        if not np.all(np.isfinite(steps) if self.is_box else nearest == steps):
            raise DataError(f"{field} is {action!r}, which is not an action of {self.leaf}")
        ranks: Ints = nearest.astype(np.int64)
        if len(self.sizes) > len(self.ranks):
            return ranks[self.elements] // self.place_values % self.sizes
        return ranks

    def _measure(self, choices: Ints) -> Any:
        ranks = choices
        if len(self.sizes) > len(self.ranks):
            ranks = np.add.reduceat(choices * self.place_values, self._first_heads, axis=-1)
        values = np.minimum(self.low + ranks * self.spacing, self.high)
        return values if self.dtype.kind == "f" else np.rint(values)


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


def _digits(count: int) -> list[int]:
    """The sizes of heads that can count to `count`, the most significant first."""
    if count <= MOST_IN_ONE_HEAD:
        return [count]
    heads = 1
    while LARGEST_BASE**heads < count:
        heads += 1
    base = next(base for base in range(2, LARGEST_BASE + 1) if base**heads >= count)
    return [-(-count // base ** (heads - 1))] + [base] * (heads - 1)


def _closed(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """An agent saved by 0.1.0 can lack a bound. It acts in -1..1, or within 2 of its other one."""
    no_low, no_high = low <= -UNBOUNDED, high >= UNBOUNDED
    low = np.where(no_low, np.where(no_high, -1.0, high - 2), low)
    return low, np.where(no_high, low + 2, high)
