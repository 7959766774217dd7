"""When to inquire into the past, what to ask, and what to do with the answer."""

import math
from typing import Self

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.past.agenda import Agenda
from twinsense.agents.default.senses.past.backfill import Backfill
from twinsense.agents.default.senses.past.candidates import CANDIDATES
from twinsense.agents.default.senses.past.inquiry import Inquiry
from twinsense.agents.default.senses.past.present import OUTCOMES, TERMS
from twinsense.agents.default.senses.wiring import Inputs
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.past import Slots
from twinsense.agents.transition import NONE
from twinsense.jit import Bools, State, Unsaved, kernel
from twinsense.jit.simd import LANES
from twinsense.random import Random, generator

# Steps between inquiries: at first, after a find, and in the end, however many turns there are.
FIRST_WAIT, SHORTEST_WAIT, LONGEST_WAIT, LONGEST_TURN = 512, 32, 16_384, 2048
LONGEST_SPAN = 12_288  # steps that an inquiry looks over
SMALLEST_SAMPLE, LARGEST_SAMPLE = 1024, 3072  # of those
HORIZONS = (1, 4, 16)  # steps
LONGEST_CALM = 1024  # steps that the first slot waits, after more sensors have come into use
LENIENCE = 3  # how many times less will do, for a slot of the past and once there is one


class Inquirer(State):
    """Inquiries grow rarer while they find nothing. Each finds one thing at most."""

    slots: Slots
    inquiry: Inquiry
    backfill: Backfill
    random: Random  # its own, so that an inquiry which finds nothing changes nothing
    inquiries: int = 0
    is_inquiring: bool = False
    wait: int = FIRST_WAIT * 3 // 4
    due: int = FIRST_WAIT
    most_used: int = 0  # readings, at any one time
    grown_at: int = 0  # the step at which that last rose
    agenda: Unsaved[Agenda]
    tuning: Unsaved[Tuning]

    @classmethod
    def of(cls, slots: Slots, inputs: Inputs, ordered: Bools, tuning: Tuning) -> Self:
        """One that has found nothing."""
        heads = len(ordered)
        return cls(
            slots=slots,
            inquiry=Inquiry.of(inputs.categories, heads),
            backfill=Backfill.of(heads),
            random=Random.drawn_from(generator(0, "inquiring")),
            agenda=Agenda.of(slots, inputs, ordered),
            tuning=tuning,
        )

    def is_sound(self) -> bool:
        return self.inquiries >= 0 and NONE <= self.backfill.slot < len(self.slots.sources)

    @kernel
    def update(self, memory: Memory) -> int:
        """Call after every step. Returns a sensor or a slot to admit, or NONE."""
        slots, backfill, used = self.slots, self.backfill, self.agenda.inputs.used
        if used > self.most_used:
            self.most_used, self.grown_at = used, memory.steps
        if backfill.slot != NONE:
            if backfill.proceed(memory, slots):
                slot, backfill.slot = backfill.slot, NONE
                return slots.sensors + slot
        elif self.is_inquiring:
            if self.inquiry.proceed(memory):
                return self.conclude(memory)
        elif memory.steps >= self.due and len(slots.sources):
            self.begin(memory)
        return NONE

    @kernel
    def begin(self, memory: Memory) -> None:
        """A plant that is known to hide something is also asked about its slower changes."""
        inquiry, hides = self.inquiry, self.slots.held() > 0
        self.inquiries += 1
        self.is_inquiring = True
        inquiry.outcomes.horizon = HORIZONS[self.inquiries % len(HORIZONS) * hides]
        self.agenda.draw_up(inquiry, self.inquiries)
        steps = min(memory.steps, memory.ring * 7 // 8, LONGEST_SPAN)  # none may leave meanwhile
        sample = LARGEST_SAMPLE if hides else max(self.wait // 5, SMALLEST_SAMPLE)
        inquiry.begin(memory, steps, sample, self.random)

    @kernel
    def conclude(self, memory: Memory) -> int:
        """A sensor's present reading comes before any past, which might only stand in for it.

        It cannot be a weak model's doing that it tells something, so half as much is enough.
        """
        inquiry, slots, tuning = self.inquiry, self.slots, self.tuning
        self.is_inquiring = False
        sources, held = len(self.agenda.sources), slots.held()
        threshold = 2 * math.log(sources * CANDIDATES / LANES * OUTCOMES) + tuning.strictness
        last, half = CANDIDATES + inquiry.strangers.count, tuning.least_news / 2
        stranger = inquiry.best(CANDIDATES, last, threshold, half, half)
        least = tuning.least_news / (LENIENCE if held else 1)
        # If the present did not all fit, the past would stand in for the rest of it.
        has_room = held < len(slots.sources) and inquiry.present.plain < TERMS
        candidate = inquiry.best(0, CANDIDATES * has_room, threshold, least, tuning.least_news)
        self.adjourn(memory, candidate != NONE)
        if stranger != NONE:
            return int(inquiry.strangers.sources[stranger - CANDIDATES])
        if candidate != NONE and not self.is_premature(memory):
            self.backfill.slot = inquiry.candidates.assign(candidate, slots)
            self.backfill.cursor = 0
        return NONE

    @kernel
    def is_premature(self, memory: Memory) -> bool:
        """While sensors are still being found among many, the past may stand in for the next."""
        among_many = self.slots.sensors - self.agenda.inputs.used > LANES
        is_calm = memory.steps - self.grown_at >= min(self.grown_at, LONGEST_CALM)
        return among_many and not (is_calm or self.slots.held())

    @kernel
    def adjourn(self, memory: Memory, found: bool) -> None:
        """The more turns it takes to hear every source, the more slowly the waits grow."""
        turns = 1 + (len(self.agenda.sources) - 1) // LANES
        growth = 1.5 if self.slots.held() else 1 + 2 / math.sqrt(turns)
        longest = max(LONGEST_WAIT // turns, LONGEST_TURN)
        self.wait = SHORTEST_WAIT if found else min(int(self.wait * growth), longest)
        self.due = memory.steps + self.wait
