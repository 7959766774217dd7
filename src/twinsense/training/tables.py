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


def read(folder: Path, table: str, most_rows: int | None = None) -> dict[Trial, Floats]:
    """For each trial, a matrix of the table's own columns, in the order of the first."""
    rows: dict[Trial, list[list[float]]] = defaultdict(list)
    trials: dict[tuple[str, ...], Trial] = {}
    path, columns = folder / table, COLUMNS[table]
    for line, cells, commas in itertools.islice(_cells(path, TRIAL + columns), most_rows):
        named, numbers = tuple(cells[: len(TRIAL)]), cells[len(TRIAL) :]
        try:
            if named not in trials:
                trials[named] = _trial(named, commas)
            pairs = zip(columns, numbers, strict=True)
            rows[trials[named]].append([_number(name, text, commas) for name, text in pairs])
        except ValueError as error:
            raise TwinsenseError(f"{path}, line {line}: {error}") from None
    return {trial: np.array(sorted(found)) for trial, found in rows.items()}


def read_episodes(folder: Path, most_rows: int | None = None) -> dict[Trial, History]:
    """Each trial's episodes."""
    histories = {}
    for trial, rows in read(folder, EPISODES, most_rows).items():
        if len(misplaced := np.flatnonzero(rows[:, 0] != np.arange(len(rows)))):
            raise TwinsenseError(
                f"{folder / EPISODES}: {trial.agent} with seed {trial.seed} lacks or repeats an "
                f"episode near number {misplaced[0]}; each run needs each of 0, 1, 2, ... once"
            )
        lengths = rows[:, 2].astype(np.int64)
        histories[trial] = History(rows[:, 1].copy(), lengths, int(lengths.sum()))
    return histories


def _cells(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, list[str], bool]]:
    """Each row's line number, its cells for these columns, and whether a comma is a point."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise TwinsenseError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    for skipped, line in enumerate(lines, 1):
        names = [name.strip('" ') for name in re.split("[,;\t|]", line.lower())]
        if set(columns) <= set(names):
            places, delimiter = list(map(names.index, columns)), max(",;\t|", key=line.count)
            reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                if "".join(row[len(names) :]).strip():
                    raise TwinsenseError(
                        f"{path}, line {skipped + reader.line_num}: more cells than the header "
                        f"has; quote any that holds a {delimiter!r}"
                    )
                if "".join(row).strip():
                    cells = [row[place].strip() if place < len(row) else "" for place in places]
                    yield skipped + reader.line_num, cells, delimiter != ","
            return
    raise TwinsenseError(f"{path} needs a header with the columns {','.join(columns)}")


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
