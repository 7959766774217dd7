"""Finding the linear law behind a quantity, as of a PID, to the precision of the log.

A PI that cannot wind up is its gain times the error, plus a running mean of its own output.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twinsense.agents.default.guidance.cloning.examples import EXACT, Cue, Examples
from twinsense.formats.past import Slot
from twinsense.jit import Floats

RATES = 0.5 ** np.arange(9)  # of the running means that are tried first
ZOOMS = 5  # each makes the search for a rate three times as fine
MOST_SOURCES, MOST_AVERAGES = 6, 5  # sensors whose past is tried, and finds, for one law
TELLING = 0.05  # the least share of the squared misses that something of the past must explain
NEEDED, SIGNIFICANT = 0.02, 20.0  # the same for keeping any cue, and its least chi-squared
RIDGE = 1e-8
OUTLYING = 4.0  # median misses, at which a row has half of its weight


class Law(NamedTuple):
    """A share of the range is bias + the sum of each cue's columns @ its weights."""

    weights: dict[Cue, Floats]
    bias: float


class Regression:
    """Weighted least squares, on a constant and some groups of columns."""

    def __init__(self, groups: Sequence[Floats], target: Floats, weights: Floats) -> None:
        self.weights = weights / weights.sum()
        columns = np.hstack([np.ones((len(target), 1)), *groups])
        widths = [1, *(each.shape[1] for each in groups)]
        self.owners = np.repeat(np.arange(-1, len(groups)), widths)
        self.weighted = columns.T * self.weights
        self.inverse = np.linalg.inv(self.weighted @ columns + RIDGE * np.eye(len(self.owners)))
        self.fit = self.inverse @ (self.weighted @ target)
        self.misses = target - columns @ self.fit
        self.square = float(self.weights @ self.misses**2) + EXACT**2 / 4

    def gains(self, others: Floats) -> Floats:
        """The share of the squared misses that each of these further columns would explain."""
        shared, whole = self.weighted @ others, self.weights @ others**2
        own = whole - np.sum(shared * (self.inverse @ shared), axis=0) + RIDGE * whole + 1e-300
        return np.asarray(((self.weights * self.misses) @ others) ** 2 / own / self.square)

    def needed(self) -> list[int]:
        """The groups that are left when the least useful is dropped until all count, best first.

        Misses that are like the ones before them are less evidence.
        """
        misses = self.misses * np.sqrt(self.weights)
        likeness = min(abs(misses[1:] @ misses[:-1]) / self.square, 0.999)
        least = SIGNIFICANT * np.sum(self.weights**2) * (1 + likeness) / (1 - likeness)
        inverse, fit, losses = self.inverse, self.fit, {}
        left = set(self.owners[1:].tolist())
        while left:
            for group in left:
                own = np.flatnonzero(self.owners == group)
                loss = fit[own] @ np.linalg.solve(inverse[np.ix_(own, own)], fit[own]) / self.square
                losses[group] = loss / max(NEEDED, min(least * len(own), 1), EXACT**2 / self.square)
            weakest = min(left, key=losses.__getitem__)
            if losses[weakest] > 1:
                break
            left.remove(weakest)
            own = np.flatnonzero(self.owners == weakest)
            step = np.linalg.solve(inverse[np.ix_(own, own)], inverse[own]).T
            inverse, fit = inverse - step @ inverse[own], fit - step @ fit[own]
        return sorted(left, key=losses.__getitem__, reverse=True)


class Search:
    """For one head. Rows in which it is at a limit say too little, and outliers count less."""

    def __init__(self, examples: Examples, head: int, columns: dict[Cue, Floats]) -> None:
        self.examples, self.head, self.columns = examples, head, dict(columns)
        self.target = target = examples.shares[:, head]
        self.free = (target > target.min() + EXACT) & (target < target.max() - EXACT)
        self.weights = 1.0 * self.free

    def law(self, room: int) -> Law:
        """With at most `room` running means."""
        if self.free.sum() < SIGNIFICANT:
            return Law({}, float(self.target.mean()))
        if room and (self.free & self.examples.settled).sum() >= SIGNIFICANT:
            self.weights *= self.examples.settled
            for _ in range(min(room, MOST_AVERAGES)):
                if not self._add_average():
                    break
        self._reweigh()
        offered = list(self.columns.items())
        self.columns = dict(offered[index] for index in self._regress().needed())
        self._reweigh()
        regression = self._regress()
        weights = {
            cue: regression.fit[regression.owners == index]
            for index, cue in enumerate(self.columns)
        }
        return Law(weights, float(regression.fit[0]))

    def _regress(self) -> Regression:
        return Regression(list(self.columns.values()), self.target, self.weights)

    def _reweigh(self) -> None:
        misses, rows = self._regress().misses, self.free & self.examples.judged(list(self.columns))
        outlying = OUTLYING * np.median(abs(misses[rows])) + EXACT
        self.weights = rows / (1 + (misses / outlying) ** 2)

    def _add_average(self) -> bool:
        examples, regression, cues = self.examples, self._regress(), list(self.columns)
        if regression.square < EXACT**2:
            return False
        sensors = [cue for index in regression.needed() if isinstance(cue := cues[index], int)]
        sources = [(None, self.head), *((each, None) for each in sensors[:MOST_SOURCES])]
        averages = [examples.average(rate, *each) for each in sources for rate in RATES.tolist()]
        best = averages[regression.gains(examples.read(averages)).argmax()]
        if self._tune(best, regression, TELLING):
            for _ in range(2):  # each rate may have been making up for what is now explained
                self._reweigh()
                for cue in [cue for cue in self.columns if isinstance(cue, Slot)]:
                    del self.columns[cue]
                    self._tune(cue, self._regress(), 0.0)
        return len(self.columns) > len(cues)

    def _tune(self, average: Slot, regression: Regression, least: float) -> bool:
        """Find its best rate nearby, and take it in if it then explains enough."""
        for zoom in range(ZOOMS):
            rates = np.minimum(average.rate * 2 ** (np.arange(-2, 3) / 3 ** (zoom + 1)), 1)
            nearby = [dataclasses.replace(average, rate=rate) for rate in rates.tolist()]
            gains = regression.gains(self.examples.read(nearby))
            average = nearby[gains.argmax()]
        if gains.max() >= least:
            self.columns[average] = self.examples.inputs([average])[1][0]
        return average in self.columns
