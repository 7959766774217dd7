"""Your own environment: a bank of six pumps, with named sensors of which some are useless."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary

import twinsense as ts


class Pumps(gym.Env):
    """Each pump fills its own tank, which should stay half full."""

    observation_space = Dict(level=Box(0, 1, (6,), float), vibration=Box(0, 1, (20,), float))
    action_space = MultiBinary(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.levels = self.np_random.random(6)
        return self.sense(), {}

    def step(self, action):
        drawn = self.np_random.uniform(0, 0.1, 6)
        self.levels = np.clip(self.levels + 0.1 * action - drawn, 0, 1)
        return self.sense(), -np.abs(self.levels - 0.5).mean(), False, False, {}

    def sense(self):
        return {"level": self.levels, "vibration": self.np_random.random(20)}


# With this, `twinsense train switch_bank:Pumps-v0` works from this folder too.
gym.register("Pumps-v0", Pumps, max_episode_steps=100)

if __name__ == "__main__":
    env = gym.make("Pumps-v0")
    agent = ts.make_agent("default", env.observation_space, env.action_space, seed=0)
    ts.train(agent, env, steps=10_000, seed=0)
    print("It relies on", *(agent.sensor_names[i] for i in np.flatnonzero(agent.relevance > 0.3)))
    print(f"Mean miss: {-ts.evaluate(agent, env, seed=1).returns.mean() / 100:.3f}")
