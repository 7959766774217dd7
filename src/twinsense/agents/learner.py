"""The interface of a learning rule."""

from typing import NamedTuple, TypeAlias

from twinsense.agents.past import Slots
from twinsense.agents.policy import Assessment, Policy
from twinsense.agents.transition import Transition
from twinsense.formats.spaces import StoredActions
from twinsense.jit import Floats, Ints
from twinsense.logs.reading import Reading
from twinsense.random import Random

__all__ = ["Assessment", "Learner", "Step"]

Step: TypeAlias = Transition


class Recollection(NamedTuple):
    """The steps that a learner remembers, in any order."""

    readings: Floats  # (rows, sensors and slots)
    sensors: Ints  # those that its policy reads, as they are now or through their past
    guides: Floats  # (rows, heads), as shares, negative for none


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

    def recollection(self) -> Recollection | None:
        """What it remembers, if it keeps any steps. Familiarity is judged by these."""
        return None

    def relevance(self) -> Floats | None:
        """From 0 to 1 for each reading, if this learner measures it.

        A new agent calls it once, so that any kernel which it runs is compiled by then.
        """
        return None
