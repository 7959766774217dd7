"""Two ways to pass steps between an agent and an environment, with identical results."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from twinsense.agents.agent import Agent
from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.envs.noise import AddNoise, Noise
from twinsense.errors import DataError, TwinsenseError
from twinsense.jit import Bools, Floats, Ints, State, bind, copy, kernel
from twinsense.jit.cache import is_ours
from twinsense.jit.calls import Remote, call
from twinsense.random import Random, check_seed
from twinsense.spaces import rewards
from twinsense.spaces.description import describe
from twinsense.spaces.sensors import Sensors

Env: TypeAlias = gym.Env[Any, Any]

SLICE = 0.1  # seconds; Ctrl-C and progress reports wait for a slice to end
MOST_EPISODES = 4096  # in one slice
NO_LIMIT = 2**62


class Tally(State):
    """The counts that a driver keeps."""

    returns: Floats  # (MOST_EPISODES,), of the episodes that this slice finished
    lengths: Ints  # (MOST_EPISODES,)
    finished: int = 0
    steps: int = 0
    reward: float = 0.0  # over all steps
    episode_reward: float = 0.0
    episode_length: int = 0  # 0 between episodes
    cut: int = 0

    @kernel
    def count(self, reward: float, ended: bool, cut_at: int) -> bool:
        """Count one step. Returns whether the episode is over."""
        self.steps += 1
        self.reward += reward
        self.episode_reward += reward
        self.episode_length += 1
        if not ended and self.episode_length < cut_at:
            return False
        self.cut += not ended
        self.returns[self.finished] = self.episode_reward
        self.lengths[self.finished] = self.episode_length
        self.finished += 1
        self.episode_reward, self.episode_length = 0.0, 0
        return True


class Driver(ABC):
    """Runs in slices. An episode's reset waits until its first step is due."""

    def __init__(self, agent: Agent, env: Env, seed: int | None, learning: bool, cut_at: int):
        self.agent, self.env, self.seed = agent, env, seed
        self.learning, self.cut_at = learning, cut_at
        self.tally = Tally(
            returns=np.zeros(MOST_EPISODES), lengths=np.zeros(MOST_EPISODES, np.int64)
        )

    @abstractmethod
    def advance(self, steps: int, episodes: int) -> None:
        """Run one slice, within these limits, counting it in the tally."""

    def _reset(self) -> tuple[Any, dict[str, Any]]:
        seed, self.seed = self.seed, None
        return self.env.reset(seed=seed)


class PythonDriver(Driver):
    """For any Gymnasium environment."""

    def __init__(self, agent: Agent, env: Env, seed: int | None, learning: bool, cut_at: int):
        super().__init__(agent, env, seed, learning, cut_at)
        self._count = bind(self.tally.count, 0.0, False, 0)
        self._pending: tuple[Any, Any] | None = None  # the observation and mask to act on

    def advance(self, steps: int, episodes: int) -> None:
        agent, step, deadline = self.agent, self.env.step, time.monotonic() + SLICE
        act = agent.act if self.learning else agent.best_action
        for _ in range(steps):
            if self._pending is None:
                observation, info = self._reset()
                self._pending = observation, info.get("action_mask")
            observation, reward, terminated, truncated, info = step(act(*self._pending))
            reward, mask = rewards.scalar(reward, "reward"), info.get("action_mask")
            if self.learning:
                agent.observe(observation, reward, terminated, truncated, next_mask=mask)
            elif complaint := rewards.complaint(reward):
                raise complaint
            self._pending = observation, mask
            if self._count(reward, bool(terminated or truncated), self.cut_at):
                self._pending = None
                episodes -= 1
            if not episodes or time.monotonic() > deadline:
                return


class Rig(State):
    """A compiled environment, with its time limit and its noise, wired to an agent."""

    act: Remote
    observe: Remote
    dynamics: Dynamics
    random: Random
    noise: Noise
    tally: Tally
    time_limit: int
    cut_at: int
    learning: bool
    one_hot: bool  # AddNoise flattens a Discrete observation
    readings: Floats  # (sensors,)
    no_mask: Bools  # (options,)
    choices: Ints  # (heads,)
    already_reset: bool = True

    @kernel
    def run(self, steps: int, episodes: int) -> None:
        tally = self.tally
        for _ in range(steps):
            if tally.episode_length == 0:
                if not self.already_reset:
                    self.dynamics.reset(self.random)
                    self.noise.advance(True)
                self.already_reset = False
                self.read()
            call(self.act, (self.readings, self.no_mask, self.choices))
            reward, terminated = self.dynamics.step(self.choices)
            self.noise.advance(False)
            self.read()
            if self.learning:
                call(self.observe, (self.readings, reward, terminated, self.no_mask, self.choices))
            ended = terminated or tally.episode_length + 1 >= self.time_limit
            if tally.count(reward, ended, self.cut_at) and tally.finished == episodes:
                return

    @kernel
    def read(self) -> None:
        if self.one_hot:
            self.readings[:] = 0.0
            self.readings[int(self.dynamics.readings[0])] = 1.0
        else:
            copy(self.dynamics.readings, self.readings)
        copy(self.noise.readings, self.readings[len(self.readings) - len(self.noise.readings) :])


class CompiledDriver(Driver):
    """For twinsense's own environments, under wrappers whose effects `Rig` reproduces."""

    def __init__(self, agent: Agent, env: Env, seed: int | None, learning: bool, cut_at: int):
        super().__init__(agent, env, seed, learning, cut_at)
        inner: Any = env.unwrapped
        noises = [layer.noise for layer in layers(env) if isinstance(layer, AddNoise)]
        core, readings = agent.core, np.zeros(agent.sensors.count)
        choices = np.zeros_like(agent.actions.sizes)
        self._rig = Rig(
            act=Remote.to(core.act if learning else core.exploit, readings, core.no_mask, choices),
            observe=Remote.to(core.observe, readings, 0.0, False, core.no_mask, choices),
            dynamics=inner.dynamics,
            random=inner.random,
            noise=noises[0] if noises else Noise.of(0, 0.0),
            tally=self.tally,
            time_limit=time_limit(env) or NO_LIMIT,
            cut_at=cut_at,
            learning=learning,
            one_hot=bool(noises) and isinstance(inner.observation_space, gym.spaces.Discrete),
            readings=readings,
            no_mask=core.no_mask,
            choices=choices,
        )
        self._loop = bind(self._rig.run, 0, 0)
        self._steps_a_slice = 16
        self._started = False

    @staticmethod
    def serves(env: Env) -> bool:
        """Any other wrapper, or a subclass of anything, needs the Python driver."""
        *wrappers, inner = map(type, layers(env))
        understood = {
            gym.wrappers.TimeLimit,
            gym.wrappers.OrderEnforcing,
            gym.wrappers.PassiveEnvChecker,
            AddNoise,
        }
        return (
            issubclass(inner, CompiledEnv)
            and is_ours(inner)
            and understood.issuperset(wrappers)
            and wrappers.count(AddNoise) <= 1
            and not any({"step", "reset"} & vars(layer).keys() for layer in layers(env))
        )

    def advance(self, steps: int, episodes: int) -> None:
        if not self._started:
            self._reset()
            self._started = True
        start, before = time.monotonic(), self.tally.steps
        try:
            self._loop(min(steps, self._steps_a_slice), episodes)
        except DataError as error:
            raise self.agent.explain(error, self._rig.readings) from None
        pace = (self.tally.steps - before) / (time.monotonic() - start + 1e-9)
        self._steps_a_slice = 1 + int(min(pace * SLICE, 4 * self._steps_a_slice, 1e7))


def driver_for(
    agent: Agent, env: Env, seed: int | None, learning: bool, cut_at: int = NO_LIMIT
) -> Driver:
    """The fastest driver that is exact for this environment."""
    check_single(env)
    fits = agent.sensors.matches(Sensors(env.observation_space))
    if not fits or describe(agent.action_space) != describe(env.action_space):
        raise TwinsenseError(
            f"the agent was made for observations {agent.observation_space} and actions "
            f"{agent.action_space}, but the environment has {env.observation_space} and "
            f"{env.action_space}; make the agent from this environment's spaces"
        )
    kind = CompiledDriver if CompiledDriver.serves(env) else PythonDriver
    return kind(agent, env, check_seed(seed), learning, cut_at)


def check_single(env: Any) -> None:
    """Refuse what is not one Gymnasium environment."""
    if hasattr(env, "num_envs") and not isinstance(env, gym.Env):
        raise TwinsenseError(
            "no agent can serve a vector environment: each learns from one stream of steps. "
            "Pass one from gymnasium.make, and use twinsense.compare for many seeds at once"
        )
    if not isinstance(env, gym.Env):
        raise TwinsenseError(f"expected an environment from gymnasium.make, not {env!r:.80}")


def layers(env: Env) -> Iterator[Env]:
    """The wrappers from the outside in, then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def time_limit(env: Env) -> int | None:
    """The shortest of the environment's time limits."""
    limited = (layer for layer in layers(env) if isinstance(layer, gym.wrappers.TimeLimit))
    return min((layer._max_episode_steps for layer in limited), default=None)
