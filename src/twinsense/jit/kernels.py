"""The `@kernel` decorator, and the one set of compile options."""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from twinsense.jit import cache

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
        return self._dispatcher("python")

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What other kernels call. Leaving out the Python wrapper shortens compilation."""
        return numba.types.Dispatcher(self._for_kernels)

    @functools.cached_property
    def _for_kernels(self) -> Any:
        return self._dispatcher("kernels", no_cpython_wrapper=True)

    def _dispatcher(self, shelf: str, **options: bool) -> Any:
        dispatcher = numba.njit(**OPTIONS, **options)(self.function)
        if cache.is_ours(self.function):
            cache.keep_on_disk(dispatcher, shelf)
        return dispatcher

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


def bind(method: Function, *example_arguments: Any) -> Function:
    """Compile a `State`'s method now, and return a quick way to call it.

    Types are not checked again, so later arguments must be typed like the examples.
    """
    bound: Any = method
    signature = tuple(numba.typeof(value) for value in (bound.__self__, *example_arguments))
    return cast(Function, functools.partial(bound.__func__.compile(signature), bound.__self__))
