"""Tables of targets, whose rows are slow enough to be measured one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.learning import over_seeds
from benchmarks.measuring import met
from benchmarks.pages import stored_rows
from benchmarks.yardstick.scoring import default_agent
from twinsense.experiments.markdown import code, table

SEEDS = 5


class Target(NamedTuple):
    value: float
    is_floor: bool

    def is_met(self, figure):
        return figure >= self.value if self.is_floor else figure <= self.value

    def __str__(self):
        return f"{'≥' if self.is_floor else '≤'} {shown(self.value)}"


def at_least(value):
    return Target(value, True)


def at_most(value):
    return Target(value, False)


def shown(figure):
    return f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"


def new_agent(env, seed, make_agent):
    return make_agent(env.observation_space, env.action_space, seed)


@dataclass(frozen=True)
class Row:
    """`run(seed, make_agent)` gives a figure for each target."""

    task: str
    run: Callable
    targets: dict[str, Target]
    peer: str = ""

    def measure(self, seed, make_agent=default_agent):
        """One seed's figures, for `make_agent(observation_space, action_space, seed)`."""
        return np.atleast_1d(self.run(seed, make_agent)).astype(float)

    def cells(self, seeds):
        medians = np.median(over_seeds(self.measure, seeds), axis=0)
        return {
            "Task": self.task,
            "Measure": "; ".join(self.targets),
            "Seeds": f"{seeds}",
            "Median": "; ".join(map(shown, medians)),
            "Target": "; ".join(map(str, self.targets.values())),
            "Met": met(all(map(Target.is_met, self.targets.values(), medians))),
        }


def updated(section, rows, only, seeds):
    """Each row's cells: new for those named in `only`, or for all, and as stored for the rest."""
    new = {name: rows[name].cells(seeds or SEEDS) for name in only or rows}
    old = {row.pop("Row").strip("`"): row for row in stored_rows(section)}
    cells = old | new
    return {name: cells[name] | {"Peer": row.peer} for name, row in rows.items() if name in cells}


def as_table(cells):
    columns = "Task", "Measure", "Seeds", "Median", "Target", "Met", "Peer"
    return table(
        [{"Row": code(name)} | {key: row[key] for key in columns} for name, row in cells.items()]
    )
