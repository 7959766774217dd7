"""Products of matrices that fit in the cache. At this size, BLAS costs more than it saves."""

import numpy as np

from twinsense.jit import Singles, kernel
from twinsense.jit.simd import (
    LANES,
    STRIP,
    interleave,
    load,
    load_strip,
    multiply_add,
    spread_strip,
    store,
)

TILE = 4  # rows of a product that are worked out together


@kernel
def whole_tiles(rows: int) -> int:
    """`rows`, rounded up."""
    return -(-rows // TILE) * TILE


@kernel
def multiply(left: Singles, right: Singles, product: Singles) -> None:
    """product = left @ right. `left` is any view with whole tiles of rows.

    The others are contiguous, have whole strips of columns, and can have rows to spare.
    """
    width = right.shape[1]
    for column in range(0, width, STRIP):
        for row in range(0, len(left), TILE):
            first, second, third, fourth = left[row], left[row + 1], left[row + 2], left[row + 3]
            a = b = c = d = spread_strip(0)
            for inner in range(np.uint64(left.shape[1])):
                strip = load_strip(right, np.int64(inner) * width + column)
                a, b = multiply_add(first[inner], strip, a), multiply_add(second[inner], strip, b)
                c, d = multiply_add(third[inner], strip, c), multiply_add(fourth[inner], strip, d)
            for offset, sums in enumerate((a, b, c, d)):
                store(product, (row + offset) * width + column, sums)


@kernel
def transpose(source: Singles, target: Singles) -> None:
    """Into a target of the transposed shape, by squares of 8: three perfect shuffles turn one."""
    rows, columns = source.shape
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            start = row * columns + column
            a, b = load(source, start), load(source, start + columns)
            c, d = load(source, start + 2 * columns), load(source, start + 3 * columns)
            e, f = load(source, start + 4 * columns), load(source, start + 5 * columns)
            g, h = load(source, start + 6 * columns), load(source, start + 7 * columns)
            for _ in range(3):
                (a, b), (c, d), (e, f), (g, h) = (
                    interleave(a, e),
                    interleave(b, f),
                    interleave(c, g),
                    interleave(d, h),
                )
            for offset, line in enumerate((a, b, c, d, e, f, g, h)):
                store(target, (column + offset) * rows + row, line)


@kernel
def add_multiple(source: Singles, factor: np.float32, target: Singles) -> None:
    """target += factor x source, which is whole vectors long."""
    for lane in range(0, len(source), LANES):
        store(target, lane, multiply_add(factor, load(source, lane), load(target, lane)))


@kernel
def clear(matrix: Singles) -> None:
    """Fill with zeros."""
    for row in range(len(matrix)):
        matrix[row][:] = 0
