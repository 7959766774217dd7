"""A run's folder: what it holds, and the order of writing that lets a kill lose nothing else."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from twinsense.agents.agent import Agent
from twinsense.agents.settings import parse, plain
from twinsense.checkpoint import load
from twinsense.errors import TwinsenseError
from twinsense.storage import read_checkpoint, write_atomically
from twinsense.training import tables
from twinsense.training.trial import Trial

AGENT = "agent.safetensors"
EPISODE_END = "episode-end.safetensors"  # kept only while AGENT is in the middle of an episode
CONTENTS = (AGENT, EPISODE_END, *tables.COLUMNS)


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """Where a run stood when it was saved. It is stored as the checkpoint's notes."""

    trial: Trial
    episodes: int
    mid_episode: bool
    generators: dict[str, Any]


def read_bookmark(path: Path) -> Bookmark | None:
    """A checkpoint's bookmark, if a run wrote it."""
    notes = read_checkpoint(path)[0].get("notes")
    return parse(Bookmark, notes, "note") if isinstance(notes, dict) and "trial" in notes else None


def checkpoint_in(run: Path) -> Path:
    """The agent's file, given either that or the run's folder."""
    if not (path := run / AGENT if run.is_dir() else run).exists():
        raise TwinsenseError(f"there is no {path}; give the folder that `twinsense train` wrote")
    return path


def holds_a_run(path: Path) -> bool:
    """Whether an agent or any results are there. A bare header is neither."""
    header = len(tables.header(tables.EPISODES))
    return any(
        file.exists() and file.stat().st_size > header for file in map(path.joinpath, CONTENTS)
    )


def usual_path(trial: Trial, resume: bool) -> Path:
    """The first unused folder of this trial's name under runs/, or the last used one."""
    name = re.sub(r"\W+", "-", f"{trial.task_label} {trial.agent} seed{trial.seed}")
    last = path = Path("runs", name)
    for number in itertools.count(2):
        if not holds_a_run(path):
            break
        last, path = path, Path("runs", f"{name}.{number}")
    return last if resume else path


def claim(path: Path) -> FileLock:
    """Make a folder, and keep other processes out until the lock that is returned is released."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise TwinsenseError(
            f"another process is writing to {path}; choose another --out"
        ) from None
    for draft in path.glob(".*.part"):
        draft.unlink()
    return lock


class RunFolder:
    """Episodes are written before the checkpoint that counts them, so none can be missing."""

    def __init__(self, path: Path, resume: bool, overwrite: bool) -> None:
        if resume and overwrite:
            raise TwinsenseError("--resume keeps a run and --overwrite replaces it; choose one")
        self.path = path
        self._keep, self._overwrite = resume and (path / AGENT).exists(), overwrite
        self._agent_is_at_an_end = False
        self._refuse_to_replace()

    def __enter__(self) -> Self:
        self._lock = claim(self.path)
        self._refuse_to_replace()  # another process may have been quicker
        if not self._keep:
            logs = self.path.glob("tensorboard/events.*")
            for stale in [*map(self.path.joinpath, (*CONTENTS, "relevance.png")), *logs]:
                stale.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _refuse_to_replace(self) -> None:
        if holds_a_run(self.path) and not (self._keep or self._overwrite):
            raise TwinsenseError(
                f"{self.path} already holds a run; choose another --out, go on with --resume "
                f"(which needs its {AGENT}), or replace it with --overwrite"
            )

    def reopen(self, name: str, trial: Trial) -> tuple[Agent, Bookmark]:
        """One of its checkpoints, which must be of this trial."""
        if not (bookmark := read_bookmark(self.path / name)):
            raise TwinsenseError(
                f"`twinsense train` did not write {self.path}; choose another --out"
            )
        for key, value in plain(bookmark.trial).items():
            if value != (wanted := plain(trial)[key]):
                raise TwinsenseError(
                    f"{self.path} holds a run with {key} {value!r}, not {wanted!r}; "
                    "resume with the arguments that started it, or choose another --out"
                )
        self._agent_is_at_an_end = name == AGENT and not bookmark.mid_episode
        return load(self.path / name), bookmark

    def append_episodes(self, text: str) -> None:
        """Add lines to `episodes.csv`."""
        with (self.path / tables.EPISODES).open("ab") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())

    def save(self, agent: Agent, bookmark: Bookmark, keep_episode_end: bool) -> None:
        """Replace the agent's file, perhaps keeping the last one that was at an episode's end."""
        latest, episode_end = self.path / AGENT, self.path / EPISODE_END
        if keep_episode_end and self._agent_is_at_an_end:
            write_atomically(episode_end, latest.read_bytes())
        agent.save(latest, plain(bookmark))
        self._agent_is_at_an_end = not bookmark.mid_episode
        if not keep_episode_end:
            episode_end.unlink(missing_ok=True)
