"""`Landmarks`: how much experience lies near the readings."""

import numpy as np

from twinsense.exporting.lowering.readings import Readings
from twinsense.exporting.values import Axis, Value, apply, literal, table, where
from twinsense.formats.familiarity import MARGIN, SHARPNESS, Landmarks

REMOTEST = 1000.0  # its power stays within single precision, and leaves no familiarity to speak of


def familiarity(landmarks: Landmarks, readings: Readings) -> Value:
    """It is 0 while any reading is bad."""
    if not len(landmarks.points):
        return literal(0.0)
    landmark, judged = Axis("landmark", len(landmarks.points)), Axis("judged", len(landmarks.span))
    places = table("judged_at", np.searchsorted(readings.in_use, landmarks.sensors), judged)
    here = readings.mended(literal(0.0)).at(readings.axis, places).kept("here")
    cap = table("cap", landmarks.cap, judged)
    per_span = table("per_span", 1 / landmarks.span, judged)
    points = table("landmarks", landmarks.points, landmark, judged)
    apart = (abs(points - here).clip(high=cap) * per_span).called("apart")
    squares = (apart * apart).sum(judged).called("squares")
    nearest = squares.fold("minimum", [landmark], np.inf).called("nearest")
    low, high = table("seen_low", landmarks.low, judged), table("seen_high", landmarks.high, judged)
    beyond = apply("maximum", low - here, here - high).clip(0.0, cap)
    outside = (beyond * per_span).called("outside")
    remoteness = nearest / landmarks.radius**2 + (outside * outside).sum(judged) / MARGIN**2
    power = remoteness = remoteness.clip(high=REMOTEST).kept("remoteness")
    for _ in range(SHARPNESS - 1):
        power *= remoteness
    return where(readings.any_bad, 0.0, 1 / (power + 1))
