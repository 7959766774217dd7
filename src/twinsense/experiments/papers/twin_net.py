"""Yoshida's experiments: three actor-critics on two mazes (docs/paper-twin-net.md)."""

import dataclasses
import operator
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from twinsense.envs.maze import SHORTEST_PATH
from twinsense.experiments.figures import band, logarithmic, panels
from twinsense.experiments.markdown import code, table
from twinsense.experiments.papers.claims import Claim, Measure, between, verdicts
from twinsense.experiments.papers.study import Lengths, Study
from twinsense.experiments.statistics import bootstrap, mean
from twinsense.jit import Floats
from twinsense.training.ownership import unless_held_open
from twinsense.training.trial import Trial

EPISODES, LAST = 1000, 20
MAZES = {"GW": "twinsense/Maze-v0", "GW-BV": "twinsense/MazeBits-v0"}
METHODS = {"Twin net": "twin-net", "Normal": "energy-ac", "CACLA": "cacla"}
RIVALS = ("Normal", "CACLA")
OURS = "default (ours)"
WIDER = (50, 100)  # hidden units, in the footnote's control
STEP_SIZES = [float(f"{digit}e-{power}") for power in range(1, 6) for digit in (1, 0.6, 0.3)]
NEAR_SHORTEST = SHORTEST_PATH + 1  # the next route takes 16
LITTLE = 1.5  # a factor


def reproduce(study: Study, search: bool = False, episodes: int = EPISODES) -> str:
    """Run everything, and write the figures and the summary. Returns the summary."""
    study.begin("Yoshida's Twin net, reproduced", ["learning.png", "hidden-units.png"])
    plans = {maze: _trials(study, task, search, episodes) for maze, task in MAZES.items()}
    lengths = study.run([trial for plan in plans.values() for trial in plan.values()], episodes)
    steps = {
        maze: {name: lengths[trial] for name, trial in plan.items()} for maze, plan in plans.items()
    }
    _draw(study.out / "learning.png", steps, [*METHODS, OURS])
    wider = [_widened(name, hidden) for name in RIVALS for hidden in WIDER]
    _draw(study.out / "hidden-units.png", steps, [*METHODS, *wider])
    claims = [claim for maze in MAZES for claim in _claims(maze, steps[maze])]
    sections = {"Claims": verdicts(claims, study.seeds), "Steps an episode": _table(plans, lengths)}
    return study.write(sections)


def _trials(study: Study, task: str, search: bool, episodes: int) -> dict[str, Trial]:
    trials = {name: Trial(task=task, agent=agent) for name, agent in METHODS.items()}
    if search:
        for name, trial in trials.items():
            candidates = [_changed(trial, actor_step=size) for size in STEP_SIZES]
            trials[name] = study.tune(candidates, episodes)
    for name in RIVALS:
        trials |= {_widened(name, units): _changed(trials[name], hidden=units) for units in WIDER}
    if task == MAZES["GW"]:  # the other readings that the text allows
        for name in METHODS:
            trials[f"{name}, categorical"] = _changed(trials[name], energy="categorical")
        trials["Twin net, h(0) = 0"] = _changed(trials["Twin net"], tie=0.0)
    return trials | {OURS: Trial(task=task)}


def _changed(trial: Trial, **settings: Any) -> Trial:
    return dataclasses.replace(trial, settings=trial.settings | settings)


def _widened(name: str, hidden: int) -> str:
    return f"{name}, {hidden} units"


def _claims(maze: str, steps: Mapping[str, Floats]) -> Iterator[Claim]:
    overall = {name: lengths.mean(axis=1) for name, lengths in steps.items()}
    final = {name: bootstrap(mean, each[:, -LAST:].mean(axis=1)) for name, each in steps.items()}

    def ratio(first: str, second: str, **criterion: float) -> Measure:
        estimate = between(operator.truediv, overall[first], overall[second])
        return Measure(f"all steps, {first} / {second}", estimate, **criterion)

    yield Claim(
        f"{maze}: Twin net learns fastest", [ratio(name, "Twin net", above=1) for name in RIVALS]
    )
    yield Claim(
        f"{maze}: Twin net learns the shortest path",
        [Measure("final steps", final["Twin net"], below=NEAR_SHORTEST)],
    )
    yield Claim(
        f"{maze}: the other two do not",
        [Measure(f"final steps, {name}", final[name], above=NEAR_SHORTEST) for name in RIVALS],
    )
    for name in RIVALS:
        yield Claim(
            f"{maze}: more hidden units change little for {name}",
            [ratio(_widened(name, units), name, above=1 / LITTLE, below=LITTLE) for units in WIDER],
        )


def _table(plans: Mapping[str, Mapping[str, Trial]], lengths: Lengths) -> str:
    rows = [
        {
            "Maze": maze,
            "Method": name,
            "Agent": code(trial.agent_label),
            "All episodes": f"{bootstrap(mean, lengths[trial].mean(axis=1)):.1f}",
            f"Last {LAST}": f"{bootstrap(mean, lengths[trial][:, -LAST:].mean(axis=1)):.1f}",
        }
        for maze, plan in plans.items()
        for name, trial in plan.items()
    ]
    return table(rows)


@unless_held_open()
def _draw(path: Path, steps: Mapping[str, Mapping[str, Floats]], names: list[str]) -> None:
    with panels(path, len(steps)) as all_axes:
        for axes, (maze, methods) in zip(all_axes, steps.items(), strict=True):
            for name in names:
                middle, deviation = methods[name].mean(axis=0), methods[name].std(axis=0)
                low = np.maximum(middle - deviation, SHORTEST_PATH)
                band(axes, 1 + np.arange(len(middle)), middle, low, middle + deviation, label=name)
            axes.axhline(SHORTEST_PATH, color="black", linestyle=":", label="shortest path")
            axes.set(title=maze, xlabel="episode", ylabel="steps: mean and standard deviation")
            logarithmic(axes, "y")
            axes.set_yticks([SHORTEST_PATH, 30, 100, 300, 800])
        all_axes[0].figure.legend(
            *all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5
        )
