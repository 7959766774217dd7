"""The folder that `compare` or `reproduce` writes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from twinsense.errors import TwinsenseError
from twinsense.experiments.jobs import FILE_NAMES, Result
from twinsense.storage import write_atomically
from twinsense.training import tables
from twinsense.training.folder import AGENT, SUMMARY
from twinsense.training.ownership import is_our_picture, refuse_foreign, unless_held_open
from twinsense.training.trial import Trial

TABLES = (tables.EPISODES, tables.EVALUATIONS)


class ResultsFolder:
    """Making one writes nothing, but raises if a file that it would write is somebody else's."""

    def __init__(self, path: Path, title: str, pictures: Sequence[str]) -> None:
        self.path, self.title = path, title
        self.store = path / "runs"  # of each run's result
        if (path / AGENT).exists():
            raise TwinsenseError(f"{path} holds other results, in {AGENT}; choose another --out")
        refuse_foreign(map(path.joinpath, pictures), is_our_picture)
        self._check()

    def write(self, results: Mapping[Trial, Result], summary: str) -> None:
        """Write the summary, `episodes.csv`, and `evaluations.csv` if there were any."""
        self._check()  # again, since the runs may have taken hours
        episodes = {
            trial: tables.episode_rows(result.history.returns, result.history.lengths)
            for trial, result in results.items()
        }
        evaluations = {
            trial: [(int(steps), mean) for steps, mean in result.evaluations.tolist()]
            for trial, result in results.items()
        }
        with unless_held_open():
            write_atomically(self.path / SUMMARY, summary.encode())
        with unless_held_open():
            tables.write(self.path, tables.EPISODES, episodes)
        with unless_held_open():
            if any(evaluations.values()):
                tables.write(self.path, tables.EVALUATIONS, evaluations)
            else:
                (self.path / tables.EVALUATIONS).unlink(missing_ok=True)

    def _check(self) -> None:
        refuse_foreign([self.path / SUMMARY], self._is_our_summary)
        stored = (re.fullmatch(FILE_NAMES, file.name) for file in self.store.glob("*"))
        in_use = (self.path / SUMMARY).exists() or any(stored)
        for table in map(self.path.joinpath, TABLES):
            refuse_foreign([table], lambda path: in_use and tables.has_header(path))
            tables.refuse_additions(table)

    def _is_our_summary(self, path: Path) -> bool:
        """It opens with our title, and ends with the versions."""
        lines = path.read_text("utf-8", "replace").strip().splitlines() or [""]
        return lines[0] == f"# {self.title}" and "Versions: twinsense " in lines[-1]
