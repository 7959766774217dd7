"""Ways to pass steps between an agent and an environment. Where two serve, they agree exactly."""

from collections.abc import Sequence

from gymnasium.vector import VectorEnv

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError
from twinsense.random import check_seed
from twinsense.training.drivers.base import MOST_EPISODES, NO_LIMIT, Driver
from twinsense.training.drivers.compiled import CompiledDriver
from twinsense.training.drivers.environments import Env, Vector, layers, time_limit, unit_spaces
from twinsense.training.drivers.guides import Guide, one_each
from twinsense.training.drivers.python import PythonDriver
from twinsense.training.drivers.vector import VectorDriver

__all__ = [
    "MOST_EPISODES",
    "NO_LIMIT",
    "Driver",
    "Env",
    "Guide",
    "Vector",
    "driver_for",
    "fits",
    "layers",
    "time_limit",
    "unit_spaces",
]


def fits(agent: Agent, env: Env | Vector) -> bool:
    """Whether the environment's observations and actions mean what the agent's do."""
    observations, actions = unit_spaces(env)
    return agent.sensors.can_read(observations) and agent.action_space == actions


def driver_for(
    agent: Agent,
    env: Env | Vector,
    seed: int | None,
    learning: bool,
    cut_at: int = NO_LIMIT,
    guide: Guide | Sequence[Guide] | None = None,
) -> Driver:
    """The fastest driver that is exact for this environment."""
    if not isinstance(agent, Agent):
        raise TwinsenseError(
            f"expected an agent from make_agent or load, not {agent!r:.80}. A stream is for a "
            "loop of your own: pass its agent, and for many units a vector environment"
        )
    if not fits(agent, env):
        observations, actions = unit_spaces(env)
        raise TwinsenseError(
            f"the agent was made for observations {agent.observation_space} and actions "
            f"{agent.action_space}, but the environment has {observations} and "
            f"{actions}; make the agent from this environment's spaces"
        )
    seed = check_seed(seed)
    if isinstance(env, VectorEnv):
        guides = [] if guide is None else one_each(guide, env.num_envs)
        return VectorDriver(agent, env, seed, learning, cut_at, guides)
    if guide is not None:  # compiled code cannot call it
        return PythonDriver(agent, env, seed, learning, cut_at, *one_each(guide, 1))
    kind = CompiledDriver if CompiledDriver.serves(env) else PythonDriver
    return kind(agent, env, seed, learning, cut_at)
