"""Quick ways to call a state's method: from Python, and from a separately compiled kernel."""

import functools
from typing import Any, Self, cast

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from twinsense.jit.kernels import Function
from twinsense.jit.state import State


def _compiled(method: Any, arguments: tuple[Any, ...]) -> Any:
    signature = tuple(numba.typeof(value) for value in (method.__self__, *arguments))
    if signature not in method.__func__.overloads:  # `compile` would wait for other threads
        method.__func__.compile(signature)
    return method.__func__.overloads[signature]


def bind(method: Function, *example_arguments: Any) -> Function:
    """Compile a method now, and return a function that calls it with no dispatch.

    Types are not checked again, so later arguments must be typed like the examples.
    """
    entry_point = _compiled(method, example_arguments).entry_point
    return cast(Function, functools.partial(entry_point, cast(Any, method).__self__))


class Remote(State):
    """The address of a compiled method that returns nothing, and of its state.

    A kernel that calls it through `call` runs the very machine code that Python does, and need
    not be compiled again for each kind of state. Someone else must keep the state alive.
    """

    function: int
    owner: int

    @classmethod
    def to(cls, method: Any, *example_arguments: Any) -> Self:
        """As with `bind`, later arguments must be typed like the examples."""
        result = _compiled(method, example_arguments)
        function = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        return cls(function=function, owner=cls.address_of(method.__self__))

    @staticmethod
    def address_of(state: State) -> int:
        """What to set `owner` to, to call the method on another state of the same type."""
        return int(vars(state)["_address"])


@intrinsic
def call(typing: Any, remote: Any, arguments: Any) -> Any:
    """Run a `Remote` on a tuple of arguments."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function, owner = (
            context.get_getattr(remote, name)(context, builder, remote, values[0], name)
            for name in ("function", "owner")
        )
        kinds = (types.intp, *arguments)
        convention = context.call_conv
        pointer = builder.inttoptr(
            function, convention.get_function_type(types.none, kinds).as_pointer()
        )
        passed = (owner, *cgutils.unpack_tuple(builder, values[1]))
        status, _ = convention.call_function(builder, pointer, types.none, kinds, passed)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.void(remote, arguments), emit
