"""`compare`: run a grid, then write its tables, summary and curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinsense.experiments import summary
from twinsense.experiments.folder import ResultsFolder
from twinsense.experiments.grid import Grid
from twinsense.experiments.jobs import Job, Result
from twinsense.experiments.runner import Runner
from twinsense.experiments.workers import Outcome
from twinsense.training.trial import Trial

PICTURES = ("curves.png", "evaluations.png")


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Printing it gives the summary, in Markdown."""

    results: dict[Trial, Result]
    failures: dict[Trial, str]
    summary: str
    reused: int  # how many of the results an earlier call had stored

    def __repr__(self) -> str:
        return self.summary


def compare(
    envs: str | Sequence[str],
    agents: str | Sequence[str] = "default",
    *,
    progress: Callable[[int, int], object] = Runner.report,
    **options: Any,
) -> Comparison:
    """Run each agent on each environment over many seeds, on all cores.

    `options` are the other fields of `Grid`. With `out=`, every result is stored as it comes, and
    a second call runs only what is missing. `progress` gets the finished and the total runs.
    """
    grid = Grid.of(envs=envs, agents=agents, **options)
    jobs, thresholds = grid.plan()
    folder = ResultsFolder(Path(grid.out), summary.TITLE, PICTURES) if grid.out else None
    runner = Runner(folder.store if folder else None, grid.jobs, grid.scheduler, progress)
    results, failures = separate(runner.run(jobs))
    text = summary.markdown(jobs, results, failures, thresholds, runner.reused)
    if folder:
        from twinsense.experiments import curves  # Matplotlib is slow to import

        folder.write(results, text)
        evaluations = {trial: result.evaluations for trial, result in results.items()}
        histories = {trial: result.history for trial, result in results.items()}
        curves.draw(folder.path, histories, evaluations, {})
    return Comparison(results, failures, text, runner.reused)


def separate(outcomes: Mapping[Job, Outcome]) -> tuple[dict[Trial, Result], dict[Trial, str]]:
    """The results, and the reasons for the failures."""
    results = {job.trial: each for job, each in outcomes.items() if isinstance(each, Result)}
    return results, {job.trial: each for job, each in outcomes.items() if isinstance(each, str)}
