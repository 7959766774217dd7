"""The rule of the agent `default` for continuous actions: an actor and its two critics."""

import math
from typing import Annotated

import numpy as np

from twinsense.formats.policy import Leeway, Rule, StoredActions, Verdict, boltzmann, by_head
from twinsense.formats.records import Array, Record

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


class NetworkRule(Rule, kind="networks"):
    """A continuous head's position runs from -1 to 1. It is its origin + span x move, bounded.

    The origin is 0 and the span 1, or with a guide its position and 2 x `reach`.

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
    guided: bool  # whether it needs a guide; if not, it follows one that it is given

    def judge(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Verdict:
        """Q is for one head at one of its options, with the others at their most likely."""
        smooth, sizes = actions.continuous, actions.sizes[~actions.continuous]
        marks = np.repeat(smooth, actions.sizes)
        low, high = (2 * side[:, smooth] - 1 for side in (leeway.low, leeway.high))
        origins, span = np.zeros_like(low), 1.0
        if leeway.guide is not None:
            origins, span = 2 * leeway.guide[:, smooth] - 1, 2 * self.reach
        seen = np.hstack([origins, *(each.columns(readings) for each in self.inputs)])
        outputs = self.actor.outputs(seen) * (self.guided or leeway.guide is None)
        logits, means, widths = np.split(outputs, np.cumsum([sizes.sum(), smooth.sum()]), axis=1)
        positions = np.clip(origins + span * np.tanh(means), low, high)

        def criticise(positions: Array) -> Array:
            inputs = np.hstack([(positions - origins) / (span or 1), seen])
            return np.asarray(np.mean([critic.outputs(inputs) for critic in self.critics], axis=0))

        choices, probabilities = np.zeros_like(leeway.low), np.zeros(leeway.mask.shape)
        choices[:, smooth], q = (positions + 1) / 2, np.zeros(leeway.mask.shape)
        values, scores = np.split(criticise(positions), [1], axis=1)
        taken = np.zeros((len(readings), 0), int)
        if len(sizes):
            probabilities[:, ~marks], picked = boltzmann(logits, leeway.mask[:, ~marks], sizes, 1)
            choices[:, ~smooth], taken = picked, picked + np.cumsum(sizes) - sizes
        best = np.take_along_axis(scores, taken, axis=1)
        values = values + best.sum(axis=1, keepdims=True)
        q[:, ~marks] = values + scores - np.repeat(best, sizes, axis=1)

        tables = (by_head(table, actions.sizes) for table in (q, probabilities))
        own = (
            pair
            for pair, is_smooth in zip(zip(*tables, strict=True), smooth, strict=True)
            if is_smooth
        )
        for index, (worths, chances) in enumerate(own):
            points = np.linspace(-1, 1, worths.shape[1])
            for mark, point in enumerate(points):
                there = criticise(np.where(np.arange(means.shape[1]) == index, point, positions))
                worths[:, mark] = there[:, 0] + np.take_along_axis(there[:, 1:], taken, 1).sum(1)
            edges, column = (points[1:] + points[:-1]) / 2, (slice(None), [index])
            below = _below(
                (edges - origins[column]) / (span or 1e-300), means[column], widths[column]
            )
            below = np.where(edges <= low[column], 0, np.where(edges > high[column], 1, below))
            chances[:] = np.diff(below, prepend=0, append=1)
        values, q = self.level + self.unit * values[:, 0], self.level + self.unit * q
        return Verdict(values, q, probabilities, choices)


def _below(moves: Array, means: Array, log_widths: Array) -> Array:
    """The chance of a lower move."""
    with np.errstate(divide="ignore"):
        draws = np.arctanh(np.clip(moves, -1, 1))
    deviations = (draws - means) / np.exp(np.clip(log_widths, *LOG_WIDTHS))
    return np.asarray(np.vectorize(math.erfc)(-deviations / math.sqrt(2)) / 2)
