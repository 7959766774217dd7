"""Each kind of work through every interface, on a small input and a large one."""

import functools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import twinsense as ts
from benchmarks.measuring import cpu_seconds
from twinsense.experiments.markdown import code, table

STEPS, BATCH, CALLS, UNITS = 5000, 10_000, 200, 16
# The compiled environment with this many switches, and its own sensors.
COMPILED = {1: ("twinsense/SwingUp-v0", 4), 40: ("twinsense/KeyMatch-v0", 12)}


@functools.cache
def tape(sensors):
    return np.random.default_rng(0).uniform(-1, 1, (BATCH, sensors)).astype(np.float32)


class Switchboard(gym.Env):
    """Each switch should follow the sign of one of four sensors. A step costs next to nothing."""

    delay = 0

    def __init__(self, sensors, heads):
        self.observation_space = gym.spaces.Box(-1, 1, (sensors,))
        self.action_space = gym.spaces.MultiBinary(heads)
        self.tape, self.time = tape(sensors), 0
        self.wanted = self.tape[:, np.arange(heads) % 4]
        self.signs = self.wanted > 0

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.time = seed * BATCH // UNITS % BATCH
        return self.tape[self.time], {}

    def step(self, action):
        reward = self.reward(action, self.time - self.delay)
        self.time = (self.time + 1) % BATCH
        return self.tape[self.time], reward, not self.delay, False, {}

    def reward(self, action, row):
        return np.count_nonzero(action == self.signs[row]) / len(action)


class Delayed(Switchboard):
    """It is the sign of two steps ago that counts, and the episode never ends."""

    delay = 2


class Valves(Switchboard):
    """Each valve should follow one of four sensors."""

    def __init__(self, sensors, heads):
        super().__init__(sensors, heads)
        self.action_space = gym.spaces.Box(-1, 1, (heads,))

    def reward(self, action, row):
        misses = action - self.wanted[row]
        return -float(misses @ misses)


class Case(NamedTuple):
    """`guided` gives it a guide that always says 0."""

    label: str
    plant: type[Switchboard]
    sensors: int
    heads: int
    agent: str = "default"
    settings: dict | None = None
    guided: bool = False

    def make_env(self):
        return self.plant(self.sensors, self.heads)

    def make_agent(self, env):
        return new(self.agent, env, **self.settings or {})

    def guidance(self, *batch):
        """The keywords for `act`, and for questions."""
        return {"guide": np.zeros((*batch, self.heads), np.int8)} if self.guided else {}


CASES = [
    *(Case("Switches", Switchboard, *size) for size in [(4, 1), (1000, 1), (64, 40), (1000, 256)]),
    Case("Switches, `past=False`", Switchboard, 4, 1, settings={"past": False}),
    *(Case("Switches that need the past", Delayed, *size) for size in [(4, 1), (64, 8)]),
    *(Case("Switches, guided", Switchboard, *size, guided=True) for size in [(4, 1), (64, 40)]),
    *(Case("Continuous", Valves, *size) for size in [(4, 1), (1000, 16)]),
    *(Case("Continuous, guided", Valves, *size, guided=True) for size in [(4, 1), (1000, 16)]),
    *(Case(code(name), Switchboard, 4, 1, name) for name in ["sdnn-q", "rbf-q", "twin-net"]),
    Case(code("twin-net"), Switchboard, 1000, 256, "twin-net"),
]


def new(name, env, **settings):
    return ts.make_agent(name, env.observation_space, env.action_space, seed=0, **settings)


def loop_seconds(case, env, single=None):
    """A step of `train`. `single` is one unit of a vector environment."""
    guidance = {key: lambda _, action=action: action for key, action in case.guidance().items()}
    ts.train(case.make_agent(single or env), env, 1, **guidance)
    agent = case.make_agent(single or env)
    return cpu_seconds(lambda: ts.train(agent, env, STEPS, seed=0, **guidance)) / STEPS


def compiled_seconds(case):
    task, own = COMPILED.get(case.heads, (None, np.inf))
    if case.plant is Switchboard and own <= case.sensors and not case.guided:
        return loop_seconds(case, ts.AddNoise(gym.make(task), case.sensors - own))
    return None


def latencies(case, streams):
    """Of `act` and `observe` together, as the streams take turns."""
    envs, guidance, seconds = [case.make_env() for _ in streams], case.guidance(), []
    observations = [env.reset(seed=unit)[0] for unit, env in enumerate(envs)]
    for step in range(STEPS):
        unit = step % len(streams)
        start = time.perf_counter()
        action = streams[unit].act(observations[unit], **guidance)
        acted = time.perf_counter()
        outcome = envs[unit].step(action)[:4]
        stepped = time.perf_counter()
        streams[unit].observe(*outcome)
        seconds.append(time.perf_counter() - stepped + acted - start)
        observations[unit] = outcome[0]
    return np.array(seconds)


def learning(case, agent, env):
    step, shared = latencies(case, [agent]), case.make_agent(env)
    vector = gym.vector.SyncVectorEnv(
        [case.make_env] * UNITS, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP
    )
    return {
        "Compiled loop": compiled_seconds(case),
        "Python loop": loop_seconds(case, env),
        f"Vector of {UNITS}": loop_seconds(case, vector, env),
        f"{UNITS} streams": latencies(case, [shared.stream() for _ in range(UNITS)]).mean(),
        "act + observe": step.mean(),
        "99%": np.quantile(step, 0.99),
        "Worst": step.max(),
    }


def asking(case, agent, env, file):
    def each(question, **keywords):
        rows = env.tape[:CALLS]
        return cpu_seconds(lambda: [question(row, **keywords) for row in rows], 3) / CALLS

    batch = cpu_seconds(lambda: agent.predict(env.tape, **case.guidance(BATCH))) / BATCH
    return {
        "best_action": each(agent.best_action, **case.guidance()),
        f"predict, a row of {BATCH:,}": batch,
        "familiarity": each(agent.familiarity) if case.agent == "default" else None,
        "save": cpu_seconds(lambda: agent.save(file), 2),
        "load": cpu_seconds(lambda: ts.load(file), 2),
    }


def row(case, seconds):
    cells = {key: f"{1e6 * s:,.{int(s < 1e-4)}f}" if s else "" for key, s in seconds.items()}
    return {"Work": case.label, "Sensors": f"{case.sensors:,}", "Heads": f"{case.heads}"} | cells


def report():
    steps, questions = [], []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            env = case.make_env()
            agent = case.make_agent(env)
            steps.append(row(case, learning(case, agent, env)))
            steps[-1]["Slots"] = f"{len(agent.past) or ''}"
            questions.append(row(case, asking(case, agent, env, Path(folder, "agent"))))
    return f"{table(steps)}\n\n{table(questions)}"
