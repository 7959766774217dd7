"""What a driver needs to know of an environment, under whatever wrappers."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from twinsense.errors import TwinsenseError
from twinsense.spaces.leaves import Space

Env: TypeAlias = gym.Env[Any, Any]
Vector: TypeAlias = VectorEnv[Any, Any, Any]


def layers(env: Env | Vector) -> Iterator[Any]:
    """The wrappers from the outside in, then the environment itself."""
    while isinstance(env, gym.Wrapper | VectorWrapper):
        yield env
        env = env.env
    yield env


def unit_spaces(env: Env | Vector) -> tuple[Space, Space]:
    """The observation and action spaces of an environment, or of each unit of a vector one."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    if isinstance(env, gym.Env):
        return env.observation_space, env.action_space
    raise TwinsenseError(
        f"expected an environment from gymnasium.make or gymnasium.make_vec, not {env!r:.80}. "
        "One of your own must subclass gymnasium.Env, not the old gym.Env"
    )


def units_have(env: Vector, name: str) -> bool:
    """Whether a vector environment is made of single ones, which all have this attribute."""
    inner = env.unwrapped
    made_of_singles = isinstance(inner, SyncVectorEnv | AsyncVectorEnv)
    return made_of_singles and all(inner.call("has_wrapper_attr", name))  # type: ignore[attr-defined]


def time_limit(env: Env | Vector) -> int | None:
    """The most steps that an episode can have, if that is known."""
    if not isinstance(env, VectorEnv):
        limited = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
        return min((layer._max_episode_steps for layer in limited), default=None)
    inner: Any = env.unwrapped
    if units_have(env, "_max_episode_steps"):
        return int(max(inner.get_attr("_max_episode_steps")))
    return getattr(inner, "max_episode_steps", None)
