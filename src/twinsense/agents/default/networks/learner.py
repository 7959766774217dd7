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
from twinsense.agents.default.networks.returns import Returns
from twinsense.agents.default.networks.sequels import Sequels
from twinsense.agents.default.rewards import LONG_RUN, Rewards
from twinsense.agents.default.senses.selection import WARM_UP, Selector
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.learner import Learner, Recollection
from twinsense.agents.past import Slots
from twinsense.agents.transition import Transition
from twinsense.formats.spaces import StoredActions
from twinsense.jit import Floats, Unsaved, kernel
from twinsense.logs.reading import Reading
from twinsense.random import Random
from twinsense.spaces.leeway import GUIDE

WATCHING = 2 * WARM_UP  # steps, in which the sensors get their first three reviews
LONGEST_HORIZON = 100  # steps; a longer one makes returns no longer


class NetworkLearner(Learner):
    """It only watches at first."""

    policy: NetworkPolicy
    memory: Memory
    chaperone: Chaperone
    sequels: Sequels
    rewards: Rewards
    selector: Selector
    returns: Returns
    critics: Critics
    actor: Actor
    batch: Unsaved[Batch]
    batches: Unsaved[int]  # a step
    tuning: Unsaved[Tuning]

    def acting_policy(self) -> NetworkPolicy:
        return self.policy

    def slots(self) -> Slots:
        return self.selector.inquirer.slots

    def study(self, log: Reading, actions: StoredActions) -> None:
        study(log, actions, self.policy.leash, self.selector, self.memory)

    @kernel
    def learn(self, step: Transition, random: Random) -> None:
        memory, policy, critics, leash = self.memory, self.policy, self.critics, self.policy.leash
        row = self.chaperone.record(memory, step, random)
        memory.novelty[row] = random.fraction()  # so keepsakes are a sample of its whole life
        self.sequels.record(memory, row, step, leash.leeway)
        if leash.holds and not policy.guided:
            self.actor.start_trimming()
        self.follow_rewards(row, step)
        lately = 1 / min(max(memory.steps - WARM_UP, 1), self.tuning.lately)
        policy.tempo.note(policy.inputs, step, lately)
        surprise = np.sign(step.reward - memory.rewards[max(row - 1, 0)])
        if memory.steps > WATCHING:
            for _ in range(self.batches):
                self.teach(row, not step.logged or leash.is_varied(), random)
            surprise = critics.errors[0]
            if policy.guided:  # the logits are then gains, in margins
                margin = self.tuning.margin
                self.actor.stepped_heat = margin * self.chaperone.calibrate(surprise, critics.error)
                leash.noise = 1 / margin
        self.selector.update(memory, step, surprise, critics.error, random)

    @kernel
    def follow_rewards(self, row: int, step: Transition) -> None:
        """The first reward that differs from the others gives values their scale."""
        rewards, differed = self.rewards, self.rewards.differ()
        rewards.judge(step.reward, step.terminated, step.number)
        rewards.average(self.memory, row)
        if rewards.differ() and not differed:
            self.critics.forget()
        rewards.lengthen_horizon(self.tuning.foresight)
        if rewards.ending:  # however smooth the rewards, it must see an episode's end coming
            rewards.discount = min(max(rewards.discount, 1 - rewards.ending / 2), rewards.gamma)
        self.policy.level = rewards.level()
        self.returns.note(row, self.critics.lessons)

    @kernel
    def teach(self, newest: int, actor_too: bool, random: Random) -> None:
        critics, tuning = self.critics, self.tuning
        self.fill_batch(newest, random)
        self.returns.bootstrap(self.actor.tape, critics.tape, random)
        step = tuning.step / math.sqrt(1 + min(critics.lessons, LONG_RUN) / tuning.youth)
        critics.regress(self.batch, self.returns, step)
        if actor_too and critics.lessons % 2 == 0:
            lure = self.returns.curiosity / self.policy.unit
            self.actor.improve(self.batch, critics, lure, step, random)

    @kernel
    def fill_batch(self, newest: int, random: Random) -> None:
        """The newest step comes first. Older ones are another policy's, so get shorter returns."""
        memory, batch, tuning = self.memory, self.batch, self.tuning
        horizon = self.policy.tempo.inertia() / max(1 - self.rewards.discount, 1 / LONGEST_HORIZON)
        for sample in range(BATCH):
            age = int(random.fraction() ** tuning.recency * memory.stored()) if sample else 0
            row = (newest - age) % memory.ring if age < memory.ring else age
            self.chaperone.recall(row)
            batch.set_state(
                sample, memory.readings[row], memory.masks[row], self.sequels.leeways[row]
            )
            batch.set_action(sample, memory.choices[row, APPLIED if sample % 2 else PROPOSED])
            steps = 1 + tuning.lookahead * horizon / (1 + age / tuning.youth)
            self.returns.follow(sample, row, int(steps + random.fraction()))

    def recollection(self) -> Recollection:
        return self.selector.recollection(self.memory, self.sequels.leeways[:, GUIDE])

    def relevance(self) -> Floats:
        shares = self.selector.relevance(self.memory, self.critics.error)
        return with_habits(shares, self.policy.leash, self.memory)
