"""One-step Q-learning (Watkins, 1989) over joint actions, on any approximator."""

import itertools
import math
from typing import Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.agents.learner import Learner
from twinsense.agents.policy import Assessment, Policy
from twinsense.agents.transition import Transition
from twinsense.approximators.base import Approximator
from twinsense.errors import DivergenceError
from twinsense.jit import Bools, Floats, Ints, Unsaved, copy, kernel
from twinsense.random import Random

CLIP_MEMORY = 1000  # steps
MOST_CLIPPED = 0.25  # of recent targets; more means that the range is too narrow


class EpsilonGreedy(Policy):
    """The allowed joint action with the largest Q, ties at random, or with chance epsilon any."""

    q: Approximator
    epsilon: Unsaved[float]
    joint_actions: Unsaved[Ints]  # (actions, heads), in row-major order
    as_one_head: Unsaved[Heads]
    scratch: Unsaved[Assessment]

    @classmethod
    def of(cls, q: Approximator, sizes: Ints, epsilon: float) -> Self:
        """`sizes` counts each head's options."""
        joint_actions = np.array(list(itertools.product(*map(range, sizes))))
        return cls(
            heads=Heads.of(sizes),
            q=q,
            epsilon=epsilon,
            joint_actions=joint_actions,
            as_one_head=Heads.of(np.array([len(joint_actions)])),
            scratch=Assessment.of(len(joint_actions), Heads.of(sizes)),
        )

    @property
    def alternatives(self) -> int:
        return len(self.joint_actions)

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        values, probabilities = assessment.scores, assessment.probabilities
        self.q.evaluate(readings, values)
        best, allowed, ties = -math.inf, 0, 0
        for action in range(len(values)):
            probabilities[action] = 1.0
            for head in range(self.heads.count):
                option = self.heads.first[head] + self.joint_actions[action, head]
                probabilities[action] *= mask[option]
            if probabilities[action]:
                allowed += 1
                ties = 1 if values[action] > best else ties + (values[action] == best)
                best = max(best, values[action])
        for action in range(len(values)):
            greedy_share = (1.0 - self.epsilon) / ties if values[action] == best else 0.0
            probabilities[action] *= greedy_share + self.epsilon / allowed
        assessment.value = best

    @kernel
    def choose(self, assessment: Assessment, random: Random, greedy: bool, choices: Ints) -> None:
        self.as_one_head.pick(assessment.probabilities, random, greedy, choices)
        copy(self.joint_actions[choices[0]], choices)

    @kernel
    def value(self, readings: Floats, mask: Bools) -> float:
        """The largest Q that the mask allows."""
        self.assess(readings, mask, self.scratch)
        return self.scratch.value


class QLearning(Learner):
    """Q(s, a) moves toward r + gamma max Q(s', .), for the action that was applied."""

    policy: Unsaved[EpsilonGreedy]  # which reads q
    q: Approximator
    gamma: Unsaved[float]
    step_size: Unsaved[float]
    lowest: Unsaved[float]
    highest: Unsaved[float]
    clipped_share: float = 0.0  # of recent targets
    change: Unsaved[Floats]  # (actions,)

    @classmethod
    def of(cls, policy: EpsilonGreedy, value_range: tuple[float, float], **settings: float) -> Self:
        """A learner that trains this policy."""
        return cls(
            heads=policy.heads,
            policy=policy,
            q=policy.q,
            lowest=value_range[0],
            highest=value_range[1],
            change=np.zeros(policy.alternatives),
            **settings,
        )

    def acting_policy(self) -> Policy:
        return self.policy

    @kernel
    def learn(self, step: Transition, random: Random) -> None:
        action = 0
        for head in range(self.heads.count):
            action = action * len(self.heads.span(head)) + step.applied[head]
        target = self.within_range(step.td_target(self.policy, self.gamma))
        self.change[:] = 0.0
        self.change[action] = self.step_size * (target - step.assessment.scores[action])
        self.q.adjust(step.readings, self.change)

    @kernel
    def within_range(self, target: float) -> float:
        """Clip a target to what the approximator can represent, unless that has become a habit."""
        clipped = min(max(target, self.lowest), self.highest)
        share = self.clipped_share + ((clipped != target) - self.clipped_share) / CLIP_MEMORY
        if share > MOST_CLIPPED:
            raise DivergenceError(
                "Q-learning targets keep leaving value_range; widen it to span the task's "
                "discounted returns, such as value_range=[-100, 0] for -1 a step at gamma 0.99"
            )
        self.clipped_share = share
        return clipped
