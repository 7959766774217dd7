"""A picture of what an agent does: each action against the sensors that sway it most.

Each point is tried at the same few remembered steps, which supply the other sensors. So a panel
shows what its sensors cause (a partial dependence), not what goes along with them in the plant.
A slot that keeps a sensor's past counts as a further sensor here.
"""

import functools
import textwrap
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from twinsense.agents.agent import Agent
from twinsense.agents.landmarks import WITNESSES, choose_landmarks, span_of
from twinsense.agents.saving import stored_policy
from twinsense.errors import TwinsenseError
from twinsense.experiments.figures import COLOURS, band, panels
from twinsense.formats.guidance import Leash
from twinsense.jit import Bools, Floats

MOST_ACTIONS, MOST_CANDIDATES = 12, 24
ROWS, SWAPS = 2048, 128  # remembered steps that are used at all, and to rank the sensors
POINTS = {1: 80, 2: 36}  # along each side of a panel, by its number of sensors
TRIES = {1: 64, 2: 7}  # remembered steps for each point
MOST_NAMED = 20  # choices in a legend
GREY = "#d9d9d9"


class ControlLaw:
    """An agent's most likely actions, around the steps that it remembers."""

    def __init__(self, agent: Agent) -> None:
        policy, remembered = stored_policy(agent), agent.core.learner.recollection()
        if not (policy and remembered):
            raise TwinsenseError(f"{agent.name!r} remembers no steps to draw its control law by")
        drawn = np.random.default_rng(0).permutation(len(remembered.readings))
        leash = policy.rule.leash
        needs_guide = isinstance(leash, Leash) and leash.guided and not leash.habit
        if needs_guide:
            drawn = drawn[remembered.guides[drawn, 0] >= 0]
        drawn = drawn[:ROWS]
        self.policy, self.rows = policy, remembered.readings[drawn]
        self.guides = remembered.guides[drawn] if needs_guide else None
        relevance = agent.relevance
        ranked = np.argsort(-relevance, kind="stable")[:MOST_CANDIDATES]
        self.candidates = ranked[relevance[ranked] > 0].tolist()
        self.names = {at: _label("sensor", name) for at, name in enumerate(agent.sensor_names)}
        room = 0, self.rows.shape[1] - len(relevance)
        self.categories = np.pad(policy.sensors.categories, room)
        self.start, sensors = np.pad(policy.sensors.start, room), list(self.names.values())
        for slot in policy.past:
            if slot.sensor is not None:
                self.candidates.append(slot.reading)
                self.names[slot.reading] = textwrap.fill(slot.in_words(sensors, ()), 32)
                self.start[slot.reading] = 0 if slot.relative else self.start[slot.sensor]
        self.over = functools.cache(self._over)

    def sways(self) -> list[dict[int, float]]:
        """For each action, how it changes if a sensor reads as at another step, the most first.

        That is the share of steps for a choice, and the mean share of its range for a quantity.
        """
        actions, these = self.policy.actions, np.arange(min(SWAPS, len(self.rows)))
        usual, table = actions.shares(self._actions(these, [], np.empty(0))), []
        for sensor in self.candidates:
            moved = self._actions(these, [sensor], self.rows[np.roll(these, 1)][:, [sensor]])
            change = np.abs(actions.shares(moved) - usual)
            table.append(np.where(actions.ordered, change, change > 0).mean(axis=0))
        return [
            {self.candidates[at]: own[at] for at in np.argsort(-own, kind="stable")}
            for own in np.transpose(table)
        ]

    def edges(self, sensor: int, count: int) -> Floats:
        """Of the cells along a sensor's axis, as readings. Wild ones are left out."""
        column, categories = self.rows[:, sensor], self.categories[sensor]
        if categories:
            return np.arange(0, categories + 1, max(categories // count, 1)) - 0.5
        span, middle = span_of(column), np.quantile(column, 0.5, method="lower")
        usual = column[np.abs(column - middle) <= 4 * span]
        return np.linspace(usual.min() - 0.12 * span, usual.max() + 0.12 * span, count + 1)

    def _over(self, *sensors: int) -> tuple[list[Floats], Floats, Bools]:
        """Edges in the plant's units, (*cells, tries, heads) actions, and visited cells."""
        chosen = np.array(sensors)
        edges = [self.edges(sensor, POINTS[len(sensors)]) for sensor in sensors]
        middles = [
            each[:-1] + (0.5 if self.categories[sensor] else np.diff(each) / 2)
            for sensor, each in zip(sensors, edges, strict=True)
        ]
        grid = np.stack(np.meshgrid(*middles, indexing="ij"), axis=-1)
        points, own = grid.reshape(-1, len(sensors)), self.rows[:, chosen]
        landmarks = choose_landmarks(own, np.arange(len(sensors)), self.categories[chosen])
        visited = landmarks.familiarity(points) > 0.5
        count = min(TRIES[len(sensors)], len(own))
        actions = np.full((len(points), count, len(self.policy.actions.sizes)), np.nan)
        if visited.any():
            steps = np.tile(np.arange(count), visited.sum())
            found = self._actions(steps, sensors, np.repeat(points[visited], count, 0))
            actions[visited] = found.reshape(-1, *actions.shape[1:])
        edges = [each + start for each, start in zip(edges, self.start[chosen], strict=True)]
        cells = grid.shape[:-1]
        return edges, actions.reshape(cells + actions.shape[1:]), visited.reshape(cells)

    def _actions(self, rows: Any, sensors: Any, readings: Floats) -> Floats:
        """At these remembered steps, had these sensors read thus."""
        actions, changed = self.policy.actions, self.rows[rows]
        changed[:, list(sensors)] = readings
        leeway = actions.leeway(len(changed), True, None, None)
        if self.guides is not None:
            leeway = leeway._replace(guide=self.guides[rows])
        return self.policy.respond(changed, leeway).actions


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
        self.label = _label("action", agent.action_names[head])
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


def _label(role: str, name: str) -> str:
    return f"{role} {name}" if name.replace(",", "").isdigit() else name[:40]
