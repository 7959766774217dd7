"""One run of an experiment, and its stored result."""

import dataclasses
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import twinsense
from twinsense.agents.parsing import parse, plain
from twinsense.agents.registry import recipe_for
from twinsense.errors import CheckpointError
from twinsense.formats import read_checkpoint
from twinsense.jit import Floats
from twinsense.storage import write_checkpoint
from twinsense.training.course import Course, Limits
from twinsense.training.drivers import NO_LIMIT, driver_for
from twinsense.training.history import History
from twinsense.training.loops import evaluate
from twinsense.training.trial import Trial

FILE_NAMES = r"[\w-]+-\d+-[0-9a-f]{16}\.safetensors"
EVALUATION_EPISODES = 5
EVALUATION_SEEDS = 1_000_000  # added to the trial's


@dataclass(frozen=True, eq=False)
class Result:
    """What a run gave."""

    history: History
    seconds: float  # of CPU time in training
    evaluations: Floats  # (evaluations, 2): the steps so far, and the mean greedy return

    def save(self, path: Path, description: dict[str, Any]) -> None:
        """Store it, whole or not at all."""
        history = self.history
        arrays = {"returns": history.returns, "lengths": history.lengths}
        header = {"job": description, "steps": history.steps, "seconds": self.seconds}
        write_checkpoint(path, header, arrays | {"evaluations": self.evaluations.ravel()})

    @classmethod
    def stored(cls, path: Path) -> Self | None:
        """What `save` stored, unless that is missing or damaged."""
        try:
            header, arrays = read_checkpoint(path)
        except (FileNotFoundError, CheckpointError):
            return None
        history = History(arrays["returns"], arrays["lengths"], header["steps"])
        return cls(history, header["seconds"], arrays["evaluations"].reshape(-1, 2))


@dataclass(frozen=True)
class Job:
    """A trial, and how far to run it."""

    trial: Trial
    limits: Limits
    evaluate_every: int | None = None

    def describe(self) -> dict[str, Any]:
        """The job in JSON's types, with the settings that were left at their defaults."""
        settings = parse(recipe_for(self.trial.agent), self.trial.settings)
        trial = dataclasses.replace(self.trial, settings=plain(settings))
        return {"version": twinsense.__version__, **plain(dataclasses.replace(self, trial=trial))}

    def file_name(self, fingerprint: str) -> str:
        """Another job's differs if anything in `describe` does, or the fingerprint of its code."""
        text = json.dumps([self.describe(), fingerprint], sort_keys=True)
        digest = hashlib.sha256(text.encode()).hexdigest()
        return f"{self.trial.agent}-{self.trial.seed}-{digest[:16]}.safetensors"

    def run(self) -> Result:
        """Train, pausing for evaluations on a second copy of the environment."""
        trial, every = self.trial, self.evaluate_every or NO_LIMIT
        seconds, evaluations = 0.0, []
        with trial.make_env() as env:
            agent = trial.make_agent(env)
            course = Course(driver_for(agent, env, trial.seed, learning=True), self.limits)
            while not course.over:
                start = time.thread_time()
                course.advance(every - course.steps % every)
                seconds += time.thread_time() - start
                if course.steps % every == 0:
                    with trial.make_env() as other:
                        seed = EVALUATION_SEEDS + trial.seed
                        greedy = evaluate(agent, other, EVALUATION_EPISODES, seed=seed)
                    evaluations.append((course.steps, greedy.returns.mean()))
        return Result(course.history(), seconds, np.array(evaluations, float).reshape(-1, 2))
