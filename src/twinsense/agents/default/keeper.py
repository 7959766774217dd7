"""Between the default learner's layout in memory and the checkpoint format's tables."""

import numpy as np

from twinsense.agents.default.learner import DefaultLearner
from twinsense.agents.default.selection import FIRST_REVIEW
from twinsense.agents.keeper import Keeper, fill
from twinsense.approximators.pairs.tables import COARSE, FINE, NOBODY, PAIRED_CATEGORIES
from twinsense.errors import CheckpointError
from twinsense.formats.experience import Experience
from twinsense.formats.format_1 import with_stuck_sensors_spread
from twinsense.formats.policy import Rule
from twinsense.formats.records import Array
from twinsense.formats.tables import KNOTS, Pair, Single, TableRule
from twinsense.storage import Arrays

IN_THE_RULE = (
    "model.weights",
    "model.hidden_weights",
    "model.tables.in_use",
    "model.tables.used",
    "model.tables.resting",
    "pace.beta",
)
GRACE = 4  # reviews, for which a learner with no state keeps every sensor that it was given


class TableKeeper(Keeper):
    """Rows that are not in use are cleared before they next are, so need no keeping."""

    learner: DefaultLearner

    def rule(self) -> TableRule:
        return with_stuck_sensors_spread(self._views())

    def state(self) -> Arrays:
        saved = self.learner.saved()
        return {name: array for name, array in saved.items() if name not in IN_THE_RULE}

    def adopt(self, rule: Rule) -> None:
        model, tables = self.learner.model, self.learner.model.tables
        if not isinstance(rule, TableRule):
            raise CheckpointError(f"its policy is of the kind {rule.kind!r}, not 'tables'")
        self.learner.pace.beta, tables.used = rule.beta, len(rule.singles)
        for place, single in enumerate(rule.singles):
            tables.in_use[place] = sensor = single.sensor
            tables.resting[sensor] = np.nan if single.resting is None else single.resting
            if single.knots is not None:
                tables.low[sensor], tables.high[sensor] = single.knots[[0, -1]]
        for slot, pair in zip(self._linked_slots(), rule.pairs, strict=True):
            tables.partners[slot] = pair.first, pair.second
        views = self._views()
        fill(*(each.describe("policy.rule")[1] for each in (views, rule)))
        model.weights[0, : len(views.bias)] = views.bias / self._bias_strength
        model.hidden_weights[0] = views.hidden_bias / self._bias_strength

    def start_from(self, rule: Rule, experience: Experience, steps: int) -> None:
        learner = self.learner
        tables, pace, horizon = learner.model.tables, learner.pace, learner.horizon
        if len(experience.readings):
            tables.low[:], tables.high[:] = experience.readings.min(0), experience.readings.max(0)
        tables.partners[: len(getattr(rule, "pairs", ()))] = 0
        self.adopt(rule)
        self._remember(experience)
        horizon.steps, horizon.discount = steps, experience.discount
        if steps < FIRST_REVIEW:
            return
        pace.set_for(horizon)
        learner.model.hidden_step, pace.errors = pace.hidden_step, steps
        if pace.beta:  # the errors' size that `Pace.record` would have got it from
            pace.error_size = pace.long_error_size = 1 / (1.1 * pace.exploration * pace.beta)
        selector = learner.selector
        selector.reviews, selector.next_review = 1, steps + FIRST_REVIEW
        selector.leases[:] = GRACE
        if tables.is_sound():
            selector.matchmaker.influence[:] = learner.relevance()

    def _remember(self, experience: Experience) -> None:
        memory = self.learner.memory
        for step, follows in enumerate(experience.follows):
            goes_on = step and follows == step - 1
            here = (
                memory.at(memory.written - 1) if goes_on else memory.add(experience.readings[step])
            )
            memory.acted[here] = True
            for name in ("choices", "probabilities", "rewards", "terminated"):
                getattr(memory, name)[here] = getattr(experience, name)[step]
            if not experience.terminated[step]:
                memory.add(experience.next_readings[step])
            self.learner.horizon.record(experience.rewards[step], experience.terminated[step])

    @property
    def _bias_strength(self) -> np.float64:
        """Its product with a weight is exact in double precision, and so can be undone."""
        return np.float64(np.float32(self.learner.model.tables.bias))

    def _linked_slots(self) -> list[int]:
        return np.flatnonzero(self.learner.model.tables.partners[:, 0] != NOBODY).tolist()

    def _views(self) -> TableRule:
        """The rule, with the model's own rows as its tables."""
        model, tables = self.learner.model, self.learner.model.tables
        weights = model.weights[:, : len(self.learner.outputs)]

        def table(source: Array, start: int, *shape: int) -> Array:
            return source[start : start + np.prod(shape)].reshape(*shape, source.shape[1])

        def single(sensor: int) -> Single:
            rows = list(zip(tables.single_row[:, sensor], tables.knots[:, sensor], strict=True))
            low, high, resting = tables.low[sensor], tables.high[sensor], tables.resting[sensor]
            knots = np.minimum(np.linspace(low, high, KNOTS), high)
            return Single(
                sensor=sensor,
                knots=None if tables.categories[sensor] else knots,
                resting=None if np.isnan(resting) else float(resting),
                coarse=table(weights, *rows[COARSE]),
                fine=table(weights, *rows[FINE]),
                to_hidden=table(model.hidden_weights, *rows[COARSE]),
            )

        def pair(slot: int) -> Pair:
            first, second = tables.partners[slot].tolist()
            sides = np.minimum(tables.knots[:, [first, second]], PAIRED_CATEGORIES)
            return Pair(
                first=first,
                second=second,
                coarse=table(weights, tables.pair_row[COARSE, slot], *sides[COARSE]),
                fine=table(weights, tables.pair_row[FINE, slot], *sides[FINE]),
            )

        return TableRule(
            beta=self.learner.pace.beta,
            bias=self._bias_strength * weights[0],
            singles=tuple(map(single, tables.in_use[: tables.used].tolist())),
            pairs=tuple(map(pair, self._linked_slots())),
            hidden_bias=self._bias_strength * model.hidden_weights[0],
            from_hidden=weights[len(weights) - len(model.hidden) :],
        )
