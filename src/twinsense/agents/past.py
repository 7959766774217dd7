"""The past as further sensors. `formats/past.py` states what each computes."""

from typing import Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.formats.past import MOST_STAGES, Slot
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, kernel

FREE = -1
"""The source of a slot that computes nothing."""

TERM = 0  # a line's first entry: the slot's term in which it began, or 0; its stages follow
LARGEST = 1e300  # so that a difference is finite


class Slots(State):
    """Readings that follow the sensors'. A learner says what each computes, for all streams.

    Their values come from a *past*: an array with a line for each slot, of which every stream has
    its own. A past of zeros is that of an episode which has not begun.
    """

    sources: Ints  # (slots,): a sensor, FREE, or `width` + a head
    stages: Ints
    rates: Floats
    starts: Floats  # NaN: the source's first reading
    skipped: Floats  # NaN: none
    relative: Bools
    terms: Ints  # how often each has been assigned
    end: int = 0  # none from here on has ever been assigned
    sensors: Unsaved[int]
    width: Unsaved[int]  # of readings that include the slots
    heads: Unsaved[Heads]

    @classmethod
    def of(cls, count: int, sensors: int, heads: Heads) -> Self:
        """All free."""
        rates, starts, skipped = np.zeros((3, count))
        return cls(
            sources=np.full(count, FREE),
            stages=np.ones(count, np.int64),
            rates=rates,
            starts=starts,
            skipped=skipped,
            relative=np.zeros(count, bool),
            terms=np.zeros(count, np.int64),
            sensors=sensors,
            width=sensors + count,
            heads=heads,
        )

    def is_sound(self) -> bool:
        sources, of_heads = self.sources, self.sources >= self.width
        return bool(
            0 <= self.end <= len(sources)
            and np.all((sources >= FREE) & (sources < self.width + self.heads.count))
            and np.all((self.stages >= 1) & (self.stages <= MOST_STAGES))
            and np.all((self.rates >= 0) & (self.rates <= 1))
            and not np.any(of_heads & (self.relative | np.isnan(self.starts)))
        )

    def new_past(self, *batch: int) -> Floats:
        """One in which nothing has happened, or a batch of them."""
        return np.zeros((*batch, len(self.sources), 1 + MOST_STAGES))

    def stored(self) -> tuple[Slot, ...]:
        """Those that are assigned, as plain data."""
        return tuple(
            Slot(
                reading=self.sensors + slot,
                sensor=source if source < self.width else None,
                head=None if source < self.width else source - self.width,
                stages=int(self.stages[slot]),
                rate=float(self.rates[slot]),
                start=None if np.isnan(self.starts[slot]) else float(self.starts[slot]),
                skipped=None if np.isnan(self.skipped[slot]) else float(self.skipped[slot]),
                relative=bool(self.relative[slot]),
            )
            for slot, source in enumerate(self.sources.tolist())
            if source != FREE
        )

    @kernel
    def held(self) -> int:
        """How many are assigned."""
        count = 0
        for source in self.sources:
            count += source != FREE
        return count

    @kernel
    def claim(self, source: int) -> int:
        """Give a source a free slot, of which there must be one. Its lines all begin anew."""
        slot = 0
        while self.sources[slot] != FREE:
            slot += 1
        self.sources[slot], self.end = source, max(self.end, slot + 1)
        self.terms[slot] += 1
        return slot

    @kernel
    def recall(self, sensed: Floats, past: Floats, readings: Floats) -> None:
        """Fill `readings` with the sensors' and then the slots'."""
        copy(sensed, readings)
        for slot in range(self.end):
            readings[self.sensors + slot] = self.read(slot, past[slot], readings)

    @kernel
    def advance(self, past: Floats, readings: Floats, applied: Ints) -> None:
        """Add a step to a past."""
        for slot in range(self.end):
            if self.sources[slot] != FREE:
                self.take_in(slot, past[slot], readings, applied)

    @kernel
    def read(self, slot: int, line: Floats, readings: Floats) -> float:
        if self.sources[slot] == FREE:
            return 0.0
        begun = line[TERM] == self.terms[slot]
        last = line[self.stages[slot]] if begun else self.start(slot, readings)
        if self.relative[slot]:
            return float(min(max(readings[self.sources[slot]] - last, -LARGEST), LARGEST))
        return float(last)

    @kernel
    def take_in(self, slot: int, line: Floats, readings: Floats, applied: Ints) -> None:
        if line[TERM] != self.terms[slot]:
            line[:] = self.start(slot, readings)
            line[TERM] = self.terms[slot]
        source, rate, head = self.sources[slot], self.rates[slot], self.sources[slot] - self.width
        incoming = readings[source] if head < 0 else self.heads.share(head, applied[head])
        if incoming != self.skipped[slot]:
            for stage in range(1, 1 + self.stages[slot]):
                line[stage], incoming = (1 - rate) * line[stage] + rate * incoming, line[stage]

    @kernel
    def start(self, slot: int, readings: Floats) -> float:
        start = self.starts[slot]
        return float(readings[self.sources[slot]] if np.isnan(start) else start)
