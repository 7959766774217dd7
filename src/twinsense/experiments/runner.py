"""Running many jobs at once, and storing each result as it comes."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
from gymnasium.envs.registration import EnvSpec
from joblib.externals.loky.process_executor import TerminatedWorkerError

from twinsense.agents.registry import recipe_for, register_agent
from twinsense.agents.settings import Settings
from twinsense.errors import TwinsenseError, missing_extra
from twinsense.experiments.jobs import Job, Result
from twinsense.training.folder import AGENT, claim, holds_a_run

STORE = "runs"

Outcome = Result | str  # or why there is none


@dataclass(frozen=True)
class Runner:
    """`workers` processes here, or one for each core, or a Dask cluster's at `scheduler`."""

    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    report: Callable[[int, int], object] = lambda finished, total: None

    def run(self, jobs: Sequence[Job]) -> dict[Job, Outcome]:
        """Every job's outcome, in order. Only those with no stored result are run."""
        if self.workers is not None and self.workers < 1:
            raise TwinsenseError(f"jobs must be 1 or more, not {self.workers}")
        outcomes: dict[Job, Outcome] = {}
        with self._store() as store:
            for job in jobs:
                if store and (result := Result.stored(store / job.file_name())):
                    outcomes[job] = result
            self.report(len(outcomes), len(jobs))
            with self._backend():
                for job, outcome in self._survive([job for job in jobs if job not in outcomes]):
                    if store and isinstance(outcome, Result):
                        outcome.save(store / job.file_name(), job.describe())
                    outcomes[job] = outcome
                    self.report(len(outcomes), len(jobs))
        return {job: outcomes[job] for job in jobs}

    def _survive(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        """A crash takes down all the workers. Those that had started are then tried alone."""
        workers = self.workers or joblib.cpu_count()
        waiting, suspects = dict.fromkeys(jobs), 0
        while waiting:
            batch = list(waiting)[: 1 if suspects else None]
            parallel = joblib.Parallel(
                self.workers or -1, return_as="generator_unordered", batch_size=1
            )
            try:
                for job, outcome in parallel(map(_task, batch)):
                    del waiting[job]
                    yield job, outcome
            except TerminatedWorkerError:
                if len(batch) > 1:
                    suspects = 3 * workers
                    continue
                del waiting[batch[0]]
                yield batch[0], "its process crashed, or was killed"
            suspects = max(suspects - 1, 0)

    @contextlib.contextmanager
    def _store(self) -> Iterator[Path | None]:
        if self.out is None:
            yield None
            return
        store = self.out / STORE
        if (self.out / AGENT).exists() or (holds_a_run(self.out) and not store.is_dir()):
            raise TwinsenseError(f"{self.out} holds other results; choose another --out")
        with contextlib.ExitStack() as stack:
            stack.callback(claim(store).release)
            yield store

    @contextlib.contextmanager
    def _backend(self) -> Iterator[None]:
        if self.scheduler is None:
            yield
            return
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("--scheduler", "dask") from None
        with Client(self.scheduler, timeout=10), joblib.parallel_config(backend="dask"):
            yield


def _task(job: Job) -> Any:
    spec = gym.registry.get(job.trial.task.rpartition(":")[2])
    return joblib.delayed(_attempt)(job, recipe_for(job.trial.agent), spec)


def _attempt(job: Job, recipe: type[Settings], spec: EnvSpec | None) -> tuple[Job, Outcome]:
    """A worker has not seen what the caller registered, so that comes along."""
    try:
        register_agent(job.trial.agent, recipe)
        if spec and ":" not in job.trial.task:
            gym.registry[spec.id] = spec
        return job, job.run()
    except Exception as error:
        return job, f"{type(error).__name__}: {error}"
