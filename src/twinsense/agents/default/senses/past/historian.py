"""When to inquire into the past, what to ask, and what to do with the answer."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.past.backfill import Backfill
from twinsense.agents.default.senses.past.candidates import CANDIDATES
from twinsense.agents.default.senses.past.inquiry import Inquiry
from twinsense.agents.default.senses.past.present import OUTCOMES, TERMS
from twinsense.agents.default.senses.past.testimony import STRANGERS
from twinsense.agents.default.senses.wiring import Inputs
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.past import Slots
from twinsense.agents.transition import NONE
from twinsense.jit import Bools, Ints, State, Unsaved, kernel
from twinsense.jit.simd import LANES
from twinsense.random import Random, generator

# Steps between inquiries: at first, after a find, and in the end, however many turns there are.
FIRST_WAIT, SHORTEST_WAIT, LONGEST_WAIT, LONGEST_TURN = 512, 32, 8192, 2048
LONGEST_SPAN = 12_288  # steps that an inquiry looks over
HORIZONS = (1, 4, 16)
NEWCOMERS = 3  # of the sources of an inquiry, this many can be sensors that are not in use


class Historian(State):
    """Inquiries grow rarer while they find nothing. Each finds one thing at most."""

    slots: Slots
    inquiry: Inquiry
    backfill: Backfill
    random: Random  # its own, so that an inquiry which finds nothing changes nothing
    inquiries: int = 0
    is_inquiring: bool = False
    wait: int = FIRST_WAIT
    due: int = FIRST_WAIT
    logged: int = 0  # how many of the latest steps came from a log
    inputs: Unsaved[Inputs]
    ordered: Unsaved[Bools]  # (heads,)
    tuning: Unsaved[Tuning]
    known: Unsaved[Ints]  # the heads and the sensors in use, as sources
    unknown: Unsaved[Ints]  # the other sensors

    @classmethod
    def of(cls, slots: Slots, inputs: Inputs, ordered: Bools, tuning: Tuning) -> Self:
        """One that has found nothing."""
        heads = len(ordered)
        known, unknown = np.zeros((2, slots.width + heads), np.int64)
        return cls(
            slots=slots,
            inquiry=Inquiry.of(inputs.categories, heads),
            backfill=Backfill.of(heads),
            random=Random.drawn_from(generator(0, "inquiring")),
            inputs=inputs,
            ordered=ordered,
            tuning=tuning,
            known=known,
            unknown=unknown,
        )

    def is_sound(self) -> bool:
        return self.inquiries >= 0 and NONE <= self.backfill.slot < len(self.slots.sources)

    @kernel
    def update(self, memory: Memory, logged: bool) -> int:
        """Call after every step. Returns a sensor or a slot to admit, or NONE."""
        slots, backfill = self.slots, self.backfill
        self.logged = (self.logged + 1) * logged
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
        inquiry, outcomes = self.inquiry, self.inquiry.outcomes
        self.inquiries += 1
        self.is_inquiring = True
        steps = min(memory.steps, memory.ring * 7 // 8, LONGEST_SPAN)  # none may leave meanwhile
        outcomes.imitating = self.inquiries % 2 == 1 and self.logged >= min(steps, FIRST_WAIT)
        outcomes.horizon = HORIZONS[self.inquiries % len(HORIZONS) if self.slots.held() else 0]
        known, unknown = self.sort_sources()
        self.choose_candidates(self.known[:known], self.unknown[:unknown])
        self.choose_present(self.known[:known], self.unknown[:unknown])
        inquiry.begin(memory, min(steps, self.logged) if outcomes.imitating else steps, self.random)

    @kernel
    def sort_sources(self) -> tuple[int, int]:
        """Fill `known`, heads first, and `unknown`. Returns how many each holds."""
        known, unknown = len(self.ordered), 0
        for head in range(known):
            self.known[head] = self.slots.width + head
        for sensor in range(self.slots.sensors):
            if self.inputs.is_used[sensor]:
                self.known[known], known = sensor, known + 1
            else:
                self.unknown[unknown], unknown = sensor, unknown + 1
        return known, unknown

    @kernel
    def choose_candidates(self, known: Ints, unknown: Ints) -> None:
        """Sources take turns."""
        sources, strangers = self.inquiry.candidates.sources, self.inquiry.strangers
        sources.count = strangers.count = 0
        familiar = min(len(known), LANES - min(len(unknown), NEWCOMERS))
        for columns, pool, count in (
            (sources, known, familiar),
            (sources, unknown, min(len(unknown), LANES - familiar)),
            (strangers, unknown, min(len(unknown), STRANGERS)),
        ):
            for index in range(count):
                columns.add(pool[(self.turn() * count + index) % len(pool)], 0)

    @kernel
    def choose_present(self, known: Ints, unknown: Ints) -> None:
        """What an unused sensor could tell is no news from the past, so a few of those join in."""
        present, outcomes, slots = self.inquiry.present, self.inquiry.outcomes, self.slots
        inputs, targets, heads = present.inputs, outcomes.targets, len(self.ordered)
        inputs.count = targets.count = 0
        for source in known[heads * outcomes.imitating :]:
            inputs.add(source, self.categories(source))
        outcomes.terms, outcomes.first_term = 1 + inputs.count, self.turn() * (OUTCOMES // 2 - 1)
        for slot in range(slots.sensors, slots.width):
            if self.inputs.is_used[slot]:
                inputs.add(slot, 0)
        present.plain = 1 + inputs.count
        for source in unknown[: len(unknown) * (len(unknown) <= max(LANES, len(known)))]:
            inputs.add(source, self.categories(source))
        pool = known[:heads] if outcomes.imitating else known[heads:]
        for index in range(len(pool)):
            source = pool[(self.turn() * len(targets.sources) + index) % len(pool)]
            if outcomes.imitating or self.categories(source) <= 2:
                targets.add(source, self.categories(source))

    @kernel
    def turn(self) -> int:
        """Inquiries into a log come in twos."""
        return self.inquiries // 2 if self.logged else self.inquiries

    @kernel
    def categories(self, source: int) -> int:
        """0 for a quantity."""
        head = source - self.slots.width
        if head < 0:
            return int(self.inputs.categories[source])
        return 0 if self.ordered[head] else len(self.slots.heads.span(head))

    @kernel
    def conclude(self, memory: Memory) -> int:
        """A sensor's present reading comes before any past, which might only stand in for it."""
        inquiry, slots, tuning = self.inquiry, self.slots, self.tuning
        self.is_inquiring = False
        sources, held = slots.sensors + len(self.ordered), slots.held()
        threshold = 2 * math.log(sources * CANDIDATES / LANES * OUTCOMES) + tuning.strictness
        last = CANDIDATES + inquiry.strangers.count
        stranger = inquiry.best(CANDIDATES, last, threshold, tuning.more_news)
        least = tuning.more_news if held else tuning.first_news
        # If the present did not all fit, the past would stand in for the rest of it.
        has_room = held < len(slots.sources) and inquiry.present.plain < TERMS
        candidate = inquiry.best(0, CANDIDATES, threshold, least) if has_room else NONE
        if candidate != NONE:
            self.wait = SHORTEST_WAIT
        self.due = memory.steps + self.wait
        longest = max(LONGEST_WAIT // (1 + (sources - 1) // LANES), LONGEST_TURN)
        self.wait = min(self.wait * 3 // 2 if held else self.wait * 2, longest)
        if stranger != NONE:
            return int(inquiry.strangers.sources[stranger - CANDIDATES])
        if candidate != NONE:
            self.backfill.slot = inquiry.candidates.assign(candidate, slots)
            self.backfill.cursor = 0
        return NONE
