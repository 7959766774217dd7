"""Giving a CSV file's columns their roles in a log."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from twinsense.errors import DataError
from twinsense.jit import Floats
from twinsense.logs.columns import Columns, usable
from twinsense.logs.matching import positions
from twinsense.logs.sheet import Sheet

Choice: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""One column, several, or {the name to use: the column}."""

LEAST_GOOD = 0.5  # of the rows that the best sensor has, or a column is not taken for one unasked


def read_csv(
    path: Path,
    actions: Choice,
    sensors: Choice | None,
    singles: Mapping[str, str | None],
    time: str | Sequence[str] | None,
    decimal: str | None,
    encoding: str | None,
) -> tuple[dict[str, Any], list[str]]:
    """The arguments of a `Log`, and notes on what was decided.

    `singles` has the column for each of `rewards`, `terminated` and `truncated`.
    """
    named = [*_listed(actions), *_listed(sensors), *filter(None, singles.values()), *_listed(time)]
    sheet = Sheet(path, named, decimal, encoding)
    taken = list(map(sheet.place, named))
    if twice := [at for at in taken if taken.count(at) > 1]:
        raise DataError(f"{sheet.label(twice[0])} is named twice; give it one role")
    roles = {role: sheet.place(name) for role, name in singles.items() if name}
    for role in singles.keys() - roles.keys():
        if namesakes := [at for at in positions(role, sheet.names) if at not in taken]:
            roles[role] = namesakes[0]
    taken += roles.values()
    notes, clock = [], list(map(sheet.place, _listed(time)))
    if time is None and (clock := sheet.find_time(taken)):
        notes.append(f"The time is in {' and '.join(map(sheet.label, clock))}.")
    unasked = [] if sensors is not None else _others(sheet, [*taken, *clock])
    stamped = sheet.stamped(unasked)
    numeric = {*taken, *unasked}.difference(clock, stamped)
    values, times = sheet.read(numeric.union(*map(sheet.twins, numeric)), clock)
    observed = _chosen(sheet, sensors) | _sensors(sheet, unasked, values, notes)
    acted = _chosen(sheet, actions)
    for at in [*observed.values(), *acted.values(), *roles.values()]:
        if not usable(values[at]).any():
            raise DataError(f"{sheet.label(at)} of {path} holds no numbers")
        for twin in sheet.twins(at):
            if not np.array_equal(values[at], values[twin], equal_nan=True):
                raise sheet.differing(at, twin)
    if not (observed and acted):
        raise DataError(f"{path} leaves no column for {'an action' if observed else 'a sensor'}")

    def columns(places: Mapping[str, int], field: str) -> Columns:
        return Columns.flat([values[at] for at in places.values()], list(places), field)

    arguments = {role: columns({sheet.names[at]: at}, role) for role, at in roles.items()}
    tables = {"observations": observed, "actions": acted}
    return arguments | {k: columns(v, k) for k, v in tables.items()} | {"time": times}, notes


def _listed(choice: Choice | None) -> list[str]:
    if isinstance(choice, Mapping):
        return list(choice.values())
    names = [choice] if isinstance(choice, str) else [] if choice is None else choice
    return [name for name in names if name != ""]


def _chosen(sheet: Sheet, choice: Choice | None) -> dict[str, int]:
    """Each one's place, under the name that the caller gave it."""
    names = list(choice) if isinstance(choice, Mapping) else _listed(choice)
    return dict(zip(names, map(sheet.place, _listed(choice)), strict=True))


def _others(sheet: Sheet, taken: Sequence[int]) -> list[int]:
    """The first column of each name that has no role yet."""
    names = {"", *(sheet.names[at] for at in taken)}
    return [sheet.names.index(name) for name in dict.fromkeys(sheet.names) if name not in names]


def _sensors(
    sheet: Sheet, places: Sequence[int], values: Mapping[int, Floats], notes: list[str]
) -> dict[str, int]:
    """Those that mostly hold numbers. One that is nearly all bad would cost the whole log."""
    counts = {at: int(usable(values[at]).sum()) if at in values else 0 for at in places}
    most, kept = max(counts.values(), default=0), {}
    for at, count in counts.items():
        name = sheet.names[at]
        if not count:
            notes.append(f"{name!r} holds no numbers, and was left out.")
        elif count < LEAST_GOOD * most:
            notes.append(
                f"{name!r} has a number in only {count:,} of {len(values[at]):,} rows, and was "
                "left out; name it among the sensors to keep it."
            )
            warnings.warn(notes[-1], stacklevel=4)
        else:
            kept[name] = at
    return kept
