"""Array types, and the whole-array operations that kernels need without allocating."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twinsense.jit.kernels import kernel

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]
Bools: TypeAlias = NDArray[np.bool_]


@kernel
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy a vector to the start of another."""
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def copy_rows(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy a matrix to the top left of another."""
    for row in range(len(source)):
        copy(source[row], target[row])


@kernel
def same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether two vectors of one length are equal."""
    differences = 0
    for index in range(len(first)):
        differences += first[index] != second[index]
    return differences == 0


@kernel
def sort(values: Floats) -> None:
    """Put a short vector in order, by Shell's method."""
    for gap in (57, 23, 10, 4, 1):
        for index in range(gap, len(values)):
            value, place = values[index], index
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
