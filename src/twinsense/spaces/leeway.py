"""What a step is told beside its mask: bounds for continuous heads, and a guide's action."""

from collections.abc import Sized
from typing import Any

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Ints
from twinsense.spaces.actions import Actions, Part
from twinsense.spaces.leaves import numbers, split

LOW, HIGH, GUIDE = range(3)
"""The rows of a leeway, which holds a choice of each kind for each head."""
UNGUIDED = -1


def free(highest: Ints) -> Ints:
    """The leeway of heads with these highest choices, no bounds and no guide."""
    return np.stack([np.zeros_like(highest), highest, np.full_like(highest, UNGUIDED)])


def bounded(actions: Actions, mask: Any, field: str) -> Ints:
    """The leeway that a mask gives, with no guide."""
    leeway = free(actions.highest)
    if mask is not None and actions.continuous.any():
        pairs = zip(actions.parts, split(actions.space, mask, field), strict=True)
        leeway[:GUIDE] = np.hstack([bounds(part, value, name) for part, (name, value) in pairs])
    return leeway


def bounds(part: Part, mask: Any, field: str) -> tuple[Ints, Ints]:
    """Each element's lowest and highest choice, from a `Box`'s mask: (low, high)."""
    if mask is None or not part.is_box:
        return np.zeros_like(part.highest), part.highest
    if not (isinstance(mask, Sized | np.ndarray) and np.iterable(mask) and len(mask) == 2):
        raise DataError(f"{field} must be (low, high), the bounds of {part.leaf} for this step")
    low, high = (
        own if given is None else _spread(given, part, f"{field}[{side}]")
        for side, (given, own) in enumerate(zip(mask, (part.low, part.high), strict=True))
    )
    first, last = part.between(low, high)
    if np.any(first > last) or np.any(low > high):
        raise DataError(
            f"{field} allows no action: {part.leaf} has no "
            f"{'value' if part.all_continuous else 'level'} from {low} to {high}; widen the bounds"
        )
    return first, last


def _spread(bound: Any, part: Part, field: str) -> Any:
    """One number serves for every element."""
    values = numbers(bound, field, part.shape if np.ndim(bound) else ()).astype(float)
    if np.isnan(values).any():
        raise DataError(f"{field} is {bound!r}; give a number, or None for no bound")
    return values.ravel()
