"""Machine instructions that Numba does not reach by itself: 8-wide floats and bit counts."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from twinsense.jit.arrays import Singles

LANES = 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)
LANE = ir.IntType(32)


def padded(length: int) -> int:
    """`length`, rounded up to whole vectors."""
    return -(-length // LANES) * LANES


def aligned_zeros(*shape: int) -> Singles:
    """Zeros that start on a cache line, so that no vector straddles two."""
    count = math.prod(shape)
    room = np.zeros(count + 16, np.float32)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + count].reshape(shape)


class LanesType(types.Type):
    """Eight float32 values in one register. They take + - * and /, with scalars too."""

    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = LanesType()


@register_model(LanesType)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        super().__init__(manager, lanes_type, VECTOR)


def _address(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if config.BOUNDSCHECK:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), VECTOR.as_pointer())


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == Lanes:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(VECTOR(ir.Undefined), single, LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(LANE, LANES)([0] * LANES))


def _is_flat_singles(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The eight values of a contiguous float32 array from flat position `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return (Lanes(array, types.intp), emit) if _is_flat_singles(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write eight values from flat position `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, Lanes), emit) if _is_flat_singles(array) else None


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """One number in every lane."""
    return Lanes(number), lambda context, builder, _, values: _vector(
        context, builder, number, *values
    )


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, in one instruction."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(VECTOR, [VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        pairs = zip(signature.args, values, strict=True)
        return builder.call(fused, [_vector(context, builder, *pair) for pair in pairs])

    return Lanes(left, right, addend), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for distance in (4, 2, 1):
            partners = ir.VectorType(LANE, LANES)([lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, LANE(0))

    return types.float32(Lanes), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(signature.args, values, strict=True)
            return getattr(builder, instruction)(*(_vector(context, builder, *p) for p in pairs))

        return Lanes(left, right), emit

    @overload(symbol, strict=False)
    def resolve(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if Lanes in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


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
