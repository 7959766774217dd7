"""What an agent does, as a function of the one or two sensors that sway it most.

Each point is tried at the same few remembered steps, which supply the other sensors. So a panel
shows what its sensors cause (a partial dependence), not what goes along with them in the plant.
A slot that keeps a sensor's past counts as a further sensor here.
"""

import functools
import textwrap
from typing import Any

import numpy as np

from twinsense.agents.agent import Agent
from twinsense.agents.landmarks import choose_landmarks, span_of
from twinsense.agents.saving import stored_policy
from twinsense.errors import TwinsenseError
from twinsense.formats.guidance import Leash
from twinsense.jit import Bools, Floats

MOST_CANDIDATES = 24  # sensors
FARTHEST, MARGIN = 4, 0.12  # spans: from the median to a wild reading, and around the usual ones
ROWS, SWAPS = 2048, 128  # remembered steps that are used at all, and to rank the sensors
POINTS = {1: 80, 2: 36}  # along each side of a panel, by its number of sensors
TRIES = {1: 64, 2: 7}  # remembered steps for each point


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
        self.names = {at: label("sensor", name) for at, name in enumerate(agent.sensor_names)}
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
        usual = column[np.abs(column - middle) <= FARTHEST * span]
        return np.linspace(usual.min() - MARGIN * span, usual.max() + MARGIN * span, count + 1)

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
        leeway = actions.leeway(actions.flags(len(changed)))
        if self.guides is not None:
            leeway = leeway._replace(guide=self.guides[rows])
        return self.policy.respond(changed, leeway).actions


def label(role: str, name: str) -> str:
    """For an axis. A name that is only a number gets its role before it."""
    return f"{role} {name}" if name.replace(",", "").isdigit() else name[:40]
