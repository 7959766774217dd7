"""`train` and `evaluate`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError
from twinsense.training.course import Course, Limits, check_count
from twinsense.training.drivers import (
    Env,
    Guide,
    Vector,
    driver_for,
    time_limit,
)
from twinsense.training.history import Episode, History

LONGEST_EVALUATION = 10_000
"""Where `evaluate` cuts an episode of an environment that has no time limit."""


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
