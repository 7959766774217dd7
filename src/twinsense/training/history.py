"""What training and evaluation report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twinsense.jit import Floats, Ints

WINDOW = 20
"""A threshold is reached when the mean return of this many latest episodes reaches it."""
_ONES = np.ones(WINDOW)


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
    ends: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The steps that all units had taken when each episode ended. By default there is one unit."""

    def __post_init__(self) -> None:
        if not len(self.ends):
            object.__setattr__(self, "ends", np.cumsum(self.lengths))

    def steps_to(self, threshold: float) -> float:
        """The steps after which the last 20 returns first averaged `threshold`, or infinity.

        >>> History(np.arange(30.0), np.full(30, 10), 300).steps_to(12.5)
        230
        """
        reached = np.flatnonzero(running_mean(self.returns)[WINDOW - 1 :] >= threshold)
        return int(self.ends[reached[0] + WINDOW - 1]) if len(reached) else np.inf


def running_mean(returns: Floats) -> Floats:
    """After each episode, the mean of the last 20 returns, or of as many as there have been.

    >>> running_mean(np.arange(21.0))[[0, 1, 19, 20]]
    array([ 0. ,  0.5,  9.5, 10.5])
    """
    if not len(returns):
        return np.empty(0)
    sums = np.convolve(returns, _ONES)[: len(returns)]
    return np.asarray(sums / np.minimum(np.arange(1, len(returns) + 1), WINDOW))


def latest_mean(returns: Sequence[float] | Floats) -> float:
    """The last of the running means. There must be a return."""
    return float(running_mean(np.asarray(returns[-WINDOW:]))[-1])
