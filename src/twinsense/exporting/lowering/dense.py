"""`NetworkRule`: its actor alone, and of that only the logits and the means."""

import numpy as np

from twinsense.exporting.lowering.heads import Decision, Heads
from twinsense.exporting.lowering.layers import Layer
from twinsense.exporting.values import Axis, Value, apply, literal, table, tanh
from twinsense.formats.dense import FARTHEST_INPUT, LEAST_VARIANCE, NetworkRule


def inputs(rule: NetworkRule) -> list[int]:
    """The readings that `decide` takes."""
    return [each.sensor for each in rule.inputs]


def decide(rule: NetworkRule, readings: Value, used: Axis, heads: Heads) -> Decision:
    """`readings` lie along `used`. Only a rule that needs a guide takes one."""
    smooth = heads.stored.continuous
    stepped = np.repeat(~smooth, heads.stored.sizes)
    logits, means = int(stepped.sum()), int(smooth.sum())
    mean_of = np.maximum(np.cumsum(smooth) - 1, 0)  # each head's place among the continuous ones
    first, *middle, last = rule.actor.layers

    layer, origins, span = Layer("layer_1", first.weights[means:], first.bias), literal(0.0), 1.0
    if rule.guided:
        origins, span = (heads.guide() * 2 - 1).kept("origins"), 2 * rule.reach
        guiding = first.weights[mean_of] * smooth[:, None]
        layer.bias = Layer("guiding", guiding, first.bias, layer.axis).of(origins, heads.axis)
    centres = table("centre", [each.centre for each in rule.inputs], used)
    scaled = (readings - centres) * table("scale", [each.scale for each in rule.inputs], used)
    categories = np.array([each.categories for each in rule.inputs], int)
    widths, scaled = np.maximum(categories, 1), scaled.clip(-FARTHEST_INPUT, FARTHEST_INPUT)
    sums = layer.of_readings(readings, scaled, used, categories > 0, np.cumsum(widths) - widths)

    wanted = slice(logits + means)
    rest = [(each.weights, each.bias) for each in middle]
    for depth, parts in enumerate([*rest, (last.weights[:, wanted], last.bias[wanted])], 2):
        below, layer = layer, Layer(f"layer_{depth}", *parts)
        sums = layer.of(_rectified(sums, below), below.axis)
    moves = tanh(sums.at(layer.axis, heads.each("mean_at", logits + mean_of)))
    options = heads.best(sums, layer.axis, np.maximum(np.cumsum(stepped) - 1, 0))
    return Decision(options, (origins + moves * span + 1) / 2)


def _rectified(sums: Value, layer: Layer) -> Value:
    unit = layer.axis
    centred = sums - (sums.sum(unit) / unit.size).kept(f"{layer.name}_mean")
    variance = (centred * centred).sum(unit) / unit.size
    gain = (1 / apply("sqrt", variance + LEAST_VARIANCE)).kept(f"{layer.name}_gain")
    return (centred.clip(0.0) * gain).called("activity")
