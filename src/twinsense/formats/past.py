"""What a policy keeps of an episode's past: more readings, which follow the sensors' own."""

from collections.abc import Sequence

import numpy as np

from twinsense.formats.records import Array, Record

MOST_SLOTS = 16
MOST_STAGES = 8


class Slot(Record, kind="slot"):
    """A line of values, down which one sensor's reading or one head's action trickles.

    After each step, the first stage moves by `rate` toward the source, and each other toward what
    the one before it held. The slot reads the last. So a rate of 1 is a plain lag, one stage with
    a lower rate is an average, several are a blurred lag, and a rate of 0 keeps the first reading.
    """

    reading: int  # its place among a rule's readings, which is past the sensors
    sensor: int | None  # the source is this sensor's reading,
    head: int | None  # or else the action that was applied, as a share of this head's range
    stages: int
    rate: float
    start: float | None  # what all stages hold as an episode begins; None: the sensor's reading
    skipped: float | None  # the line stands still while the source is this
    relative: bool  # whether it reads the sensor's present reading less the last stage

    def __post_init__(self) -> None:
        of_a_head = self.head is not None and self.start is not None and not self.relative
        if not (of_a_head if self.sensor is None else self.head is None):
            raise ValueError("a slot needs a sensor, or else a head and a start")
        if not (1 <= self.stages <= MOST_STAGES and 0 <= self.rate <= 1):
            raise ValueError(f"a slot has 1 to {MOST_STAGES} stages, and a rate from 0 to 1")

    def begin(self, readings: Array) -> Array:
        """Its line, for an episode with these first readings."""
        return np.full(self.stages, readings[self.sensor] if self.start is None else self.start)

    def read(self, line: Array, readings: Array) -> float:
        """Its reading now."""
        return float(readings[self.sensor] - line[-1] if self.relative else line[-1])

    def advance(self, line: Array, readings: Array, shares: Array) -> Array:
        """Its line after a step from these readings, in which these shares were applied."""
        source = shares[self.head] if self.sensor is None else readings[self.sensor]
        if source == self.skipped:
            return line
        return np.asarray((1 - self.rate) * line + self.rate * np.append(source, line[:-1]))

    def in_words(self, sensors: Sequence[str], heads: Sequence[str]) -> str:
        """Such as "temperature, change over 4 steps", given the names of all sources."""
        name = heads[self.head or 0] if self.sensor is None else sensors[self.sensor]
        if self.skipped is not None:
            return f"{name}, last unusual reading"
        if self.rate == 0:
            return f"{name}, {'change since' if self.relative else 'at'} the episode's start"
        age = round(self.stages / self.rate, 1)
        steps = f"{age:g} step{'s' * (age != 1)}"
        if self.rate == 1:
            return f"{name}, change over {steps}" if self.relative else f"{name}, {steps} ago"
        average = f"average over {steps}" if self.stages == 1 else f"average around {steps} ago"
        return f"{name}, {'distance from its ' * self.relative}{average}"
