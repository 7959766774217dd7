"""Compiled code: `@kernel` functions and methods that work on `State` records."""

from twinsense.jit.arrays import Bools, Floats, Ints, Singles, Words, copy, copy_rows, same, sort
from twinsense.jit.calls import bind
from twinsense.jit.kernels import kernel
from twinsense.jit.state import State, Unsaved

__all__ = [
    "Bools",
    "Floats",
    "Ints",
    "Singles",
    "State",
    "Unsaved",
    "Words",
    "bind",
    "copy",
    "copy_rows",
    "kernel",
    "same",
    "sort",
]
