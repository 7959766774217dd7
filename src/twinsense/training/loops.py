"""`train` and `evaluate`."""

import array
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError
from twinsense.jit import Floats, Ints
from twinsense.training.drivers import (
    MOST_EPISODES,
    NO_LIMIT,
    Driver,
    Env,
    Guide,
    Vector,
    driver_for,
    time_limit,
)
from twinsense.training.history import WINDOW, Episode, History, latest_mean

LONGEST_EVALUATION = 10_000
"""Where `evaluate` cuts an episode of an environment that has no time limit."""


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


def train(
    agent: Agent,
    env: Env | Vector,
    steps: int | None = None,
    *,
    episodes: int | None = None,
    stop_at: float | None = None,
    seed: int | None = None,
    callback: Callable[[Episode], Any] | None = None,
    guide: Guide | Sequence[Guide] | None = None,
) -> History:
    """Let the agent learn, from a reset until the first of the limits is reached.

    `stop_at` ends the run once the mean of the last 20 returns reaches it. `seed` seeds the
    environment only. `callback` gets each finished episode, and returns False to stop.
    In a vector environment every unit teaches the agent, and the limits count all of them.

    `guide` is the plant's present controller, called once a step with the observation. For many
    units give one each, or else each gets a deep copy, so that they share no integrator.

    >>> import gymnasium as gym, twinsense as ts
    >>> env = gym.make("twinsense/MazeBits-v0")
    >>> agent = ts.make_agent("twin-net", env.observation_space, env.action_space, seed=0)
    >>> len(train(agent, env, episodes=30, seed=0).returns)
    30
    """
    if steps is None and episodes is None and stop_at is None and callback is None:
        raise TwinsenseError("train needs a limit: pass steps=, episodes= or stop_at=")
    driver = driver_for(agent, env, seed, learning=True, guide=guide)
    course = Course(driver, Limits(steps, episodes, stop_at))
    agent.end_episode()  # the reset ends whatever stream the agent was in
    try:
        while not course.over:
            if callback is None:
                course.advance()
            elif course.advance(episodes=1):
                number = len(course.returns) - 1
                answer = callback(
                    Episode(number, course.returns[-1], course.lengths[-1], course.steps)
                )
                if answer is not None and not answer:
                    break
    finally:
        agent.end_episode()
    return course.history()


def evaluate(
    agent: Agent,
    env: Env | Vector,
    episodes: int = 20,
    *,
    seed: int | None = None,
    max_steps: int | None = None,
    guide: Guide | Sequence[Guide] | None = None,
) -> History:
    """Run the most likely actions, without learning.

    An episode is cut, with a warning, after `max_steps`: by default the environment's own time
    limit, or 10,000 if it has none. `guide` is as in `train`.
    """
    cut_at = check_count("max_steps", max_steps or time_limit(env) or LONGEST_EVALUATION)
    driver = driver_for(agent, env, seed, False, cut_at, guide)
    history = Course(driver, Limits(None, episodes)).finish()
    if history.cut:
        warnings.warn(
            f"{history.cut} of {episodes} episodes had not ended after {cut_at:,} steps and were "
            "cut there; raise max_steps to let them run longer",
            stacklevel=2,
        )
    return history
