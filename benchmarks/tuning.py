"""What the constants of `default` are tuned on."""

import math
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.yardstick import CONTINUOUS, DRAWS, HIDDEN, TUNING, measure
from twinsense.agents.default import Default
from twinsense.agents.default.tables.learner import TableLearner
from twinsense.agents.default.tuning import Share, Tuning
from twinsense.training.trial import Trial

FIELDS = typing.get_type_hints(Tuning, include_extras=True)
CONSTANTS = {name: getattr(Tuning, name) for name in FIELDS if name[0] != "_"}
SHARES = {name for name in CONSTANTS if FIELDS[name] == Share}
UNEXERCISED = {"leap", "gentleness", "trying", "margin", "scepticism"}
"""No exercise has a wild reward or a guide."""


@dataclass(frozen=True, kw_only=True)
class Retuned(Default):
    constants: dict[str, float] = field(default_factory=dict)
    trails: bool = True  # if not, the tables' trailing weights are a copy of their present ones
    ruts: bool = True  # if not, only familiar steps bore the tables

    def tuning(self):
        return Tuning(**self.constants)

    def build(self, *arguments):
        learner = super().build(*arguments)
        if isinstance(learner, TableLearner):
            learner.trailing.averages = self.trails
            learner.pace.minds_ruts = self.ruts
        return learner


def maker(settings):
    """Makes `default`, with any of its constants among its settings."""
    constants = {name: value for name, value in settings.items() if name in CONSTANTS}
    others = {name: value for name, value in settings.items() if name not in CONSTANTS}
    recipe = Retuned(constants=constants, **others)
    return lambda observations, actions, seed: ts.Agent(
        "default", recipe, observations, actions, seed
    )


def scaled(name, value, factor):
    """For a share, it is the odds that are scaled."""
    return value * factor / (1 + (name in SHARES) * value * (factor - 1))


def trained(trial, seed, settings, **limits):
    env = trial.make_env()
    agent = maker(settings)(env.observation_space, env.action_space, seed)
    return agent, env, ts.train(agent, env, seed=seed, **limits)


def on_family(family, seed, settings):
    """Never on the two standard draws."""
    scores = measure(family.draw(len(DRAWS) + seed % 22), seed, maker(settings))
    return 2 * (max(0.7 * scores.frozen + 0.3 * scores.overall, 0) - 1)


def on_threshold(trial, threshold, usual, seed, settings):
    """Minus the logarithm of the steps, as a multiple of the usual."""
    history = trained(trial, seed, settings, steps=3 * usual, stop_at=threshold)[2]
    steps = history.steps_to(threshold)
    if steps == math.inf:
        steps = 3 * usual * (1 + min(abs(history.returns[-20:].mean() / threshold - 1), 1))
    return -math.log(max(steps / usual, 0.6))


def on_return(trial, steps, poor, good, episodes, seed, settings):
    """Of this many frozen episodes; or if that is 0, of the last of training."""
    agent, env, history = trained(trial, seed, settings | trial.settings, steps=steps)
    result = tasks.final_return(history.returns)
    if episodes:
        result = ts.evaluate(agent, env, episodes, seed=1, max_steps=1000).returns.mean()
    return 1.5 * (np.clip((result - poor) / (good - poor), 0, 1) - 1)


class Exercise(NamedTuple):
    """`run(seed, settings)` gives about 0 for a good run, and about -1.5 for a failure."""

    name: str
    run: Callable[[int, dict], float]
    weight: float = 1.0


def to_threshold(task, threshold, usual, weight=1.0, **noise):
    trial = Trial(task=task, **noise)
    return Exercise(trial.task_label, partial(on_threshold, trial, threshold, usual), weight)


def after(steps, task, poor, good, episodes=0, weight=1.0, **settings):
    run = partial(on_return, Trial(task=task, settings=settings), steps, poor, good, episodes)
    return Exercise(f"{task} after {steps:,}", run, weight)


EXERCISES = [
    *(
        Exercise(family.name, partial(on_family, family))
        for family in (*TUNING, *CONTINUOUS, *HIDDEN)
    ),
    to_threshold("twinsense/Acrobot-v1", -100, 4200, 1.3),
    to_threshold("twinsense/Acrobot-v1", -100, 4000, noise=64),
    to_threshold("twinsense/Acrobot-v1", -100, 5500, noise=64, correlation=0.98),
    to_threshold("twinsense/CartPole-v1", 475, 12_000),
    to_threshold("twinsense/MountainCar-v0", -130, 3600, 1.3),
    to_threshold("twinsense/MountainCar-v0", -130, 3600, 0.5, noise=16),
    to_threshold("twinsense/MazeBits-v0", -20, 2500, 1.5),
    to_threshold("Pendulum-v1", -250, 6000),
    after(20_000, "twinsense/Acrobot-v1", -130, -85),
    after(40_000, "twinsense/CartPole-v1", 350, 495),
    after(30_000, "twinsense/KeyMatch-v0", 28, 36, weight=1.5),
    after(25_000, "LunarLander-v3", -100, 200, weight=2),
    after(5000, "examples.switch_bank:Pumps-v0", -12, -4, weight=0.5),
    after(30_000, "Pendulum-v1", -450, -200),
    after(40_000, "twinsense/MazeBits-v0", -17, -14, 1, 1.3),
    after(25_000, "CliffWalking-v1", -18, -13, 1, 1.3),
    after(20_000, "MountainCarContinuous-v0", 0, 88, 3, levels=3),
    after(15_000, "MountainCarContinuous-v0", 0, 90, 3),
    after(10_000, "Reacher-v5", -12, -4, 20),
    after(20_000, "LunarLanderContinuous-v3", -100, 200, 5),
    after(40_000, "FrozenLake-v1", 0.2, 0.73, 400, 0.5),
    after(100_000, "FrozenLake8x8-v1", 0, 0.85, 300),
]
