"""Teaching the actor: its Gaussians climb the critics' slope, and are kept wide by a heat.

    loss = heat log pi(a | s) - Q(s, a),  with a = tanh(mean + width x noise)

The other heads' logits are regressed on the Boltzmann distribution of the critics' scores. Each
heat rises or falls until its heads have the entropy that is wanted (Haarnoja and others, 2018).
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.critics import Critics
from twinsense.agents.default.networks.layout import MOVES
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.tuning import Tuning
from twinsense.approximators.dense import Tape
from twinsense.approximators.dense.matrices import TILE
from twinsense.formats.dense import LOG_WIDTHS
from twinsense.jit import Floats, Singles, State, Unsaved, kernel
from twinsense.jit.simd import aligned_zeros, padded
from twinsense.random import Random

GAUSSIAN_ENTROPY = math.log(2 * math.pi * math.e) / 2  # at a width of 1
HEATS = (1e-8, 1e2)  # the coldest and the hottest, in units
FIRST_HEAT, THERMOSTAT = 0.02, 0.005  # the latter is the most that one changes by in a lesson
STRAYING = 0.1  # the wanted chance that two draws of a stepped head differ


class Actor(State):
    """Heats are in the policy's units."""

    lessons: int = 0
    heat: float
    stepped_heat: float
    policy: Unsaved[NetworkPolicy]
    tuning: Unsaved[Tuning]
    tape: Unsaved[Tape]
    slopes: Unsaved[Singles]  # (2, padded continuous heads, BATCH), of each critic along the moves
    scores: Unsaved[Floats]  # (BATCH, stepped options), the critics' mean
    wanted: Unsaved[Floats]  # (stepped options,)

    @classmethod
    def of(cls, policy: NetworkPolicy) -> Self:
        """Before any lesson."""
        actor, options = policy.actor, len(policy.chances)
        return cls(
            heat=FIRST_HEAT,
            stepped_heat=FIRST_HEAT,
            policy=policy,
            tuning=policy.tuning,
            tape=Tape.of(len(actor.sums), actor.last.outputs, BATCH),
            slopes=aligned_zeros(2, padded(len(policy.layout.smooth), TILE), BATCH),
            scores=np.zeros((BATCH, options)),
            wanted=np.zeros(options),
        )

    def is_sound(self) -> bool:
        return min(self.heat, self.stepped_heat) > 0

    @kernel
    def start_trimming(self) -> None:
        """At its first guide, whatever it has learned, it departs by nothing but a gentle noise."""
        policy = self.policy
        policy.guided, self.lessons, self.heat = True, 0, FIRST_HEAT
        policy.start_actor(self.tuning.gentleness)

    @kernel
    def improve(
        self, batch: Batch, critics: Critics, lure: float, step: float, random: Random
    ) -> None:
        """`lure` is what novelty is worth, in units."""
        actor, tuning = self.policy.actor, self.tuning
        self.lessons += 1
        actor.forward(batch.inputs, self.tape, False)
        batch.draw_actions(self.tape.outputs, random)
        self.consult(batch, critics.tape)
        toll = tuning.margin + tuning.scepticism / math.sqrt(1 + self.lessons / tuning.lately)
        entropy = self.climb(batch, self.policy.guided * toll * critics.error / 2)
        self.heat = self.regulate(self.heat, self.wanted_entropy() - entropy)
        self.heat = min(self.heat, max(tuning.hottest * (critics.error + lure), HEATS[0]))
        if len(self.wanted):
            shortfall = STRAYING - self.imitate(batch)
            self.stepped_heat = self.regulate(self.stepped_heat, shortfall)
        batch.clear_moves()
        actor.descend(batch.inputs, self.tape, step, tuning.lag)

    @kernel
    def wanted_entropy(self) -> float:
        """It falls with age. Under a guide it is low, and rises as trims turn out to pay."""
        tuning, layout = self.tuning, self.policy.layout
        if not self.policy.guided:
            age = 1 + self.lessons / tuning.lately
            return math.log(tuning.first_spread) - tuning.cooling * math.log(age)
        trim = 0.0
        for output in range(layout.means, layout.widths):
            for mean in self.tape.outputs[output]:
                trim += min(abs(mean), 1.0) / (BATCH * len(layout.smooth))
        return GAUSSIAN_ENTROPY + math.log(tuning.gentleness + tuning.trying * trim)

    @kernel
    def consult(self, batch: Batch, tape: Tape) -> None:
        """Fill `slopes` and `scores`."""
        policy, options = self.policy, len(self.wanted)
        self.scores[:] = 0.0
        for index, critic in enumerate((policy.critic, policy.rival)):
            critic.forward(batch.inputs, tape, False)
            for sample in range(BATCH):
                tape.errors[0, sample] = 1
                for option in range(options):
                    tape.errors[1 + option, sample] = batch.chances[sample, option]
                    self.scores[sample, option] += tape.outputs[1 + option, sample] / 2
            critic.backward(tape)
            critic.first.backward(tape.first.errors, len(batch.moves), self.slopes[index])

    @kernel
    def climb(self, batch: Batch, toll: float) -> float:
        """Fill the continuous heads' gradient. Returns their mean entropy.

        A mean of m costs toll x m^2 / 2, so that a trim needs evidence.
        """
        layout, tape, entropy = self.policy.layout, self.tape, 0.0
        for index in range(len(batch.moves)):
            for sample in range(BATCH):
                move, width = batch.moves[index, sample], batch.widths[index, sample]
                slope = (self.slopes[0, index, sample] + self.slopes[1, index, sample]) / 2
                if slope * (move - batch.inputs[MOVES + index, sample]) > 1e-6 * abs(slope):
                    slope = 0.0  # a bound is in the way
                along_draw = 2 * self.heat * move - slope * (1 - move**2)
                along_width = along_draw * width * batch.noises[index, sample] - self.heat
                output = tape.outputs[layout.widths + index, sample]
                if not LOG_WIDTHS[0] < output < LOG_WIDTHS[1]:
                    along_width = math.copysign(self.heat, output)
                mean = tape.outputs[layout.means + index, sample]
                tape.errors[layout.means + index, sample] = along_draw + toll * mean
                tape.errors[layout.widths + index, sample] = along_width
                entropy += math.log(width * (1 - move**2) + 1e-12)
        return entropy / batch.moves.size + GAUSSIAN_ENTROPY

    @kernel
    def imitate(self, batch: Batch) -> float:
        """Fill the other heads' gradient. Returns the chance that two draws of one differ."""
        policy, steps, straying = self.policy, self.policy.layout.steps, 0.0
        for sample in range(BATCH):
            policy.weigh(self.tape.outputs[:, sample], batch.masks[sample])
            chances = policy.chances
            steps.boltzmann(self.scores[sample], policy.allowed, 1 / self.stepped_heat, self.wanted)
            for option in range(len(chances)):
                self.tape.errors[option, sample] = self.heat * (
                    chances[option] - self.wanted[option]
                )
                straying += self.wanted[option] * (1 - self.wanted[option])
        return straying / (BATCH * steps.count)

    @kernel
    def regulate(self, heat: float, shortfall: float) -> float:
        heat *= math.exp(THERMOSTAT * min(max(shortfall, -1.0), 1.0))
        return min(max(heat, HEATS[0]), HEATS[1])
