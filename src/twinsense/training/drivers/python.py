"""The driver for any single Gymnasium environment."""

import time
from typing import Any

from twinsense.agents.agent import Agent
from twinsense.jit import bind
from twinsense.progress import SLICE
from twinsense.spaces import rewards
from twinsense.spaces.masks import KEY
from twinsense.training.drivers.base import Driver
from twinsense.training.drivers.environments import Env
from twinsense.training.drivers.guides import Guide


class PythonDriver(Driver):
    """The loop that a user would write."""

    def __init__(
        self,
        agent: Agent,
        env: Env,
        seed: int | None,
        learning: bool,
        cut_at: int,
        guide: Guide | None = None,
    ):
        super().__init__(agent, env, seed, learning, cut_at)
        self._guide = guide
        self._count = bind(self.tally.count, 0, 0.0, False, 0)
        self._pending: tuple[Any, Any] | None = None  # the observation and mask to act on

    def advance(self, steps: int, episodes: int) -> None:
        agent, deadline = self.agent, time.monotonic() + SLICE
        act = agent.act if self.learning else self.stream.best_action
        for _ in range(steps):
            if self._pending is None:
                observation, info = self._reset()
                self.stream.end_episode()
                self._pending = observation, self._mask(info)
            observation, mask = self._pending
            guided = None if self._guide is None else self._guide(observation)
            action = act(observation, mask, guide=guided)
            observation, reward, terminated, truncated, info = self._step_env(action)
            reward = rewards.scalar(reward, "reward")
            mask = self._mask(info, terminated)
            if self.learning:
                agent.observe(observation, reward, terminated, truncated, next_mask=mask)
            elif complaint := rewards.complaint(reward):
                raise complaint
            self._pending = observation, mask
            if self._count(0, reward, bool(terminated or truncated), self.cut_at):
                self._pending = None
                episodes -= 1
            if not episodes or time.monotonic() > deadline:
                return

    def _mask(self, info: dict[str, Any], terminated: Any = False) -> Any:
        """What both the info and `action_masks()` allow. The agent reads an observation's own."""
        mask = info.get(KEY)
        if not self._action_masks or terminated or (flags := self._action_masks()) is None:
            return mask
        masks = self.agent.masks
        allowed = masks.flat(flags, "action_masks()")
        return allowed if mask is None else allowed & masks.allowed(mask, f"info[{KEY!r}]")
