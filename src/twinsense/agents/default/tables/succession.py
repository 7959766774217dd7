"""Starting a learner from another's policy and remembered steps, with none of its state."""

import numpy as np

from twinsense.agents.default.senses.selection import SPAN, WARM_UP
from twinsense.agents.default.tables.learner import TableLearner
from twinsense.agents.default.tables.policy import novelty
from twinsense.agents.transition import Transition
from twinsense.approximators.pairs import DOUBT, TASK, TRAILING
from twinsense.approximators.pairs.rewiring import scale_task
from twinsense.approximators.pairs.tables import COARSE, INTERVALS
from twinsense.approximators.pairs.trailing import start_from_trailing
from twinsense.formats.experience import Experience
from twinsense.jit import Floats
from twinsense.random import Random


def take_over(learner: TableLearner, experience: Experience, steps: int) -> None:
    """The learner's policy is in place, and was learned in `steps` steps. Its answers stay."""
    policy, pace, selector = learner.policy, learner.pace, learner.selector
    start_from_trailing(policy.model)
    values, errors = _remember(learner, experience)
    if not len(values):
        return
    _change_units(learner, values)
    # Which rows were visited is not known, so all are as familiar as a coarse one.
    doubt = 1 / (1 + policy.tuning.visit * steps / INTERVALS[COARSE])
    policy.model.weights[:, DOUBT] = doubt
    policy.exploring_beta = policy.beta
    stakes = experience.rewards - (1 - experience.discount * ~experience.terminated) * policy.level
    deviations = experience.rewards - learner.rewards.mean
    for error, stake, deviation in np.column_stack([errors, stakes, deviations]) / policy.unit:
        pace.brace(deviation)
        pace.record(error, stake, doubt)
    pace.novelty, pace.steps = novelty(doubt), max(steps - WARM_UP, 0)
    selector.asleep[:] &= np.ptp(experience.readings, axis=0) == 0
    selector.reviews, selector.leases[:] = int(steps >= WARM_UP), SPAN
    selector.influence.survey(selector.wiring, learner.memory, pace.error)


def _remember(learner: TableLearner, experience: Experience) -> tuple[Floats, Floats]:
    """Fill memory. Returns the value of each step's state, and its TD error."""
    policy, rewards = learner.policy, learner.rewards
    step = Transition.of(learner.memory.readings.shape[1], policy)
    random, values, errors = Random.drawn_from(np.random.default_rng(0)), [], []
    here, there = (policy.new_assessment(in_stream=False) for _ in range(2))
    for number, reward in enumerate(experience.rewards):
        for name in ("readings", "choices", "probabilities", "next_readings"):
            stored = getattr(experience, name)[number]
            getattr(step, name)[: len(stored)] = stored
        step.mask[:], step.applied[:] = step.probabilities > 0, step.choices
        step.reward, step.terminated = reward, experience.terminated[number]
        step.number = number
        step.follows = step.earlier = experience.follows[number]
        rewards.judge(reward, step.terminated, number)
        rewards.average(learner.memory, learner.memory.record(step, random))
        policy.assess(step.readings, step.mask, here)
        policy.assess(step.next_readings, step.mask, there)
        values.append(here.value)
        errors.append(
            reward + experience.discount * there.value * (not step.terminated) - here.value
        )
    rewards.discount = experience.discount
    return np.array(values), np.array(errors)


def _change_units(learner: TableLearner, values: Floats) -> None:
    """The values tell of rewards that memory may no longer hold."""
    policy, rewards = learner.policy, learner.rewards
    steady = values * (1 - rewards.discount)
    rewards.highest.admit(steady.max())
    rewards.lowest.admit(-steady.min())
    rewards.revise()
    learner.has_unit = rewards.high > rewards.low
    level, unit = rewards.level(), rewards.high - rewards.low or policy.unit
    scale_task(policy.model, policy.unit / unit)
    policy.model.weights[0, [TASK, TRAILING], 0] += (policy.level - level) / unit
    policy.level, policy.unit, policy.beta = level, unit, policy.beta * unit / policy.unit
