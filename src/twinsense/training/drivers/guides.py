"""What `train` and `evaluate` take as a guide."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from twinsense.errors import TwinsenseError

Guide: TypeAlias = Callable[[Any], Any]
"""From an observation to what the plant's present controller would do."""


def one_each(guide: Guide | Sequence[Guide], units: int) -> list[Guide]:
    """A controller has a state, so one that is to serve several units is copied for each."""
    if callable(guide):
        try:
            return [guide] if units == 1 else [copy.deepcopy(guide) for _ in range(units)]
        except (TypeError, copy.Error) as error:
            raise TwinsenseError(
                f"the guide cannot be copied for each unit ({error}); pass a list of {units}"
            ) from None
    if not (isinstance(guide, Sequence) and all(map(callable, guide))):
        raise TwinsenseError(
            f"guide must be a function from an observation to an action, not {guide!r:.80}"
        )
    if len(guide) != units:
        raise TwinsenseError(f"there must be a guide for each unit: {units}, not {len(guide)}")
    return list(guide)
