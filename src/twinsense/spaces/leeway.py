"""What a step is told beside its mask: bounds for continuous heads, and a guide's action."""

from collections.abc import Sized
from typing import Any

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Floats, Ints
from twinsense.spaces.actions import Actions, Part
from twinsense.spaces.leaves import numbers, split

LOW, HIGH, GUIDE = range(3)
"""The rows of a leeway, which holds a choice of each kind for each head."""
UNGUIDED = -1


def free(highest: Ints) -> Ints:
    """The leeway of heads with these highest choices, no bounds and no guide."""
    return np.stack([np.zeros_like(highest), highest, np.full_like(highest, UNGUIDED)])


def bounded(actions: Actions, mask: Any, field: str, batch: tuple[int, ...] = ()) -> Ints:
    """The (*batch, 3, heads) leeway that a mask gives, with no guide."""
    leeway = np.zeros((*batch, 3, len(actions.highest)), np.int64)
    leeway[..., HIGH, :], leeway[..., GUIDE, :] = actions.highest, UNGUIDED
    if mask is not None:
        masks = split(actions.space, mask, field)
        for part, heads, (name, own) in zip(actions.parts, actions.spans, masks, strict=True):
            if own is not None and part.any_continuous:
                leeway[..., :GUIDE, heads] = choices_within(part, own, name, batch)
    return leeway


def choices_within(part: Part, mask: Any, field: str, batch: tuple[int, ...]) -> Ints:
    """Each element's lowest and highest choice under a `Box`'s mask: (*batch, 2, heads)."""
    bounds = read_bounds(part, mask, field, batch)
    choices = part.between(bounds)
    if np.count_nonzero(closed := choices[..., LOW, :] > choices[..., HIGH, :]):
        raise _refusal(part, bounds, closed, field)
    return choices


def read_bounds(part: Part, mask: Any, field: str, batch: tuple[int, ...]) -> Floats:
    """(low, high) as (*batch, 2, heads). Each is None, a number, an action or a batch of them."""
    if not (np.iterable(mask) and isinstance(mask, Sized) and len(mask) == 2):
        raise DataError(f"{field} must be (low, high), the bounds of {part.leaf} for this step")
    bounds = np.empty((*batch, 2, len(part.low)))
    for side, (given, unbounded) in enumerate(zip(mask, (-np.inf, np.inf), strict=True)):
        values = numbers(unbounded if given is None else given, f"{field}[{side}]")
        if values.shape not in ((), part.shape, batch + part.shape):
            raise DataError(
                f"{field}[{side}] has shape {values.shape}; "
                f"give one number, or bounds of shape {batch + part.shape}"
            )
        bounds[..., side, :] = values.reshape(-1, len(part.low)) if values.ndim else values
    in_order = bounds[..., LOW, :] <= bounds[..., HIGH, :]
    if np.count_nonzero(in_order) < in_order.size:
        raise _refusal(part, bounds, ~in_order, field)
    return bounds


def _refusal(part: Part, bounds: Floats, closed: Any, field: str) -> DataError:
    *row, element = np.argwhere(closed)[0]
    low, high = bounds[*row, :, element]
    if np.isnan([low, high]).any():
        return DataError(f"{field} holds nan; give a number, or None for no bound")
    where = f"element {element} of " * (len(part.low) > 1)
    return DataError(
        f"{field} allows no action: {where}{part.leaf} has no "
        f"{'value' if part.all_continuous else 'level'} from {low} to {high}; widen the bounds"
    )
