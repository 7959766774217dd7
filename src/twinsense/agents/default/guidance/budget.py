"""How often a choice can be other than the guide's, and which departures get to be taken."""

import math

from twinsense.formats.guidance import BARRED
from twinsense.jit import State, Unsaved, kernel

SAVINGS = 50  # steps, whose credit can be saved up
HAGGLING = 32  # steps, in which the price changes by a factor of e at most
PRICES = (0.01, 1e12)  # the lowest and the highest


class Budget(State):
    """A step that departs in any number of choices costs 1, and `reach` comes in at each step.

    The price rises as credit runs low, so it goes to the departures that gain most.
    """

    credit: float = 0.0
    price: float = 1.0  # in noises, when about half of the credit is left
    reach: Unsaved[float]

    def is_sound(self) -> bool:
        return self.price > 0 and self.credit <= 2 + SAVINGS * self.reach

    @kernel
    def spend(self, cost: float) -> None:
        """Call at each step."""
        most = 2 + SAVINGS * self.reach
        self.credit = min(self.credit + self.reach - cost, most)
        self.price *= math.exp(min(1 - 2 * self.credit / most, 1.0) / HAGGLING)
        self.price = min(max(self.price, PRICES[0]), PRICES[1])

    @kernel
    def ask(self, noise: float) -> float:
        """What a departure must gain now."""
        if self.credit <= 1:
            return BARRED
        scarcity = (2 + SAVINGS * self.reach - self.credit) / (self.credit - 1)
        return noise * self.price * math.sqrt(scarcity)
