"""Between the networks' layout in memory and the checkpoint format's records."""

from twinsense.agents.default.networks.learner import NetworkLearner
from twinsense.agents.keeper import Keeper, fill
from twinsense.approximators.dense import Dense
from twinsense.approximators.dense.layer import Layer
from twinsense.errors import CheckpointError
from twinsense.formats.dense import Affine, DenseNetwork, Input, NetworkRule
from twinsense.formats.policy import Rule
from twinsense.storage import Arrays

IN_THE_RULE = (".trailing", "policy.level", "policy.unit", "policy.guided")


class NetworkKeeper(Keeper):
    """The rule is the trailing weights. The rest of them meets only inputs of 0."""

    learner: NetworkLearner

    def rule(self) -> NetworkRule:
        """Its arrays are views of the networks' own."""
        policy, inputs = self.learner.policy, self.learner.policy.inputs
        return NetworkRule(
            inputs=tuple(
                Input(
                    sensor=sensor,
                    categories=int(inputs.categories[sensor]),
                    centre=float(inputs.centres[sensor]),
                    scale=float(inputs.scales[sensor]),
                )
                for sensor in inputs.in_use[: inputs.used].tolist()
            ),
            actor=stored(policy.actor, policy.layout.origins),
            critics=(stored(policy.critic), stored(policy.rival)),
            level=policy.level,
            unit=policy.unit,
            reach=policy.reach,
            guided=policy.guided,
        )

    def state(self) -> Arrays:
        saved = self.learner.saved()
        return {name: array for name, array in saved.items() if not name.endswith(IN_THE_RULE)}

    def adopt(self, rule: Rule) -> None:
        policy = self.learner.policy
        if not isinstance(rule, NetworkRule):
            raise CheckpointError(f"its policy is of the kind {rule.kind!r}, not 'networks'")
        policy.level, policy.unit, policy.guided = rule.level, rule.unit, rule.guided
        fill(*(each.describe("policy.rule")[1] for each in (self.rule(), rule)))


def stored(network: Dense, first_input: int = 1) -> DenseNetwork:
    """Views of its trailing weights, from this input on."""

    def affine(layer: Layer, start: int = 1) -> Affine:
        weights = layer.trailing[: layer.inputs, : layer.outputs]
        return Affine(weights=weights[start:], bias=weights[0])

    layers = affine(network.first, first_input), affine(network.second), affine(network.last)
    return DenseNetwork(layers=layers)
