"""Interquartile means with bootstrap intervals over seeds (Agarwal et al., 2021)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twinsense.jit import Floats

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A statistic and its 95% interval.

    >>> f"{Estimate(1234.5, 1000, np.inf):,.0f}"
    '1,234 [1,000, inf]'
    """

    value: Any
    low: Any
    high: Any

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def mean(samples: Floats) -> Any:
    """The mean along the last axis."""
    return samples.mean(axis=-1)


def median(samples: Floats) -> Any:
    """The median along the last axis."""
    return np.median(samples, axis=-1)


def interquartile_mean(samples: Floats) -> Any:
    """The mean along the last axis, without the lowest and the highest quarter.

    >>> float(interquartile_mean(np.array([100.0, 2, 1, 4])))
    3.0
    """
    count = samples.shape[-1]
    return mean(np.sort(samples)[..., count // 4 : count - count // 4])


def bootstrap(statistic: Callable[..., Any], *groups: ArrayLike) -> Estimate:
    """A percentile interval. Each group is resampled apart, along its last axis: the seeds."""
    source, arrays = np.random.default_rng(0), [np.asarray(group, float) for group in groups]
    resampled = [
        array[..., source.integers(array.shape[-1], size=(RESAMPLES, array.shape[-1]))]
        for array in arrays
    ]
    ordered, tail = np.sort(statistic(*resampled)), RESAMPLES // 40
    return Estimate(statistic(*arrays), ordered[..., tail][()], ordered[..., -1 - tail][()])
