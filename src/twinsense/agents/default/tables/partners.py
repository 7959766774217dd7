"""Which pairs of sensors have a table."""

import math
from typing import Self

import numpy as np

from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import link
from twinsense.approximators.pairs.tables import NOBODY
from twinsense.jit import Floats, Ints, State, Unsaved, kernel

RANKED = 16
MARGIN = 3  # a pair must matter this many times more than another to take its table


class Matchmaker(State):
    """Pairs the most influential sensors, and any two that were seen to matter together."""

    bonds: Ints  # (pair slots,), for how many more reviews evidence keeps each pair
    influence: Floats  # (sensors,), from 0 to 1, at the last review
    ranking: Unsaved[Ints]  # (RANKED + 1,), the most influential sensors first

    @classmethod
    def of(cls, slots: int, sensors: int) -> Self:
        """With no pair yet."""
        influence, ranking = np.zeros(sensors), np.zeros(RANKED + 1, np.int64)
        return cls(bonds=np.zeros(slots, np.int64), influence=influence, ranking=ranking)

    @kernel
    def review(self, model: Pairs) -> None:
        for second in range(self.rank(model.tables.in_use[: model.tables.used])):
            for first in range(second):
                self.pair(model, self.ranking[first], self.ranking[second], 0)
        for slot in range(len(self.bonds)):
            self.bonds[slot] = max(self.bonds[slot] - 1, 0)

    @kernel
    def pair(self, model: Pairs, first: int, second: int, bond: int) -> None:
        """Give two sensors a table, if a slot is free or holds a pair that matters much less."""
        if model.tables.is_plain_flag(first) and model.tables.is_plain_flag(second):
            return
        partners, weakest, lowest = model.tables.partners, NOBODY, math.inf
        for slot in range(len(partners)):
            one, other = partners[slot, 0], partners[slot, 1]
            if min(one, other) == min(first, second) and max(one, other) == max(first, second):
                self.bonds[slot] = max(self.bonds[slot], bond)
                return
            worth = -1.0
            if one != NOBODY:
                worth = self.influence[one] * self.influence[other] + (self.bonds[slot] > 0)
            if worth < lowest:
                weakest, lowest = slot, worth
        if lowest < (1.0 if bond else self.influence[first] * self.influence[second] / MARGIN):
            link(model, weakest, first, second)
            self.bonds[weakest] = bond

    @kernel
    def rank(self, sensors: Ints) -> int:
        """Fill `ranking` from these. Returns how many it holds."""
        for count, sensor in enumerate(sensors):
            place = min(count, RANKED)
            while place and self.influence[self.ranking[place - 1]] < self.influence[sensor]:
                self.ranking[place] = self.ranking[place - 1]
                place -= 1
            self.ranking[place] = sensor
        return min(len(sensors), RANKED)
