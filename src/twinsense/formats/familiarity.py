"""Where an agent has had experience, as a few hundred of the readings that it remembers."""

from typing import Annotated

import numpy as np

from twinsense.formats.records import Array, Record

FARTHEST = 100.0  # spans; so that no distance overflows
MARGIN = 0.1  # of its span: this far beyond all of a sensor's readings, familiarity is a half
SHARPNESS = 6  # it is 0.99 at two thirds of the radius, and 0.01 at one and a half


class Landmarks(Record, kind="landmarks"):
    """Familiarity is 1 / (1 + remoteness ^ `SHARPNESS`), or 0 if there are no landmarks.

    Remoteness is the squared distance to the nearest landmark, in radii, plus that to the box from
    `low` to `high`, in margins. Each sensor is measured in its own `span`, and adds at most `cap`.
    """

    sensors: Annotated[Array, "sensor"]  # those that it judges by
    span: Annotated[Array, "sensor"]
    cap: Annotated[Array, "sensor"]  # in the sensor's units; all other categories are 1 away
    low: Annotated[Array, "sensor"]
    high: Annotated[Array, "sensor"]
    points: Annotated[Array, "landmark", "sensor"]
    radius: float

    def __post_init__(self) -> None:
        each = self.sensors, self.span, self.cap, self.low, self.high
        if {array.shape for array in each} != {self.points.shape[1:]} or not self.radius > 0:
            raise ValueError("its landmarks need a radius, and one of each number for each sensor")

    def familiarity(self, readings: Array) -> Array:
        """(rows,), from (rows, all sensors). It is 0 where one of its own is not finite."""
        result = np.zeros(len(readings))
        with np.errstate(over="ignore"):
            for row, here in enumerate(readings[:, self.sensors] if len(self.points) else ()):
                apart = np.minimum(np.abs(self.points - here), self.cap) / self.span
                beyond = np.minimum(np.maximum(self.low - here, here - self.high), self.cap)
                beyond = np.maximum(beyond, 0) / (MARGIN * self.span)
                nearest = np.einsum("ls,ls->l", apart, apart).min() / self.radius**2
                if np.isfinite(here).all():
                    result[row] = 1 / (1 + (nearest + beyond @ beyond) ** SHARPNESS)
        return result
