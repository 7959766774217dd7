"""What the rewards are like, and so how far ahead to look while experience is scarce.

A reward that follows the state smoothly already says where to go, and a long horizon would at
first bury that in the critic's errors. So on such rewards the horizon starts short and grows. A
reward that is constant, rare or mere noise says nothing nearby, and gets all of `gamma` at once.
"""

from twinsense.jit import State, Unsaved, kernel

LONGEST_MEMORY = 100_000  # steps
WARM_UP = 1000  # steps, before which no reward is too large to believe
LARGEST_LEAP = 1000.0  # times the largest reward so far


class Horizon(State):
    """The means are over the steps that did not terminate."""

    discount: float
    steps: int = 0
    quiet: int = 0  # steps since the reward changed or an episode terminated
    ending: float = 0.0  # the share of all steps that terminated
    largest: float = 0.0  # |reward|
    previous: float = 0.0  # reward
    mean: float = 0.0
    variance: float = 0.0
    jumps: float = 0.0  # the mean square of the change from one reward to the next
    changing: float = 0.0  # the share of those changes that are not 0
    gamma: Unsaved[float]
    grows: Unsaved[bool]

    def is_sound(self) -> bool:
        return self.steps >= 0

    @kernel
    def record(self, reward: float, terminated: bool) -> float:
        """Returns the reward to learn from.

        One that dwarfs all before it may be a fault, and is clipped. If it is real it will come
        again, and the limit will have risen.
        """
        if self.steps > WARM_UP and self.largest > 0:
            reward = min(max(reward, -LARGEST_LEAP * self.largest), LARGEST_LEAP * self.largest)
        self.largest = max(self.largest, abs(reward))
        if not self.steps:
            self.previous = reward
        self.steps += 1
        self.quiet = 0 if terminated or reward != self.previous else self.quiet + 1
        weight = 1 / min(self.steps, LONGEST_MEMORY)
        self.ending += weight * (terminated - self.ending)
        if not terminated:
            deviation, jump = reward - self.mean, reward - self.previous
            self.mean += weight * deviation
            self.variance += weight * (deviation * (reward - self.mean) - self.variance)
            self.jumps += weight * (jump * jump - self.jumps)
            self.changing += weight * ((jump != 0) - self.changing)
            self.previous = reward
        return reward

    @kernel
    def in_a_rut(self) -> bool:
        """Whether a quiet spell is a bad sign: it is all there has been, or each step costs."""
        return self.quiet == self.steps or self.previous < 0

    @kernel
    def grow(self) -> None:
        """Set the discount. Episodes that end sooner than the horizon need no shortening."""
        autocorrelation = 1 - self.jumps / (2 * self.variance) if self.variance > 0 else 0.0
        smooth = self.grows * _ramp(autocorrelation, 0.45, 0.7) * _ramp(self.changing, 0.1, 0.3)
        horizon = 7 + (self.steps / 1500) ** 0.75
        short = min((1 - 1 / horizon) / max(1 - self.ending, 1e-9), self.gamma)
        self.discount = self.gamma + smooth * (short - self.gamma)


@kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
