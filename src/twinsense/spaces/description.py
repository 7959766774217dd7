"""Spaces as plain JSON values, for checkpoints."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from twinsense.spaces.leaves import Space


def describe(space: Space) -> dict[str, Any]:
    """What `rebuild` needs to make an equal space."""
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "parts": [[key, describe(part)] for key, part in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [describe(part) for part in space]}
    dtype = str(space.dtype)
    if isinstance(space, spaces.Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {"type": "Box", "shape": space.shape, "dtype": dtype} | bounds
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
            return spaces.Dict([(key, rebuild(part)) for key, part in parts])
        case {"type": "Tuple", "parts": parts}:
            return spaces.Tuple([rebuild(part) for part in parts])
        case {"type": "Box", "low": low, "high": high, "shape": shape, "dtype": dtype}:
            low, high = (np.array(bound, dtype).reshape(shape) for bound in (low, high))
            return spaces.Box(low, high, dtype=dtype)
        case {"type": "Discrete", "n": count, "start": start, "dtype": dtype}:
            return spaces.Discrete(count, start=start, dtype=dtype)
        case {"type": "MultiDiscrete", "n": counts, "start": start, "dtype": dtype}:
            return spaces.MultiDiscrete(counts, dtype=dtype, start=start)
        case {"type": "MultiBinary", "n": shape}:
            return spaces.MultiBinary(shape)
    raise ValueError(f"{description!r:.80} describes no space")


def _bound(values: NDArray[Any]) -> list[Any]:
    """JSON has no infinity, so it is spelled "inf"."""
    return [value if np.isfinite(value) else str(value) for value in values.ravel().tolist()]
