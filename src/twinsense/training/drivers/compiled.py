"""The driver for twinsense's own environments, whose whole loop is compiled."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from twinsense.agents.agent import Agent
from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.envs.noise import AddNoise, Noise
from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints, State, bind, copy, kernel
from twinsense.jit.cache import is_ours
from twinsense.jit.calls import Remote, call
from twinsense.progress import FIRST_SLICE, next_slice
from twinsense.random import Random
from twinsense.training.drivers.base import NO_LIMIT, Driver, Tally
from twinsense.training.drivers.environments import Env, layers, time_limit


class Rig(State):
    """A compiled environment, with its time limit and its noise, wired to an agent."""

    act: Remote
    observe: Remote
    end_episode: Remote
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
    free: Ints  # (3, heads), the leeway
    choices: Ints  # (heads,)
    already_reset: bool = True
    elapsed: int = 0  # steps since the last reset, as TimeLimit counts them

    @kernel
    def run(self, steps: int, episodes: int) -> None:
        tally = self.tally
        for _ in range(steps):
            if tally.episode_length == 0:
                if not self.already_reset:
                    self.dynamics.reset(self.random)
                    self.noise.advance(True)
                self.already_reset, self.elapsed = False, 0
                self.read()
                call(self.end_episode, ())
            call(self.act, (self.readings, self.no_mask, self.free, self.choices))
            reward, terminated = self.dynamics.step(self.choices)
            self.noise.advance(False)
            self.read()
            self.elapsed += 1
            truncated = self.elapsed >= self.time_limit
            if self.learning:
                readings, mask, choices = self.readings, self.no_mask, self.choices
                call(self.observe, (readings, reward, terminated, truncated, mask, choices))
            over = tally.count(0, reward, terminated or truncated, self.cut_at)
            if over and tally.finished == episodes:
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
        place = self.stream.place
        readings, mask = np.zeros(agent.sensors.count), agent.port.heads.no_mask
        free, choices = agent.port.heads.free, np.zeros_like(agent.actions.sizes)
        self._rig = Rig(
            act=Remote.to(place.act if learning else place.exploit, readings, mask, free, choices),
            observe=Remote.to(place.observe, readings, 0.0, False, False, mask, choices),
            end_episode=Remote.to(place.end_episode),
            dynamics=inner.dynamics,
            random=inner.random,
            noise=noises[0] if noises else Noise.of(0, 0.0),
            tally=self.tally,
            time_limit=time_limit(env) or NO_LIMIT,
            cut_at=cut_at,
            learning=learning,
            one_hot=bool(noises) and isinstance(inner.observation_space, gym.spaces.Discrete),
            readings=readings,
            no_mask=mask,
            free=free,
            choices=choices,
        )
        self._loop = bind(self._rig.run, 0, 0)
        self._steps_a_slice = FIRST_SLICE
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
            and not any(
                {"step", "reset", "action_masks"} & vars(layer).keys() for layer in layers(env)
            )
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
        finally:
            for layer in layers(self.env):
                if isinstance(layer, gym.wrappers.TimeLimit):
                    vars(layer).update(_elapsed_steps=self._rig.elapsed)
        done, seconds = self.tally.steps - before, time.monotonic() - start
        self._steps_a_slice = next_slice(self._steps_a_slice, done, seconds)
