"""Finding a log's column for each of an agent's sensors and actions."""

import re
from collections.abc import Sequence

from twinsense.errors import DataError, unknown
from twinsense.spaces.names import Names


def spelling(name: str) -> str:
    """What is left of a name without its case, its padding and its ways to part words.

    >>> spelling(" Load_kW "), spelling("load (kW)"), spelling("pos[0]")
    ('load kw', 'load kw', 'pos 0')
    """
    return " ".join(re.sub(r"[_.,()\[\]]|\b-\b", " ", name.casefold()).split())


def positions(name: str, names: Sequence[str]) -> list[int]:
    """Where it is, or failing that where it is spelled in another way."""
    exact = [place for place, other in enumerate(names) if other == name]
    return exact or [p for p, other in enumerate(names) if spelling(other) == spelling(name)]


def position(name: str, names: Sequence[str], kind: str) -> int:
    """The first of `positions`. If there is none, the error names the nearest."""
    if not (found := positions(name, names)):
        raise unknown(kind, name, names)
    return found[0]


def match(wanted: Names, offered: Names, kind: str) -> list[int]:
    """For each of the agent's, the log's column: by name if both have names, or else in order."""
    names, columns = list(wanted), list(offered)
    found: list[int | None] = [None] * len(names)
    if wanted.meaningful and offered.meaningful:
        by_spelling = {spelling(column): place for place, column in enumerate(columns)}
        exactly = {column: place for place, column in enumerate(columns)}
        found = [exactly.get(name, by_spelling.get(spelling(name))) for name in names]
    missing = [name for name, place in zip(names, found, strict=True) if place is None]
    spare = sorted(set(range(len(columns))).difference(found))
    # The elements of one array have no names of their own, and a lone one cannot be mistaken.
    one_array = all("[" in name for name in missing) and len({n.split("[")[0] for n in missing}) < 2
    in_order = one_array or len(names) == 1 or not (wanted.meaningful and offered.meaningful)
    if not missing or (in_order and len(missing) == len(spare)):
        return [spare.pop(0) if place is None else place for place in found]
    if wanted.meaningful and offered.meaningful:
        nearest = unknown("column", missing[0], [columns[place] for place in spare] or columns)
        raise DataError(
            f"the log has nothing for the {kind} {missing[0]!r}: {nearest} Rename the column, as "
            f"with {kind}s={{name: column}} in from_csv, or --{kind} name=column"
        )
    raise DataError(
        f"the agent has {len(names):,} {kind}{'s' * (len(names) != 1)}, but the log has "
        f"{len(columns):,}{f' ({listing(columns)})' if offered.meaningful else ''}; give the log "
        f"just those {kind}s, in the agent's order"
    )


def listing(names: Sequence[str], most: int = 12) -> str:
    """The first few, for people."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
