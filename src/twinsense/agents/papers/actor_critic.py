"""Yoshida's energy-based actor-critic, with one network or the Twin net."""

from typing import Self

import numpy as np

from twinsense.agents.learner import Learner
from twinsense.agents.papers.energies import Energy
from twinsense.agents.policy import Assessment, Policy
from twinsense.agents.transition import Transition
from twinsense.approximators.base import Approximator
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random


class EnergyNet(State):
    """E(s, a): an energy on top of an approximator's outputs."""

    network: Approximator
    energy: Unsaved[Energy]
    logits: Unsaved[Floats]
    change: Unsaved[Floats]

    @classmethod
    def of(cls, network: Approximator, energy: Energy) -> Self:
        """The network needs `energy.logits` outputs."""
        logits, change = np.zeros(energy.logits), np.zeros(energy.logits)
        return cls(network=network, energy=energy, logits=logits, change=change)

    @kernel
    def scores(self, readings: Floats, scores: Floats) -> None:
        self.network.evaluate(readings, self.logits)
        self.energy.scores(self.logits, scores)

    @kernel
    def descend(self, readings: Floats, choices: Ints, amount: float) -> None:
        """theta -= amount * grad E(s, a)"""
        if amount == 0.0:
            return
        self.network.evaluate(readings, self.logits)
        self.energy.gradient(self.logits, choices, self.change)
        for output in range(len(self.change)):
            self.change[output] *= -amount
        self.network.adjust(readings, self.change)


class Actor(State):
    """Subclasses implement both methods as kernels."""

    step_size: Unsaved[float]

    def scores(self, readings: Floats, scores: Floats) -> None:
        """Each option's share of -E."""
        raise NotImplementedError

    def reinforce(self, readings: Floats, choices: Ints, signal: float) -> None:
        """Learn from signal = beta * delta."""
        raise NotImplementedError


RULES = {
    "linear": {"slope": 1.0, "above": 0.0, "below": 0.0},
    "sign": {"slope": 0.0, "above": 1.0, "below": -1.0},
    "heaviside": {"slope": 0.0, "above": 1.0, "below": 0.0},
}


class SingleActor(Actor):
    """theta -= alpha f(beta delta) grad E, with f from `RULES`. The linear one is (7)."""

    net: EnergyNet
    slope: Unsaved[float]
    above: Unsaved[float]
    below: Unsaved[float]

    @kernel
    def scores(self, readings: Floats, scores: Floats) -> None:
        self.net.scores(readings, scores)

    @kernel
    def reinforce(self, readings: Floats, choices: Ints, signal: float) -> None:
        shaped = self.slope * signal + self.above * (signal > 0) + self.below * (signal < 0)
        self.net.descend(readings, choices, self.step_size * shaped)


class TwinActor(Actor):
    """E = E_p - E_n (9), trained on the loss h(delta) E_p + (1 - h(delta)) E_n (10)."""

    appetitive: EnergyNet
    aversive: EnergyNet
    tie: Unsaved[float]  # h(0)
    aversion: Unsaved[Floats]  # (options,)

    @kernel
    def scores(self, readings: Floats, scores: Floats) -> None:
        self.appetitive.scores(readings, scores)
        self.aversive.scores(readings, self.aversion)
        for option in range(len(scores)):
            scores[option] -= self.aversion[option]

    @kernel
    def reinforce(self, readings: Floats, choices: Ints, signal: float) -> None:
        heaviside = self.tie if signal == 0 else 1.0 * (signal > 0)
        self.appetitive.descend(readings, choices, self.step_size * heaviside)
        self.aversive.descend(readings, choices, self.step_size * (1.0 - heaviside))


class Boltzmann(Policy):
    """Samples by the actor's energies, and reports the critic's V(s)."""

    actor: Actor
    critic: Approximator
    beta: Unsaved[float]
    output: Unsaved[Floats]  # (1,), from the critic

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        assessment.value = self.value(readings, mask)
        self.actor.scores(readings, assessment.scores)
        self.heads.boltzmann(assessment.scores, mask, self.beta, assessment.probabilities)

    @kernel
    def value(self, readings: Floats, mask: Bools) -> float:
        self.critic.evaluate(readings, self.output)
        return float(self.output[0])


class ActorCritic(Learner):
    """A TD(0) critic, whose error delta also trains the actor."""

    policy: Unsaved[Boltzmann]  # which reads the next two
    actor: Actor
    critic: Approximator
    gamma: Unsaved[float]
    critic_step: Unsaved[float]
    change: Unsaved[Floats]  # (1,), to the critic

    @classmethod
    def of(cls, policy: Boltzmann, gamma: float, critic_step: float) -> Self:
        """A learner that trains this policy."""
        return cls(
            heads=policy.heads,
            policy=policy,
            actor=policy.actor,
            critic=policy.critic,
            gamma=gamma,
            critic_step=critic_step,
            change=np.zeros(1),
        )

    def acting_policy(self) -> Policy:
        return self.policy

    @kernel
    def learn(self, step: Transition, random: Random) -> None:
        td_error = step.td_target(self.policy, self.gamma) - step.assessment.value
        self.change[0] = self.critic_step * td_error
        self.critic.adjust(step.readings, self.change)
        self.actor.reinforce(step.readings, step.choices, self.policy.beta * td_error)
