"""How far ahead to look while experience is scarce.

A reward that follows the state smoothly already says where to go, and a long horizon would at
first bury that in the critic's errors. So on such rewards the horizon starts short and grows. A
reward that is constant, rare or mere noise says nothing nearby, and gets all of `gamma` at once.
"""

from twinsense.jit import State, kernel

LONGEST_MEMORY = 100_000  # steps


class Horizon(State):
    """Running means over the steps that did not terminate."""

    steps: int = 0
    ending: float = 0.0  # the share of all steps that did
    previous: float = 0.0  # reward
    mean: float = 0.0
    variance: float = 0.0
    jumps: float = 0.0  # the mean square of the change from one reward to the next
    changing: float = 0.0  # the share of those changes that are not 0

    @kernel
    def record(self, reward: float, terminated: bool) -> None:
        if not self.steps:
            self.previous = reward
        self.steps += 1
        weight = 1 / min(self.steps, LONGEST_MEMORY)
        self.ending += weight * (terminated - self.ending)
        if terminated:
            return
        deviation, jump = reward - self.mean, reward - self.previous
        self.mean += weight * deviation
        self.variance += weight * (deviation * (reward - self.mean) - self.variance)
        self.jumps += weight * (jump * jump - self.jumps)
        self.changing += weight * ((jump != 0) - self.changing)
        self.previous = reward

    @kernel
    def guidance(self) -> float:
        """From 0 to 1: whether rewards change often, and each is like the one before."""
        autocorrelation = 1 - self.jumps / (2 * self.variance) if self.variance > 0 else 0.0
        return _ramp(autocorrelation, 0.3, 0.6) * _ramp(self.changing, 0.1, 0.3)

    @kernel
    def discount(self, gamma: float, h0: float, h1: float, hp: float) -> float:
        """At most `gamma`. Episodes that end sooner than the horizon need no shortening."""
        horizon = h0 + (self.steps / h1) ** hp
        short = min((1 - 1 / horizon) / max(1 - self.ending, 1e-9), gamma)
        return gamma + self.guidance() * (short - gamma)


@kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
