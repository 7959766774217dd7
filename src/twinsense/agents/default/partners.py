"""Which pairs of sensors have a table."""

import math

from twinsense.approximators.pairs import Pairs
from twinsense.approximators.pairs.rewiring import link
from twinsense.approximators.pairs.tables import NOBODY
from twinsense.jit import Floats, Ints, State, Unsaved, kernel

RANKED = 16


class Matchmaker(State):
    """Pairs the most influential sensors, and any two that were seen to matter together."""

    influence: Floats  # (sensors,), smoothed over reviews; 0 if not in use
    bonds: Ints  # (pair slots,), for how many more reviews evidence keeps each pair
    ranking: Unsaved[Ints]  # (RANKED,), the most influential sensors

    @kernel
    def review(self, model: Pairs) -> None:
        for second in range(self.rank()):
            for first in range(second):
                self.pair(model, self.ranking[first], self.ranking[second], 0)
        for slot in range(len(self.bonds)):
            self.bonds[slot] = max(self.bonds[slot] - 1, 0)

    @kernel
    def pair(self, model: Pairs, first: int, second: int, bond: int) -> None:
        """Give two sensors a table, if a slot is free or holds a pair that matters much less."""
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
        if lowest < (1.0 if bond else self.influence[first] * self.influence[second] / 3):
            link(model, weakest, first, second)
            self.bonds[weakest] = bond

    @kernel
    def rank(self) -> int:
        """Fill `ranking`, most influential first. Returns how many it holds."""
        count = 0
        for sensor in range(len(self.influence)):
            influence = self.influence[sensor]
            if influence > (self.influence[self.ranking[RANKED - 1]] if count == RANKED else 0.0):
                count = min(count + 1, RANKED)
                place = count - 1
                while place and self.influence[self.ranking[place - 1]] < influence:
                    self.ranking[place] = self.ranking[place - 1]
                    place -= 1
                self.ranking[place] = sensor
        return count
