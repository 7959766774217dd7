"""The networks' round: remember a step, then teach the critics and the actor from a batch."""

import math

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.guidance.study import study, with_habits
from twinsense.agents.default.memory import APPLIED, PROPOSED, Memory
from twinsense.agents.default.networks.actor import Actor
from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.critics import Critics
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.selection import WARM_UP, Selector
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.learner import Learner, Recollection
from twinsense.agents.past import Slots
from twinsense.agents.transition import Transition
from twinsense.formats.policy import StoredActions
from twinsense.jit import Floats, Unsaved, kernel
from twinsense.logs.reading import Reading
from twinsense.random import Random
from twinsense.spaces.leeway import GUIDE


class NetworkLearner(Learner):
    """It only watches until the sensors have had a few reviews, and two rewards have differed."""

    policy: NetworkPolicy
    memory: Memory
    chaperone: Chaperone
    sequels: Sequels
    rewards: Rewards
    selector: Selector
    critics: Critics
    actor: Actor
    batch: Unsaved[Batch]
    batches: Unsaved[int]  # a step
    tuning: Unsaved[Tuning]

    def acting_policy(self) -> NetworkPolicy:
        return self.policy

    def slots(self) -> Slots:
        return self.selector.historian.slots

    def study(self, log: Reading, actions: StoredActions) -> None:
        study(log, actions, self.policy.leash, self.selector, self.memory)

    @kernel
    def learn(self, step: Transition, random: Random) -> None:
        memory, rewards, tuning = self.memory, self.rewards, self.tuning
        row, leash = self.chaperone.record(memory, step, random), self.policy.leash
        memory.novelty[row] = random.fraction()  # so keepsakes are a sample of its whole life
        self.sequels.record(memory, row, step, leash.leeway)
        rewards.judge(step.reward, step.terminated, step.number)
        rewards.average(memory, row)
        self.policy.guided |= leash.holds
        surprise = np.sign(step.reward - memory.rewards[max(row - 1, 0)])
        if memory.steps > tuning.watch * WARM_UP and rewards.high > rewards.low:
            horizon = tuning.net_horizon + memory.steps / tuning.net_patience
            rewards.discount = min((1 - 1 / horizon) / (1 - rewards.ending + 1e-9), rewards.gamma)
            self.policy.level = rewards.level()
            for _ in range(self.batches):
                self.teach(row, not step.logged or leash.is_varied(), random)
            surprise = self.critics.errors[0]
            if self.policy.guided:  # the logits are then gains, in margins
                noise = self.chaperone.calibrate(surprise, self.critics.error)
                self.actor.stepped_heat, leash.noise = tuning.margin * noise, 1 / tuning.margin
        self.selector.update(memory, step, surprise, self.critics.error, random)

    @kernel
    def teach(self, newest: int, actor_too: bool, random: Random) -> None:
        """The newest step is the batch's first."""
        memory, sequels, batch, critics, tuning = (
            self.memory,
            self.sequels,
            self.batch,
            self.critics,
            self.tuning,
        )
        for sample in range(BATCH):
            row = self.draw(random) if sample else newest
            self.chaperone.recall(row)
            batch.set_state(sample, memory.readings[row], memory.masks[row], sequels.leeways[row])
            batch.set_action(sample, memory.choices[row, APPLIED if sample % 2 else PROPOSED])
            critics.follow(sample, row, memory, sequels, self.chaperone, self.rewards)
        critics.bootstrap(self.rewards, self.actor.tape, random)
        critics.follow_targets()
        slowing = 1 / math.sqrt(1 + memory.steps / tuning.maturity)
        critics.regress(batch, tuning.critic_step * slowing)
        if actor_too and self.policy.critic.descent.steps % int(tuning.actor_every) == 0:
            entropy = tuning.entropy - tuning.cooling * math.log(
                1 + memory.steps / tuning.net_youth
            )
            self.actor.improve(batch, critics.tape, tuning.actor_step * slowing, entropy, random)

    @kernel
    def draw(self, random: Random) -> int:
        """A row of memory. Newer steps are likelier, and keepsakes count as the oldest."""
        memory = self.memory
        age = int(random.fraction() ** self.tuning.net_recency * memory.stored())
        return age if age >= memory.ring else (memory.steps - 1 - age) % memory.ring

    def recollection(self) -> Recollection:
        known = self.selector.recollection(self.memory)
        guides = self.sequels.leeways[: len(known.readings), GUIDE] / self.heads.highest.clip(1)
        return known._replace(guides=guides) if self.policy.guided else known

    def relevance(self) -> Floats:
        shares = self.selector.relevance(self.memory, self.critics.error)
        return with_habits(shares, self.policy.leash, self.memory)
