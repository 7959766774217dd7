"""Between the tables' layout in memory and the checkpoint format's records."""

import dataclasses

import numpy as np

from twinsense.agents.default.tables.learner import TableLearner
from twinsense.agents.default.tables.succession import take_over
from twinsense.agents.keeper import Keeper, fill
from twinsense.approximators.pairs import TRAILING
from twinsense.approximators.pairs.tables import COARSE, FINE, NOBODY, PAIRED_CATEGORIES
from twinsense.errors import CheckpointError
from twinsense.formats.experience import Experience
from twinsense.formats.policy import Rule
from twinsense.formats.records import Array
from twinsense.formats.tables import Flags, Pair, Single, TableRule, couples
from twinsense.storage import Arrays

IN_THE_RULE = {
    "policy.level",
    "policy.unit",
    "policy.beta",
    *(f"policy.model.trailing_hidden.{name}" for name in ("inward", "outward")),
    *(f"policy.model.tables.{name}" for name in ("knots", "resting", "in_use", "is_used", "used")),
    "policy.model.tables.flags",
    "policy.model.tables.flagged",
}


class TableKeeper(Keeper):
    """The rule has the trailing weights.

    Its rows that are not in use are cleared before they next are, so need no keeping.
    """

    learner: TableLearner

    def rule(self) -> TableRule:
        """Its tables are views of the model's own rows."""
        policy = self.learner.policy
        tables, hidden = policy.model.tables, policy.model.trailing_hidden
        outputs = 1 + policy.alternatives
        weights = policy.model.weights[:, TRAILING, :outputs]

        def table(source: Array, start: int, *shape: int) -> Array:
            return source[start : start + np.prod(shape)].reshape(*shape, source.shape[1])

        def single(sensor: int) -> Single:
            rows = list(zip(tables.single_row[:, sensor], tables.length[:, sensor], strict=True))
            return Single(
                sensor=sensor,
                knots=None if tables.categories[sensor] else tables.knots[sensor],
                resting=None if np.isnan(tables.resting[sensor]) else float(tables.resting[sensor]),
                coarse=table(weights, *rows[COARSE]),
                fine=table(weights, *rows[FINE]),
                to_hidden=table(hidden.inward, *rows[COARSE]),
            )

        def pair(slot: int) -> Pair:
            first, second = tables.partners[slot].tolist()
            sides = np.minimum(tables.length[:, [first, second]], PAIRED_CATEGORIES)
            return Pair(
                first=first,
                second=second,
                coarse=table(weights, tables.pair_row[COARSE, slot], *sides[COARSE]),
                fine=table(weights, tables.pair_row[FINE, slot], *sides[FINE]),
            )

        flags = tables.flags[: tables.flagged].tolist()
        return TableRule(
            leash=policy.leash.stored(),
            level=policy.level,
            unit=policy.unit,
            beta=policy.beta,
            bias=weights[0],
            singles=tuple(map(single, tables.in_use[: tables.used].tolist())),
            pairs=tuple(map(pair, self._linked_slots())),
            flags=Flags(
                sensors=tuple(None if flag == NOBODY else flag for flag in flags),
                rows=table(weights, tables.couple_row, couples(len(flags))),
            ),
            hidden_bias=hidden.inward[0],
            from_hidden=hidden.outward[:, :outputs],
        )

    def state(self) -> Arrays:
        saved = self.learner.saved()
        saved["policy.model.weights"] = saved["policy.model.weights"][:, :TRAILING]
        return {name: array for name, array in saved.items() if name not in IN_THE_RULE}

    def adopt(self, rule: Rule) -> None:
        policy, tables = self.learner.policy, self.learner.policy.model.tables
        if not isinstance(rule, TableRule):
            raise CheckpointError(f"its policy is of the kind {rule.kind!r}, not 'tables'")
        policy.level, policy.unit, policy.beta = rule.level, rule.unit, rule.beta
        policy.leash.adopt(rule.leash)
        tables.used = len(rule.singles)
        for place, single in enumerate(rule.singles):
            tables.in_use[place], tables.is_used[single.sensor] = single.sensor, True
            tables.resting[single.sensor] = np.nan if single.resting is None else single.resting
        for slot, pair in zip(self._linked_slots(), rule.pairs, strict=True):
            tables.partners[slot] = pair.first, pair.second
        tables.flagged = len(rule.flags.sensors)
        for place, flag in enumerate(rule.flags.sensors):
            tables.flags[place] = NOBODY if flag is None else flag
        rule = dataclasses.replace(rule, leash=policy.leash.stored())
        fill(*(each.describe("policy.rule")[1] for each in (self.rule(), rule)))

    def start_from(self, rule: Rule, experience: Experience, steps: int) -> None:
        self.learner.policy.model.tables.partners[: len(getattr(rule, "pairs", ()))] = 0
        self.adopt(rule)
        take_over(self.learner, experience, steps)

    def _linked_slots(self) -> list[int]:
        partners = self.learner.policy.model.tables.partners
        return np.flatnonzero(partners[:, 0] != NOBODY).tolist()
