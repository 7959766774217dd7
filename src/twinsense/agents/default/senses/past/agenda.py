"""What an inquiry asks. Sources take turns, so its cost does not grow with the sensors."""

from typing import Self

import numpy as np

from twinsense.agents.default.senses.past.inquiry import Inquiry
from twinsense.agents.default.senses.past.outcomes import TARGETS
from twinsense.agents.default.senses.past.testimony import STRANGERS
from twinsense.agents.default.senses.wiring import Inputs
from twinsense.agents.past import Slots
from twinsense.jit import Bools, Ints, State, kernel
from twinsense.jit.simd import LANES

ROOM = 3  # places that the second of two groups can claim, if there are too few for both


class Agenda(State):
    """Scratch space."""

    slots: Slots
    inputs: Inputs
    ordered: Bools  # (heads,)
    sources: Ints  # the heads, the sensors in use, then the other sensors

    @classmethod
    def of(cls, slots: Slots, inputs: Inputs, ordered: Bools) -> Self:
        """For a model with these inputs."""
        sources = np.zeros(len(ordered) + slots.sensors, np.int64)
        return cls(slots=slots, inputs=inputs, ordered=ordered, sources=sources)

    @kernel
    def draw_up(self, inquiry: Inquiry, turn: int) -> None:
        heads, sources = len(self.ordered), self.sources
        for head in range(heads):
            sources[head] = self.slots.width + head
        known, unknown = heads, len(sources)
        for sensor in range(self.slots.sensors):
            if self.inputs.is_used[sensor]:
                sources[known], known = sensor, known + 1
            else:
                sources[unknown - 1], unknown = sensor, unknown - 1
        self.choose_witnesses(inquiry, known, turn)
        self.choose_present(inquiry, known, turn)
        targets, pool = inquiry.outcomes.targets, sources[heads:known]
        targets.count = 0
        for index in range(len(pool)):
            source = pool[(turn * TARGETS + index) % len(pool)]
            if self.categories(source) <= 2:
                targets.add(source, 0)

    @kernel
    def choose_witnesses(self, inquiry: Inquiry, known: int, turn: int) -> None:
        sources, strangers = inquiry.candidates.sources, inquiry.strangers
        sources.count = strangers.count = 0
        count = len(self.sources)
        for place in range(min(LANES, count)):
            sources.add(self.sources[_in_turn(place, LANES, known, count, turn)], 0)
        for place in range(min(STRANGERS, count - known)):
            strangers.add(self.sources[known + (turn * STRANGERS + place) % (count - known)], 0)

    @kernel
    def choose_present(self, inquiry: Inquiry, known: int, turn: int) -> None:
        """What an unused sensor could tell is no news from the past, so a few of those join in."""
        inputs, factors, heads = inquiry.present.inputs, inquiry.outcomes.factors, len(self.ordered)
        inputs.count = 0
        for source in self.sources[:heads]:
            inputs.add(source, self.categories(source))
        of_actions = inputs.count
        for source in self.sources[heads:known]:
            inputs.add(source, self.categories(source))
        factors[:] = 0
        places = len(factors) - 1
        for place in range(min(places, inputs.count)):
            factors[1 + place] = 1 + _in_turn(place, places, of_actions, inputs.count, turn)
        for slot in range(self.slots.sensors, self.slots.width):
            if self.inputs.is_used[slot]:
                inputs.add(slot, 0)
        inquiry.present.plain = 1 + inputs.count
        if len(self.sources) - known <= max(LANES, known):
            for source in self.sources[known:]:
                inputs.add(source, self.categories(source))

    @kernel
    def categories(self, source: int) -> int:
        """0 for a quantity."""
        head = source - self.slots.width
        if head < 0:
            return int(self.inputs.categories[source])
        return 0 if self.ordered[head] else len(self.slots.heads.span(head))


@kernel
def _in_turn(place: int, places: int, first: int, count: int, turn: int) -> int:
    """Who has a place at this turn, among `count` of whom the `first` are one group."""
    own = min(first, places - min(count - first, ROOM))
    if place < own:
        return (turn * own + place) % first
    return first + (turn * (places - own) + place - own) % (count - first)
