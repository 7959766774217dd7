"""A picture of what an agent does: each action against the sensors that sway it most."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from twinsense.agents.agent import Agent
from twinsense.agents.landmarks import WITNESSES
from twinsense.experiments.control_law import POINTS, ControlLaw, label
from twinsense.experiments.figures import COLOURS, band, panels
from twinsense.jit import Bools, Floats

MOST_ACTIONS = 12  # rows of panels
MOST_NAMED = 20  # choices in a legend
GREY = "#d9d9d9"


def draw_control_law(path: Path, agent: Agent) -> bool:
    """A row of panels for each action. With no relevant sensor, it draws nothing and says False."""
    law = ControlLaw(agent)
    if not (len(law.candidates) and len(law.rows) >= WITNESSES):
        return False
    sways = law.sways()[:MOST_ACTIONS]
    columns = 3 if len(law.candidates) > 1 else 1
    with panels(path, len(sways) * columns, columns, size=(4.6, 3.2)) as all_axes:
        for place, axes in enumerate(all_axes):
            head, column = divmod(place, columns)
            strongest = tuple(sways[head])[:2]
            shown = strongest[column : column + 1] or strongest
            _Panel(axes, agent, law, head).draw(shown)
            if len(shown) == 1:
                whole = "its range" if law.policy.actions.ordered[head] else "steps"
                axes.set_title(f"This sways it by {sways[head][shown[0]]:.0%} of {whole}")
        left_out = len(agent.action_names) - len(sways)
        more = f" The other {left_out} actions are not shown." * bool(left_out)
        key = "\nA band holds the middle 80% of steps." * bool(law.policy.actions.ordered.any())
        if law.guides is not None:
            key += "\nThe guide is held fixed: slopes are the agent's."
        all_axes[0].figure.suptitle(f"The most likely action. Grey: never visited.{key}{more}")
    return True


class _Panel:
    def __init__(self, axes: Axes, agent: Agent, law: ControlLaw, head: int) -> None:
        self.axes, self.law, self.head = axes, law, head
        actions = law.policy.actions
        self.label = label("action", agent.action_names[head])
        self.low, self.high = actions.low[head], actions.high[head]
        self.values = None if actions.ordered[head] else self.low + np.arange(actions.sizes[head])
        many = mpl.colormaps["turbo"](np.linspace(0.05, 0.95, actions.sizes[head])).tolist()
        self.colours = COLOURS[: len(many)] if len(many) < len(COLOURS) else many

    def draw(self, sensors: tuple[int, ...]) -> None:
        edges, actions, visited = self.law.over(*sensors)
        if len(sensors) == 1:
            self._curve(edges[0], actions[..., self.head], visited)
        else:
            self._map(edges, actions[..., self.head], visited)
        for axis, sensor in zip((self.axes.xaxis, self.axes.yaxis), sensors, strict=False):
            axis.set_label_text(self.law.names[sensor])
            counted = bool(self.law.categories[sensor])
            axis.get_major_locator().set_params(nbins=6, integer=counted)  # type: ignore[call-arg]
        self.axes.set_xlim(edges[0][0], edges[0][-1])

    def _curve(self, edges: Floats, actions: Floats, visited: Bools) -> None:
        """A quantity's mean and its middle 80%, or how often each choice is made."""
        axes, sides = self.axes, np.repeat(edges, 2)[1:-1]
        unvisited = np.repeat(~visited, 2).tolist()
        axes.fill_between(
            sides, 0, 1, unvisited, color=GREY, lw=0, transform=axes.get_xaxis_transform()
        )
        if self.values is None:
            lines = np.array([actions.mean(axis=1), *np.quantile(actions, [0.1, 0.9], axis=1)])
            if len(actions) < POINTS[1]:  # categories, between which there is nothing
                band(axes, sides, *np.repeat(lines, 2, axis=1))
            else:
                band(axes, (edges[1:] + edges[:-1]) / 2, *lines)
            margin = 0.04 * (self.high - self.low) or 1
            axes.set(ylabel=self.label, ylim=(self.low - margin, self.high + margin))
            return
        shares = (actions == self.values[:, None, None]).mean(axis=2)
        axes.stackplot(sides, np.repeat(shares, 2, axis=1), colors=self.colours, lw=0)
        axes.set(ylabel="share of steps", ylim=(0, 1))
        self._legend()

    def _map(self, edges: list[Floats], actions: Floats, visited: Bools) -> None:
        """A quantity's mean, or the commonest choice."""
        axes = self.axes
        axes.set_facecolor(GREY)
        if self.values is None:
            mesh = axes.pcolormesh(*edges, actions.mean(axis=2).T, vmin=self.low, vmax=self.high)
            axes.figure.colorbar(mesh, label=self.label)
            return
        commonest = (actions[..., None] == self.values).sum(axis=2).argmax(axis=2)
        colours, cells = ListedColormap(self.colours), np.where(visited, commonest, np.nan).T
        axes.pcolormesh(*edges, cells, cmap=colours, vmin=-0.5, vmax=len(self.values) - 0.5)
        self._legend()

    def _legend(self) -> None:
        assert self.values is not None
        pairs = list(zip(self.colours, self.values, strict=True))
        named = pairs[:: -(-len(pairs) // MOST_NAMED)]
        patches = [Patch(color=colour, label=f"{value:.0f}") for colour, value in named]
        self.axes.legend(
            handles=patches,
            title=self.label[:16],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + (len(named) > MOST_NAMED // 2),
        )
