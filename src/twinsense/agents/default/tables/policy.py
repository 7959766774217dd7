"""How the tables act: a Boltzmann choice in each head, drawn to novelty as they explore."""

from typing import Self

import numpy as np

from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.policy import Assessment, Policy
from twinsense.approximators.pairs import DOUBT, NOVELTY, TASK, TRAILING, Pairs
from twinsense.jit import Bools, Floats, Unsaved, kernel


@kernel
def novelty(doubt: float) -> float:
    """From 1 for what is wholly new. Tables share what they learn, so it fades far sooner."""
    return doubt**4


class TablePolicy(Policy):
    """The model's outputs are V and a score for each option, for the task and for novelty.

    The task's are counted from `level`, in units of `unit`, so that the model never sees the
    rewards' own offset or scale.
    """

    model: Pairs
    leash: Leash
    level: float = 0.0
    unit: float = 1.0
    beta: float = 0.0  # 1 / temperature, with that in units
    curiosity: float = 0.0  # what novelty is worth, in units
    bonus: float = 0.0  # what an untried action is worth, in novelty's own terms
    exploring_beta: float = 0.0
    tuning: Unsaved[Tuning]
    # Of the observation that it last looked at:
    values: Unsaved[Floats]  # (2,)
    scores: Unsaved[Floats]  # (2, options)
    blend: Unsaved[Floats]  # (options,)

    @classmethod
    def of(cls, model: Pairs, leash: Leash, tuning: Tuning) -> Self:
        """One that chooses at random."""
        options = leash.heads.first[-1]
        return cls(
            heads=leash.heads,
            model=model,
            leash=leash,
            tuning=tuning,
            values=np.zeros(2),
            scores=np.zeros((2, options)),
            blend=np.zeros(options),
        )

    def is_sound(self) -> bool:
        return self.unit > 0 and min(self.beta, self.exploring_beta) >= 0

    @kernel
    def check_guide(self, is_given: bool) -> None:
        self.leash.check(is_given)

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        """The scores that it reports are Q = V + A, with the other heads following the policy."""
        scores, probabilities = self.scores[TASK], assessment.probabilities
        if assessment.exploring:
            self.look(readings)
        else:
            self.look_back(readings)
        self.leash.advise(readings, assessment.leeway)
        self.weigh(mask, assessment.exploring, probabilities)
        assessment.value = self.level + self.unit * self.values[TASK]
        for head in range(self.heads.count):
            mean = 0.0
            for option in self.heads.span(head):
                mean += probabilities[option] * scores[option]
            for option in self.heads.span(head):
                assessment.scores[option] = assessment.value + self.unit * (scores[option] - mean)

    @kernel
    def look(self, readings: Floats) -> None:
        """Novelty's outputs start from hope in what is untried, which learning then explains."""
        outputs, bonus = self.model.outputs, self.bonus / self.heads.count
        self.model.evaluate(readings)
        self.values[TASK] = outputs[TASK, 0]
        self.values[NOVELTY] = outputs[NOVELTY, 0] + self.hope(outputs[DOUBT, 0])
        task, lure, doubts = outputs[TASK, 1:], outputs[NOVELTY, 1:], outputs[DOUBT, 1:]
        for option in range(len(self.blend)):
            self.scores[TASK, option] = task[option]
            self.scores[NOVELTY, option] = lure[option] + bonus * novelty(doubts[option])

    @kernel
    def look_back(self, readings: Floats) -> None:
        """By the trailing weights, which err less and are slower to learn. They have no novelty."""
        outputs = self.model.outputs[TRAILING]
        self.model.evaluate_trailing(readings)
        self.values[TASK] = outputs[0]
        for option in range(len(self.blend)):
            self.scores[TASK, option], self.scores[NOVELTY, option] = outputs[1 + option], 0.0

    @kernel
    def hope(self, doubt: float) -> float:
        """A wholly new state is worth as many steps as the visits that would halve its doubt."""
        return doubt / self.tuning.visit

    @kernel
    def weigh(self, mask: Bools, exploring: bool, probabilities: Floats) -> None:
        """The policy at the observation that it last looked at."""
        leash = self.leash
        if leash.holds and (leash.imitates or not exploring):  # its own chances then have no say
            leash.hold(self.scores[TASK], mask, exploring, probabilities)
            return
        curiosity = self.curiosity * exploring
        beta = self.exploring_beta if exploring else self.beta
        for option in range(len(mask)):
            self.blend[option] = (
                self.scores[TASK, option] + curiosity * self.scores[NOVELTY, option]
            )
        self.heads.boltzmann(self.blend, mask, beta, probabilities)
        if leash.holds:
            leash.hold(self.scores[TASK], mask, exploring, probabilities)
