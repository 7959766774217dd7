"""python -m benchmarks.bsuite_scores [EXPERIMENT...]: scores on bsuite, by its own analysis.

Each experiment runs some evenly spread settings of its sweep, each for all of its episodes.
MNIST needs a download, and CartPole's noise and scale are slow, so those are left out.
"""

import importlib
import sys
from unittest import mock

import gymnasium as gym
import joblib
import numpy as np
import pandas as pd
from bsuite import bsuite, sweep
from bsuite.utils.wrappers import Logging

import twinsense as ts
from benchmarks.yardstick.scoring import default_agent
from twinsense.experiments.markdown import code, table

EXPERIMENTS = {
    "bandit": 10,
    "bandit_noise": 10,
    "bandit_scale": 10,
    "catch": 5,
    "catch_noise": 5,
    "catch_scale": 5,
    "mountain_car": 2,
    "mountain_car_noise": 5,
    "mountain_car_scale": 5,
    "cartpole": 1,
    "cartpole_swingup": 2,
    "discounting_chain": 5,
    "umbrella_length": 4,
    "umbrella_distract": 3,
    "memory_len": 4,
    "memory_size": 6,
    "deep_sea": 3,
    "deep_sea_stochastic": 3,
}
"""How many settings of each are run. Five cover every level of noise, of scale and of delay."""


class FromDmEnv(gym.Env):
    """A bsuite environment, which its constructor has seeded, with flat observations."""

    def __init__(self, env):
        self.env = env
        sensors = int(np.prod(env.observation_spec().shape))
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (sensors,))
        self.action_space = gym.spaces.Discrete(env.action_spec().num_values)

    def reset(self, *, seed=None, options=None):
        return self.env.reset().observation.ravel(), {}

    def step(self, action):
        step = self.env.step(int(action))
        terminated = step.last() and step.discount == 0
        return step.observation.ravel(), step.reward, terminated, step.last() and not terminated, {}


class Rows(list):
    """A bsuite logger that keeps what it is given."""

    write = list.append


def whole_sweep(experiment):
    return [name for name in sweep.SWEEP if name.startswith(experiment + sweep.SEPARATOR)]


def subset(experiment):
    """The middle setting of each of the sweep's equal parts."""
    names, count = whole_sweep(experiment), EXPERIMENTS[experiment]
    return [names[(2 * part + 1) * len(names) // (2 * count)] for part in range(count)]


def run(name, make_agent):
    """Train on one setting, such as "catch/2". Returns the rows that bsuite logs."""
    experiment, number = bsuite.unpack_bsuite_id(name)
    settings, rows = dict(sweep.SETTINGS[name]), Rows()
    if "seed" in settings:  # the sweeps leave it to chance
        settings["seed"] = number
    env = FromDmEnv(Logging(bsuite.load(experiment, settings), rows))
    agent = make_agent(env.observation_space, env.action_space, number)
    ts.train(agent, env, episodes=sweep.EPISODES[name])
    return pd.DataFrame(rows).assign(bsuite_id=name, **settings)


def analyse(experiment, log):
    """The score, from 0 to 1, of the rows of some settings."""
    analysis = importlib.import_module(f"bsuite.experiments.{experiment}.analysis")
    # Deep sea's analysis calls a method that pandas 2 removed.
    with mock.patch.object(pd.Series, "append", lambda *both: pd.concat(both), create=True):
        return float(analysis.score(log))


def scores(experiments=EXPERIMENTS, make_agent=default_agent):
    """Each experiment's score, for `make_agent(observation_space, action_space, seed)`."""
    names = [name for experiment in experiments for name in subset(experiment)]
    jobs = (joblib.delayed(run)(name, make_agent) for name in names)
    logs = dict(zip(names, joblib.Parallel(-1)(jobs), strict=True))
    return {
        experiment: analyse(
            experiment, pd.concat([logs[name] for name in subset(experiment)], ignore_index=True)
        )
        for experiment in experiments
    }


def report(experiments=EXPERIMENTS, make_agent=default_agent):
    results, rows = scores(experiments, make_agent), []
    for experiment, score in results.items():
        numbers = ", ".join(name.partition(sweep.SEPARATOR)[2] for name in subset(experiment))
        settings = f"{numbers} of {len(whole_sweep(experiment))}"
        rows.append({"Experiment": code(experiment), "Settings": settings, "Score": f"{score:.2f}"})
    mean = np.mean(list(results.values()))
    return table([*rows, {"Experiment": "**Mean**", "Settings": "", "Score": f"{mean:.2f}"}])


if __name__ == "__main__":
    if strays := set(sys.argv[1:]) - EXPERIMENTS.keys():
        sys.exit(f"there is no experiment {strays.pop()}; choose from {', '.join(EXPERIMENTS)}")
    print(report(sys.argv[1:] or EXPERIMENTS))
