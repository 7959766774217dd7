"""The settings of a pairs model, and how one is put together."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinsense.approximators.base import Plan
from twinsense.approximators.pairs import rewiring
from twinsense.approximators.pairs.model import GROUPS, Pairs
from twinsense.approximators.pairs.tables import (
    COARSE,
    FINE,
    INTERVALS,
    Features,
    Tables,
    table_sizes,
)
from twinsense.jit.simd import aligned_zeros, padded
from twinsense.random import Random
from twinsense.spaces.sensors import Sensors


class Shares(NamedTuple):
    """How a change in an output is divided among the groups of features."""

    coarse: float = 1.0
    fine: float = 1.0
    coarse_pairs: float = 1.0
    fine_pairs: float = 1.0
    hidden: float = 1.0


EVEN = Shares()


@dataclass(frozen=True)
class PairsPlan(Plan):
    """The first output can learn differently from the others."""

    pair_slots: int = 28
    hidden: int = 32
    hidden_step: float = 0.002
    first_shares: Shares = EVEN
    other_shares: Shares = EVEN
    first_feedback: float = 1.0  # its say in the hidden layer; each of the others has 1

    def nbytes(self, sensors: Sensors, outputs: int) -> int:
        singles, pairs = table_sizes(sensors.categories, self._slots(sensors))
        rows = 1 + int(singles.sum() + pairs.sum()) + padded(self.hidden)
        return 4 * (rows * padded(outputs) + int(singles[COARSE].sum()) * padded(self.hidden))

    def build(self, sensors: Sensors, outputs: int, source: np.random.Generator) -> Pairs:
        """A model that uses every sensor over its bounds, and as many pairs as it has slots."""
        model, random = self.empty(sensors, outputs), Random.drawn_from(source)
        model.tables.low[:], model.tables.high[:] = sensors.low, sensors.high
        for sensor in range(sensors.count):
            rewiring.connect(model, sensor, 1 / math.sqrt(sensors.count), random)
        pairs = ((first, second) for second in range(sensors.count) for first in range(second))
        for slot, pair in zip(range(self._slots(sensors)), pairs, strict=False):
            rewiring.link(model, slot, *pair)
        return model

    def empty(self, sensors: Sensors, outputs: int) -> Pairs:
        """A model that uses no sensor yet."""
        slots, hidden, width = self._slots(sensors), padded(self.hidden), padded(outputs)
        tables = Tables.of(sensors.categories, slots)
        rows = 1 + int(tables.knots.sum() + slots * tables.pair_size.sum()) + hidden
        hidden_weights = aligned_zeros(int(tables.single_row[FINE, 0]), hidden)
        hidden_weights[0] = -1 / tables.bias
        shares = np.column_stack([self.first_shares] + [self.other_shares] * (width - 1))
        most_features = 2 + len(INTERVALS) * (2 * sensors.count + 4 * slots) + hidden
        return Pairs(
            tables=tables,
            weights=aligned_zeros(rows, width),
            hidden_weights=hidden_weights,
            hidden_step=self.hidden_step,
            shares=np.ascontiguousarray(shares, np.float32),
            feedback=np.array([self.first_feedback] + [1.0] * (outputs - 1)),
            features=Features(
                rows=np.zeros(most_features, np.int64),
                strengths=np.zeros(most_features, np.float32),
                ends=np.zeros(GROUPS + 1, np.int64),
                terms=np.zeros(GROUPS),
            ),
            hidden=aligned_zeros(hidden),
            sums=aligned_zeros(width),
            powers=np.zeros(GROUPS, np.float32),
            line=np.zeros((max(INTERVALS) + 1, max(width, hidden)), np.float32),
        )

    def _slots(self, sensors: Sensors) -> int:
        return min(self.pair_slots, math.comb(sensors.count, 2))
