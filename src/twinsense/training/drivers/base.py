"""What every driver has: limits to keep to, counts, and a way to its environment."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from twinsense.agents.agent import Agent
from twinsense.agents.stream import Stream
from twinsense.jit import Floats, Ints, State, kernel
from twinsense.spaces.masks import KEY
from twinsense.training.drivers.environments import action_masks_of, hides_a_mask
from twinsense.training.drivers.old_form import in_new_form

MOST_EPISODES = 4096  # in one slice
NO_LIMIT = 2**62


class Tally(State):
    """The counts that a driver keeps, over all of its units."""

    returns: Floats  # (MOST_EPISODES,), of the episodes that this slice finished
    lengths: Ints  # (MOST_EPISODES,)
    ends: Ints  # (MOST_EPISODES,), the count of steps when each finished
    finished: int = 0
    steps: int = 0
    reward: float = 0.0  # over all steps
    unit_rewards: Floats  # (units,), in each one's present episode
    unit_lengths: Ints  # (units,)
    episode_length: int = 0  # the sum of those, and so 0 between episodes
    cut: int = 0

    @classmethod
    def of(cls, units: int) -> Self:
        """All at zero."""
        return cls(
            returns=np.zeros(MOST_EPISODES),
            lengths=np.zeros(MOST_EPISODES, np.int64),
            ends=np.zeros(MOST_EPISODES, np.int64),
            unit_rewards=np.zeros(units),
            unit_lengths=np.zeros(units, np.int64),
        )

    @kernel
    def count(self, unit: int, reward: float, ended: bool, cut_at: int) -> bool:
        """Count one step. Returns whether the unit's episode is over."""
        self.steps += 1
        self.reward += reward
        self.episode_length += 1
        self.unit_rewards[unit] += reward
        self.unit_lengths[unit] += 1
        if not ended and self.unit_lengths[unit] < cut_at:
            return False
        self.cut += not ended
        self.returns[self.finished] = self.unit_rewards[unit]
        self.lengths[self.finished] = self.unit_lengths[unit]
        self.ends[self.finished] = self.steps
        self.finished += 1
        self.episode_length -= self.unit_lengths[unit]
        self.unit_rewards[unit], self.unit_lengths[unit] = 0.0, 0
        return True


class Driver(ABC):
    """Runs in slices. An episode's reset waits until its first step is due."""

    def __init__(
        self, agent: Agent, env: Any, seed: int | None, learning: bool, cut_at: int, units: int = 1
    ) -> None:
        self.agent, self.env, self.seed = agent, env, seed
        self.learning, self.cut_at = learning, cut_at
        self.tally = Tally.of(units)
        # Evaluation has a past of its own, and leaves the agent's as it was.
        self.stream = agent if learning else self._new_stream()
        self._step_env: Callable[[Any], Any] = self._first_step
        self._action_masks = action_masks_of(env)
        self._mask_is_hidden = not self._action_masks and hides_a_mask(env)

    @abstractmethod
    def advance(self, steps: int, episodes: int) -> None:
        """Run one slice, within these limits, counting it in the tally."""

    def _new_stream(self) -> Stream:
        return Stream(self.agent.core, self.agent.port, self.agent.sensors, self.agent.masks)

    def _reset(self) -> Any:
        seed, self.seed = self.seed, None
        observation, info = in_new_form("reset", lambda: self.env.reset(seed=seed))
        if self._mask_is_hidden and KEY not in info:
            self._mask_is_hidden = False  # said once
            warnings.warn(
                f"a wrapper hides the observation's {KEY!r}, so the agent may take forbidden "
                "actions; agents need no flattening, and twinsense.AddNoise(env, 0) keeps the mask",
                stacklevel=2,
            )
        return observation, info

    def _first_step(self, action: Any) -> Any:
        self._step_env = self.env.step
        return in_new_form("step", lambda: self.env.step(action))
