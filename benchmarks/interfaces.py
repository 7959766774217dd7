"""Every agent through every interface, at several sizes."""

import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import twinsense as ts
from benchmarks.measuring import cpu_seconds
from twinsense.agents.registry import BUILT_IN
from twinsense.experiments.markdown import table

SIZES = [(4, 1), (64, 1), (1000, 1), (4, 40), (64, 40), (64, 256), (1000, 256)]  # sensors, switches
STEPS, BATCH = 5000, 10_000
# The compiled environment with this many switches, and its own sensors.
COMPILED = {1: ("twinsense/SwingUp-v0", 4), 40: ("twinsense/KeyMatch-v0", 12)}


class Switchboard(gym.Env):
    """Each switch should follow the sign of one of four sensors. A step costs next to nothing."""

    def __init__(self, sensors, switches):
        self.observation_space = gym.spaces.Box(-1, 1, (sensors,))
        self.action_space = gym.spaces.MultiBinary(switches)
        self.tape = np.random.default_rng(0).uniform(-1, 1, (BATCH, sensors)).astype(np.float32)
        self.wanted, self.time = self.tape[:, np.arange(switches) % 4] > 0, 0

    def reset(self, *, seed=None, options=None):
        return self.tape[self.time], {}

    def step(self, action):
        reward = np.count_nonzero(action == self.wanted[self.time]) / len(action)
        self.time = (self.time + 1) % BATCH
        return self.tape[self.time], reward, True, False, {}


def new(name, env):
    return ts.make_agent(name, env.observation_space, env.action_space, seed=0)


def loop_seconds(name, env):
    ts.train(new(name, env), env, 1)
    agent = new(name, env)
    return cpu_seconds(lambda: ts.train(agent, env, STEPS, seed=0)) / STEPS


def latencies(agent, env):
    observation, seconds = env.reset()[0], []
    for _ in range(STEPS):
        start = time.perf_counter()
        action = agent.act(observation)
        acted = time.perf_counter()
        outcome = env.step(action)[:4]
        stepped = time.perf_counter()
        agent.observe(*outcome)
        seconds.append(time.perf_counter() - stepped + acted - start)
        observation = outcome[0]
    return np.array(seconds)


def measure(name, sensors, switches, file):
    env = Switchboard(sensors, switches)
    agent = new(name, env)
    step = latencies(agent, env)
    task, own = COMPILED.get(switches, (None, np.inf))
    compiled = own <= sensors and loop_seconds(name, ts.AddNoise(gym.make(task), sensors - own))
    seconds = {
        "Compiled loop": compiled,
        "Python loop": loop_seconds(name, env),
        "act + observe": step.mean(),
        "99%": np.quantile(step, 0.99),
        "Worst": step.max(),
        "predict, 1": cpu_seconds(lambda: [agent.predict(row) for row in env.tape[:200]], 3) / 200,
        "a row of 10,000": cpu_seconds(lambda: agent.predict(env.tape)) / BATCH,
        "save": cpu_seconds(lambda: agent.save(file), 2),
        "load": cpu_seconds(lambda: ts.load(file), 2),
    }
    cells = {key: f"{1e6 * s:,.{int(s < 1e-4)}f}" if s else "" for key, s in seconds.items()}
    return {"Agent": f"`{name}`", "Sensors": f"{sensors:,}", "Switches": f"{switches}"} | cells


def report():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in BUILT_IN:
            sizes = SIZES[:1] if name.endswith("-q") else SIZES  # Q-learning refuses the others
            rows += [measure(name, *size, Path(folder, "agent")) for size in sizes]
    return table(rows)
