"""Continuous actions and hidden states, on public tasks."""

import statistics
from functools import partial

import twinsense as ts
from benchmarks import tasks
from benchmarks.pages import number
from benchmarks.plants.heater import PI, Heater
from benchmarks.plants.running import controller_cost, frozen_cost
from benchmarks.targets import Row, as_table, at_least, at_most, new_agent, updated
from twinsense.training.trial import Trial

EPISODES = 20  # of a frozen policy
HEATER_STEPS = 27_000
SAC = {"hopper": 530, "cheetah": 4212, "walker": 384}  # published, after 50,000 steps


def trained(env, seed, make_agent, **limits):
    agent = new_agent(env, seed, make_agent)
    return agent, ts.train(agent, env, seed=seed, **limits)


def frozen_return(trial, steps, seed, make_agent):
    env = trial.make_env()
    agent, _ = trained(env, seed, make_agent, steps=steps)
    return ts.evaluate(agent, env, EPISODES, seed=1000 + seed).returns.mean()


def steps_to_solve(task, seed, make_agent):
    limits = {"steps": task.steps, "stop_at": task.threshold}
    return trained(task.trial().make_env(), seed, make_agent, **limits)[1].steps_to(task.threshold)


def beside_pi(delay, seed, make_agent):
    """The cost and the travel, as multiples of the tuned PI's."""
    ours, theirs = Heater(delay), Heater(delay)
    agent, _ = trained(ours, seed, make_agent, steps=HEATER_STEPS)
    cost = frozen_cost(ours, agent) / controller_cost(theirs, PI(delay))
    return cost, ours.travel / theirs.travel


def after(steps, task, target, peer="", noise=0):
    trial = Trial(task=task, noise=noise)
    label = f"{trial.task_label.rpartition(':')[2]}, {steps:,} steps"
    return Row(label, partial(frozen_return, trial, steps), {"return": at_least(target)}, peer)


def popgym(name, target, peer=""):
    return after(50_000, f"popgym:popgym-{name}Easy-v0", target, peer)


ROWS = {
    "pendulum": Row(
        tasks.PENDULUM.label,
        partial(steps_to_solve, tasks.PENDULUM),
        {"steps to -250": at_most(5500)},
        "SAC: see the race",
    ),
    "double-pendulum": after(25_000, "InvertedDoublePendulum-v5", 9000, "TD3 8,517"),
    "reacher": after(25_000, "Reacher-v5", -5, "TD3 -4.8"),
    "hopper": after(50_000, "Hopper-v5", 2000, f"SAC {SAC['hopper']:,}; REDQ 2,485"),
    "noisy-hopper": after(50_000, "Hopper-v5", 1600, noise=64),
    "cheetah": after(50_000, "HalfCheetah-v5", 4500, f"SAC {SAC['cheetah']:,}; BRO 6,504"),
    "walker": after(50_000, "Walker2d-v5", 1500, f"SAC {SAC['walker']:,}; REDQ 1,341"),
    "lander": after(50_000, "LunarLanderContinuous-v3", 200),
    "mountain-car": after(30_000, "MountainCarContinuous-v0", 90, "tuned SAC 94.7 at 50,000"),
    "position-cart-pole": popgym("PositionOnlyCartPole", 0.98, "GRU 1.00 at 15 million"),
    "position-pendulum": popgym("PositionOnlyPendulum", 0.89, "GRU 0.91 at 15 million"),
    "repeat-previous": popgym("RepeatPrevious", 0.95),
    "repeat-first": popgym("RepeatFirst", 0.95),
    "heater": Row(
        f"Heater, {HEATER_STEPS:,} steps",
        partial(beside_pi, 0),
        {"cost / PI's": at_most(1.25), "travel / PI's": at_most(3)},
        "tuned PI 0.58; 1.0%",
    ),
    "delayed-heater": Row(
        f"Heater with 12 steps of dead time, {HEATER_STEPS:,} steps",
        lambda seed, make_agent: beside_pi(12, seed, make_agent)[0],
        {"cost / PI's": at_most(1.1)},
        "tuned PI 2.61",
    ),
}


def report(only=(), seeds=None):
    cells, remarks = updated("continuous", ROWS, only, seeds), []
    returns = {
        name: number(cells[name]["Median"]) for name in cells.keys() & {*SAC, "noisy-hopper"}
    }
    if returns.keys() >= SAC.keys() and min(returns.values()) > 0:
        ratio = statistics.geometric_mean(returns[name] / SAC[name] for name in SAC)
        remarks.append(f"In geometric mean, the three walkers earn {ratio:.2f} times SAC's return.")
    if returns.keys() >= {"hopper", "noisy-hopper"}:
        share = returns["noisy-hopper"] / returns["hopper"]
        remarks.append(f"Among useless sensors Hopper keeps {share:.0%}; the target is 80%.")
    return f"{as_table(cells)}\n\n{' '.join(remarks)}".strip()
