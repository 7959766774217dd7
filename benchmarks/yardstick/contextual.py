"""Contextual bandits, in which no action affects what comes next. Solved by enumeration."""

import numpy as np

from benchmarks.yardstick.problems import Problem, Rules
from twinsense.jit import Floats, copy, kernel
from twinsense.random import Random


class Contextual(Rules):
    """Each step shows one of the contexts, at random."""

    contexts: Floats  # (contexts, sensors)
    ends: bool
    context: int = 0

    @kernel
    def reset(self, random: Random) -> None:
        self.context = random.below(len(self.contexts))
        copy(self.contexts[self.context], self.readings)


class Bandit(Contextual):
    """It pays the sum of what each head's choice earns."""

    pay: Floats  # (contexts, heads, options)
    hazards: Floats  # like `pay`: the chance of losing `penalty` as well
    regrets: Floats  # like `pay`
    penalty: float

    @kernel
    def step(self, action: Floats, random: Random) -> tuple[float, bool]:
        reward, self.regret = 0.0, 0.0
        for head in range(len(action)):
            chosen = self.context, head, int(action[head])
            reward += self.pay[chosen] - self.penalty * (random.fraction() < self.hazards[chosen])
            self.regret += self.regrets[chosen]
        self.reset(random)
        return reward, self.ends


def bandit(contexts, pay, actions, *, ends, hazards=0.0, penalty=0.0, categories=None):
    """The problem of one-step episodes if it `ends`, or else of one stream of contexts."""
    means = pay - penalty * hazards
    rules = Bandit(
        readings=np.zeros(contexts.shape[1]),
        contexts=np.ascontiguousarray(contexts, float),
        pay=np.ascontiguousarray(pay, float),
        hazards=np.full(pay.shape, hazards),
        regrets=np.ascontiguousarray(means.max(axis=2, keepdims=True) - means),
        penalty=penalty,
        ends=ends,
    )
    best, random = (each.sum(axis=1).mean() for each in (means.max(axis=2), means.mean(axis=2)))
    return Problem(rules, actions, best, random, 1 if ends else None, categories)
