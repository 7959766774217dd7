"""`Transition`: the one form in which experience reaches a learner."""

from typing import Any, Self

import numpy as np

from twinsense.agents.policy import Assessment, Policy
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, kernel

NONE = -1
"""No step, row or index. It is the `follows` of a step that begins an unbroken run."""


class Transition(State):
    """One step of one stream. A learner copies what it wants to keep.

    Checkpoints hold what `act` fills in, and `next_readings`, which shows the next `act` a jump.
    """

    readings: Floats  # the sensors', then those of any slots of the past
    mask: Bools  # (options,)
    choices: Ints  # (heads,), as proposed
    probabilities: Floats  # (alternatives,), that the proposal was drawn from; 0 if masked
    assessment: Assessment  # of `readings` and `mask`, by the policy as it is when `learn` begins
    assessed_at: int = NONE  # the agent's count of steps when `act` made the assessment

    logged: Unsaved[bool] = False  # someone else chose, with probabilities that are not known
    applied: Unsaved[Ints]  # (heads,), as carried out
    reward: Unsaved[float] = 0.0
    next_readings: Floats
    next_mask: Unsaved[Bools]  # (options,), with an open option for every head
    terminated: Unsaved[bool] = False  # no more reward can follow
    truncated: Unsaved[bool] = False  # the stream stops here, but the next state keeps its value
    number: Unsaved[int] = 0  # the agent's count of steps before this one, over all streams
    follows: Unsaved[int] = NONE  # the number of the step that led straight to this one
    earlier: Unsaved[int] = NONE  # the same, even if the readings jumped between the two

    @classmethod
    def of(cls, width: int, policy: Policy) -> Self:
        """A blank one, with this many readings."""
        return cls(
            readings=np.zeros(width),
            mask=policy.heads.no_mask.copy(),
            choices=np.zeros(policy.heads.count, np.int64),
            probabilities=np.zeros(policy.alternatives),
            assessment=policy.new_assessment(in_stream=True),
            applied=np.zeros(policy.heads.count, np.int64),
            next_readings=np.zeros(width),
            next_mask=policy.heads.no_mask.copy(),
        )

    @kernel
    def td_target(self, critic: Any, gamma: float) -> float:
        """r + gamma V(s'), with V from the kernel `critic.value(readings, mask)`.

        The TD error is this, less what was expected of the step.
        """
        if self.terminated:
            return self.reward
        return self.reward + gamma * float(critic.value(self.next_readings, self.next_mask))
