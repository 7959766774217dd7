"""Ways to pass steps between an agent and an environment. Where two serve, they agree exactly."""

from gymnasium.vector import VectorEnv

from twinsense.agents.agent import Agent
from twinsense.errors import TwinsenseError
from twinsense.random import check_seed
from twinsense.training.drivers.base import MOST_EPISODES, NO_LIMIT, Driver
from twinsense.training.drivers.compiled import CompiledDriver
from twinsense.training.drivers.environments import Env, Vector, layers, time_limit, unit_spaces
from twinsense.training.drivers.python import PythonDriver
from twinsense.training.drivers.vector import VectorDriver

__all__ = [
    "MOST_EPISODES",
    "NO_LIMIT",
    "Driver",
    "Env",
    "Vector",
    "driver_for",
    "layers",
    "time_limit",
    "unit_spaces",
]


def driver_for(
    agent: Agent, env: Env | Vector, seed: int | None, learning: bool, cut_at: int = NO_LIMIT
) -> Driver:
    """The fastest driver that is exact for this environment."""
    observations, actions = unit_spaces(env)
    if not agent.sensors.can_read(observations) or agent.action_space != actions:
        raise TwinsenseError(
            f"the agent was made for observations {agent.observation_space} and actions "
            f"{agent.action_space}, but the environment has {observations} and "
            f"{actions}; make the agent from this environment's spaces"
        )
    if isinstance(env, VectorEnv):
        return VectorDriver(agent, env, check_seed(seed), learning, cut_at)
    kind = CompiledDriver if CompiledDriver.serves(env) else PythonDriver
    return kind(agent, env, check_seed(seed), learning, cut_at)
