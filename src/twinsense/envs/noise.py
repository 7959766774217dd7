"""`AddNoise`: useless sensors for any environment."""

import copy
import math
from typing import Any

import gymnasium as gym
import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.jit import Bools, Floats, Singles, State, kernel
from twinsense.random import Random, generator
from twinsense.spaces.leaves import Space
from twinsense.spaces.masks import KEY, check_observed

DRIFT_DEVIATION = 0.45
MOST_NOISE_SENSORS = 10_000_000


class Noise(State):
    """White or drifting noise, from its own stream."""

    random: Random
    correlation: float
    drift: Floats  # (count,), before clipping
    readings: Singles  # (count,)

    @kernel
    def advance(self, restart: bool) -> None:
        """Draw the next readings. An episode starts from the drift's stationary distribution."""
        if self.correlation == 0.0:
            for sensor in range(len(self.readings)):
                self.readings[sensor] = self.random.uniform(-1.0, 1.0)
            return
        kept = 0.0 if restart else self.correlation
        deviation = DRIFT_DEVIATION * math.sqrt(1.0 - kept * kept)
        shocks = (0.0, 0.0)
        for sensor in range(len(self.readings)):
            if sensor % 2 == 0:
                shocks = self.random.normal_pair()
            self.drift[sensor] = kept * self.drift[sensor] + deviation * shocks[sensor % 2]
            self.readings[sensor] = min(max(self.drift[sensor], -1.0), 1.0)

    @classmethod
    def of(cls, count: int, correlation: float) -> "Noise":
        """`count` sensors, seeded by the operating system."""
        return cls(
            random=Random.drawn_from(np.random.default_rng()),
            correlation=correlation,
            drift=np.zeros(count),
            readings=np.zeros(count, np.float32),
        )


class AddNoise(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Flatten the observation as Gymnasium does, and append `count` sensors in [-1, 1].

    At correlation 0 each is uniform and new every step. At correlation c it follows
    x <- c x + 0.45 sqrt(1 - c^2) N(0, 1), and is shown clipped. An `action_mask` in a `Dict`
    observation is flattened with the rest, and so is put in the info as well.

    >>> AddNoise(gym.make("CartPole-v1"), 64).observation_space.shape
    (68,)
    """

    def __init__(self, env: gym.Env[Any, Any], count: int, correlation: float = 0.0) -> None:
        if not isinstance(count, int | np.integer) or not 0 <= count <= MOST_NOISE_SENSORS:
            raise TwinsenseError(
                f"the noise count must be a whole number from 0 to {MOST_NOISE_SENSORS:,}, "
                f"not {count!r}"
            )
        if not 0 <= correlation < 1:
            raise TwinsenseError(f"correlation must be at least 0 and below 1, not {correlation}")
        if not isinstance(env, gym.Env) or not env.observation_space.is_np_flattenable:
            raise TwinsenseError("AddNoise needs a single environment with array observations")
        count, correlation = int(count), float(correlation)  # NumPy's would keep `spec` from JSON
        gym.utils.RecordConstructorArgs.__init__(self, count=count, correlation=correlation)
        super().__init__(env)
        self.noise = Noise.of(count, correlation)
        flat: Any = gym.spaces.flatten_space(env.observation_space)
        self._dtype = np.dtype(flat.dtype if flat.dtype == np.float64 else np.float32)
        if isinstance(env.observation_space, gym.spaces.Box):
            self._dtype = np.promote_types(flat.dtype, np.float32)  # keeps large integers whole
        self._masks = check_observed(env.observation_space, env.action_space)
        ones, (has_low, has_high) = np.ones(count), _bounded(env.observation_space)
        self.observation_space = gym.spaces.Box(
            np.concatenate([np.where(has_low, flat.low, -np.inf), -ones], dtype=self._dtype),
            np.concatenate([np.where(has_high, flat.high, np.inf), ones], dtype=self._dtype),
            dtype=self._dtype.type,
        )

    @property
    def np_random(self) -> np.random.Generator:
        """The environment's. Assigning it seeds the noise too, without drawing from it."""
        return self.env.np_random

    @np_random.setter
    def np_random(self, source: np.random.Generator) -> None:
        self._seed_noise(int(copy.deepcopy(source).integers(2**63)))
        self.env.np_random = source

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._seed_noise(seed)
        return self._extended(observation, restart=True), self._with_mask(info, observation)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        info = self._with_mask(info, observation)
        return self._extended(observation, restart=False), reward, terminated, truncated, info

    def _seed_noise(self, seed: int) -> None:
        # The width tells stacked wrappers apart, which would otherwise repeat each other.
        self.noise.random.reseed(generator(seed, f"noise {self.observation_space.shape}"))

    def _with_mask(self, info: dict[str, Any], observation: Any) -> dict[str, Any]:
        if not self._masks:
            return info
        if info.get(KEY) is None:
            return info | {KEY: observation[KEY]}
        both = self._masks.for_step(observation, info[KEY], f"info[{KEY!r}]")
        return info | {KEY: both.astype(np.int8)}

    def _extended(self, observation: Any, restart: bool) -> Any:
        self.noise.advance(restart)
        flat: Any = gym.spaces.flatten(self.env.observation_space, observation)
        return np.concatenate([flat, self.noise.readings], dtype=self._dtype)


def _bounded(space: Space) -> Bools:
    """(2, flattened size): which elements have each bound. Flattening an integer Box forgets."""
    if isinstance(space, gym.spaces.Box):
        return np.stack([space.bounded_below.ravel(), space.bounded_above.ravel()])
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        parts = space.values() if isinstance(space, gym.spaces.Dict) else space
        return np.concatenate([_bounded(part) for part in parts], axis=1)
    return np.ones((2, gym.spaces.flatdim(space)), bool)
