"""Running jobs in other processes, here or on a Dask cluster, any of which may die."""

import queue
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import joblib
from gymnasium.envs.registration import EnvSpec
from joblib.externals.loky.process_executor import TerminatedWorkerError

from twinsense.agents.registry import register_agent
from twinsense.agents.settings import Settings
from twinsense.errors import missing_extra
from twinsense.experiments.jobs import Job, Result

CRASHED = "its process crashed, or was killed"
PATIENCE = 60.0  # seconds, with a cluster that has no worker

Outcome = Result | str  # or why there is none


@dataclass(frozen=True)
class Kit:
    """What the caller has registered for a job. A worker has not seen that, so it comes along."""

    recipe: type[Settings]
    spec: EnvSpec
    fingerprint: str  # of both, and of their code


def on_this_machine(jobs: Mapping[Job, Kit], workers: int | None) -> Iterator[tuple[Job, Outcome]]:
    """A crash takes down all the workers. Those that had started are then tried alone."""
    # joblib keeps its processes, and the modules in them, for as long as these arguments stay.
    code = {"initializer": len, "initargs": (sorted({kit.fingerprint for kit in jobs.values()}),)}
    waiting, suspects = dict(jobs), 0
    while waiting:
        batch = list(waiting)[: 1 if suspects else None]
        parallel = joblib.Parallel(
            workers or -1, return_as="generator_unordered", batch_size=1, **code
        )
        try:
            for job, outcome in parallel(joblib.delayed(_attempt)(job, jobs[job]) for job in batch):
                del waiting[job]
                yield job, outcome
        except TerminatedWorkerError:
            if len(batch) > 1:
                suspects = 3 * (workers or joblib.cpu_count())
                continue
            del waiting[batch[0]]
            yield batch[0], CRASHED
        suspects = max(suspects - 1, 0)


def on_a_cluster(jobs: Mapping[Job, Kit], scheduler: str) -> Iterator[tuple[Job, Outcome]]:
    """Dask gives up on all that ran on a worker that keeps dying. Those are then tried alone."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    with Client(scheduler, timeout=10) as client:
        suspects = []
        for job, outcome in _submit(client, jobs):
            if outcome == CRASHED:
                suspects.append(job)
            else:
                yield job, outcome
        for job in suspects:
            yield from _submit(client, {job: jobs[job]}) if suspects[1:] else [(job, CRASHED)]


def _submit(client: Any, jobs: Mapping[Job, Kit]) -> Iterator[tuple[Job, Outcome]]:
    from distributed import KilledWorker

    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting = {client.submit(_attempt, job, kit, pure=False): job for job, kit in jobs.items()}
    for future in waiting:
        future.add_done_callback(finished.put)
    while waiting:
        try:
            future = finished.get(timeout=1)
        except queue.Empty:
            if not _has_workers(client):
                break
            continue
        try:
            _, outcome = future.result(timeout=PATIENCE)
        except KilledWorker:
            outcome = CRASHED
        except Exception as error:
            outcome = _reason(error)
        yield waiting.pop(future), outcome
    for job in waiting.values():
        yield job, f"the cluster had no worker for {PATIENCE:g} s; a run may have crashed them"


def _has_workers(client: Any) -> bool:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except OSError:  # the time ran out, or the scheduler has gone too
        return False
    return True


def _attempt(job: Job, kit: Kit) -> tuple[Job, Outcome]:
    try:
        register_agent(job.trial.agent, kit.recipe)
        if ":" not in job.trial.task:
            gym.registry[kit.spec.id] = kit.spec
        return job, job.run()
    except (Exception, SystemExit) as error:  # joblib would pass an exit on to the whole grid
        return job, _reason(error)


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
