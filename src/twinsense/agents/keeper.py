"""`Keeper`: how a learner is split into a rule that describes itself, and the rest of its state."""

import numpy as np

from twinsense.agents.learner import Learner
from twinsense.errors import CheckpointError
from twinsense.formats.experience import Experience
from twinsense.formats.policy import Rule
from twinsense.formats.records import Array
from twinsense.storage import Arrays


class Keeper:
    """Knows no rule, so keeps every saved field as state.

    A subclass whose rule is made of the learner's own arrays needs to define only `rule`.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def rule(self) -> Rule | None:
        """What the learner's policy computes now."""
        return None

    def state(self) -> Arrays:
        """Writable views of all else that it takes to go on exactly."""
        rule = self.rule()
        in_rule = set(map(_place, rule.describe("")[1].values())) if rule else set()
        saved = self.learner.saved()
        return {name: array for name, array in saved.items() if _place(array) not in in_rule}

    def adopt(self, rule: Rule) -> None:
        """Make a new learner's policy compute this. Its state has been filled in already."""
        if not (own := self.rule()):
            raise CheckpointError("it describes a policy, and this kind of agent has none to fill")
        learned = set(map(_place, self.learner.saved().values()))
        targets = {
            name: array
            for name, array in own.describe("policy.rule")[1].items()
            if _place(array) in learned
        }
        arrays = rule.describe("policy.rule")[1]
        fill(targets, {name: array for name, array in arrays.items() if name in targets})

    def start_from(self, rule: Rule, experience: Experience, steps: int) -> None:
        """Make a new learner go on from what another learned in `steps` steps, with no state."""
        raise CheckpointError("it holds remembered steps, which this kind of agent cannot use")


def fill(targets: Arrays, arrays: Arrays) -> None:
    """Copy stored arrays into others of the same names, types and shapes."""
    if strays := sorted(arrays.keys() ^ targets.keys()):
        raise CheckpointError(f"its arrays do not fit its settings: see {strays[0]}")
    for name, target in targets.items():
        array = arrays[name]
        if (array.shape, array.dtype) != (target.shape, target.dtype):
            raise CheckpointError(
                f"{name} is {array.dtype} {array.shape}, "
                f"but its settings call for {target.dtype} {target.shape}"
            )
        np.copyto(target, array)


def _place(array: Array) -> tuple[int, int]:
    """The same for an array and a reshaped view of it."""
    return array.ctypes.data, array.nbytes
