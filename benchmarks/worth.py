"""What each part and each constant of `default` is worth, on the tasks that it was tuned on."""

from functools import partial
from typing import NamedTuple

import joblib
import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.learning import over_seeds
from benchmarks.pages import stored_rows
from benchmarks.tuning import CONSTANTS, UNEXERCISED, maker, scaled, trained
from benchmarks.yardstick import CONTINUOUS, DRAWS, HIDDEN, TUNING, measure
from twinsense.experiments.markdown import code, table
from twinsense.training.trial import Trial

PAGE = "default-agent.md"
TABLES_PARTS = {
    "nothing": {},
    "selection": {"selective": False},
    "pair-tables": {"pairs": 0},
    "hidden-units": {"hidden": 0},
    "replay": {"replays": 1},
    "growing-horizon": {"growing_horizon": False},
    "early-curiosity": {"young_curiosity": 0.0},
    "lasting-curiosity": {"curiosity": 0.0},
    "its-allowance": {"allowance": 1e9},
    "its-return-in-a-rut": {"ruts": False},
    "enlivening": {"nudge": 0.0},
    "staleness": {"staleness": 0.0},
    "lean": {"lean": 0.0},
    "decay": {"decay": 0.0},
    "care-with-rare-errors": {"evenness": 1e9},
    "trailing-weights": {"trails": False},
    "neighbouring-levels": {"neighbourliness": 1e-9},
}
NETWORKS_PARTS = {
    "nothing": {},
    "curiosity": {"curiosity": 0.0},
    "huber": {"huber": 1e9},
    "lookahead": {"lookahead": 0.0},
    "pessimism": {"pessimism": 0.0},
    "growing-horizon": {"growing_horizon": False},
    "that-and-slow-noise": {"growing_horizon": False, "foresight": 1.0},
    "weight-decay": {"shrinkage": 0.0},
    "trailing-weights": {"lag": 1.0},
    "the-past": {"past": False},
}


class OwnTask(NamedTuple):
    """A task, and some of the parts that are there for such tasks."""

    id: str
    steps: int
    seeds: int
    parts: list[str]
    all_parts: dict = TABLES_PARTS
    settings: dict | None = None

    @property
    def title(self):
        return f"{self.id.rpartition(':')[2]}, {self.steps:,} steps"


OWN_TASKS = {
    "keys": OwnTask(
        "twinsense/KeyMatch-v0", 20_000, 30, ["hidden-units", "enlivening", "trailing-weights"]
    ),
    "pumps": OwnTask("examples.switch_bank:Pumps-v0", 5000, 10, ["growing-horizon"]),
    "levels": OwnTask("Pendulum-v1", 6000, 10, ["neighbouring-levels"], settings={"levels": 11}),
    "cliff": OwnTask("CliffWalking-v1", 30_000, 10, ["lasting-curiosity", "its-allowance"]),
    "rut": OwnTask("CliffWalking-v1", 10_000, 100, ["its-return-in-a-rut"]),
    "hopper": OwnTask(
        "Hopper-v5", 25_000, 8, ["pessimism", "weight-decay", "trailing-weights"], NETWORKS_PARTS
    ),
}

FAMILIES = {"tables": TUNING, "networks": CONTINUOUS, "past": HIDDEN}
"""Where each group of constants can matter."""
NETWORKS_CONSTANTS = {"step", "lag", "shrinkage", "youth", "lookahead", "pessimism"}
NETWORKS_CONSTANTS |= {"huber", "first_spread", "cooling", "hottest", "foresight"}
PASTS_CONSTANTS = {"least_news"}
GROUPS = (
    {name: "tables" for name in CONSTANTS if name not in UNEXERCISED}
    | dict.fromkeys(NETWORKS_CONSTANTS, "networks")
    | dict.fromkeys(PASTS_CONSTANTS, "past")
)
USUAL_SEEDS = 3  # times a variant's, for the scores that all variants are compared with


def on_yardstick(families, settings, seeds, draws=DRAWS):
    """The mean frozen score and the mean whole run's, over these families' standard tasks."""
    jobs = (
        joblib.delayed(measure)(family.draw(draw), seed, maker(settings))
        for family in families
        for draw in draws
        for seed in range(seeds)
    )
    return np.mean(joblib.Parallel(-1)(jobs), axis=0)[[0, 2]]


def median_steps(task, settings, seeds):
    def steps(seed):
        limits = {"steps": 3 * task.steps, "stop_at": task.threshold}
        return trained(task.trial(), seed, settings, **limits)[2].steps_to(task.threshold)

    return f"{np.median(over_seeds(steps, seeds)):,.0f}"


def returns(task, steps, settings, seeds, episodes=3):
    """For each seed: the mean return while it learned, and then the frozen one."""

    def run(seed):
        agent, env, history = trained(Trial(task=task), seed, settings, steps=steps)
        frozen = ts.evaluate(agent, env, episodes, seed=seed, max_steps=1000)
        return history.returns.mean(), frozen.returns.mean()

    return over_seeds(run, seeds)


def tables_cells(settings, seeds):
    frozen, overall = on_yardstick(TUNING, settings, seeds)
    paths = returns("CliffWalking-v1", 10_000, settings, 5 * seeds)[:, 1]
    return {
        "Frozen": f"{frozen:.2f}",
        "Whole run": f"{overall:.2f}",
        "Acrobot + 64 noise": median_steps(tasks.COMPILED_NOISY_ACROBOT, settings, 5 * seeds),
        "MazeBits": median_steps(tasks.MAZE, settings, 5 * seeds),
        "CliffWalking": f"{np.median(paths):,.0f}",
    }


def networks_cells(settings, seeds):
    frozen, overall = on_yardstick(CONTINUOUS, settings, seeds)
    plants = [family for family in HIDDEN if family.name != "cue"]
    hidden, _ = on_yardstick(plants, settings, seeds, draws=[0])  # which are continuous
    hills = returns("MountainCarContinuous-v0", 15_000, settings, 2 * seeds)[:, 1]
    return {
        "Seeds": f"{seeds}",
        "Frozen": f"{frozen:.2f}",
        "Whole run": f"{overall:.2f}",
        "Hidden, frozen": f"{hidden:.2f}",
        "MountainCarContinuous": f"{np.mean(hills):z.0f}",
    }


def merged(section, column, labels, new):
    """A table of the rows in `new`, and the stored ones of the other labels."""
    rows = {row[column]: row for row in stored_rows(section, PAGE) + new}
    return table([rows[label] for label in labels if label in rows])


def label(part):
    return part.replace("-", " ").capitalize()


def left_out(section, parts, cells, only=(), seeds=2):
    new = [{"Left out": label(name)} | cells(parts[name], seeds) for name in only or parts]
    return merged(section, "Left out", map(label, parts), new)


ablation = partial(left_out, "ablation", TABLES_PARTS, tables_cells)
networks_ablation = partial(left_out, "networks-ablation", NETWORKS_PARTS, networks_cells)


def own_rows(task, seeds):
    for name in ("nothing", *task.parts):
        settings = (task.settings or {}) | task.all_parts[name]
        runs = returns(task.id, task.steps, settings, seeds, episodes=10)
        errors = runs.std(axis=0, ddof=1) / np.sqrt(seeds)
        learning, frozen = map("{:,.1f} ± {:,.1f}".format, runs.mean(axis=0), errors)
        row = {"Task": task.title, "Seeds": f"{seeds}", "Left out": label(name)}
        yield row | {"While learning": learning, "Frozen": frozen}


def own_tasks(only=(), seeds=None):
    stored, rows = stored_rows("own-tasks", PAGE), []
    for name, task in OWN_TASKS.items():
        kept = [row for row in stored if row["Task"] == task.title]
        rows += own_rows(task, seeds or task.seeds) if name in only or not only else kept
    return table(rows)


def sensitivity(only=(), seeds=1):
    """`only` names constants, or groups of them."""
    chosen = {name: group for name, group in GROUPS.items() if not only or {name, group} & {*only}}
    usual = {
        group: on_yardstick(FAMILIES[group], {}, USUAL_SEEDS * seeds)
        for group in {*chosen.values()}
    }

    def change(name, factor):
        settings, group = {name: scaled(name, CONSTANTS[name], factor)}, GROUPS[name]
        scores = on_yardstick(FAMILIES[group], settings, seeds)
        return "{:+z.0f}, {:+z.0f}".format(*100 * (scores - usual[group]))

    new = [
        {"Constant": code(name), "Group": group, "Value": f"{CONSTANTS[name]:,g}"}
        | {"Halved": change(name, 0.5), "Doubled": change(name, 2)}
        for name, group in chosen.items()
    ]
    rows = merged("sensitivity", "Constant", map(code, GROUPS), new)
    missing = ", ".join(code(name) for name in CONSTANTS if code(name) not in rows)
    return f"{rows}\n\nNot measured: {missing}."
