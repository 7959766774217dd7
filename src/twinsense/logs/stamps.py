"""Time stamps in the usual styles, as the two kinds of array that `timeline` takes."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from twinsense.errors import DataError
from twinsense.logs.cells import read_column
from twinsense.logs.columns import Column

CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp][Mm])?(?:\s*(?:Z|[+-]\d\d:?\d\d))?"
DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b(?![.,]\d)|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
_OFFSET = r"\d:\d\d.*(?:Z|[+-]\d\d(?::?\d\d)?)$"
_DURATION = r"^(?:\d+ days? )?\d+:\d\d:\d\d(?:\.\d+)?$"
_ZONE = r"\b(?:UTC|GMT|[A-Z]{1,3}[SDE]T)$"
_ORDERS: tuple[dict[str, bool], ...] = ({}, {"dayfirst": True}, {"yearfirst": True})
_DAY = 86_400


def mostly(pattern: str, sample: Sequence[str]) -> bool:
    """Whether most of the cells that are not empty hold a `CLOCK`, or a `DATE`."""
    found = [bool(re.search(pattern, cell)) for cell in sample if cell.strip()]
    return 2 * sum(found) > len(found)


def tells_time(index: Any) -> bool:
    """Whether a data frame's index holds times, or numbers its rows with some left out."""
    if index.dtype.kind in "iu":
        in_turn = np.diff(index) == 1
        return bool(len(in_turn) / 2 < in_turn.sum() < len(in_turn))
    if index.dtype.kind in "Mm":
        return True
    return index.nlevels == 1 and mostly(f"{CLOCK}|{DATE}", list(map(str, index[:100])))


def read_stamps(stamps: Any, field: str) -> Column:
    """Readings of a local clock as datetime64, and any other times as plain numbers."""
    series = pd.Series(stamps)
    if series.dtype.kind in "fiu":
        return np.asarray(series.to_numpy(float))
    if series.dtype.kind == "m":
        return np.asarray(series.dt.total_seconds())
    if series.dtype.kind == "M":
        return np.asarray(series) if series.dt.tz is None else _seconds(series)
    text = series.where(series.notna(), "").astype(str).str.strip()
    sample = text[text != ""][:100].tolist()
    times = _parse(text, sample) if mostly(f"{CLOCK}|{DATE}", sample) else read_column(text, field)
    if 2 * np.isnan(times).sum() > len(times):
        raise DataError(
            f"{field} holds {sample[-1] if sample else ''!r}, which is not a time stamp; write "
            "them as in 2024-03-31 14:05:00, or as numbers"
        )
    return times


def _parse(text: Any, sample: list[str]) -> Column:
    if mostly(_DURATION, sample):
        spans = pd.to_timedelta(text, errors="coerce")
        return _past_midnight(spans.dt.total_seconds().to_numpy(copy=True))
    if mostly(f"^{CLOCK}$", sample):
        return _past_midnight(_since_midnight(text))
    moments = None
    with contextlib.suppress(ValueError):  # the usual style, which is far quicker to read
        moments = pd.to_datetime(text, format="ISO8601", utc=True)
    if moments is None:
        moments = _dates_and_clocks(text.str.replace(_ZONE, "", regex=True))
    return _seconds(moments) if mostly(_OFFSET, sample) else np.asarray(moments.dt.tz_convert(None))


def _past_midnight(seconds: Column) -> Column:
    """Times of day start again each day, and times since the start do not."""
    known = ~np.isnan(seconds)
    if np.all(seconds[known] < _DAY):
        seconds[known] = np.unwrap(seconds[known], period=_DAY)
    return seconds


def _dates_and_clocks(text: Any) -> Any:
    """Each date is read once, in the order of day and month that leaves the log most compact."""
    codes, dates = pd.factorize(text.str.replace(f"T?{CLOCK}", " ", regex=True).str.strip(" ,"))
    readings = (
        pd.to_datetime(dates, format="mixed", errors="coerce", utc=True, **order)
        for order in _ORDERS
    )
    days = min(readings, key=lambda days: (days.isna().sum(), days.max() - days.min()))
    clocks = _since_midnight(text)
    clocks[~text.str.contains(":").to_numpy()] = 0  # spreadsheets leave out 00:00
    return pd.Series(days[codes] + pd.to_timedelta(clocks, unit="s"))


def _since_midnight(text: Any) -> Column:
    codes, clocks = pd.factorize(text.str.extract(f"({CLOCK})")[0].fillna("?"))
    stamps = "1970-01-01 " + clocks.str.replace(",", ".")
    return _seconds(pd.to_datetime(stamps, format="mixed", errors="coerce", utc=True)[codes])


def _seconds(moments: Any) -> Column:
    return np.array((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1))
