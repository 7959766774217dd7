"""Spaces as plain JSON values, for checkpoints."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from twinsense.spaces.keys import describe_key, rebuild_key
from twinsense.spaces.leaves import Space


def describe(space: Space) -> dict[str, Any]:
    """What `rebuild` needs to make an equal space."""
    if isinstance(space, spaces.Dict):
        parts = [[describe_key(key), describe(part)] for key, part in space.items()]
        return {"type": "Dict", "parts": parts}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [describe(part) for part in space]}
    dtype = str(space.dtype)
    if isinstance(space, spaces.Box):
        low = _spelled(space.low, space.bounded_below, "-inf")
        high = _spelled(space.high, space.bounded_above, "inf")
        return {"type": "Box", "shape": space.shape, "dtype": dtype, "low": low, "high": high}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start), "dtype": dtype}
    if isinstance(space, spaces.MultiDiscrete):
        counts = {"n": space.nvec.tolist(), "start": space.start.tolist()}
        return {"type": "MultiDiscrete", "dtype": dtype} | counts
    assert isinstance(space, spaces.MultiBinary)
    return {"type": "MultiBinary", "n": space.n}


def rebuild(description: dict[str, Any]) -> Space:
    """The space that `describe` was given."""
    match description:
        case {"type": "Dict", "parts": parts}:
            return spaces.Dict([(rebuild_key(key), rebuild(part)) for key, part in parts])
        case {"type": "Tuple", "parts": parts}:
            return spaces.Tuple([rebuild(part) for part in parts])
        case {"type": "Box", "low": low, "high": high, "shape": shape, "dtype": dtype}:
            return _box(low, high, shape, dtype)
        case {"type": "Discrete", "n": count, "start": start, "dtype": dtype}:
            return spaces.Discrete(count, start=start, dtype=dtype)
        case {"type": "MultiDiscrete", "n": counts, "start": start, "dtype": dtype}:
            return spaces.MultiDiscrete(counts, dtype=dtype, start=start)
        case {"type": "MultiBinary", "n": shape}:
            return spaces.MultiBinary(shape)
    raise ValueError(f"{description!r:.80} describes no space")


def _spelled(values: NDArray[Any], bounded: NDArray[np.bool_], infinity: str) -> list[Any]:
    """JSON has no infinity, so it is spelled out."""
    return np.where(bounded & np.isfinite(values), values.astype(object), infinity).ravel().tolist()


def _box(low: list[Any], high: list[Any], shape: list[int], dtype: Any) -> spaces.Box:
    """Gymnasium takes an infinite bound only among floats, which would round large integers."""
    limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
    extremes = {"-inf": limits.min, "inf": limits.max} if limits else {}
    lowest, highest = (
        np.array([extremes.get(value, value) for value in bound], dtype).reshape(shape)
        for bound in (low, high)
    )
    box = spaces.Box(lowest, highest, dtype=dtype)
    box.bounded_below = np.reshape([value != "-inf" for value in low], shape).astype(bool)
    box.bounded_above = np.reshape([value != "inf" for value in high], shape).astype(bool)
    return box
