"""The look of every figure. No window is opened, and Matplotlib's settings are left as found."""

import contextlib
import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from twinsense.jit import Floats
from twinsense.storage import write_atomically
from twinsense.training.ownership import SIGNATURE, is_our_picture, refuse_foreign

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name is a $
}
MOST_BARS = 30


@contextlib.contextmanager
def panels(
    path: Path, count: int = 1, columns: int = 3, size: tuple[float, float] = (5.6, 3.8)
) -> Iterator[list[Axes]]:
    """Axes of this size each, in rows, which are written to a PNG when the block ends."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    with mpl.rc_context(STYLE):
        figure = Figure((size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
        yield [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        content = io.BytesIO()
        figure.savefig(content, format="png", metadata={"Software": SIGNATURE})
    refuse_foreign([path], is_our_picture)
    write_atomically(path, content.getvalue())


def band(axes: Axes, x: Any, middle: Any, low: Any, high: Any, **style: Any) -> None:
    """A line with a shaded band around it."""
    (line,) = axes.plot(x, middle, linewidth=1.5, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def logarithmic(axes: Axes, sides: str) -> None:
    """Give "x", "y" or "xy" a log scale, with plain numbers as its labels."""
    for side in sides:
        axes.set(**{f"{side}scale": "log"})
        axis = getattr(axes, f"{side}axis")
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter("")


def draw_relevance(path: Path, names: Sequence[str], relevance: Floats) -> None:
    """Bars for the most relevant sensors."""
    order = np.argsort(-relevance, kind="stable")
    shown = order[: min(np.count_nonzero(relevance) + 3, MOST_BARS)]
    with panels(path, size=(5.6, 1.3 + 0.24 * len(shown))) as (axes,):
        bars = axes.barh(range(len(shown)), relevance[shown], color=COLOURS[0])
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize="small")
        axes.set_yticks(range(len(shown)), [names[sensor][:40] for sensor in shown])
        axes.set(xlim=(0, 1.1), ylim=(len(shown) - 0.4, -0.6), xlabel="relevance", ylabel="sensor")
        axes.set_title(f"{np.count_nonzero(relevance):,} of {len(names):,} sensors in use")
