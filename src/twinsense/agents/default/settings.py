"""The default agent's settings, and how one is put together."""

import math
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.screening import Screen
from twinsense.agents.default.senses.selection import Selector
from twinsense.agents.default.tables.keeper import TableKeeper
from twinsense.agents.default.tables.learner import Sweep, TableLearner
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tables.update import Trace, Update
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.heads import Heads
from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.agents.settings import Settings
from twinsense.approximators.pairs import Pairs
from twinsense.jit import Ints
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors

SHORTEST_MEMORY, USUAL_MEMORY = 256, 16_384  # steps
USUAL_MEMORY_BYTES = 2**26


@dataclass(frozen=True, kw_only=True)
class Default(Settings):
    """None of these needs setting."""

    replays: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 6
    """Steps learned from after each new one, that one included."""
    memory: Annotated[int, msgspec.Meta(ge=SHORTEST_MEMORY)] | None = None
    """Steps remembered: 16,384, or as many as fit in 64 MiB."""
    levels: Annotated[int, msgspec.Meta(ge=2, le=10**6)] | None = None
    """Steps to cut each `Box` action into: 11 for a float, and every value of an integer."""
    hidden: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """Hidden units: 32, or 64 for more than 8 heads."""
    pairs: Annotated[int, msgspec.Meta(ge=0)] = 28
    """How many pairs of sensors can have a table at once."""
    selective: bool = True
    """Whether a sensor is read only while there is evidence that it matters."""
    growing_horizon: bool = True
    """Whether the discount starts below `gamma` when rewards are smooth."""
    fading: bool = True
    """Whether contentment fades: it explores again when its steps have become familiar."""

    def lay_out(self, action_space: Space) -> Actions:
        return Actions(action_space, self.levels)

    def keeper(self, learner: Learner) -> Keeper:
        return TableKeeper(learner)

    def tuning(self) -> Tuning:
        """The constants. Only the tuner overrides this."""
        return Tuning()

    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        return (
            Pairs.nbytes(*self._model_size(sensors, actions))
            + self._capacity(sensors, actions) * Memory.row_bytes(sensors.count, actions.sizes)
            + Screen.nbytes(sensors.count, actions.options - len(actions.sizes))
        )

    def build(
        self, sensors: Sensors, actions: Actions, source: np.random.Generator
    ) -> TableLearner:
        heads, tuning = Heads.of(actions.sizes), self.tuning()
        rows = self._capacity(sensors, actions)
        # A short memory replays the same few steps, which would otherwise drag the rest along.
        tuning.floor *= math.sqrt(min(rows / USUAL_MEMORY, 1))
        priors = np.array([tuning.bias, 1, tuning.fine, tuning.pairs, tuning.pairs * tuning.fine])
        model = Pairs.of(*self._model_size(sensors, actions), priors)
        policy, pace = (
            TablePolicy.of(model, heads, tuning),
            Pace(restless=self.fading, tuning=tuning),
        )
        return TableLearner(
            heads=heads,
            policy=policy,
            memory=Memory.of(rows, sensors.categories, heads),
            rewards=Rewards.of(self.gamma, self.growing_horizon, tuning),
            pace=pace,
            selector=Selector.of(model, heads, actions.ordered, self.selective, tuning),
            sweep=Sweep(task=Trace(), novelty=Trace()),
            replays=self.replays,
            tuning=tuning,
            update=Update.of(policy, pace, actions.ordered),
            aside=Sweep(task=Trace(), novelty=Trace()),
        )

    def _capacity(self, sensors: Sensors, actions: Actions) -> int:
        fitting = USUAL_MEMORY_BYTES // Memory.row_bytes(sensors.count, actions.sizes)
        return self.memory or min(max(fitting, SHORTEST_MEMORY), USUAL_MEMORY)

    def _model_size(self, sensors: Sensors, actions: Actions) -> tuple[Ints, int, int, int]:
        """The sensors' categories, and the counts of outputs, pair slots and hidden units."""
        usual_units = 64 if len(actions.sizes) > 8 else 32
        return (
            sensors.categories,
            1 + actions.options,
            min(self.pairs, math.comb(sensors.count, 2)),
            usual_units if self.hidden is None else self.hidden,
        )
