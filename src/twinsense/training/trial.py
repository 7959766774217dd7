"""`Trial`: an environment, an agent and a seed, by name."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

from twinsense.agents.agent import Agent
from twinsense.agents.registry import make_agent
from twinsense.envs.noise import AddNoise
from twinsense.errors import TwinsenseError, unknown
from twinsense.training.drivers import Env, Vector, unit_spaces


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What tells one run from another. The seed is both the agent's and the environment's."""

    task: str  # a Gymnasium ID, or module:ID
    agent: str = "default"
    settings: dict[str, Any] = field(default_factory=dict)  # those that were overridden
    noise: int = 0
    correlation: float = 0.0
    seed: int = 0

    def __hash__(self) -> int:
        return hash((self.task, self.agent, self.noise, self.correlation, self.seed))

    @property
    def settings_json(self) -> str:
        """The same text for the same settings, in whatever order they were given."""
        return json.dumps(self.settings, sort_keys=True)

    @property
    def task_label(self) -> str:
        """The environment and its noise, for people.

        >>> Trial(task="Acrobot-v1", noise=64, correlation=0.98).task_label
        'Acrobot-v1 + 64 drifting (0.98)'
        """
        kind = f"drifting ({self.correlation:g})" if self.correlation else "noise"
        return f"{self.task} + {self.noise} {kind}" if self.noise else self.task

    @property
    def agent_label(self) -> str:
        """The agent and its settings, for people."""
        changed = (f"{key}={json.dumps(value)}" for key, value in sorted(self.settings.items()))
        return " ".join([self.agent, *changed])

    def make_env(self, **options: Any) -> Env:
        """The environment, with its noise. `options` go to `gymnasium.make`."""
        env = _make(self.task, options)
        return AddNoise(env, self.noise, self.correlation) if self.noise else env

    def make_envs(self, count: int) -> Env | Vector:
        """The environment, or a vector of this many that step together."""
        if count < 1:
            raise TwinsenseError(f"envs must be 1 or more, not {count}")
        return gym.vector.SyncVectorEnv([self.make_env] * count) if count > 1 else self.make_env()

    def make_agent(self, env: Env | Vector) -> Agent:
        """An untrained agent for an environment that it made."""
        return make_agent(self.agent, *unit_spaces(env), seed=self.seed, **self.settings)


def _make(task: str, options: dict[str, Any]) -> Env:
    module, _, name = task.rpartition(":")
    try:
        if re.fullmatch(r"(\w[\w.]*:)?\w[\w./-]*", task):
            return gym.make(task, **options)
    except (gym.error.UnregisteredEnv, gym.error.DeprecatedEnv):
        pass
    except (ImportError, gym.error.DependencyNotInstalled) as error:
        cause = error.__cause__ if module and error.__cause__ else error
        raise TwinsenseError(f"cannot make {task}: {cause}") from None
    raise unknown("environment", name, gym.registry)
