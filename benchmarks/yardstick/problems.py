"""A problem in its natural units: its compiled rules, and what the best and random policies earn.

Rules also know each action's regret, V*(s) - Q*(s, a). Whatever the policy, its expected return is
the best return less its expected sum of regrets (Kakade and Langford's performance difference
lemma). So regrets measure the same thing as rewards do, with most of the luck taken out.
"""

from dataclasses import dataclass

from gymnasium import Space

from twinsense.jit import Floats, State
from twinsense.random import Random


class Rules(State):
    """Their kernels keep `readings` and `regret` up to date."""

    readings: Floats  # (sensors,)
    regret: float = 0.0  # of the latest action

    def reset(self, random: Random) -> None:
        """Start an episode."""
        raise NotImplementedError

    def step(self, action: Floats, random: Random) -> tuple[float, bool]:
        """Returns the reward and whether it terminated.

        Each element of the action is the number of a choice, or a share of a continuous range.
        """
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Problem:
    """`best` and `random` are mean returns, or mean rewards of a step if it never ends."""

    rules: Rules
    actions: Space
    best: float
    random: float
    horizon: int | None = None
    """The most steps of an episode, or None if it never ends."""
    categories: Space | None = None
    """The observation space, if the readings are categories and not quantities."""
    fair: bool = True
    """Whether a discount of 0.99 leads near the best, and no constant action does."""

    @property
    def gap(self):
        return self.best - self.random
