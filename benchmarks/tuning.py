"""What the constants of `default` are tuned on, and what each constant and part is worth there."""

import math
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import joblib
import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.yardstick import DRAWS, TUNING, measure
from twinsense.agents.default import Default
from twinsense.agents.default.tuning import Share, Tuning
from twinsense.experiments.markdown import code, table
from twinsense.training.trial import Trial

FIELDS = typing.get_type_hints(Tuning, include_extras=True)
CONSTANTS = {name: getattr(Tuning, name) for name in FIELDS if name[0] != "_"}
SHARES = {name for name in CONSTANTS if FIELDS[name] == Share}


@dataclass(frozen=True, kw_only=True)
class Retuned(Default):
    constants: dict[str, float] = field(default_factory=dict)

    def tuning(self):
        return Tuning(**self.constants)


def maker(settings):
    """Makes `default`, with any of its constants among its settings."""
    constants = {name: value for name, value in settings.items() if name in CONSTANTS}
    others = {name: value for name, value in settings.items() if name not in CONSTANTS}
    recipe = Retuned(constants=constants, **others)
    return lambda observations, actions, seed: ts.Agent(
        "default", recipe, observations, actions, seed
    )


def scaled(name, value, factor):
    """For a share, it is the odds that are scaled."""
    return value * factor / (1 + (name in SHARES) * value * (factor - 1))


def trained(trial, seed, settings, **limits):
    env = trial.make_env()
    agent = maker(settings)(env.observation_space, env.action_space, seed)
    return agent, env, ts.train(agent, env, seed=seed, **limits)


def on_family(family, seed, settings):
    """Never on the two standard draws."""
    scores = measure(family.draw(len(DRAWS) + seed % 22), seed, maker(settings))
    return 2 * (max(0.7 * scores.frozen + 0.3 * scores.overall, 0) - 1)


def on_threshold(trial, threshold, usual, seed, settings):
    """Minus the logarithm of the steps, as a multiple of the usual."""
    history = trained(trial, seed, settings, steps=3 * usual, stop_at=threshold)[2]
    steps = history.steps_to(threshold)
    if steps == math.inf:
        steps = 3 * usual * (1 + min(abs(history.returns[-20:].mean() / threshold - 1), 1))
    return -math.log(max(steps / usual, 0.6))


def on_return(trial, steps, poor, good, episodes, seed, settings):
    """Of this many frozen episodes; or if that is 0, of the last of training."""
    agent, env, history = trained(trial, seed, settings | trial.settings, steps=steps)
    result = tasks.final_return(history.returns)
    if episodes:
        result = ts.evaluate(agent, env, episodes, seed=1, max_steps=1000).returns.mean()
    return 1.5 * (np.clip((result - poor) / (good - poor), 0, 1) - 1)


class Exercise(NamedTuple):
    """`run(seed, settings)` gives about 0 for a good run, and about -1.5 for a failure."""

    name: str
    run: Callable[[int, dict], float]
    weight: float = 1.0


def to_threshold(task, threshold, usual, weight=1.0, **noise):
    trial = Trial(task=task, **noise)
    return Exercise(trial.task_label, partial(on_threshold, trial, threshold, usual), weight)


def after(steps, task, poor, good, episodes=0, weight=1.0, **settings):
    run = partial(on_return, Trial(task=task, settings=settings), steps, poor, good, episodes)
    return Exercise(f"{task} after {steps:,}", run, weight)


EXERCISES = [
    *(Exercise(family.name, partial(on_family, family)) for family in TUNING),
    to_threshold("twinsense/Acrobot-v1", -100, 4200, 1.3),
    to_threshold("twinsense/Acrobot-v1", -100, 4000, noise=64),
    to_threshold("twinsense/Acrobot-v1", -100, 5500, noise=64, correlation=0.98),
    to_threshold("twinsense/CartPole-v1", 475, 12_000),
    to_threshold("twinsense/MountainCar-v0", -130, 3600, 1.3),
    to_threshold("twinsense/MountainCar-v0", -130, 3600, 0.5, noise=16),
    to_threshold("twinsense/MazeBits-v0", -20, 2500, 1.5),
    to_threshold("Pendulum-v1", -250, 9500),
    after(20_000, "twinsense/Acrobot-v1", -130, -85),
    after(40_000, "twinsense/CartPole-v1", 350, 495),
    after(30_000, "twinsense/KeyMatch-v0", 28, 36, weight=1.5),
    after(25_000, "LunarLander-v3", -100, 200, weight=2),
    after(5000, "examples.switch_bank:Pumps-v0", -12, -4, weight=0.5),
    after(30_000, "Pendulum-v1", -450, -200),
    after(40_000, "twinsense/MazeBits-v0", -17, -14, 1, 1.3),
    after(25_000, "CliffWalking-v1", -18, -13, 1, 1.3),
    after(20_000, "MountainCarContinuous-v0", 0, 88, 3, levels=3),
    after(40_000, "FrozenLake-v1", 0.2, 0.73, 400, 0.5),
    after(100_000, "FrozenLake8x8-v1", 0, 0.85, 300),
]

ABLATIONS = {
    "Nothing": {},
    "Selection": {"selective": False},
    "Pair tables": {"pairs": 0},
    "Hidden units": {"hidden": 0},
    "Replay": {"replays": 1},
    "Growing horizon": {"growing_horizon": False},
    "Early curiosity": {"young_curiosity": 0.0},
    "Lasting curiosity": {"settled_curiosity": 0.0},
    "Its allowance": {"allowance": 1e9},
    "Traces": {"trace": 0.0},
    "Staleness": {"staleness": 0.0},
    "Lean": {"lean": 0.0},
    "Decay": {"decay": 0.0},
    "Care with rare errors": {"clarity": 1e9},
    "Neighbouring levels": {"neighbourliness": 1e-9},
}


def on_yardstick(variants, seeds):
    """(variants, scores): the means over the standard tasks of the tuning families."""
    runs = [(family.draw(draw), seed) for family in TUNING for draw in DRAWS for seed in seeds]
    jobs = (joblib.delayed(measure)(*run, maker(each)) for each in variants for run in runs)
    return np.reshape(joblib.Parallel(-1)(jobs), (len(variants), len(runs), -1)).mean(axis=1)


def median_steps(task, settings, seeds=10):
    def steps(seed):
        history = trained(
            task.trial(), seed, settings, steps=3 * task.steps, stop_at=task.threshold
        )[2]
        return history.steps_to(task.threshold)

    return np.median(joblib.Parallel(-1)(joblib.delayed(steps)(seed) for seed in range(seeds)))


def ablation():
    columns = {"Acrobot + 64 noise": tasks.COMPILED_NOISY_ACROBOT, "MazeBits": tasks.MAZE}
    all_scores, rows = on_yardstick(ABLATIONS.values(), range(2)), []
    for (part, settings), (frozen, _, overall) in zip(ABLATIONS.items(), all_scores, strict=True):
        row = {"Left out": part, "Frozen": f"{frozen:.2f}", "Whole run": f"{overall:.2f}"}
        steps = {name: f"{median_steps(task, settings):,.0f}" for name, task in columns.items()}
        rows.append(row | steps)
    return table(rows)


def sensitivity():
    variants = [
        {name: scaled(name, value, factor)}
        for name, value in CONSTANTS.items()
        for factor in (0.5, 2)
    ]
    scores = on_yardstick(variants, range(1))
    usual = on_yardstick([{}], range(6))[0]
    changes = 100 * (scores - usual)[:, [0, 2]].reshape(len(CONSTANTS), 2, 2)
    return table(
        [
            {"Constant": code(name), "Value": f"{value:,g}"}
            | {
                side: "{:+.0f}, {:+.0f}".format(*pair)
                for side, pair in zip(("Halved", "Doubled"), change, strict=True)
            }
            for (name, value), change in zip(CONSTANTS.items(), changes, strict=True)
        ]
    )
