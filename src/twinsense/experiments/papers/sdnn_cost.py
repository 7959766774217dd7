"""Claim (c): how the cost of a step grows with the number of variables, m."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from twinsense.experiments.figures import logarithmic, panels
from twinsense.experiments.jobs import Job
from twinsense.experiments.papers.claims import Claim, Measure
from twinsense.experiments.papers.study import Study
from twinsense.experiments.statistics import bootstrap, median
from twinsense.jit import Floats
from twinsense.training.course import Limits
from twinsense.training.ownership import unless_held_open
from twinsense.training.trial import Trial

VARIABLES = {"SDNN": (4, 5, 6, 8, 12, 16), "RBF": (4, 5, 6, 7)}  # at 8, RBF is over max_bytes
STEPS, MOST_SEEDS = 1500, 5


def claims(study: Study, trials: Mapping[str, Trial]) -> Iterator[Claim]:
    """Time each network, one run at a time, and draw `cost.png`."""
    seeds = study.reported_seeds[:MOST_SEEDS]
    costs = {
        name: np.array([[_microseconds(trials[name], m, seed) for seed in seeds] for m in sizes])
        for name, sizes in VARIABLES.items()
    }
    m = np.array(VARIABLES["SDNN"])
    pairs = m * (m - 1)
    with unless_held_open(), panels(study.out / "cost.png") as (axes,):
        for name, sizes in VARIABLES.items():
            axes.plot(sizes, median(costs[name]), marker="o", label=name)
        axes.plot(m, median(costs["SDNN"][0]) * pairs / pairs[0], "k:", label="as m (m - 1)")
        axes.set(xlabel="variables, m", ylabel="microseconds a step")
        logarithmic(axes, "y")
        axes.legend()
    power = bootstrap(median, _slopes(np.log(pairs), costs["SDNN"]))
    yield Claim(
        "(c) SDNN's cost grows as m^2",
        [Measure("power of m (m - 1), from m = 4 to 16", power, 0.75, 1.25)],
    )
    factor = bootstrap(median, np.exp(_slopes(VARIABLES["RBF"], costs["RBF"])))
    yield Claim(
        "(c) The RBF network's grows exponentially",
        [Measure("factor for each variable, from m = 4 to 7", factor, above=2)],
    )


def _microseconds(trial: Trial, m: int, seed: int) -> float:
    result = Job(dataclasses.replace(trial, noise=m - 4, seed=seed), Limits(STEPS)).run()
    return 1e6 * result.seconds / STEPS


def _slopes(x: Any, costs: Floats) -> Any:
    """Of log cost against x, for each seed."""
    return np.polyfit(x, np.log(costs), 1)[0]
