"""`compare`: run a grid, then write its tables, summary and curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinsense.experiments import summary
from twinsense.experiments.grid import Grid
from twinsense.experiments.jobs import Job, Result
from twinsense.experiments.runner import Outcome, Runner
from twinsense.storage import write_atomically
from twinsense.training import tables
from twinsense.training.trial import Trial


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Printing it gives the summary, in Markdown."""

    results: dict[Trial, Result]
    failures: dict[Trial, str]
    summary: str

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
    out = Path(grid.out) if grid.out else None
    results, failures = separate(Runner(out, grid.jobs, grid.scheduler, progress).run(jobs))
    text = summary.markdown(jobs, results, failures, thresholds)
    if out:
        from twinsense.experiments import curves  # Matplotlib is slow to import

        write_tables(out, results)
        write_atomically(out / "summary.md", text.encode())
        evaluations = {trial: result.evaluations for trial, result in results.items()}
        histories = {trial: result.history for trial, result in results.items()}
        curves.draw(out, histories, evaluations, {})
    return Comparison(results, failures, text)


def separate(outcomes: Mapping[Job, Outcome]) -> tuple[dict[Trial, Result], dict[Trial, str]]:
    """The results, and the reasons for the failures."""
    results = {job.trial: each for job, each in outcomes.items() if isinstance(each, Result)}
    return results, {job.trial: each for job, each in outcomes.items() if isinstance(each, str)}


def write_tables(out: Path, results: Mapping[Trial, Result]) -> None:
    """Write `episodes.csv`, and `evaluations.csv` if there were any."""
    episodes = {
        trial: tables.episode_rows(result.history.returns, result.history.lengths)
        for trial, result in results.items()
    }
    tables.write(out, tables.EPISODES, episodes)
    evaluations = {
        trial: [(int(steps), mean) for steps, mean in result.evaluations.tolist()]
        for trial, result in results.items()
    }
    if any(evaluations.values()):
        tables.write(out, tables.EVALUATIONS, evaluations)
    else:
        (out / tables.EVALUATIONS).unlink(missing_ok=True)
