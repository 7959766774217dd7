"""What both reproductions share: running trials over seeds, tuning, and the report."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.experiments.comparison import separate
from twinsense.experiments.folder import ResultsFolder
from twinsense.experiments.jobs import Job, Result
from twinsense.experiments.runner import Runner
from twinsense.experiments.summary import versions
from twinsense.jit import Floats
from twinsense.training.course import Limits
from twinsense.training.trial import Trial

Lengths = dict[Trial, Floats]  # (seeds, episodes) for each trial


@dataclass
class Study:
    """Where results go, and the seeds that are reported."""

    out: Path
    seeds: int = 10
    first_seed: int = 0
    workers: int | None = None
    report: Callable[[int, int], object] = Runner.report
    results: dict[Trial, Result] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.seeds < 1 or self.first_seed < 0:
            raise TwinsenseError("seeds must be 1 or more, and first_seed 0 or more")

    def begin(self, title: str, pictures: Sequence[str]) -> None:
        """Say what will be written, so that a file in the way is named before any work."""
        self._folder = ResultsFolder(self.out, title, pictures)
        self._runner = Runner(self._folder.store, self.workers, report=self.report)

    @property
    def reused(self) -> int:
        """How many runs an earlier call had stored."""
        return self._runner.reused

    @property
    def reported_seeds(self) -> range:
        """Those of `episodes.csv` and of every verdict."""
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def tuning_seeds(self) -> range:
        """Twice as many others: a few stuck runs can decide a search."""
        start = self.reported_seeds.stop + 1000
        return range(start, start + 2 * self.seeds)

    def run(self, trials: Sequence[Trial], episodes: int) -> Lengths:
        """Each trial's episode lengths on the reported seeds."""
        results, failures = self._run(trials, episodes, self.reported_seeds)
        if failures:
            raise _refusal(*failures.popitem())
        self.results |= results
        return {trial: _lengths(results, trial, self.reported_seeds) for trial in trials}

    def tune(self, candidates: Sequence[Trial], episodes: int) -> Trial:
        """The one with the shortest episodes overall on the tuning seeds, of those that ran."""
        results, failures = self._run(candidates, episodes, self.tuning_seeds)
        failed = {dataclasses.replace(trial, seed=0) for trial in failures}
        if not (ran := [trial for trial in candidates if trial not in failed]):
            raise _refusal(*failures.popitem())
        return min(ran, key=lambda trial: _lengths(results, trial, self.tuning_seeds).mean())

    def write(self, sections: Mapping[str, str]) -> str:
        """Write `episodes.csv` and `summary.md`. Returns the text of that."""
        seeds = f"Seeds {self.first_seed} to {self.reported_seeds[-1]}. {versions()}"
        parts = (f"## {heading}\n\n{text}" for heading, text in sections.items())
        text = "\n\n".join([f"# {self._folder.title}", *parts, seeds]) + "\n"
        self._folder.write(self.results, text)
        return text

    def _run(
        self, trials: Sequence[Trial], episodes: int, seeds: range
    ) -> tuple[dict[Trial, Result], dict[Trial, str]]:
        jobs = [
            Job(dataclasses.replace(trial, seed=seed), Limits(episodes=episodes))
            for trial in dict.fromkeys(trials)
            for seed in seeds
        ]
        return separate(self._runner.run(jobs))


def _lengths(results: Mapping[Trial, Result], trial: Trial, seeds: range) -> Floats:
    runs = (results[dataclasses.replace(trial, seed=seed)] for seed in seeds)
    return np.array([run.history.lengths for run in runs], float)


def _refusal(trial: Trial, why: str) -> TwinsenseError:
    return TwinsenseError(f"{trial.agent_label} failed with seed {trial.seed}: {why}")
