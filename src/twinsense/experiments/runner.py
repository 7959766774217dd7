"""Running many jobs at once, and storing each result as it comes."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from twinsense.agents.registry import recipe_for
from twinsense.errors import TwinsenseError
from twinsense.experiments.fingerprint import fingerprint
from twinsense.experiments.jobs import FILE_NAMES, Job, Result
from twinsense.experiments.workers import Kit, Outcome, on_a_cluster, on_this_machine
from twinsense.training.drivers import layers
from twinsense.training.ownership import claim
from twinsense.training.trial import Trial


@dataclass
class Runner:
    """`workers` processes here, or one for each core, or a Dask cluster's at `scheduler`."""

    store: Path | None = None  # a folder for the results
    workers: int | None = None
    scheduler: str | None = None
    report: Callable[[int, int], object] = lambda finished, total: None
    reused: int = 0  # results that were found in the store, over all calls

    def run(self, jobs: Sequence[Job]) -> dict[Job, Outcome]:
        """Every job's outcome, in order. Only those with no stored result are run."""
        if self.workers is not None and self.workers < 1:
            raise TwinsenseError(f"jobs must be 1 or more, not {self.workers}")
        kit_for = functools.cache(_kit)
        kits = {job: kit_for(job.trial.task, job.trial.agent) for job in jobs}
        outcomes: dict[Job, Outcome] = {}
        with contextlib.ExitStack() as stack:
            files = {}
            if self.store:
                stack.callback(claim(self.store, FILE_NAMES).release)
                files = {job: self.store / job.file_name(kits[job].fingerprint) for job in jobs}
            for job, file in files.items():
                if result := Result.stored(file):
                    outcomes[job] = result
            self.reused += len(outcomes)
            self.report(len(outcomes), len(jobs))
            for job, outcome in self._attempt(
                {job: kits[job] for job in jobs if job not in outcomes}
            ):
                if files and isinstance(outcome, Result):
                    outcome.save(files[job], job.describe())
                outcomes[job] = outcome
                self.report(len(outcomes), len(jobs))
        return {job: outcomes[job] for job in jobs}

    def _attempt(self, jobs: Mapping[Job, Kit]) -> Iterator[tuple[Job, Outcome]]:
        if self.scheduler is None:
            return on_this_machine(jobs, self.workers)
        return on_a_cluster(jobs, self.scheduler)


def _kit(task: str, agent: str) -> Kit:
    """The environment is made, to learn which version an ID means and what it is made of."""
    with Trial(task=task).make_env() as env:
        made: Any = env.unwrapped.spec
        classes = [type(layer).__mro__ for layer in layers(env)]
    spec, recipe = gym.registry[made.id], recipe_for(agent)
    named = (name.partition(":")[0] for name in (task, str(spec.entry_point)) if ":" in name)
    modules = [sys.modules.get(name) for name in named]
    return Kit(recipe, spec, fingerprint(spec, classes, modules, recipe.__mro__))
