"""The default agent's settings, and how one is put together."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from twinsense.agents.default.actor import Actor
from twinsense.agents.default.horizon import Horizon
from twinsense.agents.default.keeper import TableKeeper
from twinsense.agents.default.learner import DefaultLearner, Sweep
from twinsense.agents.default.memory import Memory, row_bytes
from twinsense.agents.default.pace import Pace
from twinsense.agents.default.selection import Selector
from twinsense.agents.heads import Heads
from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.agents.settings import Settings
from twinsense.approximators.pairs import PairsPlan, Shares
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors

SHORTEST_MEMORY, USUAL_MEMORY = 256, 16_384  # steps
USUAL_MEMORY_BYTES = 2**25
VALUE_SHARES = Shares(coarse=2.0, fine=1.4, coarse_pairs=1.5, fine_pairs=7.0, hidden=1.1)
SCORE_SHARES = Shares(coarse=2.0, fine=1.2, coarse_pairs=2.0, fine_pairs=4.3, hidden=1.1)


@dataclass(frozen=True, kw_only=True)
class Default(Settings):
    """None of these needs setting. The last four are there to show what each part buys."""

    replays: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 6
    """Remembered steps learned from after each new one, at first. Later, 1/3 to 3/2 of this."""
    memory: Annotated[int, msgspec.Meta(ge=SHORTEST_MEMORY)] | None = None
    """Steps remembered: 16,384, or as many as fit in 32 MiB."""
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
    """Whether what was learned fades while nothing happens, and that is a bad sign."""

    def lay_out(self, action_space: Space) -> Actions:
        return Actions(action_space, self.levels)

    def keeper(self, learner: Learner) -> Keeper:
        return TableKeeper(learner)

    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        return (
            self._plan(actions).nbytes(sensors, 1 + actions.options)
            + self._capacity(sensors, actions) * row_bytes(sensors, actions)
            + Selector.nbytes(sensors.count, actions)
        )

    def build(
        self, sensors: Sensors, actions: Actions, source: np.random.Generator
    ) -> DefaultLearner:
        model = self._plan(actions).empty(sensors, 1 + actions.options)
        heads = Heads.of(actions.sizes)
        return DefaultLearner(
            heads=heads,
            model=model,
            memory=Memory.of(self._capacity(sensors, actions), sensors, actions),
            selector=Selector.of(model, actions, self.selective),
            actor=Actor.of(heads, actions.ordered),
            pace=Pace(heads=heads.count, first_replays=self.replays),
            horizon=Horizon(gamma=self.gamma, discount=self.gamma, grows=self.growing_horizon),
            sweep=Sweep(),
            fading=self.fading,
            outputs=np.zeros(1 + actions.options),
            change=np.zeros(1 + actions.options),
        )

    def _capacity(self, sensors: Sensors, actions: Actions) -> int:
        fitting = USUAL_MEMORY_BYTES // row_bytes(sensors, actions)
        return self.memory or min(max(fitting, SHORTEST_MEMORY), USUAL_MEMORY)

    def _plan(self, actions: Actions) -> PairsPlan:
        # The more heads there are, the more each gains from features that they share.
        heads = len(actions.sizes)
        return PairsPlan(
            pair_slots=self.pairs,
            hidden=(64 if heads > 8 else 32) if self.hidden is None else self.hidden,
            first_shares=VALUE_SHARES,
            other_shares=SCORE_SHARES._replace(hidden=SCORE_SHARES.hidden * heads**0.65),
            first_feedback=0.01,  # V's changes are far larger than a score's, and would drown them
        )
