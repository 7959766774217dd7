"""Remembered steps, in a form that belongs to no learner."""

from typing import Annotated

import numpy as np

from twinsense.formats.policy import StoredPolicy
from twinsense.formats.records import Array, Record


class Experience(Record, kind="experience"):
    """Transitions, oldest first. With a policy, they are enough to start a learner from."""

    readings: Annotated[Array, "step", "sensor"]
    choices: Annotated[Array, "step", "head"]
    probabilities: Annotated[Array, "step", "option"]  # at the time; 0 for a masked option
    rewards: Annotated[Array, "step"]
    terminated: Annotated[Array, "step"]
    next_readings: Annotated[Array, "step", "sensor"]  # of no meaning where it terminated
    follows: Annotated[Array, "step"]  # the index here of the step that led to it, or -1
    discount: float  # under which the policy's values were learned

    def fits(self, policy: StoredPolicy) -> bool:
        """Whether these are steps that an agent with this policy's spaces can have taken."""
        steps, sizes = len(self.rewards), policy.actions.sizes
        for readings in (self.readings, self.next_readings):
            policy.sensors.read(readings + policy.sensors.start)
        return bool(
            all(len(array) == steps for array in self.describe("")[1].values())
            and (self.choices.shape[1], self.probabilities.shape[1]) == (len(sizes), sizes.sum())
            and np.all((self.choices >= 0) & (self.choices < sizes))
            and np.all((self.follows >= -1) & (self.follows < np.arange(steps)))
            and np.isfinite(self.rewards).all()
        )
