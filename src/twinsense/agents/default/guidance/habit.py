"""A log's controller, compiled. `formats.guidance.Habit` states what this computes."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.heads import Heads
from twinsense.approximators.dense import Dense
from twinsense.errors import CheckpointError
from twinsense.formats import guidance
from twinsense.formats.dense import Affine
from twinsense.jit import Bools, Floats, Ints, Singles, State, kernel

UNITS = 64  # in each of a network's hidden layers


class Habit(State):
    """It never changes, so is saved as its record."""

    heads: Heads
    ordered: Bools  # (heads,)
    places: Ints  # (heads,), of each one's first output
    inputs: Inputs
    linear: Floats  # (1 + inputs, outputs)
    network: Dense
    has_network: bool
    low: Floats  # (heads,)
    high: Floats
    spreads: Floats
    seen: Singles  # (1 + inputs,)
    outputs: Floats

    @classmethod
    def of(cls, stored: guidance.Habit, heads: Heads, ordered: Bools, categories: Ints) -> Self:
        """Raises if it does not fit these heads and readings."""
        sensors = [each.sensor for each in stored.inputs]
        width = sum(max(each.categories, 1) for each in stored.inputs)
        places, count = output_places(heads, ordered)
        layers = [stored.linear, *(stored.network.layers if stored.network else ())]
        shapes = [(width, count)]
        shapes += [(width, UNITS), (UNITS, UNITS), (UNITS, count)] * bool(stored.network)
        limits = stored.low, stored.high, stored.spreads
        if not (
            len(set(sensors) & set(range(len(categories)))) == len(sensors)
            and all(each.categories == categories[each.sensor] for each in stored.inputs)
            and len(layers) == len(shapes)
            and all(map(_is_sound, layers, shapes))
            and all(each.shape == (heads.count,) for each in limits)
            and all(np.all((each >= 0) & (each <= 1)) for each in limits)
            and min(stored.spreads.min(), stored.steps) > 0
        ):
            raise CheckpointError("its habit does not fit its sensors and actions")
        inputs = Inputs.of(categories)
        inputs.used, inputs.in_use[: len(sensors)] = len(sensors), sensors
        for each in stored.inputs:
            inputs.centres[each.sensor], inputs.scales[each.sensor] = each.centre, each.scale
        linear, *deep = (np.vstack([each.bias, each.weights]) for each in layers)
        network = new_network(width, count, np.random.default_rng(0))
        own = network.first, network.second, network.last
        for layer, weights in zip(own, deep, strict=False):
            layer.trailing[: len(weights), : weights.shape[1]] = weights
        low, high, spreads = np.array(limits, float)
        return cls(
            heads=heads,
            ordered=ordered,
            places=places,
            inputs=inputs,
            linear=np.ascontiguousarray(linear, float),
            network=network,
            has_network=bool(deep),
            low=low,
            high=high,
            spreads=spreads,
            seen=np.ones(1 + width, np.float32),
            outputs=np.zeros(count),
        )

    @kernel
    def advise(self, readings: Floats, guide: Ints, support: Floats) -> None:
        """Fill in each head's likeliest choice, and each option's chance over the likeliest's."""
        self.compute(readings)
        for head in range(self.heads.count):
            options, place = self.heads.span(head), self.places[head]
            mean = min(max(self.outputs[place], self.low[head]), self.high[head])
            best, highest = options.start, self.heads.highest[head]
            for level, option in enumerate(options):
                if self.ordered[head]:
                    miss = (level / max(len(options) - 1, 1) - mean) / self.spreads[head]
                    support[option] = -(miss**2) / 2
                else:
                    support[option] = self.outputs[place + level]
                best = option if support[option] > support[best] else best
            top = support[best]
            for option in options:
                support[option] = math.exp(support[option] - top)
            guide[head] = best - options.start
            if self.heads.continuous[head]:
                guide[head] = min(int(mean * highest + 0.5), highest)

    @kernel
    def compute(self, readings: Floats) -> None:
        outputs = self.outputs
        self.inputs.write(readings, self.seen[1:])
        if self.has_network:
            self.network.answer(self.seen)
        for output in range(len(outputs)):
            outputs[output] = self.network.answers[output]
        for row, value in enumerate(self.seen):
            for output in range(len(outputs)):
                outputs[output] += value * self.linear[row, output]


def output_places(heads: Heads, ordered: Bools) -> tuple[Ints, int]:
    """Where each head's outputs start, and how many there are in all."""
    counts, order = np.where(ordered, 1, heads.sizes), np.argsort(ordered, kind="stable")
    places = np.zeros(heads.count, np.int64)
    places[order] = np.cumsum(counts[order]) - counts[order]
    return places, int(counts.sum())


def new_network(inputs: int, outputs: int, source: np.random.Generator) -> Dense:
    """One whose outputs are 0. Its units start near linear in many inputs, and bent in few."""
    start = source.normal(0, 1 / (1 + inputs) ** 0.5, (1 + inputs, UNITS))
    start[0] = source.normal(0, 1, UNITS)
    return Dense.of(start.astype(np.float32), 1 + inputs, outputs, source)


def _is_sound(layer: Affine, shape: tuple[int, int]) -> bool:
    fits = (layer.weights.shape, layer.bias.shape) == (shape, shape[1:])
    return fits and math.isfinite(layer.weights.sum() + layer.bias.sum())
