"""What the critics aim at: returns of a few remembered steps, counted from the policy's level.

    target = r + discount r' + ... + discount^n (Q(s after n steps, the policy's action) + lure)

That Q is by the trailing weights: the critics' mean, less a part of the gap between them. The lure
is for the novelty of that state, and fades with age.
"""

from typing import Self

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.novelty import Novelty
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.rewards import LONG_RUN, Rewards
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.transition import NONE
from twinsense.approximators.dense import Tape
from twinsense.jit import Floats, State, Unsaved, kernel
from twinsense.random import Random

FEW_SENSORS = 4  # of more than this, separate histograms say ever less about a state


class Returns(State):
    """All in the rewards' own units."""

    novelty: Novelty
    stake: float = 0.0  # the running mean of a step's |payment|
    curiosity: Unsaved[float] = 0.0  # what novelty is worth a step
    policy: Unsaved[NetworkPolicy]
    memory: Unsaved[Memory]
    sequels: Unsaved[Sequels]
    rewards: Unsaved[Rewards]
    chaperone: Unsaved[Chaperone]
    tuning: Unsaved[Tuning]
    after: Unsaved[Batch]  # the states that they lead to
    targets: Unsaved[Floats]  # (BATCH,)
    payments: Unsaved[Floats]  # (BATCH,), of the first step of each
    discounts: Unsaved[Floats]  # (BATCH,)
    worths: Unsaved[Floats]  # (2, BATCH), of the states after, to each critic

    @classmethod
    def of(
        cls,
        policy: NetworkPolicy,
        memory: Memory,
        sequels: Sequels,
        rewards: Rewards,
        chaperone: Chaperone,
    ) -> Self:
        """Before any step."""
        targets, payments, discounts = np.zeros((3, BATCH))
        return cls(
            novelty=Novelty.of(policy.inputs),
            policy=policy,
            memory=memory,
            sequels=sequels,
            rewards=rewards,
            chaperone=chaperone,
            tuning=policy.tuning,
            after=Batch.of(policy),
            targets=targets,
            payments=payments,
            discounts=discounts,
            worths=np.zeros((2, BATCH)),
        )

    @kernel
    def note(self, row: int, lessons: int) -> None:
        """Take in a new step. Until two rewards have differed, novelty is all that there is.

        It is then weighed against the first steps' stakes, but only those that do not follow the
        state smoothly, such as the cost of trying: the others already say where to go.
        """
        memory, rewards, tuning = self.memory, self.rewards, self.tuning
        self.novelty.visit(memory.next_readings[row], 1 / min(memory.steps, tuning.lately))
        if lessons < tuning.lately:
            stake = abs(self.payment(row)) * (1 - rewards.smoothness)
            self.stake += (stake - self.stake) / min(memory.steps, LONG_RUN)
        self.stake = min(self.stake, rewards.high - rewards.low)  # a wild reward is forgotten
        crowd = max(self.policy.inputs.used / FEW_SENSORS, 1.0)
        young = tuning.curiosity * self.stake * self.policy.tempo.inertia()
        young /= (crowd * (1 + lessons / tuning.youth)) ** 2
        self.curiosity = (young if rewards.differ() else 1.0) * (not self.policy.guided)

    @kernel
    def payment(self, row: int) -> float:
        """A step's reward, less what the level expects of it."""
        rewards = self.rewards
        going_on = rewards.discount * (not self.memory.terminated[row])
        payment = rewards.believed(self.memory.rewards[row]) - (1 - going_on) * self.policy.level
        return payment * rewards.differ()

    @kernel
    def follow(self, sample: int, row: int, most_steps: int) -> None:
        """Add up the payments from a remembered step on."""
        memory, sequels, steps = self.memory, self.sequels, 1
        target = self.payments[sample] = self.payment(row)
        discount = self.rewards.discount
        while steps < most_steps and sequels.leads[row] != NONE:
            row, steps = sequels.leads[row], steps + 1
            target += discount * self.payment(row)
            discount *= self.rewards.discount
        discount *= not memory.terminated[row]
        readings = memory.next_readings[row]
        if self.curiosity:
            target += discount * steps * self.curiosity * self.novelty.excess(readings)
        self.targets[sample], self.discounts[sample] = target, discount
        self.chaperone.recall(row if sequels.leads[row] == NONE else sequels.leads[row])
        self.after.set_state(sample, readings, sequels.next_masks[row], sequels.next_leeways[row])

    @kernel
    def bootstrap(self, actors_tape: Tape, tape: Tape, random: Random) -> None:
        """No state is worth more than the best reward and a lure for ever, so errors stay small."""
        policy, rewards, after, worths = self.policy, self.rewards, self.after, self.worths
        policy.actor.forward(after.inputs, actors_tape, True)
        after.draw_actions(actors_tape.outputs, random)
        for index, critic in enumerate((policy.critic, policy.rival)):
            critic.forward(after.inputs, tape, True)
            for sample in range(BATCH):
                worths[index, sample] = after.worth(tape.outputs, sample)
        lures = self.curiosity * -self.novelty.usual / max(1 - rewards.discount, 1 / rewards.count)
        for sample in range(BATCH):
            one, other = worths[0, sample], worths[1, sample]
            value = policy.unit * ((one + other) / 2 - self.tuning.pessimism * abs(one - other))
            excess = rewards.excess(policy.level + value)
            value -= excess - min(max(excess, -lures), lures)
            self.targets[sample] += self.discounts[sample] * value
