"""The errors that twinsense raises. Each names its cause and its remedy."""

import difflib
from collections.abc import Iterable


class TwinsenseError(ValueError):
    """A bad argument, and the base of every other error here."""


class DataError(TwinsenseError):
    """A step's data was refused. The agent is exactly as it was before the call."""


class DivergenceError(TwinsenseError):
    """Learning has left the range in which the model can work."""


class CheckpointError(TwinsenseError):
    """A file is not a checkpoint that this release can open."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> TwinsenseError:
    """An error for a mistyped name that points to the nearest valid one.

    >>> unknown("agent", "twinnet", ["cacla", "twin-net"])
    TwinsenseError("unknown agent 'twinnet'; did you mean 'twin-net'?")
    """
    by_spelling = {choice.lower(): choice for choice in choices}
    (nearest,) = difflib.get_close_matches(name.lower(), by_spelling, n=1, cutoff=0)
    return TwinsenseError(f"unknown {kind} {name!r}; did you mean {by_spelling[nearest]!r}?")


def missing_extra(feature: str, extra: str) -> TwinsenseError:
    """An error for a feature whose optional dependency is not installed."""
    return TwinsenseError(
        f"{feature} needs the extra {extra!r}: run pip install '.[{extra}]' in twinsense's folder"
    )


def in_units(size: float) -> str:
    """A number of bytes for people.

    >>> in_units(2 * 2**30)
    '2 GiB'
    """
    units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"]
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{size / 1024**power:.4g} {units[power]}"
