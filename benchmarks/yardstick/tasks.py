"""A family draws tasks: each is a problem, a disguise and a budget of steps."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gymnasium.wrappers import TimeLimit

from benchmarks.yardstick.disguise import Disguise
from benchmarks.yardstick.problems import Problem
from twinsense.random import generator

MOST_ATTEMPTS = 50  # to draw a fair problem


@dataclass(frozen=True)
class Family:
    """`pose(rng, variant)` draws a problem. Odd seeds get the family's variant."""

    pose: Callable[[np.random.Generator, bool], Problem]
    steps: int
    may_thin: bool = False
    """Whether a disguise may pay its rewards on only some of the steps."""

    @property
    def name(self):
        return self.pose.__name__.replace("_", "-")

    def draw(self, seed):
        return Task(self, seed)


@dataclass(frozen=True)
class Task:
    """Cheap to send to another process, which solves it once when it first needs to."""

    family: Family
    seed: int

    @property
    def label(self):
        return f"{self.family.name}/{self.seed}"

    @property
    def steps(self):
        return self.family.steps

    @property
    def problem(self):
        return _fair_problem(self)

    @property
    def disguise(self):
        rng = generator(self.seed, f"disguising {self.family.name}")
        return Disguise.drawn(rng, self.problem, self.family.may_thin)

    def make_env(self):
        """A new Gymnasium environment. Its dynamics log the regrets of the latest `steps`."""
        env = self.disguise.env(self.problem, self.steps)
        return TimeLimit(env, self.problem.horizon) if self.problem.horizon else env


@functools.lru_cache(256)
def _fair_problem(task):
    rng = generator(task.seed, f"posing {task.family.name}")
    for _ in range(MOST_ATTEMPTS):
        problem = task.family.pose(rng, task.seed % 2 == 1)
        if problem.fair:
            return problem
    raise ValueError(f"{task.label} drew no fair problem; change its family's ranges")
