"""The streams that an agent has beside its own, and for how long it keeps them."""

import itertools
import weakref
from typing import TYPE_CHECKING, Any

from twinsense.agents.stream import Stream
from twinsense.errors import TwinsenseError

if TYPE_CHECKING:
    from twinsense.agents.agent import Agent


class Unit(Stream):
    """A stream from `Agent.stream`. Copied or pickled with its agent, it belongs to the copy."""

    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent.core, agent.port, agent.sensors, agent.masks)
        self.agent = agent

    def close(self) -> None:
        """Retire this stream. What it taught stays, and it is no longer listed or saved."""
        self.agent.roster.remove(self)
        self._act = self._observe = self._exploit = _refuse

    def __repr__(self) -> str:
        return f"<Stream of {self.agent!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._act is _refuse:
            _refuse()
        return _find, (self.agent, self.agent.roster.to_save().index(self))


class Roster:
    """Units in the order in which they were made. One that nobody holds drops out.

    Nobody can yet hold the units of an agent that has just been loaded, so the roster does.
    """

    def __init__(self) -> None:
        self._living = weakref.WeakValueDictionary[int, Unit]()
        self._keys = itertools.count()
        self._loaded: set[Unit] = set()
        self._listed = self._joined = False  # since loading

    def add(self, unit: Unit, loaded: bool = False) -> Unit:
        """Enter a unit."""
        self._living[next(self._keys)] = unit
        if loaded:
            self._loaded.add(unit)
        else:
            self._joined = True
        return unit

    def remove(self, unit: Unit) -> None:
        """Strike a unit off, if it is still there."""
        self._loaded.discard(unit)
        for key, other in list(self._living.items()):
            if other is unit:
                del self._living[key]

    def listing(self) -> tuple[Unit, ...]:
        """All of them, for the user."""
        self._listed = True
        return tuple(self._living.values())

    def to_save(self) -> list[Unit]:
        """A program that makes new units at each start, and ignores the old, has replaced them."""
        replaced = self._loaded if self._joined and not self._listed else set()
        return [unit for unit in self._living.values() if unit not in replaced]


def _find(agent: "Agent", index: int) -> Unit:
    return agent.streams[index]


def _refuse(*_: Any) -> None:
    raise TwinsenseError("this stream is closed; make another with agent.stream()")
