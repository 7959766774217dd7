"""What training and evaluation report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinsense.jit import Floats, Ints

WINDOW = 20
"""A threshold is reached when the mean return of this many latest episodes reaches it."""


class Episode(NamedTuple):
    """A finished episode, as a callback gets it."""

    number: int  # from 0, within this call
    total_reward: float
    length: int
    steps: int  # taken in this call so far


@dataclass(frozen=True, eq=False)
class History:
    """The episodes that one call finished."""

    returns: Floats
    lengths: Ints
    steps: int
    """All the steps that the call took, those of an unfinished last episode included."""
    cut: int = 0
    """How many episodes `evaluate` had to end because the environment did not."""

    def steps_to(self, threshold: float) -> float:
        """The steps after which the last 20 returns first averaged `threshold`, or infinity.

        >>> History(np.arange(30.0), np.full(30, 10), 300).steps_to(12.5)
        230
        """
        reached = np.flatnonzero(running_mean(self.returns) >= threshold)
        return int(self.lengths[: reached[0] + WINDOW].sum()) if len(reached) else np.inf


def running_mean(returns: Floats) -> Floats:
    """The mean of each full window of returns."""
    if len(returns) < WINDOW:
        return np.empty(0)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(returns, WINDOW).mean(axis=1))
