"""What the compiled environments share: dynamics as a `State`, and a Gymnasium face on it."""

from typing import Any

import gymnasium as gym
import numpy as np

from twinsense.envs.canvas import Canvas
from twinsense.errors import TwinsenseError
from twinsense.jit import Floats, Ints, State
from twinsense.random import Random
from twinsense.spaces.actions import Actions
from twinsense.spaces.leaves import Space


class Dynamics(State):
    """An environment's rules. Its kernels keep `readings` up to date."""

    readings: Floats  # (sensors,), already rounded to the observation space's dtype

    def reset(self, random: Random) -> None:
        """Start an episode."""
        raise NotImplementedError

    def step(self, choices: Ints) -> tuple[float, bool]:
        """Apply one choice from each action head. Returns the reward and whether it terminated."""
        raise NotImplementedError


class CompiledEnv(gym.Env[Any, Any]):
    """A Gymnasium environment whose `dynamics` the compiled driver can also run by itself."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self, dynamics: Dynamics, observations: Space, actions: Space, render_mode: str | None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise TwinsenseError(
                f"render_mode must be None or in {self.metadata['render_modes']}, "
                f"not {render_mode!r}"
            )
        self.dynamics = dynamics
        self.observation_space = observations
        self.action_space = actions
        self.render_mode = render_mode
        self.random = Random.drawn_from(self.np_random)
        self._actions = Actions(actions)
        self._count = int(actions.n) if isinstance(actions, gym.spaces.Discrete) else 0

    @property
    def np_random(self) -> np.random.Generator:
        """Kernels cannot draw from it, so it seeds `random`, whenever it is seeded or assigned."""
        return super().np_random

    @np_random.setter
    def np_random(self, source: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = source, -1  # Gymnasium's mark for "unknown"
        self.random.reseed(source)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.random.reseed(self.np_random)
        self._start(options)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if isinstance(action, int | np.integer) and 0 <= action < self._count:
            choices = np.array([action], np.int64)
        else:
            choices = self._actions.encode(action, "action")
        reward, terminated = self.dynamics.step(choices)
        return self._observation(), reward, terminated, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        canvas = Canvas()
        self.draw(canvas)
        return canvas.pixels()

    def draw(self, canvas: Canvas) -> None:
        """Paint the present state."""
        raise NotImplementedError

    def _start(self, options: dict[str, Any] | None) -> None:
        self.dynamics.reset(self.random)

    def _observation(self) -> Any:
        if isinstance(self.observation_space, gym.spaces.Discrete):
            return int(self.dynamics.readings[0])
        return self.dynamics.readings.astype(self.observation_space.dtype)


def symmetric_box(*limits: float) -> gym.spaces.Box:
    """A float32 `Box` from -limit to limit for each sensor."""
    high = np.array(limits, np.float32)
    return gym.spaces.Box(-high, high)
