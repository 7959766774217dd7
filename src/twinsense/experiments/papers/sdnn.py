"""The experiments of Shimbo et al.: SDNN against RBF on the acrobot (docs/paper-sdnn.md)."""

import dataclasses
import itertools
import operator
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from twinsense.envs.swing_up import SECONDS_A_STEP
from twinsense.experiments.figures import band, panels
from twinsense.experiments.markdown import code, table
from twinsense.experiments.papers import sdnn_cost, sdnn_regression
from twinsense.experiments.papers.claims import Claim, Measure, between, verdicts
from twinsense.experiments.papers.study import Study
from twinsense.experiments.statistics import bootstrap, mean
from twinsense.jit import Floats
from twinsense.training.ownership import unless_held_open
from twinsense.training.trial import Trial

TASK, EPISODES, PART = "twinsense/SwingUp-v0", 100, 20
VARIABLES = (4, 5, 6)  # m
NETWORKS = {"SDNN": "sdnn-q", "RBF": "rbf-q"}
OURS = "default (ours)"
# With no exploration at all, the RBF network would make the same run on every seed.
CANDIDATES = {
    "step_size": (0.1, 0.2, 0.4, 0.7, 1.0),
    "gamma": (0.95, 0.99),
    "epsilon": (0.001,),
}
ALIKE, BADLY = 1.15, 1.25  # factors

Seconds = Mapping[tuple[str, int], Floats]  # (seeds, episodes) for each method and m


def reproduce(study: Study, episodes: int = EPISODES) -> str:
    """Run everything, and write the figures and the summary. Returns the summary."""
    study.begin(
        "The SDNN of Shimbo et al., reproduced", ["learning.png", "cost.png", "surface.png"]
    )
    tuned = {name: study.tune(_candidates(agent), episodes) for name, agent in NETWORKS.items()}
    trials = {
        (name, m): dataclasses.replace(trial, noise=m - VARIABLES[0])
        for name, trial in (tuned | {OURS: Trial(task=TASK)}).items()
        for m in VARIABLES
    }
    lengths = study.run(list(trials.values()), episodes)
    seconds = {key: lengths[trial] * SECONDS_A_STEP for key, trial in trials.items()}
    _draw(study.out / "learning.png", seconds)
    claims = [*_claims(seconds), *sdnn_cost.claims(study, tuned), *sdnn_regression.claims(study)]
    rows = [
        {
            "Method": name,
            "Agent": code(trials[name, VARIABLES[0]].agent_label),
            **{f"m = {m}": f"{bootstrap(mean, _late(seconds[name, m])):.1f}" for m in VARIABLES},
        }
        for name in (*NETWORKS, OURS)
    ]
    sections = {
        "Claims": verdicts(claims, study.seeds),
        f"Seconds an episode, over the last {PART}": table(rows),
    }
    return study.write(sections)


def _candidates(agent: str) -> list[Trial]:
    """Both networks get the same ones, and rings for the angles."""
    choices = (
        dict(zip(CANDIDATES, each, strict=True)) for each in itertools.product(*CANDIDATES.values())
    )
    return [Trial(task=TASK, agent=agent, settings=each | {"cyclic": [0, 1]}) for each in choices]


def _late(seconds: Floats) -> Floats:
    return np.asarray(seconds[:, -PART:].mean(axis=1))


def _claims(seconds: Seconds) -> Iterator[Claim]:
    early = (seconds[name, 4][:, :PART].mean(axis=1) for name in NETWORKS)
    ratio = between(operator.truediv, *early)
    yield Claim(
        "(a) At m = 4 the two learn alike at first",
        [Measure(f"first {PART} episodes, SDNN / RBF", ratio, 1 / ALIKE, ALIKE)],
    )
    lead = between(operator.sub, _late(seconds["RBF", 4]), _late(seconds["SDNN", 4]))
    yield Claim(
        "(a) In the end SDNN is about 6.5 s quicker",
        [Measure("seconds, RBF - SDNN", lead, 6.5 / 2, 6.5 * 2)],
    )
    for name, text, criterion in [
        ("RBF", "(b) Noise variables hurt the RBF network badly", {"above": BADLY}),
        ("SDNN", "(b) They hurt SDNN hardly at all", {"below": ALIKE}),
    ]:
        harm = between(operator.truediv, _late(seconds[name, 6]), _late(seconds[name, 4]))
        yield Claim(text, [Measure("final seconds, m = 6 / m = 4", harm, **criterion)])


@unless_held_open()
def _draw(path: Path, seconds: Seconds) -> None:
    with panels(path, len(VARIABLES), size=(4, 3.6)) as all_axes:
        for (name, m), runs in seconds.items():
            axes, middle, deviation = (
                all_axes[VARIABLES.index(m)],
                runs.mean(axis=0),
                runs.std(axis=0),
            )
            episodes = 1 + np.arange(len(middle))
            band(axes, episodes, middle, middle - deviation, middle + deviation, label=name)
            axes.set(title=f"m = {m}", xlabel="episode", ylim=(0, 52))
        all_axes[0].set_ylabel("seconds: mean and standard deviation")
        all_axes[0].legend(loc="lower left")
