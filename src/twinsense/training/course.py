"""`Course`: a run of a driver, a slice at a time, up to its limits."""

import array
import math
from dataclasses import dataclass

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.jit import Floats, Ints
from twinsense.training.drivers import (
    MOST_EPISODES,
    NO_LIMIT,
    Driver,
)
from twinsense.training.history import WINDOW, History, latest_mean


@dataclass(frozen=True)
class Limits:
    """A run ends at the first of these. `stop_at` is a mean of the last 20 returns."""

    steps: int | None = None
    episodes: int | None = None
    stop_at: float | None = None

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_count("episodes", self.episodes)
        if self.stop_at is not None and math.isnan(self.stop_at):
            raise TwinsenseError("stop_at must be a number, not NaN")

    def or_usual(self) -> "Limits":
        """For commands, which must end: 100,000 steps, or a million to reach `stop_at`."""
        if self.steps is None and self.episodes is None:
            return Limits(100_000 if self.stop_at is None else 1_000_000, None, self.stop_at)
        return self


class Course:
    """A driver's way toward its limits, one slice at a time, with the episodes so far."""

    def __init__(self, driver: Driver, limits: Limits) -> None:
        self.driver = driver
        self.most_steps = check_count("steps", limits.steps)
        self.most_episodes = check_count("episodes", limits.episodes)
        self.stop_at = limits.stop_at
        self.returns, self.lengths = array.array("d"), array.array("q")
        self.ends = array.array("q")  # the count of steps when each episode finished

    @property
    def steps(self) -> int:
        """Taken so far."""
        return self.driver.tally.steps

    @property
    def solved(self) -> bool:
        """Whether the latest returns have reached `stop_at`."""
        if self.stop_at is None or len(self.returns) < WINDOW:
            return False
        return latest_mean(self.returns) >= self.stop_at

    @property
    def over(self) -> bool:
        """Whether any limit has been reached."""
        spent = self.steps >= self.most_steps or len(self.returns) >= self.most_episodes
        return spent or self.solved

    def advance(self, steps: int = NO_LIMIT, episodes: int = NO_LIMIT) -> int:
        """Run a slice of at most this much. Returns how many episodes it finished."""
        tally, most = self.driver.tally, MOST_EPISODES if self.stop_at is None else 1
        tally.finished = 0
        try:
            self.driver.advance(
                min(steps, self.most_steps - self.steps),
                min(episodes, most, self.most_episodes - len(self.returns)),
            )
        finally:
            finished = tally.finished
            self.record(tally.returns[:finished], tally.lengths[:finished], tally.ends[:finished])
        return finished

    def record(self, returns: Floats, lengths: Ints, ends: Ints) -> None:
        """Add finished episodes."""
        self.ends.frombytes(ends.tobytes())
        self.returns.frombytes(returns.tobytes())
        self.lengths.frombytes(lengths.tobytes())

    def finish(self) -> History:
        """Run to the limits."""
        while not self.over:
            self.advance()
        return self.history()

    def history(self) -> History:
        """The episodes so far."""
        returns, lengths = np.array(self.returns, float), np.array(self.lengths, np.int64)
        return History(returns, lengths, self.steps, self.driver.tally.cut, np.array(self.ends))


def check_count(name: str, count: int | None) -> int:
    """A limit as an integer. None is no limit, and 1e5 is as good as 100_000."""
    if count is None:
        return NO_LIMIT
    if not isinstance(count, int | float | np.number) or not count >= 0 or count % 1 != 0:
        raise TwinsenseError(f"{name} must be a whole number, 0 or more, not {count!r}")
    return min(int(count), NO_LIMIT)
