"""Small environments whose right answers are known. Commands reach them as plants:Name-v0."""

import os
import sys
import time

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary


class Bandit(gym.Env):
    """Random observations, and a reward that is any function of one and the action."""

    def __init__(self, observations, actions, reward, length=1, ending="terminated"):
        self.observation_space, self.action_space = observations, actions
        self.reward, self.length, self.ending = reward, length, ending

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.time, self.observation = 0, self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = self.reward(self.observation, action, self.np_random)
        self.time, self.observation = self.time + 1, self.observation_space.sample()
        over = self.time >= self.length
        flags = (over and self.ending in (kind, "both") for kind in ("terminated", "truncated"))
        return self.observation, reward, *flags, {}


class Chain(gym.Env):
    """Three states in a row, and a reward of 1 on leaving the last."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state += 1
        return min(self.state, 2), float(self.state == 3), self.state == 3, False, {}


class Rooms(gym.Env):
    """Heaters hold three rooms at 20 degrees, for ever. At `rewired_at`, on and off swap."""

    observation_space, action_space = Box(-np.inf, np.inf, (3,), np.float64), MultiBinary(3)

    def __init__(self, rewired_at=np.inf, offset=0.0):
        self.rewired_at, self.offset = rewired_at, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.degrees = 0, np.full(3, 15.0)
        return self.degrees.copy(), {}

    def step(self, action):
        self.time += 1
        heating = action if self.time < self.rewired_at else 1 - action
        self.degrees += (
            0.05 * (10 - self.degrees) + 1.2 * heating + self.np_random.normal(0, 0.1, 3)
        )
        return self.degrees.copy(), self.offset - abs(self.degrees - 20).mean(), False, False, {}


class Puck(gym.Env):
    """Bring a sliding puck to rest at 0. Its speed has no sensor."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, continuous=False):
        self.action_space = Box(0, 2, (), np.float64) if continuous else Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.place, self.speed = 0, self.np_random.uniform(-1, 1), 0.0
        return np.array([self.place]), {}

    def step(self, action):
        self.speed += 0.03 * (action - 1) - 0.05 * self.place + self.np_random.normal(0, 0.01)
        self.time, self.place = self.time + 1, self.place + self.speed
        return np.array([self.place]), -abs(self.place), False, self.time == 60, {}


class Walk(gym.Env):
    """A noisy walk that can take its time, and that goes wrong on cue."""

    observation_space, action_space = Box(-9, 9, (2,), np.float64), Discrete(2)

    def __init__(self, pause=0.0, fault=None):
        self.pause, self.fault, self.steps, self.first_seed = pause, fault, 0, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.first_seed = self.first_seed if seed is None else seed
        self.place = self.np_random.uniform(-1, 1, 2)
        return self.place.copy(), {}

    def step(self, action):
        time.sleep(self.pause)
        self.steps += 1
        self.place = self.place + self.np_random.normal(0.2 * action - 0.1, 0.3, 2)
        reward = -abs(self.place[0])
        if self.first_seed == 1 and self.steps == 100 and self.fault:
            reward = self.fault()
        return self.place.clip(-9, 9), reward, bool(abs(self.place[0]) > 2), False, {}


gym.register("Rooms-v0", Rooms)
gym.register("Unbounded-v0", lambda: Bandit(Discrete(2), Box(-np.inf, np.inf), lambda *_: 1.0))
gym.register("SlowWalk-v0", Walk, max_episode_steps=30, kwargs={"pause": 0.002})
gym.register("NanWalk-v0", Walk, max_episode_steps=30, kwargs={"fault": lambda: np.nan})
gym.register("CrashingWalk-v0", Walk, max_episode_steps=30, kwargs={"fault": lambda: os._exit(1)})
gym.register("QuittingWalk-v0", Walk, max_episode_steps=30, kwargs={"fault": sys.exit})
