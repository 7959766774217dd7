"""Kernels as other kernels call them."""

import contextlib
import gc
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

from twinsense.jit.pipeline import Pipeline

FOR_KERNELS_ONLY = {"nopython": True, "no_cpython_wrapper": True}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for cycles is wasted time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


class Subroutine:
    """A function that kernels can call with positional arguments."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options | FOR_KERNELS_ONLY
        self._translations: dict[tuple[Any, ...], Any] = {}
        lower_builtin(self, types.VarArg(types.Any))(self.emit_call)
        self.numba_type = types.Function(template(self, self.signature))

    def signature(self, *arguments: Any) -> Any:
        """Translate the function for these argument types, and return its full signature."""
        arguments = tuple(map(types.unliteral, arguments))
        if arguments not in self._translations:
            flags = compiler.Flags()
            cpu_target.options.parse_as_flags(flags, self._options)
            flags.no_compile = True
            typing, target = cpu_target.typing_context, cpu_target.target_context
            with _collector_paused():
                self._translations[arguments] = compiler.compile_extra(
                    typing, target, self._function, arguments, None, flags, {}, None, Pipeline
                )
        return self._translations[arguments].signature.replace(
            pysig=inspect.signature(self._function)
        )

    def emit_call(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        """Emit a call, once `signature` has been asked for."""
        translation = self._translations[signature.args]
        context.add_linking_libs([translation.library])
        return context.call_internal(builder, translation.fndesc, signature, values)


def template(name: Any, signature_for: Callable[..., Any]) -> type:
    """Tells Numba's type inference about calls that are lowered under `name`."""

    class Call(templates.AbstractTemplate):
        key = name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return None if keywords else signature_for(*arguments)

    return Call
