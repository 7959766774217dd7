"""Machine instructions for the bits of a word."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    """How many bits of a uint64 are set."""
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic
def lowest_one(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a uint64 that is not zero."""
    return types.int64(types.uint64), lambda context, builder, _, values: builder.cttz(
        *values, cgutils.true_bit
    )
