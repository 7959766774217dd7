"""Vectors of floats in registers, which Numba does not reach by itself."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

from twinsense.jit.arrays import Singles

LANES = 8
HALF = LANES // 2
WIDEST_STRIP = 32
FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
STRIP = WIDEST_STRIP if "+avx512f" in FEATURES.split(",") else WIDEST_STRIP // 2
"""The lanes in a strip: two of the widest registers, for dense arithmetic."""
LANE = ir.IntType(32)


def padded(length: int, lanes: int = LANES) -> int:
    """`length`, rounded up to whole vectors."""
    return -(-length // lanes) * lanes


def aligned_zeros(*shape: int) -> Singles:
    """Zeros that start on a cache line, so that no vector straddles two."""
    count = math.prod(shape)
    room = np.zeros(count + 16, np.float32)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + count].reshape(shape)


class LanesType(types.Type):
    """Some float32 values in registers. They take + - * and /, with scalars too."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")

    @property
    def vector(self) -> Any:
        """LLVM's type."""
        return ir.VectorType(ir.FloatType(), self.count)

    def of(self, context: Any, builder: Any, kind: Any, value: Any) -> Any:
        """The value itself, or a scalar in every lane."""
        if kind == self:
            return value
        single = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(self.vector(ir.Undefined), single, LANE(0))
        return builder.shuffle_vector(first, first, _order([0] * self.count))

    def address(self, context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Any:
        """Of the lanes at a flat position in an array."""
        array = context.make_array(kind)(context, builder, value)
        if config.BOUNDSCHECK:
            for index in (start, builder.add(start, start.type(self.count - 1))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        return builder.bitcast(builder.gep(array.data, [start]), self.vector.as_pointer())


@register_model(LanesType)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _order(lanes: list[int]) -> Any:
    return ir.VectorType(LANE, len(lanes))(lanes)


def _is_flat_singles(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _makers(lanes: LanesType) -> tuple[Any, Any]:
    @intrinsic
    def load(typing: Any, array: Any, start: Any) -> Any:
        """The values of a contiguous float32 array from flat position `start` on."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(lanes.address(context, builder, array, *values), align=4)

        return (lanes(array, types.intp), emit) if _is_flat_singles(array) else None

    @intrinsic
    def spread(typing: Any, number: Any) -> Any:
        """One number in every lane."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return lanes.of(context, builder, number, *values)

        return lanes(number), emit

    return load, spread


_, spread_half = _makers(LanesType(HALF))
load, spread = _makers(LanesType(LANES))
load_strip, spread_strip = _makers(LanesType(STRIP))


@intrinsic
def load_like(typing: Any, lanes: Any, array: Any, start: Any) -> Any:
    """As many values as `lanes` has, so that one kernel can serve for vectors and for strips."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(lanes.address(context, builder, array, *values[1:]), align=4)

    return (lanes(lanes, array, types.intp), emit) if _is_flat_singles(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes from flat position `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], lanes.address(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, lanes), emit) if _is_flat_singles(array) else None


def _lanewise(operation: Callable[..., Any], *kinds: Any) -> Any:
    """What an intrinsic returns, for `operation(builder, *vectors)` on lanes and scalars."""
    lanes = next(kind for kind in kinds if isinstance(kind, LanesType))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(kinds, values, strict=True)
        return operation(builder, *(lanes.of(context, builder, *pair) for pair in pairs))

    return lanes(*kinds), emit


def _built_in(name: str) -> Callable[..., Any]:
    def operation(builder: Any, *vectors: Any) -> Any:
        vector = vectors[0].type
        kind = ir.FunctionType(vector, [vector] * len(vectors))
        symbol = f"llvm.{name}.v{vector.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), vectors)

    return operation


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, in one instruction."""
    return _lanewise(_built_in("fmuladd"), left, right, addend)


@intrinsic
def root(typing: Any, lanes: Any) -> Any:
    """The square roots."""
    return _lanewise(_built_in("sqrt"), lanes)


@intrinsic
def where_positive(typing: Any, test: Any, value: Any) -> Any:
    """`value` in the lanes where `test` is above 0, and 0 in the others."""

    def operation(builder: Any, test: Any, value: Any) -> Any:
        zero = test.type(None)
        return builder.select(builder.fcmp_ordered(">", test, zero), value, zero)

    return _lanewise(operation, test, value)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,), distance = values, lanes.count
        while distance := distance // 2:
            partners = _order([lane ^ distance for lane in range(lanes.count)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, LANE(0))

    return types.float32(lanes), emit


@intrinsic
def interleave(typing: Any, left: Any, right: Any) -> Any:
    """A lane from each in turn: the first half of that series, and the second."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = np.arange(2 * left.count).reshape(2, -1).T.reshape(2, -1).tolist()
        halves = [builder.shuffle_vector(*values, _order(half)) for half in order]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(left, 2)(left, right), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _lanewise(getattr(ir.IRBuilder, instruction), left, right)

    @overload(symbol, strict=False)
    def resolve(left: Any, right: Any) -> Any:
        has_lanes = isinstance(left, LanesType) or isinstance(right, LanesType)
        return (lambda left, right: apply(left, right)) if has_lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
