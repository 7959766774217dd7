"""A run's folder: what it holds, and which of that a new run may replace."""

import contextlib
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from twinsense.agents.agent import Agent
from twinsense.agents.parsing import parse, plain
from twinsense.errors import CheckpointError, TwinsenseError
from twinsense.formats import read_checkpoint
from twinsense.storage import write_atomically
from twinsense.training import tables
from twinsense.training.kept_log import KEPT_LOG, is_a_kept_log
from twinsense.training.ownership import claim, is_our_picture, refuse_foreign
from twinsense.training.tensorboard import LOGS, is_our_log
from twinsense.training.trial import Trial

AGENT = "agent.safetensors"
EPISODE_END = "episode-end.safetensors"  # kept only while AGENT is in the middle of an episode
CHECKPOINTS = (EPISODE_END, AGENT)
TABLES = (tables.EPISODES, tables.WINDOWS)
CURVES = ("curves.png", "windows.png")
PORTRAITS = ("relevance.png", "control-law.png")  # what `inspect` draws
SUMMARY = "summary.md"  # marks a folder as that of a comparison


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """Where a run stood when it was saved. It is stored as the checkpoint's notes."""

    trial: Trial  # with no task, if it was fitted to a log alone
    episodes: int
    mid_episode: bool
    generators: dict[str, Any]
    envs: int = 1
    inherited: int = 0  # the agent's steps before the run began
    owed: dict[str, list[list[float]]] = field(default_factory=dict)  # rows that a table lacks


def read_bookmark(path: Path) -> Bookmark | None:
    """A checkpoint's bookmark, if a run wrote it."""
    notes = read_checkpoint(path)[0].get("notes")
    return parse(Bookmark, notes, "note") if isinstance(notes, dict) and "trial" in notes else None


def checkpoint_in(run: Path) -> Path:
    """The agent's file, given either that or the run's folder."""
    if not (path := run / AGENT if run.is_dir() else run).exists():
        raise TwinsenseError(f"there is no {path}; give the folder that `train` or `fit` wrote")
    return path


def holds_a_run(path: Path) -> bool:
    """Whether an agent or any results are there. A bare header is neither."""
    header = len(tables.header(tables.EPISODES))
    files = map(path.joinpath, (*CHECKPOINTS, *TABLES))
    return any(file.exists() and file.stat().st_size > header for file in files)


def usual_path(trial: Trial, resume: bool) -> Path:
    """The first unused folder of this trial's name under runs/, or the last used one."""
    name = re.sub(r"\W+", "-", f"{trial.task_label} {trial.agent} seed{trial.seed}")
    last = path = Path("runs", name)
    for number in itertools.count(2):
        if not holds_a_run(path):
            break
        last, path = path, Path("runs", f"{name}.{number}")
    return last if resume else path


class RunFolder:
    """Entering it locks it, and clears it of an earlier run unless that is to be resumed."""

    def __init__(self, path: Path, resume: bool | None, overwrite: bool) -> None:
        """`resume` is None for a command that cannot."""
        if resume and overwrite:
            raise TwinsenseError("--resume keeps a run and --overwrite replaces it; choose one")
        self.path = path
        self.resumes, self._overwrite = bool(resume) and (path / AGENT).exists(), overwrite
        self._can_resume = resume is not None
        self._agent_is_at_an_end = False
        self._check()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            names = "|".join(map(re.escape, (*CHECKPOINTS, *TABLES, *CURVES, KEPT_LOG)))
            stack.callback(claim(self.path, names).release)
            self._check()  # another process may have been quicker
            if not self.resumes:
                rest = self._files(*PORTRAITS, *CURVES, *TABLES, *CHECKPOINTS, KEPT_LOG)
                for stale in [*self._logs(), *rest]:
                    stale.unlink(missing_ok=True)
            self._release = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._release()

    def bookmark(self, name: str, trial: Trial, envs: int) -> Bookmark:
        """That of one of its checkpoints, which must be of this trial and number of units."""
        if not (bookmark := read_bookmark(self.path / name)):
            raise TwinsenseError(
                f"`twinsense train` did not write {self.path / name}; choose another --out"
            )
        if not bookmark.trial.task:
            raise TwinsenseError(
                f"{self.path} was fitted to a log; go on with --from {self.path}, and another --out"
            )
        given = plain(trial) | {"envs": envs}
        for key, value in (plain(bookmark.trial) | {"envs": bookmark.envs}).items():
            if value != (wanted := given[key]):
                raise TwinsenseError(
                    f"{self.path} holds a run with {key} {value!r}, not {wanted!r}; "
                    "resume with the arguments that started it, or choose another --out"
                )
        if name == AGENT:
            self._agent_is_at_an_end = not bookmark.mid_episode
        return bookmark

    def save(self, agent: Agent, bookmark: Bookmark, keep_episode_end: bool) -> None:
        """Replace the agent's file, perhaps keeping the last one that was at an episode's end."""
        latest, episode_end = self.path / AGENT, self.path / EPISODE_END
        if keep_episode_end and self._agent_is_at_an_end:
            write_atomically(episode_end, latest.read_bytes())
        agent.save(latest, bookmark)
        self._agent_is_at_an_end = not bookmark.mid_episode
        if not keep_episode_end:
            episode_end.unlink(missing_ok=True)

    def _check(self) -> None:
        if self.resumes:
            read_checkpoint(self.path / AGENT)  # if it is damaged, say that
        refuse_foreign(self._files(*CHECKPOINTS), _is_a_runs_checkpoint)
        refuse_foreign(self._files(*TABLES), _is_a_runs_table)
        refuse_foreign(self._files(*CURVES), is_our_picture)
        if self.resumes:
            return
        refuse_foreign(self._files(*PORTRAITS), is_our_picture)
        refuse_foreign(self._files(KEPT_LOG), is_a_kept_log)
        refuse_foreign(self._logs(), lambda log: is_our_log(log, (self.path / AGENT).exists()))
        if holds_a_run(self.path) and not self._overwrite:
            going_on = f"go on with --resume (which needs its {AGENT}), " * self._can_resume
            raise TwinsenseError(
                f"{self.path} already holds a run; choose another --out, {going_on}"
                "or replace it with --overwrite"
            )

    def _files(self, *names: str) -> list[Path]:
        return [self.path / name for name in names]

    def _logs(self) -> list[Path]:
        return sorted((self.path / LOGS).glob("events.*"))


def _is_a_runs_checkpoint(path: Path) -> bool:
    try:
        return read_bookmark(path) is not None
    except CheckpointError:
        return False


def _is_a_runs_table(path: Path) -> bool:
    """With no agent beside it, a table might be a comparison's."""
    if not tables.has_header(path):
        return False
    if path.with_name(AGENT).exists():
        return True
    trials = tables.trials_in(path)
    return len(trials) <= (0 if path.with_name(SUMMARY).exists() else 1)
