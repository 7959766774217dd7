"""A test of whether two series in time are correlated, which their own memory does not fool.

The products are summed in 64 blocks of consecutive steps, and the blocks' spread stands in for
the variance. Series are stored interleaved, so that the lanes of a vector lie in different blocks.
"""

import math

from twinsense.jit import Floats, Singles, kernel
from twinsense.jit.simd import LANES, load, multiply_add, spread, total

BLOCKS = 64


@kernel
def interleave(series: Floats, target: Singles) -> None:
    """Centre a series, scale it to fit single precision, and store it for `z_squared`."""
    mean = largest = 0.0
    for value in series:
        mean += value
        largest = max(largest, abs(value))
    mean /= len(series)
    scale, length = 1 / largest if largest > 1e-300 else 0.0, len(series) // BLOCKS
    for block in range(BLOCKS):
        for offset in range(length):
            target[offset * BLOCKS + block] = (series[block * length + offset] - mean) * scale


@kernel
def z_squared(first: Singles, second: Singles) -> float:
    """About chi-squared, with one degree of freedom, if unrelated. `first` sets the length."""
    sums = squares = spread(0)
    for lane in range(0, BLOCKS, 2 * LANES):
        left = right = spread(0)
        for start in range(lane, len(first), BLOCKS):
            left = multiply_add(load(first, start), load(second, start), left)
            right = multiply_add(load(first, start + LANES), load(second, start + LANES), right)
        sums = sums + left + right
        squares = multiply_add(left, left, multiply_add(right, right, squares))
    return float(total(sums) ** 2 / total(squares)) if total(squares) > 1e-20 else 0.0


@kernel
def standard_score(chi_squared: float, degrees: int) -> float:
    """The normal deviate with the same tail (Wilson and Hilferty, 1931)."""
    variance = 2 / (9 * degrees)
    return float((max(chi_squared, 0.0) / degrees) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


@kernel
def whiten(series: Floats) -> None:
    """Remove what each value shares with the one before it."""
    mean = largest = lagged = power = 0.0
    for value in series:
        mean += value / len(series)
        largest = max(largest, abs(value))
    if largest < 1e-140:
        return
    for index in range(1, len(series)):
        before = series[index - 1] - mean
        lagged += (series[index] - mean) * before
        power += before * before
    memory = lagged / power if power > 0 else 0.0
    for index in range(len(series) - 1, 0, -1):
        series[index] -= mean + memory * (series[index - 1] - mean)
    series[0] = 0.0
