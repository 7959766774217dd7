"""`NetworkRule`: its actor alone, and of that only the logits and the means."""

from collections.abc import Sequence

import numpy as np

from twinsense.exporting.lowering.heads import Decision, Heads
from twinsense.exporting.lowering.layers import Layer
from twinsense.exporting.values import Axis, Value, apply, literal, table, tanh
from twinsense.formats.dense import FARTHEST_INPUT, LEAST_VARIANCE, Affine, Input, NetworkRule


def inputs(rule: NetworkRule) -> list[int]:
    """The readings that `decide` takes."""
    return [each.sensor for each in rule.inputs]


def decide(rule: NetworkRule, readings: Value, used: Axis, heads: Heads) -> Decision:
    """`readings` lie along `used`."""
    smooth = heads.stored.continuous
    stepped = np.repeat(~smooth, heads.stored.sizes)
    logits, means = int(stepped.sum()), int(smooth.sum())
    mean_of = np.maximum(np.cumsum(smooth) - 1, 0)  # each head's place among the continuous ones
    first, *middle, last = rule.actor.layers
    last = Affine(weights=last.weights[:, : logits + means], bias=last.bias[: logits + means])

    layer, origins, span = Layer("actor", first.weights[means:], first.bias), literal(0.0), 1.0
    if heads.advice:
        origins, span = (heads.advice.guide * 2 - 1).kept("origins"), 2 * rule.reach
        guiding = first.weights[mean_of] * smooth[:, None]
        layer.bias = Layer("guiding", guiding, first.bias, layer.axis).of(origins, heads.axis)
    outputs, output = network(layer, [*middle, last], rule.inputs, readings, used)
    outputs *= float(rule.guided or not heads.advice)
    moves = tanh(outputs.at(output, heads.each("mean_at", logits + mean_of)))
    options = heads.best(outputs, output, np.maximum(np.cumsum(stepped) - 1, 0))
    return Decision(options, (origins + moves * span + 1) / 2)


def network(
    first: Layer, later: Sequence[Affine], inputs: Sequence[Input], readings: Value, used: Axis
) -> tuple[Value, Axis]:
    """A `DenseNetwork`'s outputs, and their axis."""
    centres = table("centre", [each.centre for each in inputs], used)
    scaled = (readings - centres) * table("scale", [each.scale for each in inputs], used)
    categories = np.array([each.categories for each in inputs], int)
    widths, scaled = np.maximum(categories, 1), scaled.clip(-FARTHEST_INPUT, FARTHEST_INPUT)
    layer = first
    sums = first.of_readings(readings, scaled, used, categories > 0, np.cumsum(widths) - widths)
    for depth, affine in enumerate(later, 2):
        below, layer = layer, Layer(f"{first.name}_{depth}", affine.weights, affine.bias)
        sums = layer.of(_rectified(sums, below), below.axis)
    return sums, layer.axis


def _rectified(sums: Value, layer: Layer) -> Value:
    unit = layer.axis
    centred = sums - (sums.sum(unit) / unit.size).kept(f"{layer.name}_mean")
    variance = (centred * centred).sum(unit) / unit.size
    gain = (1 / apply("sqrt", variance + LEAST_VARIANCE)).kept(f"{layer.name}_gain")
    return (centred.clip(0.0) * gain).called("activity")
