"""Steps and CPU time to solve a task, beside other libraries."""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.measuring import DOCS, peer
from benchmarks.peers.runs import Stopwatch
from twinsense.experiments.figures import COLOURS, logarithmic, panels
from twinsense.experiments.markdown import table

LIBRARIES = {"SB3": "stable_baselines", "Rejax": "jax_rejax", "MushroomRL": "mushroom"}
OURS, OURS_COMPILED = "twinsense default", "twinsense default, compiled"

# For each task: the entrant, its seeds, and the steps after which it gives up.
FIELD = {
    tasks.ACROBOT: [
        ("SB3 DQN", 2, 100_000),
        ("SB3 PPO", 3, 200_000),
        ("Rejax PPO", 15, 500_000),
        ("Rejax PQN", 5, 500_000),
        ("MushroomRL Sarsa", 2, 80_000),
    ],
    tasks.NOISY_ACROBOT: [("SB3 DQN", 1, 100_000), ("Rejax PPO", 5, 500_000)],
    tasks.CART_POLE: [("SB3 PPO", 3, 100_000)],
    tasks.MOUNTAIN_CAR: [("MushroomRL Sarsa", 5, 100_000)],
    tasks.LANDER: [("SB3 DQN", 1, 140_000)],
    tasks.MAZE: [("SB3 A2C", 3, 100_000)],
    tasks.KEY_MATCH: [("SB3 PPO", 1, 50_000)],
    tasks.MOBILE: [("SB3 PPO", 1, 20_000)],
}


class Outcome(NamedTuple):
    runs: list[dict]
    fixed: bool

    def median(self, key):
        """An unsolved run counts as infinite."""
        counted = (run[key] if run["solved"] or self.fixed else math.inf for run in self.runs)
        return float(np.median(list(counted)))

    @property
    def steps_a_second(self):
        return float(np.median([run["steps"] / run["seconds"] for run in self.runs]))


@functools.cache
def theirs(task, entrant, seeds, most_steps):
    library, algorithm = entrant.split()
    request = {"task": dataclasses.asdict(task), "algorithm": algorithm, "most_steps": most_steps}
    return Outcome(peer(LIBRARIES[library], seeds=list(range(seeds)), **request)[0], task.fixed)


def ours(task):
    runs = []
    for seed in range(3 if task.fixed else task.seeds):
        env = task.trial().make_env()
        agent = task.trial(seed).make_agent(env)
        ts.train(task.trial().make_agent(env), env, 1)  # loads the compiled loop
        limits = {"steps": 3 * task.steps, "stop_at": task.threshold}
        watch = Stopwatch(task)
        history = ts.train(agent, env, seed=seed, **{"steps": task.steps} if task.fixed else limits)
        watch.returns, watch.steps = history.returns, history.steps
        watch.solved = history.steps_to(task.threshold) < math.inf
        runs.append(watch.result())
    return Outcome(runs, task.fixed)


def report():
    results = {}
    for task, entrants in FIELD.items():
        results[task] = {OURS: ours(task)}
        if task.id in ("Acrobot-v1", "CartPole-v1", "MountainCar-v0"):
            compiled = dataclasses.replace(task, id=f"twinsense/{task.id}")
            results[task][OURS_COMPILED] = ours(compiled)
        results[task] |= {entrant[0]: theirs(task, *entrant) for entrant in entrants}
    timed = {task: outcomes for task, outcomes in results.items() if not task.fixed}
    draw(timed)
    rows = [
        {
            "Task": task.label * (name == OURS),
            "Entrant": name,
            "Seeds": f"{len(outcome.runs)}",
            "Steps": f"{task.steps if task.fixed else outcome.median('steps'):,.0f}",
            "CPU s": f"{outcome.median('seconds'):.3g}",
            "Steps/s": f"{outcome.steps_a_second:,.0f}",
            "Final return": f"{outcome.median('final'):.1f}" * task.fixed,
        }
        for task, outcomes in results.items()
        for name, outcome in outcomes.items()
    ]
    return (
        f"{table(rows)}\n\nIn geometric mean over the {len(timed)} tasks with a threshold, each "
        f"task's best peer needs {lead(timed, 'steps'):.1f} times our steps, and its quickest "
        f"{lead(timed, 'seconds'):.0f} times the CPU time of our quicker entry."
    )


def lead(results, key):
    """A peer that gave up counts with what it had spent, which flatters it."""
    ratios = []
    for outcomes in results.values():
        medians = {name: outcome.median(key) for name, outcome in outcomes.items()}
        own = [medians.pop(name) for name in (OURS, OURS_COMPILED) if name in medians]
        spent = min(np.median([run[key] for run in outcomes[name].runs]) for name in medians)
        best = min(medians.values())
        ratios.append(
            (best if best < math.inf else spent) / (min(own) if key == "seconds" else own[0])
        )
    return np.exp(np.mean(np.log(ratios)))


def draw(results):
    entrants = list(dict.fromkeys(name for outcomes in results.values() for name in outcomes))
    with panels(DOCS / "race.png", len(results), size=(3.6, 3)) as all_axes:
        handles = {}
        for axes, (task, outcomes) in zip(all_axes, results.items(), strict=True):
            for name, outcome in outcomes.items():
                place = entrants.index(name)
                (handles[name],) = axes.plot(
                    outcome.median("seconds"),
                    outcome.median("steps"),
                    "**osD^vP"[place],
                    color=[COLOURS[0], "black", *COLOURS[1:]][place],
                    markersize=13 if name in (OURS, OURS_COMPILED) else 7,
                )
            logarithmic(axes, "xy")
            axes.set(title=task.label, xlim=(1e-3, 1e3), ylim=(1e3, 4e5))
            axes.set(xlabel="CPU seconds to solve", ylabel="steps to solve")
            axes.set_xticks([0.01, 0.1, 1, 10, 100])
            axes.grid(alpha=0.25)
        axes.figure.legend(handles.values(), handles, loc="outside lower center", ncols=4)
