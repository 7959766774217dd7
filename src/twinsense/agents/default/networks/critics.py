"""Teaching the two critics: each is regressed on the same returns."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.networks.batch import BATCH, Batch
from twinsense.agents.default.networks.policy import NetworkPolicy
from twinsense.agents.default.networks.returns import Returns
from twinsense.agents.default.tuning import Tuning
from twinsense.approximators.dense import Tape
from twinsense.jit import Floats, State, Unsaved, kernel

SLACK = 1.1  # how far the targets' size drifts before the unit follows


class Critics(State):
    """The policy's unit follows the targets' size, and its networks are rescaled to match."""

    lessons: int = 0
    error: float = 0.0  # the running mean of |target - Q|, in units
    size: float = 0.0  # the running mean square of the targets
    policy: Unsaved[NetworkPolicy]
    tuning: Unsaved[Tuning]
    tape: Unsaved[Tape]
    errors: Unsaved[Floats]  # (BATCH,), in units

    @classmethod
    def of(cls, policy: NetworkPolicy) -> Self:
        """Before any lesson."""
        tape = Tape.of(len(policy.critic.sums), policy.critic.last.outputs, BATCH)
        return cls(policy=policy, tuning=policy.tuning, tape=tape, errors=np.zeros(BATCH))

    def is_sound(self) -> bool:
        return min(self.lessons, self.size, self.error) >= 0

    @kernel
    def forget(self) -> None:
        """Every value is the level again. The hidden layers stay."""
        self.lessons, self.policy.unit = 0, 0.0

    @kernel
    def regress(self, batch: Batch, returns: Returns, step: float) -> None:
        """Huber's loss: an error far beyond the usual is mostly chance, such as a new set point.

        The bound rises with experience, so that the mean prevails in the end, and a step's own
        reward always counts in full.
        """
        policy, tape, tuning, error = self.policy, self.tape, self.tuning, 0.0
        self.lessons += 1
        rate = 1 / min(self.lessons, tuning.lately)
        self.follow_size(returns.targets, rate)
        bound = tuning.huber * self.error * math.sqrt(1 + self.lessons / tuning.youth)
        for critic in (policy.critic, policy.rival):
            critic.forward(batch.inputs, tape, False)
            for sample in range(BATCH):
                miss = batch.worth(tape.outputs, sample) - returns.targets[sample] / policy.unit
                self.errors[sample] = -miss
                error += abs(miss) / (2 * BATCH)
                most = bound + abs(returns.payments[sample]) / policy.unit
                tape.errors[0, sample] = miss = min(max(miss, -most), most)
                for option in range(batch.chances.shape[1]):
                    # Under a guide, only what was left to chance says how options compare.
                    news = batch.chances[sample, option] - batch.usual[sample, option]
                    tape.errors[1 + option, sample] = miss * news
            critic.descend(batch.inputs, tape, step, tuning.lag)
        self.error += rate * (error - self.error)

    @kernel
    def follow_size(self, targets: Floats, rate: float) -> None:
        """PopArt (van Hasselt and others, 2016), for the scale alone."""
        policy, square = self.policy, 0.0
        for target in targets:
            square += target**2 / BATCH
        self.size = (1 - rate) * self.size + rate * square
        unit = max(math.sqrt(self.size), 1e-300)
        if not unit / SLACK < policy.unit < unit * SLACK:
            policy.critic.last.scale(policy.unit / unit)
            policy.rival.last.scale(policy.unit / unit)
            self.error *= policy.unit / unit
            policy.unit = unit
