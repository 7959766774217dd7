"""Teaching the two critics: each is regressed on returns of a few steps.

    target = r + discount r' + ... + discount^n Q(s after n steps, the policy's action there)

That Q is by the trailing weights: the critics' mean, less a part of the gap between them.
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.transition import NONE
from twinsense.approximators.dense import Tape
from twinsense.jit import Floats, State, Unsaved, kernel
from twinsense.random import Random


class Critics(State):
    """The policy's unit follows the targets' size, and its networks are rescaled to match."""

    error: float = 0.0  # the running mean of |target - Q|, in units
    size: float = 0.0  # the running mean square of the targets, less the level
    policy: Unsaved[NetworkPolicy]
    tuning: Unsaved[Tuning]
    tape: Unsaved[Tape]
    after: Unsaved[Batch]  # the states that the returns lead to
    targets: Unsaved[Floats]  # (BATCH,), counted from the level, in the rewards' own units
    discounts: Unsaved[Floats]  # (BATCH,)
    worths: Unsaved[Floats]  # (2, BATCH), to each critic
    errors: Unsaved[Floats]  # (BATCH,), in units

    @classmethod
    def of(cls, policy: NetworkPolicy, tape: Tape) -> Self:
        """Before any lesson."""
        targets, discounts, errors = np.zeros((3, BATCH))
        return cls(
            policy=policy,
            tuning=policy.tuning,
            tape=tape,
            after=Batch.of(policy),
            targets=targets,
            discounts=discounts,
            worths=np.zeros((2, BATCH)),
            errors=errors,
        )

    def is_sound(self) -> bool:
        return self.size >= 0

    @kernel
    def follow(
        self,
        sample: int,
        row: int,
        memory: Memory,
        sequels: Sequels,
        chaperone: Chaperone,
        rewards: Rewards,
    ) -> None:
        """Add up the rewards from a remembered step on."""
        target, discount, level = 0.0, 1.0, self.policy.level
        for step in range(int(self.tuning.lookahead)):
            if step and sequels.leads[row] == NONE:
                break
            row = sequels.leads[row] if step else row
            going_on = rewards.discount * (not memory.terminated[row])
            target += discount * (rewards.believed(memory.rewards[row]) - (1 - going_on) * level)
            discount *= going_on
        self.targets[sample], self.discounts[sample] = target, discount
        mask, leeway = sequels.next_masks[row], sequels.next_leeways[row]
        chaperone.recall(row if sequels.leads[row] == NONE else sequels.leads[row])
        self.after.set_state(sample, memory.next_readings[row], mask, leeway)

    @kernel
    def bootstrap(self, rewards: Rewards, actors_tape: Tape, random: Random) -> None:
        """No state is worth more than the best reward for ever, so errors cannot run away."""
        policy, after, worths = self.policy, self.after, self.worths
        policy.actor.forward(after.inputs, actors_tape, True)
        after.draw_actions(actors_tape.outputs, random, self.tuning.smoothing)
        for index, critic in enumerate((policy.critic, policy.rival)):
            critic.forward(after.inputs, self.tape, True)
            for sample in range(BATCH):
                worths[index, sample] = after.worth(self.tape.outputs, sample)
        for sample in range(BATCH):
            one, other = worths[0, sample], worths[1, sample]
            value = policy.unit * ((one + other) / 2 - self.tuning.pessimism * abs(one - other))
            value -= rewards.excess(policy.level + value)
            self.targets[sample] += self.discounts[sample] * value

    @kernel
    def follow_targets(self) -> None:
        """PopArt (van Hasselt and others, 2016), for the scale alone."""
        policy, square = self.policy, 0.0
        for target in self.targets:
            square += target**2 / BATCH
        self.size += (square - self.size) / min(policy.critic.descent.steps + 1, self.tuning.lately)
        unit = max(math.sqrt(self.size) / self.tuning.headroom, 1e-300)
        if not 1 / 1.1 < unit / (policy.unit + 1e-300) < 1.1:
            policy.critic.last.scale(policy.unit / unit)
            policy.rival.last.scale(policy.unit / unit)
            self.error *= policy.unit / unit
            policy.unit = unit

    @kernel
    def regress(self, batch: Batch, step: float) -> None:
        policy, tape, tuning = self.policy, self.tape, self.tuning
        error = 0.0
        most = tuning.huber * self.error if self.error else math.inf
        for critic in (policy.critic, policy.rival):
            critic.forward(batch.inputs, tape, False)
            for sample in range(BATCH):
                miss = batch.worth(tape.outputs, sample) - self.targets[sample] / policy.unit
                self.errors[sample] = -miss
                error += abs(miss) / (2 * BATCH)
                miss = min(max(miss, -most), most)
                tape.errors[0, sample] = miss
                for option in range(batch.chances.shape[1]):
                    # Under a guide, only what was left to chance says how options compare.
                    news = batch.chances[sample, option] - batch.usual[sample, option]
                    tape.errors[1 + option, sample] = miss * news
            critic.descend(batch.inputs, tape, step, tuning.lag)
        self.error += (error - self.error) / min(policy.critic.descent.steps, tuning.lately)
