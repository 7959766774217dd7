"""The default agent's settings."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from twinsense.agents.default.networks.keeper import NetworkKeeper
from twinsense.agents.default.networks.learner import NetworkLearner
from twinsense.agents.default.networks.plan import NetworkPlan
from twinsense.agents.default.plan import SHORTEST_MEMORY, Plan
from twinsense.agents.default.tables.keeper import TableKeeper
from twinsense.agents.default.tables.plan import TablePlan
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.agents.settings import Fraction, Settings
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors


@dataclass(frozen=True, kw_only=True)
class Default(Settings):
    """None of these needs setting."""

    replays: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 6
    """How much it learns after each step.

    Tables replay this many steps at first, and later 1/3 to 3/2 of this. Networks learn from one
    batch for each 6, rounded up.
    """
    memory: Annotated[int, msgspec.Meta(ge=SHORTEST_MEMORY)] | None = None
    """Steps remembered: 16,384, or 65,536 for continuous actions, or as many as fit in 64 MiB."""
    levels: Annotated[int, msgspec.Meta(ge=2, le=10**6)] | None = None
    """Steps to cut each `Box` action into. Without it, a float is continuous."""
    reach: Fraction = 0.2
    """How far it may depart from a guide: a share of a `Box`'s range, or of the steps."""
    hidden: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """Hidden units.

    Tables have 32, or 64 for more than 8 heads. Each layer of a network has 64 for one head and
    else 128, or this rounded up to a multiple of 32, unless it is 0.
    """
    pairs: Annotated[int, msgspec.Meta(ge=0)] = 28
    """How many pairs of sensors can have a table at once."""
    selective: bool = True
    """Whether a sensor is read only while there is evidence that it matters."""
    past: bool = True
    """Whether it may read the past too: changes, lags, averages and latches."""
    growing_horizon: bool = True
    """Whether the discount starts below `gamma` when rewards are smooth."""
    fading: bool = True
    """Whether contentment fades: it explores again when its steps have become familiar."""

    def lay_out(self, action_space: Space) -> Actions:
        return Actions(action_space, self.levels)

    def keeper(self, learner: Learner) -> Keeper:
        return (NetworkKeeper if isinstance(learner, NetworkLearner) else TableKeeper)(learner)

    def tuning(self) -> Tuning:
        """The constants. Only the tuner overrides this."""
        return Tuning()

    def nbytes(self, sensors: Sensors, actions: Actions) -> int:
        return self._plan(sensors, actions).nbytes()

    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> Learner:
        return self._plan(sensors, actions).build(source)

    def _plan(self, sensors: Sensors, actions: Actions) -> Plan:
        return (NetworkPlan if actions.continuous.any() else TablePlan)(self, sensors, actions)
