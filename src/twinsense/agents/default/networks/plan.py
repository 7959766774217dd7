"""How the networks' learner is put together."""

import math

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.networks.actor import Actor
from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.critics import Critics
from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.networks.learner import NetworkLearner
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.returns import Returns
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.networks.wiring import NetworkWiring
from twinsense.agents.default.plan import Plan
from twinsense.approximators.dense import Dense, Tape
from twinsense.jit.simd import WIDEST_STRIP, padded

REPLAYS_A_BATCH = 6


class NetworkPlan(Plan):
    """For actions with a continuous part."""

    USUAL_MEMORY = 65_536

    def build(self, source: np.random.Generator) -> NetworkLearner:
        inputs, tuning, rows = Inputs.of(self.categories), self.tuning, self.rows
        leash = self._leash(inputs)
        policy = NetworkPolicy.of(inputs, leash, self.sensors.count, self._units(), tuning, source)
        heads, chaperone, rewards = leash.heads, Chaperone.of(leash, rows), self._rewards()
        memory, sequels = Memory.of(rows, self.categories, heads), Sequels.of(rows, heads)
        return NetworkLearner(
            heads=heads,
            policy=policy,
            memory=memory,
            chaperone=chaperone,
            sequels=sequels,
            rewards=rewards,
            selector=self._selector(NetworkWiring.of(policy), heads),
            returns=Returns.of(policy, memory, sequels, rewards, chaperone),
            critics=Critics.of(policy),
            actor=Actor.of(policy),
            batch=Batch.of(policy),
            batches=math.ceil(self.settings.replays / REPLAYS_A_BATCH),
            tuning=tuning,
        )

    def model_bytes(self) -> int:
        smooth, stepped = int(self.actions.continuous.sum()), self.stepped_options
        inputs, units = 2 * smooth + Inputs.width(self.categories), self._units()
        actor, critic = stepped + 2 * smooth, 1 + stepped  # their outputs
        weights = sum(Dense.nbytes(inputs, units, outputs) for outputs in (actor, critic, critic))
        tapes = sum(Tape.nbytes(units, outputs, BATCH) for outputs in (actor, critic))
        batches = 2 * Batch.nbytes(inputs, smooth, stepped, self.actions.options)
        slopes_and_scores = 8 * BATCH * (smooth + stepped)
        return weights + tapes + batches + slopes_and_scores

    def row_bytes(self) -> int:
        return super().row_bytes() + Sequels.row_bytes(self.actions.sizes)

    def _units(self) -> int:
        """In each hidden layer."""
        usual = 64 if len(self.actions.sizes) == 1 else 128
        return padded(self.settings.hidden or usual, WIDEST_STRIP)
