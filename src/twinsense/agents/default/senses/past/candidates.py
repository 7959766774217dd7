"""What a slot could compute, worked out for eight sources at once."""

from typing import NamedTuple, Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.past.columns import Columns
from twinsense.agents.past import Slots
from twinsense.formats.past import MOST_STAGES
from twinsense.jit import Bools, Ints, Singles, State, Unsaved, kernel
from twinsense.jit.simd import LANES, aligned_zeros, load, multiply_add, store


class Line(NamedTuple):
    """Slots that differ only in their stages, and in whether they are relative."""

    rate: float
    as_they_are: tuple[int, ...]
    relative: tuple[int, ...] = ()


MENU = (
    Line(1, (1, 2, 3, 4, 5, 6, 7, 8), (1, 2, 4, 8)),
    Line(1 / 2, (1, 3, 6, 8)),
    Line(1 / 4, (1, 2, 4, 8), (1,)),
    Line(1 / 8, (1,), (1,)),
    Line(1 / 16, (1, 2, 4), (1,)),
    Line(1 / 64, (1,), (1,)),
    Line(0, (1,), (1,)),
    Line(1, (1,)),  # the latch, which skips its source's most usual reading
)
LATCH = len(MENU) - 1
TAPS = [
    (number, stages, relative)
    for number, line in enumerate(MENU)
    for relative, choices in enumerate((line.as_they_are, line.relative))
    for stages in choices
]
CANDIDATES = len(TAPS) * LANES
NEGLIGIBLE = 1e-12  # keeps a fading line out of the range where processors crawl


class Candidates(State):
    """Candidate c is tap c // 8 of source c % 8. They follow `Slots`, on standardised sources."""

    sources: Columns
    lines: Singles  # (MENU, MOST_STAGES, sources)
    categories: Unsaved[Ints]  # (readings,)
    tapped: Unsaved[Ints]  # (TAPS,), the line of each
    stages: Unsaved[Ints]  # (TAPS,)
    relative: Unsaved[Bools]  # (TAPS,)
    depths: Unsaved[Ints]  # (MENU,), the stages that are of use
    rates: Unsaved[Singles]  # (MENU, sources)
    now: Unsaved[Singles]  # (sources,)

    @classmethod
    def of(cls, categories: Ints, heads: int) -> Self:
        """With no source yet."""
        tapped, stages, relative = np.array(TAPS).T.copy()
        return cls(
            sources=Columns.of(LANES, len(categories), heads),
            lines=aligned_zeros(len(MENU), MOST_STAGES, LANES),
            categories=categories,
            tapped=tapped,
            stages=stages,
            relative=relative.astype(bool),
            depths=np.array([max(line.as_they_are) for line in MENU]),
            rates=np.array([[line.rate] * LANES for line in MENU], np.float32),
            now=aligned_zeros(LANES),
        )

    @kernel
    def arrive(self, memory: Memory, row: int, begins: bool) -> None:
        """At a step. Before an episode's first, the actions are taken to have been their means."""
        sources = self.sources
        self.now[:] = 0
        sources.read(memory, row, self.now)
        for lane in range(LANES):
            moves = lane < sources.count and sources.values[lane] != sources.usual[lane]
            self.rates[LATCH, lane] = moves
            if sources.is_fault(lane, self.now[lane]):
                self.now[lane] = self.lines[0, 0, lane]
        for lane in range(LANES * begins):
            is_sensor = lane < sources.count and sources.sources[lane] < sources.width
            for line in range(len(self.depths)):
                for stage in range(self.depths[line]):
                    self.lines[line, stage, lane] = self.now[lane] if is_sensor else 0

    @kernel
    def read(self, values: Singles) -> None:
        """Every candidate's reading at that step."""
        now = load(self.now, 0)
        for tap in range(len(self.tapped)):
            last = load(self.lines, (self.tapped[tap] * MOST_STAGES + self.stages[tap] - 1) * LANES)
            store(values, tap * LANES, now - last if self.relative[tap] else last)

    @kernel
    def leave(self) -> None:
        """Add that step to the lines."""
        for line in range(len(self.depths)):
            incoming, rate = load(self.now, 0) + NEGLIGIBLE, load(self.rates, line * LANES)
            for stage in range(line * MOST_STAGES, line * MOST_STAGES + self.depths[line]):
                held = load(self.lines, stage * LANES)
                store(self.lines, stage * LANES, multiply_add(rate, incoming - held, held))
                incoming = held

    @kernel
    def is_possible(self, candidate: int) -> bool:
        """Only a quantity has changes, and only a sensor a first or a usual reading."""
        tap, lane = divmod(candidate, LANES)
        source, line = self.sources.sources[lane], self.tapped[tap]
        if lane >= self.sources.count:
            return False
        if source >= self.sources.width:
            return bool(not self.relative[tap] and line != LATCH and self.rates[line, 0] > 0)
        if line == LATCH:
            return self.sources.has_usual(lane)
        return not (self.relative[tap] and self.categories[source])

    @kernel
    def assign(self, candidate: int, slots: Slots) -> int:
        """Give a candidate a free slot. Returns that."""
        tap, lane = divmod(candidate, LANES)
        source, line = self.sources.sources[lane], self.tapped[tap]
        slot, head = slots.claim(source), source - slots.width
        slots.stages[slot], slots.relative[slot] = self.stages[tap], self.relative[tap]
        slots.rates[slot] = 1 if line == LATCH else self.rates[line, 0]
        slots.skipped[slot] = self.sources.usual[lane] if line == LATCH else np.nan
        slots.starts[slot] = np.nan
        if head >= 0:
            slots.starts[slot] = self.sources.scales.means[lane] / max(slots.heads.highest[head], 1)
        return slot
