"""The interface of a learning rule."""

from typing import TypeAlias

from twinsense.agents.past import Slots
from twinsense.agents.policy import Assessment, Policy
from twinsense.agents.transition import Transition
from twinsense.formats.policy import StoredActions
from twinsense.jit import Floats
from twinsense.logs.reading import Reading
from twinsense.random import Random

__all__ = ["Assessment", "Learner", "Step"]

Step: TypeAlias = Transition


class Learner(Policy):
    """Subclasses implement `learn` as a kernel, and either `assess` or `acting_policy`."""

    def acting_policy(self) -> Policy:
        """The policy that it trains. A learner that implements `assess` is its own."""
        return self

    def slots(self) -> Slots | None:
        """If it reads the past: the slots that it assigns, whose readings follow the sensors'."""
        return None

    def study(self, log: Reading, actions: StoredActions) -> None:
        """Look over a whole log, before its steps come to `learn` one by one."""

    def learn(self, step: Transition, random: Random) -> None:
        """Update from a finished step, of any stream."""
        raise NotImplementedError

    def relevance(self) -> Floats | None:
        """From 0 to 1 for each reading, if this learner measures it.

        A new agent calls it once, so that any kernel which it runs is compiled by then.
        """
        return None
