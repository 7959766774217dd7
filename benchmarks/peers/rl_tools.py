"""RLtools' SAC, with its defaults. It compiles C++, and is a fair peer only with OpenBLAS."""

import gymnasium as gym
import numpy as np
import rltools

from benchmarks.peers.runs import Stopwatch, serve


class Scored(gym.Wrapper):
    """Tells a stopwatch of each episode. Gymnasium's own statistics would cost the peer more."""

    def __init__(self, env, seed):
        super().__init__(gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)))
        self.watch, self.total, self.steps = None, 0.0, 0
        self.reset(seed=seed)

    def reset(self, **options):
        self.total = 0.0  # RLtools also resets in mid-episode, after its warm-up
        return self.env.reset(**options)

    def step(self, action):
        outcome = _, reward, terminated, truncated, _ = self.env.step(action)
        self.total, self.steps = self.total + reward, self.steps + 1
        if terminated or truncated:
            self.watch.episode(self.total, self.steps)
        return outcome


def run(task, seed, algorithm, most_steps):
    env = Scored(task.trial().make_env(), seed)
    loop = getattr(rltools, algorithm)(lambda: env, enable_evaluation=False, STEP_LIMIT=most_steps)
    state = loop.State(seed)
    env.watch = watch = Stopwatch(task)
    while not (watch.solved or state.step()):
        pass
    return watch.result()


serve(run)
