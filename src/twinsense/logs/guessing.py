"""The action space that a log's own values suggest."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from twinsense.errors import TwinsenseError
from twinsense.jit import Ints
from twinsense.logs.columns import Column, Columns
from twinsense.logs.matching import position
from twinsense.spaces.leaves import Space, shape_of

MOST_CHOICES = 16  # whole numbers that span more are a quantity


class _Span(NamedTuple):
    low: float
    high: float
    is_choice: bool


def action_space(actions: Columns, rows: Ints, limits: Mapping[str, tuple[float, float]]) -> Space:
    """Switches, choices, or quantities in the range that these rows cover or `limits` gives."""
    spans, names = [_span(column[rows]) for column in actions.values], list(actions.names)
    for name, (low, high) in limits.items():
        if not -math.inf < low < high < math.inf:
            raise TwinsenseError(f"the range of {name!r} must be finite, with low below high")
        spans[position(name, names, "action")] = _Span(low, high, is_choice=False)
    kinds = {span.is_choice for span in spans}
    if actions.names.given and len(kinds) > 1:
        parts = (_leaf([span], ()) for span in spans)
        return spaces.Dict(list(zip(names, parts, strict=True)))
    if actions.names.given and len(spans) == 1:
        return _leaf(spans, ())
    return _fill(actions.form, spans)


def _span(values: Column) -> _Span:
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind == "f" and np.any(values != np.rint(values)):
        return _Span(low, high, is_choice=False)
    if low >= 0 and high <= 1:
        return _Span(0, 1, is_choice=True)
    return _Span(low, high, is_choice=high - low > 0 and max(-low, high) < MOST_CHOICES)


def _fill(form: Space, spans: list[_Span]) -> Space:
    """A space that nests as `form` does. It uses up the first of `spans`."""
    if isinstance(form, spaces.Dict):
        return spaces.Dict([(key, _fill(part, spans)) for key, part in form.items()])
    if isinstance(form, spaces.Tuple):
        return spaces.Tuple([_fill(part, spans) for part in form])
    assert isinstance(form, spaces.Box)
    return _leaf([spans.pop(0) for _ in range(form.low.size)], shape_of(form))


def _leaf(spans: list[_Span], shape: tuple[int, ...]) -> Space:
    low, high, is_choice = (np.reshape(each, shape or (1,)) for each in zip(*spans, strict=True))
    if not is_choice.all():
        return spaces.Box(low.astype(float), high.astype(float), dtype=np.float64)
    start, counts = low.astype(np.int64), (high - low + 1).astype(np.int64)
    if not shape:
        return spaces.Discrete(counts.item(), start=start.item())
    if np.all((start == 0) & (counts == 2)):
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    return spaces.MultiDiscrete(counts, start=start)
