"""Which of a log's rows make a step, and why the others do not."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from twinsense.jit import Bools, Ints
from twinsense.logs.columns import Column, usable
from twinsense.logs.timeline import Timeline

FINE = -1


class Steps(NamedTuple):
    """Each field has an entry for each step, oldest first."""

    rows: Ints  # of its observation, action and reward
    successors: Ints  # the row of the observation that it led to
    has_outcome: Bools  # whether that is usable. A terminal step can do without.
    terminated: Bools
    truncated: Bools  # the next step does not go on from it


class Loss(NamedTuple):
    """The rows that give no step for one reason."""

    reason: str
    rows: int
    first: int  # counted from 1


class Reasons:
    """Numbers the reasons for which a row can be lost, so that an array can hold them."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def code(self, reason: str) -> int:
        """The same number for the same words."""
        return self._codes.setdefault(reason, len(self._codes))

    def faults(self, columns: Iterable[tuple[str, Column]], rows: int) -> Ints:
        """For each row, the reason that its first bad cell gives, or `FINE`."""
        faults = np.full(rows, FINE)
        for label, column in columns:
            if not (good := usable(column)).all():
                faults[~good & (faults == FINE)] = self.code(f"{label} is empty or not a number")
        return faults

    def losses(self, causes: Ints, rows: Ints) -> list[Loss]:
        """The costliest first."""
        reasons = list(self._codes)
        found = zip(*np.unique(causes, return_index=True, return_counts=True), strict=True)
        losses = (
            Loss(reasons[code], int(count), int(rows[first]) + 1)
            for code, first, count in found
            if code != FINE
        )
        return sorted(losses, key=lambda loss: -loss.rows)


def find_steps(
    timeline: Timeline,
    faults: Ints,
    outcome_faults: Ints,
    terminated: Bools,
    truncated: Bools,
    paired: bool,
    reasons: Reasons,
) -> tuple[Steps, list[Loss]]:
    """A step takes a whole row and, unless it terminated, the observation that came of it.

    `outcome_faults` are those of the observations alone, which can have a last row more. If they
    are `paired`, each is the outcome of its own row, and otherwise of the row before.
    """
    rows, gaps = timeline.rows, timeline.gaps
    causes, terminated, truncated = faults[rows], terminated[rows], truncated[rows]

    def lose(where: Bools, cause: int | Ints) -> None:
        np.copyto(causes, cause, where=where & (causes == FINE))

    if paired:
        successors = rows
    else:
        is_last = np.arange(len(rows)) == len(rows) - 1
        closed = len(outcome_faults) > len(faults) and rows[-1] == len(faults) - 1
        successors = np.append(rows[1:], len(faults) if closed else rows[-1])
        unknown = ~terminated & ~(is_last & closed)
        lose(unknown & truncated, reasons.code("an episode was cut, and its outcome is not known"))
        lose(unknown & gaps, reasons.code("there is a gap in time"))
        lose(unknown & is_last, reasons.code("the last row has no outcome"))
        successors = np.where(terminated, rows, successors)
    lose(~terminated, outcome_faults[successors])
    kept = causes == FINE
    stops = truncated | gaps | ~np.append(kept[1:], False)
    fields = rows, successors, outcome_faults[successors] == FINE, terminated, stops & ~terminated
    steps = Steps(*(field[kept] for field in fields))
    return steps, reasons.losses(causes, rows)
