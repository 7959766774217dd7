"""The tables' round: remember a step, learn from it, and replay a few others."""

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.guidance.study import study, with_habits
from twinsense.agents.default.memory import APPLIED, KEEPSAKES, PROPOSED, Memory
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.selection import WARM_UP, Selector
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tables.update import Update
from twinsense.agents.learner import Learner, Recollection
from twinsense.agents.past import Slots
from twinsense.agents.transition import NONE, Transition
from twinsense.approximators.pairs import DOUBT, NOVELTY, TASK, TRAILING
from twinsense.approximators.pairs.rewiring import scale_task
from twinsense.approximators.pairs.trailing import Trailing
from twinsense.formats.spaces import StoredActions
from twinsense.jit import Floats, State, Unsaved, copy, kernel, same
from twinsense.logs.reading import Reading
from twinsense.random import Random

SWEEP = 24  # steps, along which a late reward is carried back
PACE_EVERY = 8  # steps
WIDEST = 1e6  # units; rewards that span more get a larger unit, for single precision's sake


class Sweep(State):
    """A walk backward through memory."""

    later: Floats  # (2,), V for the task and for novelty where the next step to be replayed led
    number: int = NONE  # of the step that it will replay next
    joined: bool = False  # whether that step led to the one that it replayed last
    remaining: int = 0


class TableLearner(Learner):
    """It only watches for its first `WARM_UP` steps."""

    policy: TablePolicy
    memory: Memory
    chaperone: Chaperone
    rewards: Rewards
    pace: Pace
    selector: Selector
    sweep: Sweep
    has_unit: bool = False  # not until two rewards have differed
    trailing: Trailing
    replays: Unsaved[int]
    update: Unsaved[Update]
    aside: Unsaved[Sweep]  # for a step on its own

    def acting_policy(self) -> TablePolicy:
        return self.policy

    def slots(self) -> Slots:
        return self.selector.inquirer.slots

    def study(self, log: Reading, actions: StoredActions) -> None:
        study(log, actions, self.policy.leash, self.selector, self.memory)

    @kernel
    def learn(self, step: Transition, random: Random) -> None:
        memory, policy, update = self.memory, self.policy, self.update
        row = self.chaperone.record(memory, step, random)
        self.rewards.judge(step.reward, step.terminated, step.number)
        if step.number < WARM_UP:
            surprise = np.sign(step.reward - memory.rewards[max(row - 1, 0)])
            self.selector.update(memory, step, surprise, 0.0, random)
            return
        self.follow_rewards(row)

        luck = self.rewards.possible_luck(step.reward, step.terminated)
        self.pace.brace(luck * self.has_unit / policy.unit)
        self.begin(self.aside, row)
        reward, td_error, novelty_error = self.replay(self.aside, row, PROPOSED)
        self.pace.record(td_error, reward, policy.model.outputs[DOUBT, 0])
        action = update.action
        self.pace.record_choice(novelty_error, memory.novelty[row], action.advantage, action.chance)
        policy.leash.noise = self.chaperone.calibrate(td_error, self.pace.error)
        update.visit()
        if not same(step.choices, step.applied):
            self.recall(row, APPLIED)
            update.visit()
        if self.pace.steps % PACE_EVERY == 1:
            self.pace.set_exploration(policy, self.rewards)
            self.pace.set_steps(policy, self.rewards)
        self.selector.update(memory, step, td_error, self.pace.error, random)

        for _ in range(int(self.replays * self.pace.effort + random.fraction()) - 1):
            self.replay(self.sweep, self.step_back(random), random.below(2))
        if memory.stored() > memory.ring and memory.steps % KEEPSAKES == 0:
            row = memory.rival = memory.any_keepsake(random)  # its novelty will be up to date
            self.begin(self.aside, row)
            self.replay(self.aside, row, random.below(2))
        self.trailing.follow(policy.model, self.rewards.window())

    @kernel
    def follow_rewards(self, row: int) -> None:
        """Keep the policy's level and unit those of the rewards."""
        rewards, policy = self.rewards, self.policy
        while rewards.count < min(self.memory.steps - 1, WARM_UP):
            rewards.average(self.memory, rewards.count)
        rewards.average(self.memory, row)
        if self.pace.steps % PACE_EVERY == 0:
            rewards.lengthen_horizon(policy.tuning.horizon)
        rise, old_unit = (rewards.level() - policy.level) * self.has_unit, policy.unit
        policy.level, span = rewards.level(), rewards.high - rewards.low
        if 0 < span < policy.unit or (span > 0 and not self.has_unit):
            # If the unit was a wild reward's, all that was learned from that shrinks with it.
            policy.unit, self.has_unit = span, True
        elif span > WIDEST * policy.unit:
            scale_task(policy.model, policy.unit / span)
            self.pace.rescale(policy.unit / span)
            policy.unit, self.sweep.remaining = span, 0
        # The trailing V is not taught, so would not make up for a new level by itself.
        policy.model.weights[0, TRAILING, 0] -= rise / max(old_unit, policy.unit)

    @kernel
    def step_back(self, random: Random) -> int:
        """Move the sweep to an earlier step, or start another, mostly a recent one."""
        memory, sweep = self.memory, self.sweep
        if sweep.remaining <= 0 or not memory.is_recent(sweep.number):
            recent = min(memory.steps, memory.ring)
            # Old steps mislead sooner on dense rewards, and under a guide, which tries so few.
            haste = max(self.rewards.changing, self.policy.leash.guided / 2)
            recency = self.policy.tuning.recency + haste
            age = int(random.fraction() ** recency * (recent + SWEEP) - SWEEP / 2)
            sweep.number = memory.steps - 1 - min(max(age, 0), recent - 1)
            sweep.remaining, sweep.joined = SWEEP, False
        row = sweep.number % memory.ring
        if not sweep.joined:
            self.begin(sweep, row)
        sweep.joined = memory.follows[row] != NONE
        sweep.number = memory.follows[row] if sweep.joined else sweep.number - 1
        sweep.remaining -= 1
        return row

    @kernel
    def begin(self, sweep: Sweep, row: int) -> None:
        """Start a sweep at the state that a step led to."""
        sweep.later[:] = 0.0
        if not self.memory.terminated[row]:
            self.policy.look(self.memory.next_readings[row])
            copy(self.policy.values, sweep.later)

    @kernel
    def replay(self, sweep: Sweep, row: int, whose: int) -> tuple[float, float, float]:
        """Learn from a step. Returns its reward in the policy's terms, and both TD errors."""
        memory, policy, rewards, update = self.memory, self.policy, self.rewards, self.update
        policy.look(memory.readings[row])
        self.recall(row, whose)
        goes_on = not memory.terminated[row]
        discount = rewards.discount * goes_on
        reward = rewards.believed(memory.rewards[row]) - (1 - discount) * policy.level
        reward *= self.has_unit / policy.unit
        # No state is worth more than the best reward for ever, so errors cannot feed on themselves.
        excess = rewards.excess(policy.level + policy.unit * sweep.later[TASK])
        sweep.later[TASK] -= excess * self.has_unit / policy.unit
        memory.novelty[row], novelty_error = update.novelty(), self.pace.novelty_error
        if policy.curiosity > 0:
            lure = policy.bonus * (memory.novelty[row] - self.pace.novelty)
            novelty_error = update.regress(NOVELTY, lure, rewards.gamma * goes_on, sweep.later)
        else:
            sweep.later[NOVELTY] = policy.values[NOVELTY]
        td_error = update.regress(TASK, reward, discount, sweep.later)
        update.apply()
        return reward, td_error, novelty_error

    @kernel
    def recall(self, row: int, whose: int) -> None:
        """Both the proposed and the applied action had this outcome, so either can be replayed."""
        memory, action = self.memory, self.update.action
        choices = memory.choices[row, whose]
        self.chaperone.recall(row)
        copy(memory.masks[row], action.mask)
        for head in range(len(choices)):
            action.taken[head] = self.heads.first[head] + choices[head]
        was_proposed = same(choices, memory.choices[row, PROPOSED])
        action.old_chance = memory.chances[row] if was_proposed else 1.0
        action.is_recent = row < memory.ring

    def recollection(self) -> Recollection:
        return self.selector.recollection(self.memory, self.chaperone.guides())

    def relevance(self) -> Floats:
        shares = self.selector.relevance(self.memory, self.pace.error)
        return with_habits(shares, self.policy.leash, self.memory)
