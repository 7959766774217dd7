"""What the time column says: the order of the rows, and where they do not follow one another."""

import zoneinfo
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints
from twinsense.logs.columns import Column

SLACK = 0.5  # an interval may be longer than the usual one by this share of it
MOST_REPEATS = 0.2  # of the intervals; more are no accident
ROUNDED_TO = (1, 60)  # seconds, by a format that drops the rest
HOUR = 3600


class Timeline(NamedTuple):
    """The rows in the order in which they happened."""

    rows: Ints
    gaps: Bools  # for each of those, whether the next is not one interval later
    notes: list[str]


def arrange(times: Column, rows: Ints, alike: Callable[[Ints, Ints], Bools]) -> Timeline:
    """Put these rows in order. `alike` tells, pair by pair, whether rows hold the same values.

    A row with no time stays where it is, and the stream breaks on both sides of it.
    """
    local = times.dtype.kind == "M"
    seconds = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s") if local else times
    notes = []
    if np.nansum(np.sign(np.diff(seconds[rows]))) < 0:
        rows = rows[::-1]
        notes.append("The newest row came first, so the rows were read backwards.")
    intervals = np.diff(seconds[rows])
    usual = _usual(intervals)
    if local:
        for place in _clock_changes(seconds[rows], usual):
            intervals[place] = usual
            notes.append(f"The clocks changed after row {rows[place] + 1:,}, which is no gap.")
    repeats = np.flatnonzero(intervals == 0)
    copies = repeats[alike(rows[repeats], rows[repeats + 1])]
    if len(repeats) - len(copies) > max(1, MOST_REPEATS * len(intervals)):
        if usual not in ROUNDED_TO:
            raise DataError(
                f"many rows share a time stamp, as rows {rows[repeats[0]] + 1:,} and "
                f"{rows[repeats[0] + 1] + 1:,} do. If they are of different units, make a log "
                "for each; to read the rows as they come, pass time=[] or --time ''"
            )
        intervals[repeats] = usual
        notes.append("Rows that share a time stamp were taken as one unit's steps, in order.")
    elif len(copies):
        rows, intervals = np.delete(rows, copies + 1), np.delete(intervals, copies)
        notes.append(f"Rows that repeat the one before, time and all, left out: {len(copies):,}.")
    regular = (intervals > 0) & (intervals <= (1 + SLACK) * usual)
    return Timeline(rows, np.append(~regular, False), notes)


def _usual(intervals: Floats) -> float:
    forward = intervals[intervals > 0]
    return float(np.quantile(forward, 0.5, method="lower")) if len(forward) else np.nan


def _clock_changes(seconds: Floats, usual: float) -> list[int]:
    """The intervals that are an hour off, at a moment when some country's clocks were changed."""
    excess = np.diff(seconds) - usual
    suspects = np.flatnonzero(np.abs(np.abs(excess) - HOUR) <= min(SLACK * usual, 60)).tolist()
    zones = list(map(zoneinfo.ZoneInfo, zoneinfo.available_timezones())) if suspects else []

    def changed(place: int) -> bool:
        # Where the clocks skip or repeat an hour, its two folds have different offsets.
        within = seconds[place] + usual if excess[place] > 0 else seconds[place + 1]
        first = datetime(1970, 1, 1) + timedelta(seconds=within)
        second, shift = first.replace(fold=1), timedelta(hours=np.sign(excess[place]))
        offsets = {(zone.utcoffset(first), zone.utcoffset(second)) for zone in zones}
        return any(before is not None and after == before + shift for before, after in offsets)

    return list(filter(changed, suspects))
