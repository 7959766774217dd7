"""What the choice of sensors needs of a learner's model."""

from typing import Protocol

from twinsense.agents.default.memory import Memory
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random


class Inputs(Protocol):
    """The sensors that a model reads."""

    categories: Ints  # (sensors,)
    in_use: Ints  # (sensors,), of which the first `used` count
    used: int
    is_used: Bools  # (sensors,)


class Wiring(State):
    """Subclasses implement these as kernels."""

    inputs: Unsaved[Inputs]

    def connect(self, memory: Memory, sensor: int, reading: float, random: Random) -> None:
        """Start to read a sensor, whose latest reading is given."""
        raise NotImplementedError

    def review(self, memory: Memory, idle: Bools, shares: Floats) -> None:
        """Stop reading the `idle` sensors. `shares` is the influence of each."""
        raise NotImplementedError

    def tend(self, memory: Memory, readings: Floats) -> None:
        """Keep up with the sensors' ranges. It is called at every step."""
        raise NotImplementedError

    def respond(self, readings: Floats, outputs: Floats) -> None:
        """Fill `outputs` with V, then a score for each option, in the model's own units."""
        raise NotImplementedError

    @kernel
    def bond(self, first: int, second: int, reviews: int) -> None:
        """Two sensors in use were seen to matter together. Most models need not be told."""
