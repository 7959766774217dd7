"""What the elements of an observation or of an action are called."""

import collections
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from twinsense.errors import DataError, TwinsenseError
from twinsense.spaces.leaves import Space, leaves, numbers, shape_of


class Names:
    """Those that were given, or else each element's `Dict` key or position, and place in that."""

    def __init__(self, space: Space, role: str) -> None:
        self._role, self._keyed = role, _has_keys(space)
        self._leaves = [(path, shape_of(leaf)) for path, leaf in leaves(space, role)]
        self._first = np.cumsum([0, *(math.prod(shape) for _, shape in self._leaves)])
        self._is_vector = space.shape == (len(self),)
        self.given: list[str] | None = None

    @property
    def meaningful(self) -> bool:
        """Whether they are more than positions."""
        return self._keyed or self.given is not None

    def give(self, names: Iterable[str] | None) -> None:
        """Name every element, or with None go back to the space's own names."""
        if names is None:
            self.given = None
            return
        listed = [names] if isinstance(names, str) else list(names)
        if len(listed) != len(self) or not all(isinstance(name, str) and name for name in listed):
            raise TwinsenseError(
                f"the {self._role} needs {len(self)} names, each a string, not {listed!r:.80}"
            )
        name, count = collections.Counter(listed).most_common(1)[0]
        if count > 1:
            raise TwinsenseError(f"the name {name!r} comes twice in the {self._role}; change one")
        self.given = list(map(str, listed))

    def in_order(self, value: Any, field: str) -> Any:
        """A dict, a series or a data frame that has the given names, as an array in their order.

        Anything else comes back as it is.
        """
        if not (self.given and self._is_vector):
            return value
        labels = value.keys() if hasattr(value, "keys") else getattr(value, "columns", None)
        if labels is None or not any(name in labels for name in self.given):
            return value
        if missing := [name for name in self.given if name not in labels]:
            raise DataError(f"{field} has nothing called {missing[0]!r}, but {list(labels)!s:.200}")
        shape = np.shape(value[self.given[0]])
        parts = [numbers(value[name], f"{field}[{name!r}]", shape) for name in self.given]
        return np.stack(parts, axis=-1)

    def __len__(self) -> int:
        return int(self._first[-1])

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> str:
        if self.given:
            return self.given[index]
        leaf = int(np.searchsorted(self._first, index, side="right")) - 1
        path, shape = self._leaves[leaf]
        if math.prod(shape) == 1:
            return path or "0"
        place = ",".join(map(str, np.unravel_index(index - self._first[leaf], shape)))
        return f"{path}[{place}]" if path else place


def _has_keys(space: Space) -> bool:
    if isinstance(space, spaces.Tuple):
        return any(map(_has_keys, space))
    return isinstance(space, spaces.Dict)
