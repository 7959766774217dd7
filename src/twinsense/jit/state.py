"""`State`: a typed record of scalars, arrays and other states that kernels can change."""

import typing
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, dataclass_transform

import numba
import numpy as np
from numpy.typing import NDArray

from twinsense.jit import cache
from twinsense.jit.native import StateType

Field = TypeVar("Field")
_LEFT_OUT = object()
Unsaved: TypeAlias = Annotated[Field, _LEFT_OUT]
"""Marks a field that checkpoints leave out: scratch space, or what the settings determine."""

SCALARS = {float: np.float64, int: np.int64, bool: np.bool_}


@dataclass_transform(kw_only_default=True, eq_default=False)
class State:
    """Declared like a dataclass, with `@kernel` methods.

    >>> from twinsense.jit import Floats, kernel
    >>> __name__ = "your_module"
    >>> class Tally(State):
    ...     totals: Floats
    ...     calls: int = 0
    ...
    ...     @kernel
    ...     def add(self, index: int, amount: float) -> None:
    ...         self.totals[index] += amount
    ...         self.calls += 1
    >>> tally = Tally(totals=np.zeros(2))
    >>> tally.add(1, 2.5)
    >>> tally.totals, tally.calls
    (array([0. , 2.5]), 1)

    Scalars can be assigned to. Arrays and nested states are written into, never replaced.
    """

    _hints: ClassVar[dict[str, Any]]
    _unsaved: ClassVar[set[str]]

    def __init_subclass__(cls) -> None:
        cls._hints = {
            name: hint for name, hint in typing.get_type_hints(cls).items() if name[0] != "_"
        }
        marked = typing.get_type_hints(cls, include_extras=True)
        cls._unsaved = {
            name for name in cls._hints if _LEFT_OUT in getattr(marked[name], "__metadata__", ())
        }
        for name, hint in cls._hints.items():
            if hint in SCALARS:
                setattr(cls, name, _Scalar(name, getattr(cls, name, None)))

    def __init__(self, **values: Any) -> None:
        if strays := values.keys() - self._hints.keys():
            raise TypeError(f"{type(self).__name__} has no field {strays.pop()!r}")
        slots: list[int] = []
        layout = {}
        for name, hint in self._hints.items():
            values.setdefault(name, getattr(type(self), name, None))
            kind, content = _describe(name, hint, values[name])
            layout[name] = (kind, len(slots))
            slots += content
        block = np.array(slots, np.int64)
        scalars: dict[str, NDArray[Any]] = {
            name: block[layout[name][1] :].view(SCALARS[hint])[:1]
            for name, hint in self._hints.items()
            if hint in SCALARS
        }
        owner = type(self)
        label = f"{owner.__module__}.{owner.__qualname__}"
        if not cache.is_ours(owner):
            label += cache.user_fingerprint()
        vars(self).update(
            {name: value for name, value in values.items() if name not in scalars},
            _block=block,
            _scalars=scalars,
            _address=block.ctypes.data,
            _numba_type_=StateType(owner, label, layout),
        )
        for name, slot in scalars.items():
            slot[0] = values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if self._hints.get(name) not in SCALARS:
            raise AttributeError(f"{name} cannot be replaced; write into it instead")
        vars(self)["_scalars"][name][0] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), {name: getattr(self, name) for name in self._hints})

    def parts(self, path: str = "") -> Iterator[tuple[str, "State"]]:
        """This state and every saved one inside it, each with its dotted path."""
        yield path, self
        for name in self._hints:
            if name not in self._unsaved and isinstance(part := getattr(self, name), State):
                yield from part.parts(f"{path}{name}.")

    def saved(self) -> dict[str, NDArray[Any]]:
        """Writable views of all that a checkpoint holds, by dotted path."""
        arrays = {}
        for path, part in self.parts():
            fields = vars(part) | vars(part)["_scalars"]
            for name in part._hints:
                if name not in part._unsaved and isinstance(fields[name], np.ndarray):
                    arrays[path + name] = fields[name]
        return arrays

    def is_sound(self) -> bool:
        """Whether kernels can trust the saved fields. Override it if any of them is an index."""
        return True


class _Scalar:
    """Reads a scalar field from its slot. On the class it gives the field's default."""

    def __init__(self, name: str, default: Any) -> None:
        self.name = name
        self.default = default

    def __get__(self, state: Any, owner: type) -> Any:
        return self.default if state is None else state._scalars[self.name].item()


def _describe(name: str, hint: Any, value: Any) -> tuple[Any, list[int]]:
    """A field's Numba type and what its slots start with."""
    if hint in SCALARS and value is not None:
        return numba.from_dtype(np.dtype(SCALARS[hint])), [0]
    if isinstance(value, State):
        return vars(value)["_numba_type_"], [vars(value)["_address"]]
    if isinstance(value, np.ndarray) and value.flags.c_contiguous:
        kind = numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
        return kind, [value.ctypes.data, *value.shape]
    raise TypeError(f"field {name!r} needs a number, a contiguous array or a State, not {value!r}")


def _rebuild(owner: type[State], values: dict[str, Any]) -> State:
    for name, value in values.items():
        if isinstance(value, np.ndarray) and not value.flags.writeable:  # as joblib maps them
            values[name] = np.array(value)
    return owner(**values)
