"""The state of an environment's random generators, which is all that it has between episodes."""

from typing import Any

from gymnasium.vector import VectorEnv

from twinsense.agents.parsing import plain
from twinsense.envs.base import CompiledEnv
from twinsense.envs.noise import AddNoise
from twinsense.random import Random
from twinsense.training.drivers import Env, Vector, layers


def snapshot(env: Env | Vector) -> dict[str, Any]:
    """The generators as JSON values."""
    if isinstance(env, VectorEnv):
        return {"units": list(map(snapshot, _units(env)))}
    return {
        "numpy": plain(env.np_random.bit_generator.state),
        "compiled": [random.counter.item() for random in _compiled(env)],
    }


def restore(env: Env | Vector, state: dict[str, Any]) -> None:
    """Put the generators back as `snapshot` found them."""
    if isinstance(env, VectorEnv):
        for unit, own in zip(_units(env), state["units"], strict=True):
            restore(unit, own)
        return
    env.np_random.bit_generator.state = state["numpy"]
    for random, counter in zip(_compiled(env), state["compiled"], strict=True):
        random.counter[0] = counter


def _units(env: Any) -> list[Env]:
    """Those of a run are all in this process."""
    return list(env.envs)


def _compiled(env: Env) -> list[Random]:
    return [
        layer.noise.random if isinstance(layer, AddNoise) else layer.random
        for layer in layers(env)
        if isinstance(layer, AddNoise | CompiledEnv)
    ]
