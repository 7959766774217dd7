"""The interface of a policy: all that it takes to act, and nothing of how that was learned."""

from typing import Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random


class Assessment(State):
    """What a policy makes of one observation."""

    # Set by whoever asks: True for `act`, `probabilities` and a `predict` that samples.
    exploring: Unsaved[bool] = True
    value: float = 0.0
    scores: Floats  # (alternatives,): action values, or negative energies
    probabilities: Floats  # (alternatives,)

    @classmethod
    def of(cls, alternatives: int) -> Self:
        """A blank one."""
        return cls(scores=np.zeros(alternatives), probabilities=np.zeros(alternatives))


class Policy(State):
    """Subclasses implement `assess` as a kernel."""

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
