"""A small drawing surface for `render`. x runs from -1.5 to 1.5, and y upward from -1 to 1."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Point: TypeAlias = tuple[float, float]

INK, FAINT, BODY, GOAL = "#263238", "#cfd8dc", "#1976d2", "#f9a825"
UNIT = 320  # pixels; halved at the end, which smooths the edges


class Canvas:
    """A white picture, 480 by 320 when finished."""

    def __init__(self) -> None:
        self._image = Image.new("RGB", (3 * UNIT, 2 * UNIT), "white")
        self._pen = ImageDraw.Draw(self._image)

    def line(self, points: Iterable[Point], colour: str, width: float = 0.012) -> None:
        """A line through the points."""
        pixels = [((x + 1.5) * UNIT, (1 - y) * UNIT) for x, y in points]
        self._pen.line(pixels, colour, round(width * UNIT), joint="curve")

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        """A filled circle."""
        x, y = (centre[0] + 1.5) * UNIT, (1 - centre[1]) * UNIT
        reach = radius * UNIT
        self._pen.ellipse((x - reach, y - reach, x + reach, y + reach), colour)

    def box(self, centre: Point, width: float, height: float, colour: str) -> None:
        """A filled rectangle."""
        x, y = centre
        self.line([(x - width / 2, y), (x + width / 2, y)], colour, height)

    def pixels(self) -> NDArray[np.uint8]:
        """The finished picture, as (height, width, 3)."""
        return np.array(self._image.reduce(2))
