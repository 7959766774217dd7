"""Where the table is in a CSV file, and how it is written."""

import csv
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import charset_normalizer

from twinsense.errors import DataError
from twinsense.logs.matching import spelling

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits: a table has too few words to go by
HEAD_LINES = 200  # in which the header must be
SAMPLE_ROWS = 200


class Layout(NamedTuple):
    """What the first lines of a file show."""

    separator: str
    header_lines: int  # the header, and all above it
    names: list[str]
    sample: list[list[str]]  # each column's first cells


def open_text(path: Path, encoding: str | None) -> TextIO:
    """A byte that the encoding lacks makes its cell a bad one."""
    if encoding is None:
        with path.open("rb") as file:
            head = file.read(2**16)
            while not head[-1:].isascii() and (more := file.read(2)):  # end on a whole character
                head += more
        matches = charset_normalizer.from_bytes(head, threshold=math.inf, cp_isolation=ENCODINGS)
        if not matches:
            raise DataError(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV, or give "
                "its encoding"
            )
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index)
    try:
        return path.open(encoding=encoding, errors="replace")
    except LookupError:
        raise DataError(f"there is no encoding {encoding!r}; try one such as cp1250") from None


def find_layout(file: TextIO, wanted: Sequence[str]) -> Layout:
    """The header is the row, under any separator, with most of the columns that are wanted."""
    lines = [line.lstrip("\ufeff") for line in itertools.islice(file, HEAD_LINES + SAMPLE_ROWS)]
    spellings = set(map(spelling, wanted))

    def merit(layout: Layout) -> tuple[int, int]:
        worded = sum(any(map(str.isalpha, name)) for name in layout.names)
        return len(spellings.intersection(map(spelling, layout.names))), worded

    candidates = []
    try:
        for separator in (each for each in SEPARATORS if any(each in line for line in lines)):
            reader = csv.reader(lines[:HEAD_LINES], delimiter=separator, skipinitialspace=True)
            for row in reader:
                names = [" ".join(name.split()) for name in row]
                candidates.append(Layout(separator, reader.line_num, names, []))
    except csv.Error as error:
        if not candidates:
            raise DataError(f"{file.name} is not a table: {error}") from None
    if not any(merit(candidate)[1] for candidate in candidates):
        raise DataError(
            f"{file.name} has no row of column names, parted by commas, semicolons or tabs"
            if lines
            else f"{file.name} is empty"
        )
    best = max(candidates, key=merit)
    rows = csv.reader(lines[best.header_lines :], delimiter=best.separator, skipinitialspace=True)
    padded = [row + [""] * len(best.names) for row in itertools.islice(rows, SAMPLE_ROWS)]
    return best._replace(sample=[[row[at] for row in padded] for at in range(len(best.names))])
