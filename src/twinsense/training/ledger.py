"""`Ledger`: one of a run's tables, kept up to date while the run goes on."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.jit import Floats
from twinsense.training import tables
from twinsense.training.ownership import unless_held_open
from twinsense.training.trial import Trial


class Ledger:
    """`rows` gives the table's rows from a given one on, and the file holds the first `written`.

    The rest are owed to it: a spreadsheet may hold the file open, or have added a column to it.
    The run's checkpoint carries those meanwhile.
    """

    def __init__(self, path: Path, trial: Trial, rows: Callable[[int], tables.Rows]) -> None:
        self.path, self.trial, self._rows = path, trial, rows
        self.written = 0
        self._as_left: tuple[int, int] | None = None

    def read(self, most_rows: int | None = None) -> Floats:
        """The file's first rows, or all those that a kill has left whole."""
        none = np.empty((0, len(tables.COLUMNS[self.path.name])))
        if not self.path.exists():
            return none
        found = tables.read(self.path.parent, self.path.name, most_rows, torn=most_rows is None)
        return found.get(self.trial, none)

    def owed(self) -> list[list[float]]:
        """The rows that the file lacks."""
        return [list(row) for row in self._rows(self.written)]

    def update(self) -> None:
        """Add what is owed. A file that is not as we left it is written anew."""
        owed = self.owed()
        try:
            with unless_held_open():
                if self._as_left and self._as_left == self._stamp():
                    self._append(owed)
                else:
                    tables.refuse_additions(self.path, self.trial)
                    tables.write(self.path.parent, self.path.name, {self.trial: self._rows(0)})
                self.written += len(owed)
                self._as_left = self._stamp()
        except TwinsenseError as error:
            warnings.warn(f"{error}. Until then it is out of date.", stacklevel=1)

    def _append(self, rows: tables.Rows) -> None:
        if text := tables.as_text(self.trial, rows):
            with self.path.open("ab") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns
