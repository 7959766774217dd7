"""Steps and CPU time to solve a task, beside other libraries."""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

import twinsense as ts
from benchmarks import tasks
from benchmarks.measuring import DOCS, peer
from benchmarks.pages import number, stored_rows
from benchmarks.peers.runs import Stopwatch
from benchmarks.targets import shown
from twinsense.experiments.figures import COLOURS, logarithmic, panels
from twinsense.experiments.markdown import table

LIBRARIES = {
    "SB3": "stable_baselines",
    "Rejax": "jax_rejax",
    "MushroomRL": "mushroom",
    "RLtools": "rl_tools",
}
OURS, OURS_COMPILED = "twinsense default", "twinsense default, compiled"

# For each task: the entrant, its seeds, and the steps after which it gives up.
FIELD = {
    tasks.ACROBOT: [
        ("Rejax PPO", 15, 500_000),  # the closest rival, so it is timed straight after us
        ("Rejax PQN", 5, 500_000),
        ("SB3 DQN", 2, 100_000),
        ("SB3 PPO", 3, 200_000),
        ("MushroomRL Sarsa", 2, 80_000),
    ],
    tasks.NOISY_ACROBOT: [("SB3 DQN", 1, 100_000), ("Rejax PPO", 5, 500_000)],
    tasks.CART_POLE: [("SB3 PPO", 3, 100_000)],
    tasks.MOUNTAIN_CAR: [("MushroomRL Sarsa", 5, 100_000)],
    tasks.LANDER: [("SB3 DQN", 1, 140_000)],
    tasks.PENDULUM: [("SB3 SAC", 1, 15_000), ("RLtools SAC", 5, 30_000)],
    tasks.HOPPER: [("SB3 SAC", 1, 2000)],
    tasks.MAZE: [("SB3 A2C", 3, 100_000)],
    tasks.KEY_MATCH: [("SB3 PPO", 1, 50_000)],
    tasks.MOBILE: [("SB3 PPO", 1, 20_000)],
}
TASKS = {task.label.replace(" ", ""): task for task in FIELD}
UNSOLVED = "over "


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

    def cells(self):
        return {
            "Seeds": f"{len(self.runs)}",
            "Steps": self._spent("steps", "{:,.0f}".format),
            "CPU s": self._spent("seconds", shown),
            "Steps/s": f"{self.steps_a_second:,.0f}",
            "Final return": f"{self.median('final'):.1f}" * self.fixed,
        }

    def _spent(self, key, style):
        """The median; or if that is infinite, what was spent before giving up."""
        if self.median(key) < math.inf:
            return style(self.median(key))
        return UNSOLVED + style(np.median([run[key] for run in self.runs]))


@functools.cache
def theirs(task, entrant, seeds, most_steps):
    library, algorithm = entrant.split()
    request = {"task": dataclasses.asdict(task), "algorithm": algorithm, "most_steps": most_steps}
    return Outcome(peer(LIBRARIES[library], seeds=list(range(seeds)), **request)[0], task.fixed)


@functools.cache
def ours(task, seeds):
    """Cached, as `theirs` is, so that a figure that two tables share has one value."""
    spare = task.trial().make_env()  # since a seed does not reset all of every environment
    ts.train(task.trial().make_agent(spare), spare, 1)  # loads the compiled loop
    runs = []
    for seed in range(seeds):
        env = task.trial().make_env()
        agent = task.trial(seed).make_agent(env)
        limits = {"steps": 3 * task.steps, "stop_at": task.threshold}
        watch = Stopwatch(task)
        history = ts.train(agent, env, seed=seed, **{"steps": task.steps} if task.fixed else limits)
        watch.returns, watch.steps = history.returns, history.steps
        watch.solved = history.steps_to(task.threshold) < math.inf
        runs.append(watch.result())
    return Outcome(runs, task.fixed)


def entries(task, seeds, keep_peers):
    """The cells of each entrant that is run."""
    seeds = seeds or task.seeds
    outcomes = {OURS: ours(task, seeds)}
    if task.id in ("Acrobot-v1", "CartPole-v1", "MountainCar-v0"):
        outcomes[OURS_COMPILED] = ours(dataclasses.replace(task, id=f"twinsense/{task.id}"), seeds)
    if not keep_peers:
        outcomes |= {entrant[0]: theirs(task, *entrant) for entrant in FIELD[task]}
    return {name: outcome.cells() for name, outcome in outcomes.items()}


def stored():
    """The cells of each task's entrants, as the docs have them."""
    by_label, results, label = {task.label: task for task in FIELD}, {}, None
    for row in stored_rows("race"):
        label, entrant = row.pop("Task") or label, row.pop("Entrant")
        results.setdefault(by_label[label], {})[entrant] = row
    return results


def report(only=(), seeds=None, keep_peers=False):
    """Runs the tasks named in `only`, or all. Whatever is not run keeps its row."""
    new = {TASKS[name]: entries(TASKS[name], seeds, keep_peers) for name in only or TASKS}
    old = stored()
    results = {task: old.get(task, {}) | new.get(task, {}) for task in FIELD if task in old | new}
    timed = {task: outcomes for task, outcomes in results.items() if not task.fixed}
    draw(timed)
    rows = [
        {"Task": task.label * (name == OURS), "Entrant": name} | cells
        for task, outcomes in results.items()
        for name, cells in outcomes.items()
    ]
    hopper, pendulum = results[tasks.HOPPER], results[tasks.PENDULUM]
    step = number(hopper[OURS]["Steps/s"]) / number(hopper["SB3 SAC"]["Steps/s"])
    solving = number(pendulum["RLtools SAC"]["CPU s"]) / number(pendulum[OURS]["CPU s"])
    return (
        f"{table(rows)}\n\nIn geometric mean over the {len(timed)} tasks with a threshold, each "
        f"task's best peer needs {lead(timed, 'Steps'):.1f} times our steps, and its quickest "
        f"{lead(timed, 'CPU s'):.0f} times the CPU time of our quicker entry. On Hopper, SB3's SAC "
        f"takes {step:.0f} times our CPU time a step (the target is 30). To solve Pendulum, "
        f"RLtools takes {solving:.1f} times ours (the target is 3)."
    )


def lead(results, column):
    """Where all peers gave up, they count with what they had spent, which flatters them."""
    ratios = []
    for outcomes in results.values():
        cells = {name: row[column] for name, row in outcomes.items()}
        own = [cells.pop(name) for name in (OURS, OURS_COMPILED) if name in cells]
        own = [math.inf if UNSOLVED in cell else number(cell) for cell in own]
        solved = [cell for cell in cells.values() if UNSOLVED not in cell]
        best = min(map(number, solved or cells.values()))
        ratios.append(best / (min(own) if column == "CPU s" else own[0]))
    return np.exp(np.mean(np.log(ratios)))


def draw(results):
    entrants = list(dict.fromkeys(name for outcomes in results.values() for name in outcomes))
    with panels(DOCS / "race.png", len(results), size=(3.6, 3)) as all_axes:
        handles = {}
        for axes, (task, outcomes) in zip(all_axes, results.items(), strict=True):
            for name, cells in outcomes.items():
                if UNSOLVED in cells["Steps"]:
                    continue
                place = entrants.index(name)
                (handles[name],) = axes.plot(
                    number(cells["CPU s"]),
                    number(cells["Steps"]),
                    "**osD^vPX<"[place],
                    color=[COLOURS[0], "black", *COLOURS[1:], *COLOURS[1:]][place],
                    markersize=13 if name in (OURS, OURS_COMPILED) else 7,
                )
            logarithmic(axes, "xy")
            axes.set(title=task.label, xlim=(5e-3, 5e3), ylim=(1e3, 4e5))
            axes.set(xlabel="CPU seconds to solve", ylabel="steps to solve")
            axes.set_xticks([0.01, 0.1, 1, 10, 100, 1000])
            axes.grid(alpha=0.25)
        axes.figure.legend(handles.values(), handles, loc="outside lower center", ncols=4)
