"""Numbers and switches as people and historians write them."""

import array
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from twinsense.errors import DataError
from twinsense.jit import Floats

SWITCHES = {
    **dict.fromkeys(["true", "on", "yes", "open", "running", "active", "wahr", "vrai"], 1.0),
    **dict.fromkeys(["false", "off", "no", "closed", "stopped", "inactive", "falsch", "faux"], 0.0),
}

# For each decimal mark, a number without its sign. Spaces, ' or the other mark group thousands.
_UNSIGNED = {
    mark: re.compile(
        rf"(?=.?\d)(\d*|[1-9]\d{{0,2}}(?:[ '\u2019{other}]\d{{3}})+)(?:[{mark}](\d*))?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_NEGATIVE = re.compile(r"-(.*)|(.*)-|\((.*)\)")


class Cells:
    """One column, read a piece at a time. A cell that holds no number becomes NaN."""

    def __init__(self, field: str, decimal: str | None) -> None:
        """Without a `decimal` mark, a number that depends on it is refused."""
        self._field, self._decimal = field, decimal
        self._values = array.array("d")
        self._switches = array.array("q")  # the rows that hold a word such as ON

    def add(self, piece: Any) -> None:
        """Take the next rows, from a series."""
        values = piece.to_numpy(float) if piece.dtype.kind in "fiu" else self._read(piece)
        self._values.frombytes(values.tobytes())

    def finish(self) -> Floats:
        """All rows. Among measurements, a word such as OFF stands for no reading and not for 0."""
        values = np.frombuffer(self._values)
        if self._switches and np.any(np.isfinite(values) & (values != 0) & (values != 1)):
            values[self._switches] = np.nan
        return values

    def _read(self, piece: Any) -> Floats:
        text = plain = piece.astype(str)
        if self._decimal == ",":
            plain = text.mask(text.str.contains(".", regex=False)).str.replace(",", ".")
        values: Floats = pd.to_numeric(plain, errors="coerce").to_numpy(float, copy=True)
        rest = np.flatnonzero(np.isnan(values) & piece.notna().to_numpy())
        codes, words = pd.factorize(text.iloc[rest].str.strip().str.lower())
        values[rest] = np.array(list(map(self._value, words.tolist())))[codes]
        self._switches.extend(len(self._values) + rest[words.isin(SWITCHES)[codes]])
        return values

    def _value(self, word: str) -> float:
        if word in SWITCHES:
            return SWITCHES[word]
        readings = _readings(word)
        if self._decimal in readings:
            return readings[self._decimal]
        if len(set(readings.values())) > 1:
            raise DataError(
                f"{word!r} in {self._field} can be {readings['.']:g} or {readings[',']:g}; give "
                "the decimal mark, with decimal= in from_csv or with --decimal"
            )
        return next(iter(readings.values()), math.nan)


def read_column(column: Any, field: str) -> Floats:
    """An array of text or of mixed objects, as numbers."""
    piece = pd.Series(column, dtype=object)
    cells = Cells(field, decimal_mark(map(str, piece[:1000])))
    cells.add(piece)
    return cells.finish()


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark under which more of these cells are numbers, if either."""
    marks = [mark for cell in sample for mark in _readings(cell.strip().lower())]
    points, commas = marks.count("."), marks.count(",")
    return None if points == commas else "." if points > commas else ","


def _readings(word: str) -> dict[str, float]:
    """Its value under each decimal mark that makes it a number."""
    word = unicodedata.normalize("NFKC", word).replace("\N{MINUS SIGN}", "-").strip("+%$€£¥ ")
    if negative := _NEGATIVE.fullmatch(word):
        word = "".join(negative.groups("")).strip("$€£¥ ")
    readings = {}
    for mark, pattern in _UNSIGNED.items():
        if found := pattern.fullmatch(word):
            whole, fraction, exponent = found.groups("")
            digits = "".join(filter(str.isdigit, whole))
            readings[mark] = float(f"{'-' if negative else ''}0{digits}.{fraction}{exponent}")
    return readings
