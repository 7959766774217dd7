"""The interface of a policy: all that it takes to act, and nothing of how that was learned."""

import math
from typing import Any, Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.errors import DataError, DivergenceError
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel
from twinsense.random import Random


class Assessment(State):
    """What a policy makes of one observation."""

    # Set by whoever asks: True for `act`, `probabilities` and a `predict` that samples.
    exploring: Unsaved[bool] = True
    scoring: Unsaved[bool] = False  # if not, a policy may leave out what its choice does not need
    leeway: Ints  # (3, heads), the step's bounds and guide
    value: float = 0.0
    scores: Floats  # (alternatives,): action values, or negative energies
    probabilities: Floats  # (alternatives,)

    @classmethod
    def of(cls, alternatives: int, heads: Heads, **more: Any) -> Self:
        """A blank one."""
        scores, probabilities = np.zeros((2, alternatives))
        return cls(leeway=heads.free.copy(), scores=scores, probabilities=probabilities, **more)


class Policy(State):
    """Subclasses implement `assess` as a kernel."""

    heads: Unsaved[Heads]

    @property
    def alternatives(self) -> int:
        """The length of an assessment's arrays."""
        return int(self.heads.first[-1])

    def new_assessment(self, in_stream: bool) -> Assessment:
        """A blank one: for a stream, whose steps follow one another, or else for questions."""
        return Assessment.of(self.alternatives, self.heads)

    @kernel
    def check_guide(self, is_given: bool) -> None:
        """Raise unless it can act with a guide, or without."""
        if is_given:
            raise DataError("this agent cannot follow a guide; the agent 'default' can")

    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        """Fill in the assessment. Nothing that is saved may change."""
        raise NotImplementedError

    @kernel
    def choose(self, assessment: Assessment, random: Random, greedy: bool, choices: Ints) -> None:
        """Turn an assessment into one choice for each head."""
        self.heads.pick(assessment.probabilities, random, greedy, choices)


@kernel
def check_finite(output: float) -> None:
    """Raise in place of acting on what a diverged model gives."""
    if not math.isfinite(output):
        raise DivergenceError(
            "learning has diverged: the model's outputs are no longer finite. "
            "Go back to a checkpoint. For a paper's agent, lower the step size or the rewards"
        )
