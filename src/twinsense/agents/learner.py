"""The interface of a learning rule, and what it is told about each step."""

from typing import Self

import numpy as np

from twinsense.agents.policy import Heads
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random


class Assessment(State):
    """What a learner makes of one observation."""

    value: float = 0.0
    scores: Floats  # (alternatives,): action values, or negative energies
    probabilities: Floats  # (alternatives,)

    @classmethod
    def of(cls, alternatives: int) -> Self:
        """A blank one."""
        return cls(scores=np.zeros(alternatives), probabilities=np.zeros(alternatives))


class Step(State):
    """One transition. `act` fills the first half, and `observe` the second."""

    readings: Floats  # (sensors,)
    assessment: Assessment
    choices: Ints  # (heads,), as proposed
    applied: Unsaved[Ints]  # (heads,), as carried out
    reward: Unsaved[float] = 0.0
    next_readings: Unsaved[Floats]  # (sensors,)
    next_mask: Unsaved[Bools]  # (options,)
    terminated: Unsaved[bool] = False  # truncation leaves this False, and so bootstraps


class Learner(State):
    """Subclasses implement `assess` and `learn` as kernels."""

    heads: Unsaved[Heads]

    @property
    def alternatives(self) -> int:
        """The length of an assessment's arrays."""
        return int(self.heads.first[-1])

    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        """Fill in the assessment. Nothing that is saved may change."""
        raise NotImplementedError

    @kernel
    def choose(self, assessment: Assessment, random: Random, greedy: bool, choices: Ints) -> None:
        """Turn an assessment into one choice for each head."""
        self.heads.pick(assessment.probabilities, random, greedy, choices)

    def learn(self, step: Step, random: Random) -> None:
        """Update from a finished step."""
        raise NotImplementedError

    def relevance(self) -> Floats | None:
        """From 0 to 1 for each sensor, if this learner measures it."""
        return None
