"""The copy of its log that a run keeps, if it was fitted with no environment."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from twinsense.errors import CheckpointError
from twinsense.logs import Log
from twinsense.logs.columns import Columns
from twinsense.storage import replacing
from twinsense.training.ownership import SIGNATURE

KEPT_LOG = "fitted-log.npz"
_VERSION = 1
_TABLES = ("observations", "actions")
_SINGLES = ("rewards", "terminated", "truncated", "time")


def keep(log: Log, path: Path) -> None:
    """Store a log that came from a CSV file."""
    arrays: dict[str, Any] = {SIGNATURE: _VERSION}
    arrays |= {name: column for name in _SINGLES if (column := getattr(log, name)) is not None}
    for table in _TABLES:
        columns: Columns = getattr(log, table)
        arrays[table] = list(columns.names)
        arrays |= {f"{table}.{place}": column for place, column in enumerate(columns.values)}
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_kept(path: Path) -> Log:
    """The log that `keep` was given."""
    try:
        with np.load(path) as arrays:
            arguments = _arguments(arrays) if arrays[SIGNATURE] <= _VERSION else None
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError):
        raise CheckpointError(f"{path} is damaged; run `twinsense fit` again") from None
    if arguments is None:
        raise CheckpointError(f"{path} is from a newer release; upgrade twinsense")
    return Log(**arguments)


def is_a_kept_log(path: Path) -> bool:
    """Whether `keep` wrote this file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{SIGNATURE}.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _arguments(arrays: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {name: arrays[name] for name in _SINGLES if name in arrays}
    for table in _TABLES:
        names = arrays[table].tolist()
        values = [arrays[f"{table}.{place}"] for place in range(len(names))]
        arguments[table] = Columns.flat(values, names, table)
    return arguments
