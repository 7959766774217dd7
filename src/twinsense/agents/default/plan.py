"""The parts that both learners have, and how much room they take."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.past.inquiry import Inquiry
from twinsense.agents.default.senses.screening import Screen
from twinsense.agents.default.senses.selection import Selector
from twinsense.agents.default.senses.wiring import Inputs, Wiring
from twinsense.agents.heads import Heads
from twinsense.agents.learner import Learner
from twinsense.agents.past import Slots
from twinsense.formats.past import MOST_SLOTS
from twinsense.spaces.actions import Actions
from twinsense.spaces.sensors import Sensors

if TYPE_CHECKING:
    from twinsense.agents.default.settings import Default

SHORTEST_MEMORY = 256  # steps
USUAL_MEMORY_BYTES = 2**26  # so that many sensors shorten the usual memory


class Plan(ABC):
    """A learner for these settings and spaces, which can be sized before it is built."""

    USUAL_MEMORY: ClassVar[int]  # steps

    def __init__(self, settings: "Default", sensors: Sensors, actions: Actions) -> None:
        self.settings, self.sensors, self.actions = settings, sensors, actions
        self.tuning, self.slots = settings.tuning(), MOST_SLOTS * settings.past
        # To a learner, a slot of the past is one more continuous sensor.
        self.categories = np.pad(sensors.categories, (0, self.slots))
        self.stepped_options = int(actions.sizes[~actions.continuous].sum())
        fitting = max(USUAL_MEMORY_BYTES // self.row_bytes(), SHORTEST_MEMORY)
        self.rows = settings.memory or min(fitting, self.USUAL_MEMORY)

    @abstractmethod
    def build(self, source: np.random.Generator) -> Learner:
        """With any random start drawn from `source`."""

    @abstractmethod
    def model_bytes(self) -> int:
        """Of its weights, and of the scratch space for teaching them."""

    def nbytes(self) -> int:
        """Of all that `build` makes."""
        screen = Screen.nbytes(self.sensors.count, self.actions.options - len(self.actions.sizes))
        return self.model_bytes() + self.rows * self.row_bytes() + screen + Inquiry.nbytes()

    def row_bytes(self) -> int:
        """Of all that is remembered of one step."""
        memory = Memory.row_bytes(len(self.categories), self.actions)
        return memory + Chaperone.row_bytes(self.stepped_options)

    def _leash(self, inputs: Inputs) -> Leash:
        actions, reach = self.actions, self.settings.reach
        heads = Heads.of(actions.sizes, actions.highest)
        return Leash.of(heads, actions.ordered, inputs, self.sensors.count, reach, self.tuning)

    def _rewards(self) -> Rewards:
        return Rewards.of(self.settings.gamma, self.settings.growing_horizon, self.tuning)

    def _selector(self, wiring: Wiring, heads: Heads, short_of_pairs: bool = False) -> Selector:
        slots, selective = Slots.of(self.slots, self.sensors.count, heads), self.settings.selective
        ordered = self.actions.ordered
        return Selector.of(wiring, slots, ordered, selective, self.tuning, short_of_pairs)
