"""`Sheet`: the columns of a CSV file, by name, as numbers."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from twinsense.errors import DataError
from twinsense.jit import Floats
from twinsense.logs.cells import Cells, decimal_mark
from twinsense.logs.columns import Column
from twinsense.logs.layout import find_layout, open_text
from twinsense.logs.matching import position, positions, spelling
from twinsense.logs.stamps import CLOCK, DATE, mostly, read_stamps

CELLS_AT_ONCE = 2**20
# Any word is a bad cell. The parser is told of the usual ones only because that is quicker.
BAD = ["Bad", "BAD", "bad", "Bad Input", "No Data", "I/O Timeout", "Comm Fail", "#VALUE!", "-"]
TIME_NAMES = re.compile(r"(date ?)?time( ?stamp)?( m?s| utc)?|date|epoch|t")


class Sheet:
    """Opening one reads the head of the file, and `read` the rest."""

    def __init__(
        self, path: Path, wanted: Sequence[str], decimal: str | None, encoding: str | None
    ) -> None:
        if decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        with open_text(path, encoding) as file:
            self._layout, self._encoding = find_layout(file, wanted), file.encoding
        self.path, self.names = path, self._layout.names
        cells = (cell for column in self._layout.sample for cell in column[:50])
        self._decimal = decimal or decimal_mark(cells)

    def place(self, name: str) -> int:
        """Where a column is."""
        return position(str(name), self.names, "column")

    def label(self, place: int) -> str:
        """What to call a column in a message."""
        return f"the column {self.names[place]!r}" if self.names[place] else f"column {place + 1}"

    def twins(self, place: int) -> list[int]:
        """The later columns of the same name."""
        name = self.names[place]
        return [other for other in positions(name, self.names) if name and other > place]

    def stamped(self, places: Iterable[int]) -> list[int]:
        """Those that hold dates or times of day."""
        return [at for at in places if mostly(f"{CLOCK}|{DATE}", self._layout.sample[at])]

    def find_time(self, taken: Sequence[int]) -> list[int]:
        """A free column of time stamps, or one of dates and one of clocks, or a count of time."""
        places = [at for at in range(len(self.names)) if at not in taken]
        sample = self._layout.sample
        dates = [at for at in places if mostly(DATE, sample[at])]
        clocks = [at for at in places if mostly(CLOCK, sample[at])]
        both = [at for at in dates if at in clocks]
        counts = [at for at in places if self._counts_time(at)]
        return both[:1] or dates[:1] + clocks[:1] or counts[:1]

    def read(
        self, numeric: Iterable[int], time: Sequence[int]
    ) -> tuple[dict[int, Floats], Column | None]:
        """These columns as numbers, and the time that those in `time` give together."""
        cells = {at: Cells(self.label(at), self._decimal) for at in numeric}
        beyond, stamps = len(self.names), []
        with open_text(self.path, self._encoding) as file:
            for _ in range(self._layout.header_lines):
                file.readline()
            try:
                for piece in pd.read_csv(
                    file,
                    sep=self._layout.separator,
                    decimal=self._decimal or ".",
                    names=range(beyond + 1),
                    index_col=False,
                    dtype=dict.fromkeys(self.stamped(range(beyond)), str),
                    na_values=BAD,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=CELLS_AT_ONCE // beyond + 1,
                ):
                    if (row := piece[beyond].first_valid_index()) is not None:
                        raise pd.errors.ParserError(f"see row {row + 1:,}")
                    self._check_twins(piece, time)
                    for at, column in cells.items():
                        column.add(piece[at])
                    stamps.append(piece[list(time)])
            except pd.errors.ParserError as error:
                raise DataError(
                    f"{self.path} has a row with more cells than its header, or a quote that is "
                    f"not closed. Counting from below the header: {str(error).strip()}"
                ) from None
        if not sum(map(len, stamps)):
            raise DataError(f"{self.path} has no rows below its header")
        values = {at: column.finish() for at, column in cells.items()}
        return values, self._time(pd.concat(stamps), time) if time else None

    def differing(self, first: int, second: int) -> DataError:
        """The error for two columns of one name."""
        return DataError(
            f"columns {first + 1} and {second + 1} of {self.path} are both called "
            f"{self.names[first]!r}, but differ; rename one"
        )

    def _check_twins(self, piece: pd.DataFrame, time: Sequence[int]) -> None:
        """Some historians give each tag its own time column. The rows must line up."""
        for first in time:
            for second in self.twins(first):
                both = piece[[first, second]].dropna()
                if (both[first] != both[second]).any():
                    raise self.differing(first, second)

    def _time(self, stamps: pd.DataFrame, time: Sequence[int]) -> Column:
        joined = stamps[time[0]]
        for at in time[1:]:
            joined = joined.astype(str) + " " + stamps[at].astype(str)
        return read_stamps(joined, self.label(time[0]))

    def _counts_time(self, place: int) -> bool:
        """Whether it is named as a time is, and moves one way. T is a temperature."""
        if not TIME_NAMES.fullmatch(spelling(self.names[place])) or self.names[place] == "T":
            return False
        cells = Cells(self.label(place), self._decimal)
        cells.add(pd.Series(self._layout.sample[place], dtype=object))
        changes = np.diff(cells.finish())
        return bool(abs(np.nansum(np.sign(changes))) > 0.8 * np.sum(np.abs(changes) > 0))
