"""`EnergyRule`: the actors of `twin-net`, `energy-ac` and `cacla`, without their critic."""

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.exporting.lowering.heads import Decision, Heads
from twinsense.exporting.lowering.layers import Layer
from twinsense.exporting.values import Axis, Value, apply, counter, join, literal, table, where
from twinsense.formats.networks import Network, Perceptron
from twinsense.formats.papers import EnergyRule

STEEPEST = 80.0  # exp of more would overflow single precision


def inputs(rule: EnergyRule) -> list[int]:
    """The readings that `decide` takes: all of them."""
    if not isinstance(rule.actor, Perceptron):
        raise TwinsenseError("only a perceptron actor can be exported; train the usual one")
    return list(range(len(rule.actor.inputs.origin)))


def decide(rule: EnergyRule, readings: Value, used: Axis, heads: Heads) -> Decision:
    """`readings` lie along `used`."""
    sizes, bits = heads.stored.sizes, rule.energy == "bits"
    output = Axis("output", len(sizes) if bits else int(sizes.sum()))

    def scores(name: str, network: Network) -> Value:
        logits = _logits(name, network, readings, used, output)
        if rule.energy != "one-of-k":
            return logits
        # log(mu / (1 - mu)) is the logit less the log-sum-exp of its head's others.
        rival, head = Axis("rival", output.size), np.repeat(np.arange(len(sizes)), sizes)
        own = table("head_of", head, output)
        itself = counter(output).equals(counter(rival))
        competes = own.equals(own.at(output, counter(rival))) & ~itself
        others = where(competes, logits.at(output, counter(rival)), -1e20)
        top = others.fold("maximum", [rival], -1e20).called("top_rival")
        return logits - top - apply("log", apply("exp", (others - top).clip(-STEEPEST)).sum(rival))

    total = scores("actor", rule.actor)
    if rule.aversive:
        total -= scores("aversive", rule.aversive)
    total = (total * float(rule.beta > 0)).kept("merits")
    if not bits:
        return Decision(heads.best(total, output, np.arange(output.size)))
    joined, along = join("scores", (literal(0.0), Axis("off", 1)), (total, output))
    return Decision(heads.best(joined, along, np.kron(1 + np.arange(output.size), [0, 1])))


def _logits(name: str, network: Network, readings: Value, used: Axis, output: Axis) -> Value:
    assert isinstance(network, Perceptron)
    units = network.inputs
    scaled = (readings - table("origin", units.origin, used)) * table("scale", units.scale, used)
    layer = Layer(name, network.hidden_weights, network.hidden_bias)
    hidden = layer.of_readings(
        readings, scaled.clip(-1, 1), used, units.categorical, units.first_unit
    )
    activity = (1 / (apply("exp", (0 - hidden).clip(high=STEEPEST)) + 1)).called("activity")
    last = Layer(f"{name}_out", network.output_weights.T, network.output_bias, output)
    return last.of(activity, layer.axis)
