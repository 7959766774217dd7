"""How the tables' learner is put together."""

import math

import numpy as np

from twinsense.agents.default.guidance.chaperone import Chaperone
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.plan import Plan
from twinsense.agents.default.tables.learner import Sweep, TableLearner
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tables.update import Update
from twinsense.agents.default.tables.wiring import TableWiring
from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.tables import COUPLES, GROUPS, PAIRS
from twinsense.approximators.pairs.trailing import Trailing
from twinsense.jit import Ints


class TablePlan(Plan):
    """For actions with no continuous part."""

    USUAL_MEMORY = 16_384

    def build(self, source: np.random.Generator) -> TableLearner:
        settings, tuning, rows = self.settings, self.tuning, self.rows
        priors = np.ones(GROUPS)
        priors[PAIRS:] = tuning.pair_prior
        priors[COUPLES] *= 2  # they stand for both a coarse table and a fine one
        model = Pairs.of(*self._model_size(), priors)
        leash = self._leash(model.tables)
        policy, heads = TablePolicy.of(model, leash, tuning), leash.heads
        pace = Pace(restless=settings.fading, tuning=tuning)
        short_of_pairs = math.comb(self.sensors.count, 2) > settings.pairs
        return TableLearner(
            heads=heads,
            policy=policy,
            memory=Memory.of(rows, self.categories, heads),
            chaperone=Chaperone.of(leash, rows),
            rewards=self._rewards(),
            pace=pace,
            selector=self._selector(TableWiring.of(model), heads, short_of_pairs),
            sweep=Sweep(later=np.zeros(2)),
            trailing=Trailing(),
            replays=settings.replays,
            update=Update.of(policy, pace, self.actions.ordered, rows / self.USUAL_MEMORY),
            aside=Sweep(later=np.zeros(2)),
        )

    def model_bytes(self) -> int:
        return Pairs.nbytes(*self._model_size())

    def _model_size(self) -> tuple[Ints, int, int, int]:
        """The readings' categories, and the counts of outputs, pair slots and hidden units."""
        pairs = min(self.settings.pairs, math.comb(len(self.categories), 2))
        usual_units = 64 if len(self.actions.sizes) > 8 else 32
        units = usual_units if self.settings.hidden is None else self.settings.hidden
        return self.categories, 1 + self.actions.options, pairs, units
