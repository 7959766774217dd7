"""The policies of the papers' agents, as the checkpoint format describes them."""

import contextlib
from typing import Any, Literal

from twinsense.agents.keeper import Keeper
from twinsense.agents.papers import energies
from twinsense.agents.papers.actor_critic import Boltzmann, SingleActor, TwinActor
from twinsense.agents.papers.q_learning import EpsilonGreedy
from twinsense.approximators.axes import Axes
from twinsense.approximators.inputs import Inputs
from twinsense.approximators.linear import Linear
from twinsense.approximators.mlp import Mlp
from twinsense.approximators.rbf import Rbf
from twinsense.approximators.sdnn.network import Sdnn
from twinsense.formats import networks
from twinsense.formats.papers import EnergyRule, GreedyRule
from twinsense.formats.policy import Rule

ENERGIES: dict[type, Literal["bits", "categorical", "one-of-k"]] = {
    energies.Bits: "bits",
    energies.Categorical: "categorical",
    energies.OneOfK: "one-of-k",
}


class _UnknownPartError(Exception):
    """A part is the user's. Even a subclass of one of ours can compute anything."""


class PapersKeeper(Keeper):
    """There is a rule only if every part of the policy is one of the package's."""

    def rule(self) -> Rule | None:
        with contextlib.suppress(_UnknownPartError):
            return _rule(self.learner.acting_policy())
        return None


def _rule(policy: Any) -> Rule:
    if type(policy) is EpsilonGreedy:
        return GreedyRule(q=_network(policy.q), epsilon=policy.epsilon)
    if type(policy) is not Boltzmann:
        raise _UnknownPartError
    actor = policy.actor
    if type(actor) is TwinActor:
        net, aversive = actor.appetitive, _network(actor.aversive.network)
    elif type(actor) is SingleActor:
        net, aversive = actor.net, None
    else:
        raise _UnknownPartError
    if type(net.energy) not in ENERGIES:
        raise _UnknownPartError
    return EnergyRule(
        critic=_network(policy.critic),
        actor=_network(net.network),
        aversive=aversive,
        energy=ENERGIES[type(net.energy)],
        beta=policy.beta,
    )


def _network(model: Any) -> networks.Network:
    if type(model) is Linear:
        return networks.LinearNetwork(
            inputs=_inputs(model.inputs), constant=model.constant, weights=model.weights
        )
    if type(model) is Mlp:
        return networks.Perceptron(
            inputs=_inputs(model.inputs),
            hidden_weights=model.hidden_weights,
            hidden_bias=model.hidden_bias,
            output_weights=model.output_weights,
            output_bias=model.output_bias,
        )
    if type(model) is Rbf:
        return networks.Gaussians(
            grid=_grid(model.axes),
            categorical=model.categorical,
            sigma=model.sigma,
            cutoff=model.cutoff,
            weights=model.weights,
        )
    if type(model) is Sdnn:
        layer, weights = model.layer, model.synapses.weights
        return networks.Desensitized(
            grid=_grid(layer.axes),
            elements=(weights.shape[1] - 1) // len(layer.pairs),
            patterns=layer.patterns,
            first_pattern=layer.first_pattern[:-1],
            gates=layer.gates,
            first_gate=layer.first_gate[:-1],
            carrier=layer.pairs[:, 0],
            context=layer.pairs[:, 1],
            weights=weights.reshape(-1, model.units, weights.shape[1]),
            lowest=model.lowest,
            resolution=model.resolution,
        )
    raise _UnknownPartError


def _inputs(inputs: Inputs) -> networks.InputUnits:
    return networks.InputUnits(
        first_unit=inputs.first_unit,
        categorical=inputs.categorical,
        origin=inputs.origin,
        scale=inputs.scale,
    )


def _grid(axes: Axes) -> networks.Grid:
    return networks.Grid(points=axes.points, ring=axes.ring, origin=axes.origin, scale=axes.scale)
