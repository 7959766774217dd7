"""Taking nested spaces, and values in them, apart and putting them back together."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from twinsense.errors import DataError, TwinsenseError

Space: TypeAlias = spaces.Space[Any]
Leaf: TypeAlias = spaces.Box | spaces.Discrete[Any] | spaces.MultiDiscrete | spaces.MultiBinary
Nest: TypeAlias = "spaces.Dict | spaces.Tuple[Any]"
LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)

UNBOUNDED = 1e30
"""Bounds this wide, such as float32's 3.4e38, stand for no bound."""


def leaves(space: Space, role: str, path: str = "") -> Iterator[tuple[str, Leaf]]:
    """The array-like spaces inside `space`, in order, each with its dotted path."""
    if isinstance(space, LEAVES):
        yield path, space
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in _children(space):
            yield from leaves(child, role, f"{path}.{key}" if path else str(key))
    else:
        raise TwinsenseError(
            f"no agent can serve the {role} space {space!r}; wrap the environment so that it uses "
            "Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them"
        )


def split(space: Space, value: Any, field: str) -> Iterator[tuple[str, Any]]:
    """The part of `value` that belongs to each leaf, with its name for messages."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield field, value
        return
    if value is not None:
        _check_nesting(space, value, field)
    for key, child in _children(space):
        yield from split(child, None if value is None else value[key], f"{field}[{key!r}]")


def join(space: Space, parts: Iterator[Any]) -> Any:
    """The reverse of `split`."""
    if isinstance(space, spaces.Dict):
        return {key: join(child, parts) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(join(child, parts) for child in space)
    return next(parts)


def unflatten(space: Space, flat: NDArray[Any]) -> list[NDArray[Any]]:
    """Each leaf's part of (..., elements), in that leaf's shape. Those of one row are views."""
    shapes = [shape_of(leaf) for _, leaf in leaves(space, "given")]
    chunks = np.split(flat, np.cumsum(list(map(math.prod, shapes)))[:-1], axis=-1)
    pairs = zip(chunks, shapes, strict=True)
    return [chunk.reshape(flat.shape[:-1] + shape) for chunk, shape in pairs]


def shape_of(leaf: Leaf) -> tuple[int, ...]:
    """The shape of one value."""
    return leaf.shape or ()


def extent(leaf: Leaf) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each element's lowest and highest value, flattened."""
    if isinstance(leaf, spaces.Box):
        # An integer Box stores a missing bound as the most extreme integer.
        low = np.where(leaf.bounded_below, leaf.low.astype(float), -np.inf)
        high = np.where(leaf.bounded_above, leaf.high.astype(float), np.inf)
        return low.ravel(), high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape).ravel(), np.ones(leaf.shape).ravel()
    count = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    low = np.ravel(leaf.start).astype(float)
    return low, low + np.ravel(count) - 1


def numbers(value: Any, field: str, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """`value` as an array of real numbers, of the given shape if there is one."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise DataError(f"{field} has rows of unequal length; pass an array") from None
    if array.dtype.kind not in "fiub":
        raise DataError(f"{field} must hold real numbers, not {value!r:.80}")
    if shape is not None and array.shape != shape:
        raise DataError(f"{field} has shape {array.shape}, but its space needs shape {shape}")
    return array


def _children(space: Nest) -> Iterator[tuple[Any, Space]]:
    return iter(space.items()) if isinstance(space, spaces.Dict) else enumerate(space)


def _check_nesting(space: Nest, value: Any, field: str) -> None:
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping) or value.keys() != space.keys():
            found = list(value) if isinstance(value, Mapping) else type(value).__name__
            raise DataError(f"{field} must be a dict with keys {list(space)}, not {found}")
    elif not (isinstance(value, tuple | list) or np.ndim(value)) or len(value) != len(space):
        raise DataError(f"{field} must be a tuple of {len(space)} parts, not {value!r:.80}")
