"""What a driver needs to know of an environment, under whatever wrappers."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from twinsense.errors import TwinsenseError
from twinsense.spaces.leaves import Space
from twinsense.spaces.masks import mask_space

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


def time_limit(env: Env | Vector) -> int | None:
    """The most steps that an episode can have, if that is known."""
    if not isinstance(env, VectorEnv):
        limited = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
        return min((layer._max_episode_steps for layer in limited), default=None)
    inner: Any = env.unwrapped
    if _units_have(env, "_max_episode_steps"):
        return int(max(inner.get_attr("_max_episode_steps")))
    return getattr(inner, "max_episode_steps", None)


def action_masks_of(env: Env | Vector) -> Callable[[], Any] | None:
    """The outermost method `action_masks`, or one that asks each unit for its own."""
    methods = (getattr(layer, "action_masks", None) for layer in layers(env))
    if method := next(filter(callable, methods), None):
        return method
    inner: Any = env.unwrapped
    return (lambda: inner.call("action_masks")) if _units_have(env, "action_masks") else None


def hides_a_mask(env: Env | Vector) -> bool:
    """Whether a wrapper has done away with the `action_mask` of a `Dict` observation."""
    stack = list(layers(env))
    if isinstance(stack[-1], SyncVectorEnv):
        stack += layers(stack[-1].envs[0])
    outer, *inner = (
        getattr(layer, "single_observation_space", getattr(layer, "observation_space", None))
        for layer in stack
    )
    return mask_space(outer) is None and any(mask_space(space) is not None for space in inner)


def _units_have(env: Env | Vector, name: str) -> bool:
    """Whether it is a vector of single environments, which all have this attribute."""
    inner = env.unwrapped
    return isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and all(
        inner.call("has_wrapper_attr", name)
    )
