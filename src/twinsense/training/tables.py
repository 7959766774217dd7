"""The CSV files of results. They are read back even after a spreadsheet has saved them."""

import csv
import dataclasses
import io
import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.jit import Floats
from twinsense.storage import write_atomically
from twinsense.training.history import History
from twinsense.training.trial import Trial

TRIAL = ("task", "agent", "settings", "noise", "correlation", "seed")
EPISODES, EVALUATIONS, WINDOWS = "episodes.csv", "evaluations.csv", "windows.csv"
COLUMNS = {
    EPISODES: ("episode", "return", "length"),
    EVALUATIONS: ("steps", "return"),  # the mean over greedy episodes
    WINDOWS: ("steps", "reward"),  # the mean over the steps of a window
}
COUNTS = {"noise", "seed", "episode", "length", "steps"}

Rows: TypeAlias = Iterable[Sequence[float]]


def episode_rows(returns: Iterable[float], lengths: Iterable[int], first: int = 0) -> Rows:
    """Rows for `EPISODES`."""
    return zip(itertools.count(first), map(float, returns), map(int, lengths))


def header(table: str) -> str:
    """A table's first line."""
    return ",".join(TRIAL + COLUMNS[table]) + "\n"


def as_text(trial: Trial, rows: Rows) -> str:
    """One trial's lines of a table."""
    named = dataclasses.asdict(trial) | {"settings": trial.settings_json}
    start, text = [named[column] for column in TRIAL], io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*start, *row] for row in rows)
    return text.getvalue()


def write(folder: Path, table: str, rows: Mapping[Trial, Rows]) -> None:
    """Replace a whole table."""
    text = header(table) + "".join(map(as_text, rows, rows.values()))
    write_atomically(folder / table, text.encode())


def read(
    folder: Path, table: str, most_rows: int | None = None, torn: bool = False
) -> dict[Trial, Floats]:
    """For each trial, a matrix of the table's own columns, in the order of the first."""
    rows: dict[Trial, list[list[float]]] = defaultdict(list)
    for trial, numbers in itertools.islice(_Sheet(folder / table, torn).rows(), most_rows):
        rows[trial].append(numbers)
    return {trial: np.array(sorted(found)) for trial, found in rows.items()}


def read_episodes(folder: Path) -> dict[Trial, History]:
    """Each trial's episodes."""
    histories = {}
    for trial, rows in read(folder, EPISODES).items():
        if len(misplaced := np.flatnonzero(rows[:, 0] != np.arange(len(rows)))):
            raise TwinsenseError(
                f"{folder / EPISODES}: {trial.agent} with seed {trial.seed} lacks or repeats an "
                f"episode near number {misplaced[0]}; each run needs each of 0, 1, 2, ... once"
            )
        lengths = rows[:, 2].astype(np.int64)
        histories[trial] = History(rows[:, 1].copy(), lengths, int(lengths.sum()))
    return histories


def has_header(path: Path) -> bool:
    """Whether a file has the columns of the table that it is named for."""
    try:
        _Sheet(path)
    except TwinsenseError:
        return False
    return True


def trials_in(path: Path) -> set[Trial]:
    """Those that a table has rows of."""
    return {trial for trial, _ in _Sheet(path, torn=True).rows()}


def refuse_additions(path: Path, trial: Trial | None = None) -> None:
    """Raise if writing a table anew, perhaps for one trial alone, would drop what a user added."""
    if not path.exists():
        return
    added = _Sheet(path, torn=True).addition()
    if not added:
        trials = trials_in(path)  # raises at a row that is not a result, such as a total
        added = "another run's rows" if trial and trials - {trial} else ""
    if added:
        raise TwinsenseError(
            f"{path} has {added}, which writing it again would drop; keep a copy under another "
            "name, and take that out of this one"
        )


class _Sheet:
    """A table's text. If it may be `torn` by a kill, a last line with no ending is left out."""

    def __init__(self, path: Path, torn: bool = False) -> None:
        try:
            lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        except UnicodeDecodeError:
            raise TwinsenseError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
        self.path, self.columns = path, COLUMNS[path.name]
        wanted = TRIAL + self.columns
        for place, line in enumerate(lines):
            self.names = [name.strip('" \n') for name in re.split("[,;\t|]", line.lower())]
            if set(wanted) <= set(self.names):
                self.above, self.below = lines[:place], lines[place + 1 :]
                self.places = list(map(self.names.index, wanted))
                self.delimiter = max(",;\t|", key=line.count)
                break
        else:
            raise TwinsenseError(f"{path} needs a header with the columns {','.join(wanted)}")
        if torn and not lines[-1].endswith("\n"):
            self.below = self.below[:-1]

    def rows(self) -> Iterator[tuple[Trial, list[float]]]:
        """Each row's trial, and its numbers in the table's own columns."""
        trials: dict[tuple[str, ...], Trial] = {}
        commas = self.delimiter != ","  # may stand for decimal points
        for line, row in self._cells():
            cells = [row[place] for place in self.places]
            named, numbers = tuple(cells[: len(TRIAL)]), cells[len(TRIAL) :]
            try:
                if named not in trials:
                    trials[named] = _trial(named, commas)
                pairs = zip(self.columns, numbers, strict=True)
                yield trials[named], [_number(name, text, commas) for name, text in pairs]
            except ValueError as error:
                raise TwinsenseError(f"{self.path}, line {line}: {error}") from None

    def addition(self) -> str:
        """In words, the first thing that lies outside the table's own columns."""
        if re.search(r'[^\s,;|"]', "".join(self.above)):
            return "text above its header"
        for place, name in enumerate(self.names):
            if place not in self.places and (name or any(row[place] for _, row in self._cells())):
                return f"the column {name!r}" if name else f"cells in column {place + 1}"
        return ""

    def _cells(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number, and a cell for each name in the header."""
        reader = csv.reader(self.below, delimiter=self.delimiter, skipinitialspace=True)
        for row in reader:
            line, cells = len(self.above) + 1 + reader.line_num, [cell.strip() for cell in row]
            if any(cells[len(self.names) :]):
                raise TwinsenseError(
                    f"{self.path}, line {line}: more cells than the header has; quote any that "
                    f"holds a {self.delimiter!r}"
                )
            if any(cells):
                yield line, cells + [""] * (len(self.names) - len(cells))


def _trial(cells: Sequence[str], commas: bool) -> Trial:
    named: dict[str, Any] = dict(zip(TRIAL, cells, strict=True))
    if not (named["task"] and named["agent"]):
        raise ValueError("every row needs a task and an agent")
    try:
        named["settings"] = dict(json.loads(named["settings"] or "{}"))
    except (ValueError, TypeError):
        raise ValueError(f"settings is {named['settings']!r}, not a JSON object") from None
    for name in ("noise", "correlation", "seed"):
        named[name] = _number(name, named[name], commas)
    return Trial(**named)


def _number(column: str, text: str, commas: bool) -> float:
    """A count has no decimals, so 1.000 there is refused rather than read as 1."""
    if column in COUNTS:
        if match := re.fullmatch(r"(\d+)([.,]00?)?", text):
            return int(match[1])
        raise ValueError(f"{column} is {text!r}, but must be a whole number in plain digits")
    try:
        number = float(text.replace(",", ".") if commas else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{column} is {text!r}, but must be a plain number such as -12.5")
    return number
