"""The default agent's settings, and how one is put together."""

import math
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.networks.actor import Actor
from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.critics import Critics
from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.networks.keeper import NetworkKeeper
from twinsense.agents.default.networks.learner import NetworkLearner
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.returns import Returns
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.networks.wiring import NetworkWiring
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.past.inquiry import Inquiry
from twinsense.agents.default.senses.screening import Screen
from twinsense.agents.default.senses.selection import Selector
from twinsense.agents.default.tables.keeper import TableKeeper
from twinsense.agents.default.tables.learner import Sweep, TableLearner
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tables.update import Trace, Update
from twinsense.agents.default.tables.wiring import TableWiring
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.heads import Heads
from twinsense.agents.keeper import Keeper
from twinsense.agents.learner import Learner
from twinsense.agents.past import Slots
from twinsense.agents.settings import Fraction, Settings
from twinsense.approximators.dense import Dense, Tape
from twinsense.approximators.pairs import Pairs
from twinsense.formats.past import MOST_SLOTS
from twinsense.jit import Ints
from twinsense.jit.simd import WIDEST_STRIP, padded
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors

SHORTEST_MEMORY, USUAL_MEMORY, NETWORKS_MEMORY = 256, 16_384, 65_536  # steps
USUAL_MEMORY_BYTES = 2**26


@dataclass(frozen=True, kw_only=True)
class Default(Settings):
    """None of these needs setting."""

    replays: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 6
    """Steps learned from after each new one, at first. Later, 1/3 to 3/2 of this."""
    memory: Annotated[int, msgspec.Meta(ge=SHORTEST_MEMORY)] | None = None
    """Steps remembered: 16,384, or 65,536 for continuous actions, or as many as fit in 64 MiB."""
    levels: Annotated[int, msgspec.Meta(ge=2, le=10**6)] | None = None
    """Steps to cut each `Box` action into. Without it, a float is continuous."""
    reach: Fraction = 0.2
    """How far it may depart from a guide: a share of a `Box`'s range, or of the steps."""
    hidden: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """Hidden units: 32, or 64 for more than 8 heads."""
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
        if actions.continuous.any():
            model = self._networks_bytes(sensors, actions)
        else:
            model = Pairs.nbytes(*self._model_size(sensors, actions))
        return (
            model
            + self._capacity(sensors, actions) * self._row_bytes(sensors, actions)
            + Screen.nbytes(sensors.count, actions.options - len(actions.sizes))
            + Inquiry.nbytes()
        )

    def build(self, sensors: Sensors, actions: Actions, source: np.random.Generator) -> Learner:
        if actions.continuous.any():
            return self._networks(sensors, actions, source)
        return self._tables(sensors, actions)

    def _networks(
        self, sensors: Sensors, actions: Actions, source: np.random.Generator
    ) -> NetworkLearner:
        heads, tuning = Heads.of(actions.sizes, actions.highest), self.tuning()
        rows, units = self._capacity(sensors, actions), self._width(sensors, actions)
        categories, slots = self._categories(sensors), self._slots(sensors, heads)
        inputs = Inputs.of(categories)
        leash = Leash.of(heads, actions.ordered, inputs, sensors.count, self.reach, tuning)
        policy = NetworkPolicy.of(inputs, leash, sensors.count, units, tuning, source)
        wiring = NetworkWiring.of(policy)
        memory, sequels = Memory.of(rows, categories, heads), Sequels.of(rows, heads)
        chaperone = Chaperone.of(leash, rows)
        rewards = Rewards.of(self.gamma, self.growing_horizon, tuning)
        return NetworkLearner(
            heads=heads,
            policy=policy,
            memory=memory,
            chaperone=chaperone,
            sequels=sequels,
            rewards=rewards,
            selector=Selector.of(wiring, slots, actions.ordered, self.selective, tuning),
            returns=Returns.of(policy, memory, sequels, rewards, chaperone),
            critics=Critics.of(policy),
            actor=Actor.of(policy),
            batch=Batch.of(policy),
            batches=-(-self.replays // Default.replays),
            tuning=tuning,
        )

    def _networks_bytes(self, sensors: Sensors, actions: Actions) -> int:
        smooth, options = 2 * actions.continuous.sum(), actions.sizes[~actions.continuous].sum()
        inputs = Inputs.width(self._categories(sensors)) + smooth
        units = self._width(sensors, actions)
        actor, critic = (Dense.nbytes(inputs, units, options + more) for more in (smooth, 1))
        batches = BATCH * (8 * inputs + 44 * smooth + 24 * options + 2 * actions.options)
        return int(actor + 2 * critic + 2 * Tape.nbytes(units, options + smooth, BATCH) + batches)

    def _width(self, sensors: Sensors, actions: Actions) -> int:
        """Of the networks' hidden layers."""
        usual = 64 if len(actions.sizes) == 1 else 128
        return padded(self.hidden or usual, WIDEST_STRIP)

    def _tables(self, sensors: Sensors, actions: Actions) -> TableLearner:
        heads, tuning = Heads.of(actions.sizes), self.tuning()
        rows = self._capacity(sensors, actions)
        priors = np.array([tuning.bias, 1, 1, tuning.pairs, tuning.pairs])
        model = Pairs.of(*self._model_size(sensors, actions), priors)
        leash = Leash.of(heads, actions.ordered, model.tables, sensors.count, self.reach, tuning)
        policy, pace = (
            TablePolicy.of(model, leash, tuning),
            Pace(restless=self.fading, tuning=tuning),
        )
        return TableLearner(
            heads=heads,
            policy=policy,
            memory=Memory.of(rows, self._categories(sensors), heads),
            chaperone=Chaperone.of(leash, rows),
            rewards=Rewards.of(self.gamma, self.growing_horizon, tuning),
            pace=pace,
            selector=Selector.of(
                TableWiring.of(model),
                self._slots(sensors, heads),
                actions.ordered,
                self.selective,
                tuning,
                math.comb(sensors.count, 2) > self.pairs,
            ),
            sweep=Sweep(task=Trace(), novelty=Trace()),
            replays=self.replays,
            update=Update.of(policy, pace, actions.ordered, rows / USUAL_MEMORY),
            aside=Sweep(task=Trace(), novelty=Trace()),
        )

    def _slots(self, sensors: Sensors, heads: Heads) -> Slots:
        return Slots.of(MOST_SLOTS * self.past, sensors.count, heads)

    def _categories(self, sensors: Sensors) -> Ints:
        """Of each reading. To a learner, a slot of the past is one more continuous sensor."""
        return np.pad(sensors.categories, (0, MOST_SLOTS * self.past))

    def _capacity(self, sensors: Sensors, actions: Actions) -> int:
        fitting = USUAL_MEMORY_BYTES // self._row_bytes(sensors, actions)
        usual = NETWORKS_MEMORY if actions.continuous.any() else USUAL_MEMORY
        return self.memory or min(max(fitting, SHORTEST_MEMORY), usual)

    def _model_size(self, sensors: Sensors, actions: Actions) -> tuple[Ints, int, int, int]:
        """The sensors' categories, and the counts of outputs, pair slots and hidden units."""
        usual_units = 64 if len(actions.sizes) > 8 else 32
        categories = self._categories(sensors)
        return (
            categories,
            1 + actions.options,
            min(self.pairs, math.comb(len(categories), 2)),
            usual_units if self.hidden is None else self.hidden,
        )

    def _row_bytes(self, sensors: Sensors, actions: Actions) -> int:
        more = Sequels.row_bytes(actions.sizes) + 8 * len(actions.sizes)
        width = len(self._categories(sensors))
        guide = Chaperone.row_bytes(int(actions.sizes[~actions.continuous].sum()))
        return (
            Memory.row_bytes(width, actions.sizes) + guide + more * bool(actions.continuous.any())
        )
