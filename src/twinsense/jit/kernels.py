"""The `@kernel` decorator, and the one set of compile options."""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from twinsense.errors import TwinsenseError
from twinsense.jit import cache
from twinsense.jit.pipeline import Pipeline
from twinsense.jit.subroutines import Subroutine

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it drops NaN checks, and reordered sums would let the two drivers drift apart.
# No runtime (_nrt): kernels cannot allocate, and in return never count references.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class Kernel:
    """A function that is compiled when first used, from Python or from another kernel."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        if not cache.is_ours(function):
            cache.note_user_kernel(function)

    @functools.cached_property
    def for_python(self) -> Any:
        """The dispatcher that Python calls."""
        if numba.config.DISABLE_JIT:
            raise TwinsenseError(
                "twinsense cannot run with NUMBA_DISABLE_JIT set, because its kernels use machine "
                "instructions that Python lacks; unset it. NUMBA_BOUNDSCHECK=1 checks their indices"
            )
        dispatcher = numba.njit(pipeline_class=Pipeline, **OPTIONS)(self.function)
        if cache.is_ours(self.function) and not self.function.__closure__:  # its name is its key
            dispatcher._cache = cache.DiskCache(self.function)
        return dispatcher

    @functools.cached_property
    def for_kernels(self) -> Subroutine:
        """What other kernels call."""
        return Subroutine(self.function, OPTIONS)

    @property
    def _numba_type_(self) -> Any:
        return self.for_kernels.numba_type

    def __call__(self, *arguments: Any) -> Any:
        return self.for_python(*arguments)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self.for_python, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self.function.__module__ == "__main__":  # a worker cannot import it
            return Kernel, (self.function,)
        return self.function.__qualname__


def kernel(function: Function) -> Function:
    """Compile a function, or a method of a `State`. It may not allocate or return arrays."""
    return cast(Function, Kernel(function))
