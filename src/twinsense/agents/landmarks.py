"""Choosing landmarks that cover remembered readings, however unevenly those are spread."""

import math

import numpy as np

from twinsense.formats.familiarity import FARTHEST, Landmarks
from twinsense.jit import Floats, Ints

SAMPLE = 4096  # rows
NUMBERS = 1200  # in all landmarks together, which is 5 kB of an export
FEWEST = 128  # landmarks that are allowed, however many the sensors
FINEST = 0.05  # spans; nothing is gained by landmarks that lie closer together
WITNESSES = 3  # rows that must lie near a landmark, or else it is a stray
SLACK = 1.3  # the radius, over the distance within which the landmarks cover every row
LONELIEST = 0.06  # squared spans for each sensor; a row any lonelier is surely a stray
WIDE_GAPS = 8  # so many gaps between a sensor's readings can be jumps to wild ones
REMOTEST = 1e5  # spans; squares beyond this would lose the distances between neighbours


def choose_landmarks(readings: Floats, sensors: Ints, categories: Ints) -> Landmarks:
    """By these sensors, each landmark is the row that is farthest from all before it.

    That does not depend on how often each place was visited, so a long spell in one costs the
    others nothing.
    """
    if not (len(sensors) and len(readings) >= WITNESSES):
        nothing = dict.fromkeys(("span", "cap", "low", "high"), np.empty(0))
        return Landmarks(sensors=sensors[:0], points=np.empty((0, 0)), radius=1.0, **nothing)
    drawn = np.random.default_rng(0).permutation(len(readings))[:SAMPLE]
    rows, counted = readings[np.ix_(drawn, sensors)], categories[sensors] > 0
    with np.errstate(over="ignore"):
        span = np.where(counted, 1.0, [span_of(column) for column in rows.T])
        places = np.clip((rows - np.median(rows, axis=0)) / span, -REMOTEST, REMOTEST)
    chosen, squares = _spread_out(places[:, ~counted], rows[:, counted])

    lonely = np.sqrt(np.partition(squares, WITNESSES - 1)[:, WITNESSES - 1])
    # Few rows are covered closely, but the next reading will fall between them.
    usual = np.quantile(np.append(lonely[lonely**2 < LONELIEST * len(sensors)], 0), 0.95)
    radius = SLACK * max(math.sqrt(squares.min(axis=0).max()), usual, FINEST)
    witnessed = lonely <= 2 * radius  # their surroundings touch
    covered = rows[(squares[witnessed] <= radius**2).any(axis=0)] if witnessed.any() else rows
    return Landmarks(
        sensors=sensors,
        span=span,
        cap=np.where(counted, 1.0, FARTHEST * span),
        low=covered.min(axis=0),
        high=covered.max(axis=0),
        points=rows[chosen[witnessed]],
        radius=float(radius),
    )


def span_of(readings: Floats) -> float:
    """How much of its scale a sensor has used, with the widest gaps closed up."""
    gaps = np.diff(np.sort(readings)[WITNESSES - 1 : 1 - WITNESSES])
    gaps = np.sort(gaps[gaps > 0])
    if not len(gaps):  # it has stood still, so any other reading is strange
        return 1e-5 * abs(float(np.median(readings))) or 1e-20
    widest = gaps[max(len(gaps) - 1 - WIDE_GAPS, (len(gaps) - 1) // 2)]
    return min(float(np.minimum(gaps, widest).sum()), 1e300)


def _spread_out(places: Floats, categories: Floats) -> tuple[Ints, Floats]:
    """The rows that are chosen, and the squared distances from each of those to every row."""
    most = max(NUMBERS // (places.shape[1] + categories.shape[1]), FEWEST)
    places, categories = places.T.copy(), categories.T.copy()
    lengths, nearest = (places**2).sum(axis=0), np.full(places.shape[1], np.inf)
    chosen, squares = list[int](), []
    while len(chosen) < most and nearest[row := int(nearest.argmax())] > FINEST**2:
        apart = lengths - (2 * places[:, row]) @ places + lengths[row]
        for column in categories:
            apart += column != column[row]
        chosen.append(row)
        squares.append(np.maximum(apart, 0, dtype=np.float32))
        np.minimum(nearest, apart, out=nearest)
    return np.array(chosen), np.array(squares)
