"""How Numba sees a `State`: as a bare pointer to a block of 8-byte slots.

A scalar fills one slot, a nested state one (its address), and an array one for its address and
one for each dimension. Passing a state therefore costs what passing an integer does. The Python
object owns all the memory.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.arrayobj import populate_array

from twinsense.jit.cache import fingerprint
from twinsense.jit.kernels import Kernel
from twinsense.jit.subroutines import template

SLOT = ir.IntType(64)

# Types are pickled into the cache, so they name their class rather than hold it.
_classes: dict[str, type] = {}


class StateType(types.Type):
    """The Numba type of a state. `fields` maps each name to its type and its first slot."""

    def __init__(self, owner: type, label: str, fields: dict[str, tuple[Any, int]]) -> None:
        _classes[label] = owner
        self.label = label
        self.fields = fields
        super().__init__(f"{label}({fingerprint(fields)})")

    def method(self, name: str) -> Any:
        """The subroutine of the kernel method `name`, or None."""
        found = getattr(_classes[self.label], name, None)
        return found.for_kernels if isinstance(found, Kernel) else None


@register_model(StateType)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, state_type: StateType) -> None:
        super().__init__(manager, state_type, SLOT.as_pointer())


@unbox(StateType)
def _unbox(state_type: StateType, state: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(state, "_address")
    pointer = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(call.builder.bitcast(pointer, SLOT.as_pointer()))


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = StateType

    def generic_resolve(self, state_type: StateType, name: str) -> Any:
        if name in state_type.fields:
            return state_type.fields[name][0]
        method = state_type.method(name)
        if method is None:
            return None
        _lower_calls_to(name)
        call = template(
            (StateType, name), lambda *others: method.signature(state_type, *others).as_method()
        )
        return types.BoundFunction(call, state_type)


@functools.cache
def _lower_calls_to(name: str) -> None:
    @lower_builtin((StateType, name), StateType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return signature.args[0].method(name).emit_call(context, builder, signature, arguments)


def _slot(builder: Any, block: Any, index: int, content: Any) -> Any:
    return builder.bitcast(builder.gep(block, [SLOT(index)]), content.as_pointer())


def _load_constant(builder: Any, block: Any, index: int, content: Any) -> Any:
    """Addresses and shapes never change. Saying so lets LLVM lift their loads out of loops."""
    value = builder.load(_slot(builder, block, index, content))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@imputils.lower_getattr_generic(StateType)
def _read(context: Any, builder: Any, state_type: StateType, block: Any, name: str) -> Any:
    kind, index = state_type.fields[name]
    if isinstance(kind, StateType):
        return _load_constant(builder, block, index, SLOT.as_pointer())
    if not isinstance(kind, types.Array):
        slot = _slot(builder, block, index, context.get_data_type(kind))
        return context.unpack_value(builder, kind, slot)
    element = context.get_data_type(kind.dtype)
    shape = [_load_constant(builder, block, index + 1 + axis, SLOT) for axis in range(kind.ndim)]
    strides = [SLOT(context.get_abi_sizeof(element))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = _load_constant(builder, block, index, element.as_pointer())
    populate_array(array, data, shape, cgutils.pack_array(builder, strides), strides[-1], None)
    return array._getvalue()


@imputils.lower_setattr_generic(StateType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, index = signature.args[0].fields[name]
    if isinstance(kind, StateType | types.Array):
        raise TypeError(f"{name} cannot be replaced; write into it instead")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    slot = _slot(builder, arguments[0], index, context.get_data_type(kind))
    context.pack_value(builder, kind, value, slot)
