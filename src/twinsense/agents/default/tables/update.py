"""The learning rule: what one remembered step changes.

An action's advantage A(s, a), the negative of its energy, is the sum over heads of the chosen
option's score less the mean score under the policy. A and V are both regressed on

    td_error = reward + discount V(s') - V(s) - A(s, a)

by a Kalman filter's step, with each weight's doubt standing in for its variance.
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.rewards import LONG_RUN
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy, novelty
from twinsense.agents.default.tuning import Tuning
from twinsense.approximators.pairs import DOUBT, NOVELTY, TASK
from twinsense.jit import Bools, Floats, Ints, Singles, State, kernel
from twinsense.jit.simd import aligned_zeros


class Action(State):
    """A remembered action, as the policy now sees it."""

    mask: Bools  # (options,)
    taken: Ints  # (heads,), options
    old_chance: float = 1.0  # that it had when it was taken
    is_recent: bool = True  # if not, no new step would teach again what its decay let go
    chance: float = 1.0
    advantage: float = 0.0


class Update(State):
    """Scratch space. The policy must have looked at the step's readings."""

    policy: TablePolicy
    pace: Pace
    tuning: Tuning
    action: Action
    floor: float  # doubt that never goes
    crowd: float  # heads share one reward, so each one's prior, lean and decay are divided by this
    neighbourliness: Floats  # (heads,), the correlation of adjacent levels; 0 if they have no order
    probabilities: Floats  # (options,)
    slopes: Floats  # (options,), how each score should move to raise the action's advantage
    change: Singles  # (2, padded outputs)
    moved: Singles  # (padded outputs,)

    @classmethod
    def of(cls, policy: TablePolicy, pace: Pace, ordered: Bools, memory: float = 1.0) -> Self:
        """`ordered` marks the heads that are levels of a quantity.

        A `memory` that is only a part of the usual replays the same few steps. They would drag
        all else along with them, so it gets a lower floor.
        """
        heads, tuning, width = policy.heads, policy.tuning, policy.model.outputs.shape[1]
        reaches = tuning.neighbourliness * np.diff(heads.first)
        return cls(
            policy=policy,
            pace=pace,
            tuning=tuning,
            action=Action(mask=heads.no_mask.copy(), taken=np.zeros(heads.count, np.int64)),
            floor=tuning.floor * math.sqrt(min(memory, 1)),
            crowd=math.sqrt(heads.count),
            neighbourliness=np.where(ordered, np.exp(-1 / reaches), 0.0),
            probabilities=np.zeros(heads.first[-1]),
            slopes=np.zeros(heads.first[-1]),
            change=aligned_zeros(2, width),
            moved=aligned_zeros(width),
        )

    @kernel
    def regress(self, plane: int, reward: float, discount: float, later: Floats) -> float:
        """Fill one plane of `change`. Returns the TD error.

        `later[plane]` gives V(s'). It is left holding the new V(s), for the step before this one.
        """
        tuning, value, outputs = self.tuning, self.policy.values[plane], self.policy.model.outputs
        staleness = self.judge(plane)
        td_error = reward + discount * later[plane] - value - self.action.advantage

        value_prior, score_prior = self.priors(plane)
        value_doubt, score_doubt = outputs[DOUBT, 0] + self.floor, self.aim(plane)
        variance = 1 + value_prior * value_doubt + score_prior * score_doubt
        gain = (1 - tuning.staleness * staleness) / variance
        self.change[plane, 0] = gain * value_prior * td_error
        decay = self.pace.decay * self.action.is_recent if plane == TASK else tuning.decay
        decay /= self.crowd
        scores, change = outputs[plane, 1:], self.change[plane, 1:]
        for option in range(len(self.slopes)):
            pull = decay * scores[option] * self.action.mask[option]
            if self.policy.leash.holds:  # most steps then say nothing of the scores
                pull *= abs(self.slopes[option])
            change[option] = gain * score_prior * (td_error * self.slopes[option] - pull)

        later[plane] = value + self.change[plane, 0] * value_doubt
        return float(td_error)

    @kernel
    def priors(self, plane: int) -> tuple[float, float]:
        """For V and for a score. Noise needs small steps, except where all is new.

        A quick V would swallow a rare error and soon give it back, and the scores would never
        learn of it. In a predictable life the usual action has settled V, so the error of an
        unusual one is its own score's. That score then takes V's step.
        """
        pace, usual = self.pace, self.tuning.value_prior
        if plane == NOVELTY:
            return usual, 1.0
        doubt = self.policy.model.outputs[DOUBT, 0]
        clarity, care = max(pace.clarity, doubt), max(pace.evenness**2, novelty(doubt))
        for_value, for_score = care * clarity, care * clarity**2
        handed = usual * pace.certainty * (1 - self.action.chance)
        return (usual - handed) * for_value, (1 + handed) * for_score / self.crowd

    @kernel
    def judge(self, plane: int) -> float:
        """Fill in `action`. Returns how much less likely it has become: 1 - min(pi / mu, 1).

        The task is valued as if it would explore no more, and novelty as if it would go on.
        """
        scores, probabilities = self.policy.scores[plane], self.probabilities
        self.policy.weigh(self.action.mask, plane == NOVELTY, probabilities)
        advantage, chance = 0.0, 1.0
        for option in range(len(scores)):
            advantage -= probabilities[option] * scores[option]
        for option in self.action.taken:
            advantage += scores[option]
            chance *= probabilities[option]
        self.action.advantage, self.action.chance = advantage, chance
        return 1 - min(chance / self.action.old_chance, 1.0)

    @kernel
    def aim(self, plane: int) -> float:
        """Fill `slopes` for the action last judged. Returns the doubt about its advantage.

        A sure policy has no slope at its favourite, so could never learn that it has gone bad.
        The slope therefore leans toward what it would be under a uniform policy: fully for novelty,
        which a favourite always uses up, and by less for the task, which heads share.

        A guide may know what the readings do not show, which would pass for the effect of its
        actions. So under one, the slope is what was left to chance at the time.
        """
        heads, mask, slopes = self.policy.heads, self.action.mask, self.slopes
        doubts, doubt = self.policy.model.outputs[DOUBT, 1:], 0.0
        leash, lean = self.policy.leash, self.tuning.lean
        if plane == TASK:
            lean = min(lean / self.crowd, self.tuning.most_lean)
        for head in range(heads.count):
            options, allowed = heads.span(head), 0
            for option in options:
                allowed += mask[option]
            uniform, own = lean / allowed, 1 - lean
            for option in options:
                usual = own * self.probabilities[option] + uniform * mask[option]
                if leash.holds:
                    usual = leash.usual[option]
                slopes[option] = (option == self.action.taken[head]) - usual
                doubt += (doubts[option] + self.floor) * slopes[option] ** 2
            if self.neighbourliness[head]:
                _blur(slopes[options.start : options.stop], self.neighbourliness[head])
        return doubt * (1 + self.pace.hidden_share)

    @kernel
    def apply(self) -> None:
        """Make the change. The hidden units learn only the task's scores.

        V is far larger than they are. Were it to rest on the units too, each step that shapes them
        would shake it, and in a long run its errors would feed on themselves.
        """
        model, tuning, pace, moved = self.policy.model, self.tuning, self.pace, self.moved
        model.adjust(self.change[: 1 + (self.policy.curiosity > 0)], self.floor)
        if pace.hidden_share > 0:
            change, doubts, hidden = self.change[TASK], model.outputs[DOUBT], model.hidden
            share, floor = np.float32(pace.hidden_share), np.float32(self.floor)
            for output in range(len(moved)):
                moved[output] = share * change[output] * (doubts[output] + floor)
            moved[0] = 0
            hidden.move_outputs(moved, 1 / tuning.lately)
            least = 1 / max(self.policy.beta, 1e-30)  # weaker answers change no choice
            step = hidden.backpropagate(model.features, moved, tuning.hidden_step, least)
            hidden.enliven(tuning.liveliness, tuning.nudge * step)

    @kernel
    def visit(self) -> None:
        """Count the action as tried here, and the other options as due for another try."""
        self.moved[:] = 0
        self.moved[0] = self.tuning.visit
        for option in self.action.taken:
            self.moved[1 + option] = self.tuning.visit
        self.policy.model.visit(self.moved, 1 / LONG_RUN)

    @kernel
    def novelty(self) -> float:
        """Of the action here, from 0 to 1."""
        summed = 0.0
        for option in self.action.taken:
            summed += novelty(self.policy.model.outputs[DOUBT, 1 + option])
        return summed / len(self.action.taken)


@kernel
def _blur(slopes: Floats, correlation: float) -> None:
    """What is learned of one level holds for its neighbours too. A lone slope keeps its height."""
    for level in range(1, len(slopes)):
        slopes[level] += correlation * slopes[level - 1]
    for level in range(len(slopes) - 2, -1, -1):
        slopes[level] = correlation * slopes[level + 1] + (1 - correlation**2) * slopes[level]
