"""Between the networks' layout in memory and the checkpoint format's records."""

from twinsense.agents.default.networks.learner import NetworkLearner
from twinsense.agents.keeper import Keeper, fill
from twinsense.errors import CheckpointError
from twinsense.formats.dense import Input, NetworkRule
from twinsense.formats.policy import Rule
from twinsense.storage import Arrays

IN_THE_RULE = (".trailing", "policy.level", "policy.unit", "policy.guided")


class NetworkKeeper(Keeper):
    """The rule is the trailing weights of the inputs in use. The others are always 0."""

    learner: NetworkLearner

    def rule(self) -> NetworkRule:
        """Its arrays are views of the networks' own."""
        policy, inputs = self.learner.policy, self.learner.policy.inputs
        return NetworkRule(
            leash=policy.leash.stored(),
            inputs=tuple(
                Input(
                    sensor=sensor,
                    categories=int(inputs.categories[sensor]),
                    centre=float(inputs.centres[sensor]),
                    scale=float(inputs.scales[sensor]),
                )
                for sensor in inputs.in_use[: inputs.used].tolist()
            ),
            actor=policy.actor.stored(policy.layout.origins),
            critics=(policy.critic.stored(), policy.rival.stored()),
            level=policy.level,
            unit=policy.unit,
            reach=policy.leash.widest,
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
        policy.leash.adopt(rule.leash)
        fill(*(each.describe("policy.rule")[1] for each in (self.rule(), rule)))
