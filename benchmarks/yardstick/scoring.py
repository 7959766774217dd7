"""Training an agent on a task, and scoring it from random (0) to best (1)."""

from typing import NamedTuple

import joblib
import numpy as np
from gymnasium.wrappers import TimeLimit

import twinsense as ts
from benchmarks.yardstick.held_out import HELD_OUT
from benchmarks.yardstick.tuning import CONTINUOUS, HIDDEN, TUNING
from twinsense.experiments.markdown import table

DRAWS = (0, 1)
"""The seeds of each family's standard tasks."""
STRETCHES = 20  # of a run; each counts alike, however many episodes fit in it
TRIAL_STEPS = 1000  # of each frozen run of a task that never ends
STANDARD_ERROR, MOST_ROUNDS = 0.015, 20  # a frozen policy is tried until the first of these


class Scores(NamedTuple):
    """(return - random) / (best - random). A policy that is worse than random scores below 0."""

    frozen: float  # the most likely actions, after training
    late: float  # the last quarter of training
    overall: float  # all of training


def default_agent(observation_space, action_space, seed):
    return ts.make_agent("default", observation_space, action_space, seed=seed)


def measure(task, seed, make_agent=None):
    """Train `make_agent(observation_space, action_space, seed)` for the task's steps."""
    env, problem = task.make_env(), task.problem
    agent = (make_agent or default_agent)(env.observation_space, env.action_space, seed)
    history = ts.train(agent, env, task.steps, seed=seed)
    lengths = history.lengths if problem.horizon else np.ones(task.steps, int)
    scores = _episode_scores(problem, env.unwrapped.dynamics.regrets, lengths)
    stretch = (np.cumsum(lengths) - 1) * STRETCHES // task.steps
    curve = np.bincount(stretch, scores) / np.bincount(stretch)
    late = curve[-STRETCHES // 4 :]
    return Scores(frozen_score(task, agent), float(late.mean()), float(curve.mean()))


def frozen_score(task, agent, seed=0):
    """The score of the most likely actions. Every agent meets the same random numbers."""
    problem = task.problem
    limit = problem.horizon or TRIAL_STEPS
    env = TimeLimit(task.make_env().unwrapped, limit)
    dynamics, scores = env.unwrapped.dynamics, np.empty(0)
    for number in range(MOST_ROUNDS):
        dynamics.steps = 0
        luck = 2**32 + seed * MOST_ROUNDS + number  # apart from the seeds of training
        lengths = ts.evaluate(agent, env, task.steps // 2 // limit, seed=luck).lengths
        scores = np.append(scores, _episode_scores(problem, dynamics.regrets, lengths))
        if scores.std(ddof=1) < STANDARD_ERROR * np.sqrt(len(scores)):
            break
    return float(scores.mean())


def _episode_scores(problem, regrets, lengths):
    totals = np.add.reduceat(regrets[: lengths.sum()], np.cumsum(lengths) - lengths)
    return 1 - (totals if problem.horizon else totals / lengths) / problem.gap


def report(seeds=range(5), make_agent=None):
    """A Markdown table for each group of tuning families, and one for the held-out ones."""
    groups = {"Tuning": TUNING, "Continuous": CONTINUOUS, "Hidden": HIDDEN, "Held out": HELD_OUT}
    return "\n\n".join(group_table(*group, seeds, make_agent) for group in groups.items())


def group_table(title, families, seeds, make_agent=None):
    """Each family's mean over its standard tasks and these seeds, and its worst frozen score."""
    runs = [(family.draw(draw), seed) for family in families for draw in DRAWS for seed in seeds]
    jobs = (joblib.delayed(measure)(task, seed, make_agent) for task, seed in runs)
    scores = np.reshape(joblib.Parallel(-1)(jobs), (len(families), -1, len(Scores._fields)))

    def row(name, steps, scores):
        frozen, late, overall = scores.mean(axis=0)
        figures = {"Frozen": frozen, "Worst run": scores[:, 0].min()}
        figures |= {"Last quarter": late, "Whole run": overall}
        return {title: name, "Steps": steps} | {key: f"{x:.2f}" for key, x in figures.items()}

    rows = [row(f.name, f"{f.steps:,}", own) for f, own in zip(families, scores, strict=True)]
    return table([*rows, row("**All**", "", np.concatenate(scores))])
