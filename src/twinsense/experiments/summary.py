"""A comparison in words and figures."""

import json
import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import numpy as np

from twinsense.experiments.jobs import EVALUATION_EPISODES, Job, Result
from twinsense.experiments.markdown import code, table
from twinsense.experiments.statistics import bootstrap, interquartile_mean, median
from twinsense.training.history import WINDOW, latest_mean
from twinsense.training.trial import Trial

TITLE = "Comparison"
METHOD = f"""\
Return is the interquartile mean, over seeds, of the last {WINDOW} training episodes' mean. Steps to
the threshold is the median, with an unsolved seed as infinite. Brackets hold 95% bootstrap
intervals. Steps/s is for one core."""


def markdown(
    jobs: Sequence[Job],
    results: Mapping[Trial, Result],
    failures: Mapping[Trial, str],
    thresholds: Mapping[str, float | None],
    reused: int,
) -> str:
    """The text of `summary.md`."""
    groups: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for job in jobs:
        groups[job.trial.task_label, job.trial.agent_label].append(job.trial)
    rows = [_row(trials, results, thresholds[trials[0].task]) for trials in groups.values()]
    parts = [f"# {TITLE}", table(rows), METHOD]
    if jobs[0].evaluate_every:
        parts[-1] += f" Greedy is the last evaluation, of {EVALUATION_EPISODES} episodes."
    parts.append(f"Reused {reused:,} stored runs, and ran {len(jobs) - reused:,}.")
    if failures:
        failed = (
            f"- {code(run.agent_label)} on {code(run.task_label)}, seed {run.seed}: {code(why)}"
            for run, why in failures.items()
        )
        parts += [f"## Failed runs: {len(failures)}", "\n".join(failed)]
    return "\n\n".join([*parts, "## Settings", _settings(jobs), versions()]) + "\n"


def versions() -> str:
    """What produced a result."""
    packages = (f"{name} {version(name)}" for name in ("twinsense", "numpy", "numba", "gymnasium"))
    return f"Versions: {', '.join(packages)}, Python {platform.python_version()}."


def _row(
    trials: list[Trial], results: Mapping[Trial, Result], threshold: float | None
) -> dict[str, str]:
    finished = [results[trial] for trial in trials if trial in results]
    histories = [result.history for result in finished]
    reached = [] if threshold is None else [history.steps_to(threshold) for history in histories]
    seconds = sum(result.seconds for result in finished)
    return {
        "Task": code(trials[0].task_label),
        "Agent": code(trials[0].agent_label),
        "Seeds": f"{len(finished)}" + f" of {len(trials)}" * (len(finished) < len(trials)),
        "Return": _typical([latest_mean(h.returns) for h in histories if len(h.returns)]),
        "Greedy": _typical([each.evaluations[-1, 1] for each in finished if each.evaluations.size]),
        "Threshold": "" if threshold is None else f"{threshold:g}",
        "Steps to it": f"{bootstrap(median, reached):,.0f}" if reached else "",
        "Unsolved": f"{reached.count(np.inf)}" if reached else "",
        "Steps/s": f"{sum(each.steps for each in histories) / seconds:,.0f}" if seconds else "",
    }


def _typical(values: list[float]) -> str:
    return f"{bootstrap(interquartile_mean, values):.4g}" if values else ""


def _settings(jobs: Sequence[Job]) -> str:
    seeds = [job.trial.seed for job in jobs]
    limits = {key: value for key, value in vars(jobs[0].limits).items() if value is not None}
    lines = [f"- Seeds {min(seeds)} to {max(seeds)}; each runs until {code(json.dumps(limits))}"]
    for label, job in {job.trial.agent_label: job for job in jobs}.items():
        lines.append(f"- {code(label)}: {code(json.dumps(job.describe()['trial']['settings']))}")
    return "\n".join(lines)
