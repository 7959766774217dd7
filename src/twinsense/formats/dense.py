"""The rule of the agent `default` for continuous actions: an actor and its two critics."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from twinsense.formats.policy import Rule, Verdict, boltzmann
from twinsense.formats.records import Array, Record
from twinsense.formats.spaces import Leeway, StoredActions, by_head

LEAST_VARIANCE = 1e-5
FARTHEST_INPUT = 10.0
LOG_WIDTHS = (-12.0, 1.0)  # the narrowest and the widest


class Input(Record, kind="input"):
    """A categorical sensor is one-hot. Another is (reading - centre) x scale, within +-10."""

    sensor: int
    categories: int
    centre: float
    scale: float

    def columns(self, readings: Array) -> Array:
        """(rows, its inputs)"""
        reading = readings[:, [self.sensor]]
        if self.categories:
            return np.asarray(reading == np.arange(self.categories))
        with np.errstate(over="ignore"):
            return np.clip((reading - self.centre) * self.scale, -FARTHEST_INPUT, FARTHEST_INPUT)


class Affine(Record, kind="affine"):
    """inputs @ weights + bias"""

    weights: Annotated[Array, "input", "output"]
    bias: Annotated[Array, "output"]


class DenseNetwork(Record, kind="dense"):
    """Between layers, each row is given a mean of 0 and a variance of 1, and is rectified."""

    layers: tuple[Affine, ...]

    def outputs(self, inputs: Array) -> Array:
        """(rows, outputs)"""
        for depth, layer in enumerate(self.layers):
            if depth:
                deviation = np.sqrt(inputs.var(axis=1, keepdims=True) + LEAST_VARIANCE)
                inputs = np.maximum(inputs - inputs.mean(axis=1, keepdims=True), 0) / deviation
            inputs = inputs @ layer.weights + layer.bias
        return inputs


class Frame(NamedTuple):
    """The positions that continuous heads move from and between, each (rows, those heads)."""

    origins: Array
    low: Array
    high: Array
    span: float

    def positions(self, moves: Array) -> Array:
        """Where these moves lead."""
        return np.asarray(np.clip(self.origins + self.span * moves, self.low, self.high))

    def moves(self, positions: Array) -> Array:
        """What a critic reads of these positions."""
        return np.asarray((positions - self.origins) / (self.span or 1))

    def chances(self, head: int, marks: Array, means: Array, log_widths: Array) -> Array:
        """How likely a head is to fall nearest to each mark: (rows, marks)."""
        origin, low, high, mean, log_width = (
            each[:, [head]] for each in (self.origins, self.low, self.high, means, log_widths)
        )
        edges = (marks[1:] + marks[:-1]) / 2
        with np.errstate(divide="ignore"):
            draws = np.arctanh(np.clip((edges - origin) / (self.span or 1e-300), -1, 1))
        deviations = (draws - mean) / np.exp(np.clip(log_width, *LOG_WIDTHS))
        below = np.vectorize(math.erfc, [float])(-deviations / math.sqrt(2)) / 2
        below = np.where(edges <= low, 0, np.where(edges > high, 1, below))
        return np.diff(below, prepend=0, append=1)


class NetworkRule(Rule, kind="networks"):
    """A continuous head's position runs from -1 to 1. It is its origin + span x move, bounded.

    The origin is a guide's position, or 0. The span is 2 x `reach` under a guide, or 1.

    The actor reads the continuous heads' origins, then the inputs. It gives a logit for each
    option of the other heads, then each continuous head's mean, then the logarithms of their
    widths. A move is tanh of a draw from that Gaussian, and the most likely is tanh of the mean.

    A critic reads the moves first, and then the same. It gives a value, then a score for each of
    those options. An action is worth level + unit x the critics' mean of (value + its scores).
    """

    inputs: tuple[Input, ...]
    actor: DenseNetwork
    critics: tuple[DenseNetwork, ...]
    level: float
    unit: float
    reach: float
    guided: bool  # whether it has learned to trim a guide; if not, it follows one exactly

    def judge(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Verdict:
        """Q is for one head at one of its options, with the others at their most likely."""
        smooth, stepped = actions.continuous, np.repeat(~actions.continuous, actions.sizes)
        sizes, frame = actions.sizes[~smooth], self._frame(leeway, smooth)
        seen = np.hstack([frame.origins, *(each.columns(readings) for each in self.inputs)])
        outputs = self.actor.outputs(seen)
        if leeway.guide is not None and not self.guided:
            outputs[:], outputs[:, -smooth.sum() :] = 0, LOG_WIDTHS[0]
        logits, means, widths = np.split(outputs, np.cumsum([sizes.sum(), smooth.sum()]), axis=1)

        positions, picked = frame.positions(np.tanh(means)), np.zeros((len(seen), 0), int)
        q, probabilities = np.zeros((2, *leeway.mask.shape))
        if len(sizes):
            mask = leeway.mask[:, stepped]
            tolls = None if leeway.tolls is None else leeway.tolls[:, stepped]
            probabilities[:, stepped], picked = boltzmann(logits, mask, sizes, 1, tolls)
        choices = np.zeros_like(leeway.low)
        choices[:, smooth], choices[:, ~smooth] = (positions + 1) / 2, picked

        values, q[:, stepped] = self._worth(frame.moves(positions), seen, picked, sizes)
        options = by_head(np.arange(len(stepped))[None], actions.sizes)
        for index, head in enumerate(np.flatnonzero(smooth)):
            (own,), moved = options[head], positions.copy()
            marks = np.linspace(-1, 1, len(own))
            probabilities[:, own] = frame.chances(index, marks, means, widths)
            for option, mark in zip(own, marks, strict=True):
                moved[:, index] = mark
                q[:, option], _ = self._worth(frame.moves(moved), seen, picked, sizes)
        return Verdict(values, q, probabilities, choices)

    def _frame(self, leeway: Leeway, smooth: Array) -> Frame:
        low, high = (2 * side[:, smooth] - 1 for side in (leeway.low, leeway.high))
        if leeway.guide is None:
            return Frame(np.zeros_like(low), low, high, 2 * self.reach if self.guided else 1.0)
        return Frame(2 * leeway.guide[:, smooth] - 1, low, high, 2 * self.reach)

    def _worth(self, moves: Array, seen: Array, picked: Array, sizes: Array) -> tuple[Array, Array]:
        """Of these moves with the options picked, and with each other option in their place."""
        inputs = np.hstack([moves, seen])
        outputs = self.unit * np.mean([critic.outputs(inputs) for critic in self.critics], axis=0)
        scores = outputs[:, 1:]
        own = np.take_along_axis(scores, picked + np.cumsum(sizes) - sizes, axis=1)
        worth = self.level + outputs[:, 0] + own.sum(axis=1)
        return worth, worth[:, None] + scores - np.repeat(own, sizes, axis=1)
