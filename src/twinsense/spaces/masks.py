"""Masks, in each form in which environments give them, as one flag for each option."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sized
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
from twinsense.formats.spaces import Gates
from twinsense.jit import Bools, Ints
from twinsense.spaces import leeway
from twinsense.spaces.actions import Actions, Part
from twinsense.spaces.leaves import Space, extent, join, leaves, numbers, shape_of, split, unflatten

KEY = "action_mask"
"""What a mask is called in an `info`, or in a `Dict` observation."""

_OBSERVED = f"observation[{KEY!r}]"

Reader: TypeAlias = Callable[..., Any]


class Masks:
    """Reads two forms of mask.

    That of Gymnasium's `space.sample(mask=...)` nests as the action does. That of sb3-contrib is
    flat: one flag for each option, head after head, so that a switch has two. A `Box` has the
    first form alone, and its mask is (low, high).
    """

    def __init__(self, observation_space: Space, actions: Actions) -> None:
        self.actions = actions
        self._can_be_flat = not actions.ordered.any()
        self._observations: Any = observation_space
        self._space: Any = mask_space(observation_space)
        self.misfit = None if self._space is None else self._misfit()
        self.observed = self._space is not None and not self.misfit
        """Whether observations carry a mask."""

    def allowed(self, mask: Any, field: str, batch: tuple[int, ...] = ()) -> Bools:
        """The (options,) that a mask in either form leaves. Bounds can be for a whole `batch`."""
        actions = self.actions
        if self._can_be_flat and _is_flat(mask, actions.options):
            return _truths(numbers(mask, field, (actions.options,)), field)
        allowed = np.empty((*batch, actions.options), bool)
        start, masks = 0, split(actions.space, mask, field)
        for part, (name, own) in zip(actions.parts, masks, strict=True):
            flags = True if own is None else _of_part(part, own, name, batch)
            allowed[..., start : start + part.options] = flags
            start += part.options
        return allowed

    def flat(self, mask: Any, field: str, batch: tuple[int, ...] = ()) -> Bools:
        """A mask, or a batch of them, that must be in sb3-contrib's form, of any shape."""
        if not self._can_be_flat:
            raise DataError(f"{field} gives flags, but the mask of a Box action is (low, high)")
        flags, shape = numbers(mask, field), (*batch, self.actions.options)
        if flags.size != np.prod(shape):
            raise DataError(
                f"{field} has shape {flags.shape}, but {self.actions.space} needs {shape}: "
                "a flag for each option, head after head, and for a switch two (off, on)"
            )
        return _truths(flags.reshape(shape), field)

    def for_step(self, observation: Any, mask: Any, field: str) -> Bools:
        """What both a mask and a well-formed observation's own leave."""
        if not self.observed:
            return self.allowed(mask, field)
        own = self.allowed(observation[KEY], _OBSERVED)
        return own if mask is None else own & self.allowed(mask, field)

    def for_batch(self, observations: Any, mask: Any, rows: int) -> Bools:
        """As `for_step`, with one mask for all rows or one for each: (1 or rows, options)."""
        allowed: Bools = self._shared_or_each(self.allowed, self.each, mask, rows)
        if not self.observed:
            return allowed
        own = observations[KEY]
        if isinstance(self._space, spaces.Dict | spaces.Tuple):
            columns = [column for _, column in split(self._space, own, _OBSERVED)]
            own = [join(self._space, iter(row)) for row in zip(*columns, strict=True)]
        return allowed & self.each(own, _OBSERVED)

    def each(self, masks: Any, field: str) -> Bools:
        """The (rows, options) that a sequence of masks leaves."""
        flat = isinstance(masks, np.ndarray) and masks.shape[1:] == (self.actions.options,)
        if flat and self._can_be_flat and masks.dtype != object:
            return _truths(numbers(masks, field), field)
        rows = [self.allowed(mask, f"{field}[{row}]") for row, mask in enumerate(masks)]
        return np.array(rows, bool).reshape(len(rows), self.actions.options)

    def leeway(self, mask: Any, guide: Any) -> Ints:
        """A step's bounds and guide: (3, heads)."""
        given = leeway.bounded(self.actions, mask, "mask")
        if guide is not None:
            given[leeway.GUIDE] = self.actions.encode(guide, "guide")
        return given

    def leeways(self, mask: Any, guides: Any, rows: int) -> Ints:
        """With one mask for all rows or one for each, and a batch of guides: (rows, 3, heads)."""
        one = functools.partial(leeway.bounded, self.actions)
        given: Ints = one(None, "mask", (rows,))
        given[:] = self._shared_or_each(one, self.bounds_of_each, mask, rows)
        if guides is not None:
            given[:, leeway.GUIDE] = self.actions.encode(guides, "guide", (rows,))
        return given

    def bounds_of_each(self, masks: Any, field: str) -> Ints:
        """The (rows, 3, heads) leeways that a sequence of masks leaves."""
        leeways = leeway.bounded(self.actions, None, field, (len(masks),))
        for row, mask in enumerate(masks):
            leeways[row] = leeway.bounded(self.actions, mask, f"{field}[{row}]")
        return leeways

    def _shared_or_each(self, one: Reader, each: Reader, mask: Any, rows: int) -> Any:
        """Two rows' bounds can look like one (low, high), so with a `Box` the type decides."""
        if not self._can_be_flat:
            listed = not isinstance(mask, tuple) and self._lists_masks(mask) and len(mask) == rows
            return each(mask, "mask") if listed else one(mask, "mask", (rows,))
        try:
            return one(mask, "mask")[None]
        except DataError:
            if not self._lists_masks(mask) or len(mask) != rows:
                raise
        return each(mask, "mask")

    def _lists_masks(self, masks: Any) -> bool:
        """A tuple of anything but flat masks is one mask, that nests as the action does."""
        if isinstance(masks, tuple):
            return all(_is_flat(mask, self.actions.options) for mask in masks)
        listed = isinstance(masks, list) or np.ndim(masks) > 0
        return listed and not any(map(_is_number, masks[:1]))

    @functools.cached_property
    def gates(self) -> Gates | None:
        """The observations' mask as plain data, found by trying each element at 0 and at 1."""
        if not self.observed:
            return None
        before = itertools.takewhile(lambda key: key != KEY, self._observations)
        first = sum(_size(self._observations[key]) for key in before)
        ones, sensors = np.ones(_size(self._space), int), np.zeros(self.actions.options, np.int64)
        at_one = self._allowed_by(ones)
        for element in range(len(ones)):
            changes = self._allowed_by(ones * (np.arange(len(ones)) != element)) != at_one
            sensors[changes] = first + element
        return Gates(sensors=sensors, closed_at=(~at_one).astype(float))

    def _allowed_by(self, elements: Ints) -> Bools:
        parts = iter(unflatten(self._space, elements))
        return self.allowed(join(self._space, parts), _OBSERVED)

    def _misfit(self) -> TwinsenseError | None:
        """Why the observations' `action_mask` cannot be a mask for these actions, if it cannot."""
        ones = (
            np.ones(shape_of(leaf), bool if np.all(extent(leaf)[1] <= 1) else int)
            for _, leaf in leaves(self._space, "observation")
        )
        try:
            if not self._can_be_flat:
                raise DataError(f"{_OBSERVED} cannot bound a Box action: pass mask=(low, high)")
            self.allowed(join(self._space, ones), _OBSERVED)
        except DataError as error:
            return TwinsenseError(f"{error}. If {KEY!r} is not a mask, give it another key")
        return None


def check_observed(observation_space: Space, action_space: Space) -> Masks | None:
    """What reads the observations' mask, if they carry one. Refuses a false `action_mask`."""
    if mask_space(observation_space) is None:
        return None
    masks = Masks(observation_space, Actions(action_space))
    if masks.misfit:
        raise masks.misfit
    return masks


def mask_space(observations: Space | None) -> Space | None:
    """The part of an observation space that holds a mask, if there is one."""
    return observations.spaces.get(KEY) if isinstance(observations, spaces.Dict) else None


def _size(space: Space) -> int:
    return sum(math.prod(shape_of(leaf)) for _, leaf in leaves(space, "observation"))


def _of_part(part: Part, mask: Any, field: str, batch: tuple[int, ...]) -> Bools:
    if part.is_box:
        return _of_box(part, mask, field, batch)
    if _is_flat(mask, part.options):
        return _truths(numbers(mask, field, (part.options,)), field)
    if isinstance(part.leaf, spaces.MultiBinary):
        return _of_switches(numbers(mask, field, part.shape).ravel(), field)
    return _truths(_joined(mask, part.sizes.reshape(part.shape), field), field)


def _of_box(part: Part, mask: Any, field: str, batch: tuple[int, ...]) -> Bools:
    """A continuous head's marks stay open: its bounds are in the step's leeway."""
    if part.all_continuous:
        leeway.read_bounds(part, mask, field, batch)
        return np.array(True)
    heads = np.repeat(np.arange(len(part.sizes)), part.sizes)
    levels = np.arange(part.options) - (np.cumsum(part.sizes) - part.sizes)[heads]
    ends = leeway.choices_within(part, mask, field, batch)[..., heads]
    within = (levels >= ends[..., leeway.LOW, :]) & (levels <= ends[..., leeway.HIGH, :])
    return np.asarray(within | (part.highest >= part.sizes)[heads])


def _of_switches(forced: Any, field: str) -> Bools:
    if forced.dtype == bool:
        raise DataError(
            f"{field} has only True or False for each switch, which would force every one. Give "
            "each 0 (force off), 1 (force on) or 2 (free), or two flags: may be off, may be on"
        )
    off, on, free = forced == 0, forced == 1, forced == 2
    if not np.all(off | on | free):
        raise DataError(f"{field} must hold 0 (force off), 1 (force on) or 2 (free)")
    return np.column_stack([~on, ~off]).ravel()


def _joined(mask: Any, sizes: Ints, field: str) -> Any:
    """One array from a mask that nests as `sizes` does."""
    if sizes.ndim == 0:
        return numbers(mask, field, (int(sizes),))
    if not isinstance(mask, Sized) or isinstance(mask, Mapping) or len(mask) != len(sizes):
        raise DataError(
            f"{field} must be a tuple of {len(sizes)} masks, one for each action, "
            f"or a flag for each of the {sizes.sum()} options"
        )
    parts: Any = mask
    return np.concatenate([_joined(parts[i], n, f"{field}[{i}]") for i, n in enumerate(sizes)])


def _truths(flags: Any, field: str) -> Bools:
    allowed: Bools = np.equal(flags, 1, order="C")
    if np.count_nonzero(flags) != np.count_nonzero(allowed):
        raise DataError(f"{field} must hold 1 (allowed) or 0 (forbidden), not {flags!s:.80}")
    return allowed


def _is_flat(mask: Any, options: int) -> bool:
    if isinstance(mask, np.ndarray):
        return bool(mask.shape == (options,))
    return isinstance(mask, list | tuple) and len(mask) == options and _is_number(mask[0])


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.generic)
