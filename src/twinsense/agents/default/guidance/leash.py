"""Keeping a policy near its guide. `formats.guidance.Leash` states what this computes."""

import math
from typing import Self

import numpy as np

from twinsense.agents.default.guidance.budget import Budget
from twinsense.agents.default.guidance.habit import Habit
from twinsense.agents.default.guidance.territory import Territory
from twinsense.agents.default.senses.wiring import Inputs
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.heads import Heads
from twinsense.errors import CheckpointError, DataError
from twinsense.formats import guidance
from twinsense.formats.guidance import BARRED, LEAST_EVIDENCE, NO_GUIDE, SPREADS, SUPPORTED
from twinsense.formats.policy import Adviser
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, copy_rows, kernel
from twinsense.jit.calls import Remote, call
from twinsense.spaces.leeway import GUIDE, HIGH, LOW, UNGUIDED

VARIED = 1 / 8  # of the reach: the least spread that tells a slope from the clone's own errors
LEAST_NOISE = 1e-9  # in the scores' units


class Leash(State):
    """`advise` it of a step, and it can then `hold` the stepped heads' choices."""

    noise: float = LEAST_NOISE  # in the scores
    margins: Floats  # (heads,), in noises
    budget: Budget
    territory: Territory
    guided: Unsaved[bool] = False  # these are all in the stored policy
    trials: Unsaved[Floats]  # (heads,)
    logged: Unsaved[int] = 0  # steps behind the habit; 0 if there is none
    spreads: Unsaved[Floats]  # (heads,), the habit's
    widest: Unsaved[float]  # of the continuous heads' reaches, with those
    habit: Unsaved[Remote]  # so that an agent with no habit need not compile one
    reach: Unsaved[float]
    heads: Unsaved[Heads]
    ordered: Unsaved[Bools]  # (heads,)
    stepped: Unsaved[Ints]  # the heads that are not continuous
    steps: Unsaved[Heads]  # those on their own
    within: Unsaved[Ints]  # (heads,), options on either side of the guide's
    categories: Unsaved[Ints]  # (readings,)
    tuning: Unsaved[Tuning]
    # Of the step that it was last advised of:
    holds: Unsaved[bool] = False  # whether it has a guide, given or the habit's
    imitates: Unsaved[bool] = False  # whether it is to choose as the log's controller would
    is_lost: Unsaved[bool] = False  # whether it has left its territory
    leeway: Unsaved[Ints]  # (3, heads), with that guide, and no bound beyond reach
    odds: Unsaved[Floats]  # (options,), the habit's support for each
    support: Unsaved[Floats]  # (stepped options,), from 0 to 1, which the guide's own has
    usual: Unsaved[Floats]  # the same shape; of a remembered step, each option's chance at the time

    @classmethod
    def of(
        cls,
        heads: Heads,
        ordered: Bools,
        inputs: Inputs,
        sensors: int,
        reach: float,
        tuning: Tuning,
    ) -> Self:
        """One that has had no guide, for a learner that reads these inputs."""
        steps = heads.stepped()
        leash = cls(
            margins=np.full(heads.count, tuning.margin),
            budget=Budget(reach=reach),
            territory=Territory.of(sensors, inputs.is_used),
            trials=np.zeros(heads.count),
            spreads=np.zeros(heads.count),
            habit=Remote(function=0, owner=0),
            widest=reach,
            reach=reach,
            heads=heads,
            ordered=ordered,
            stepped=np.flatnonzero(~heads.continuous),
            steps=steps,
            within=guidance.options_in_reach(reach, heads.sizes, ordered),
            categories=inputs.categories,
            tuning=tuning,
            leeway=heads.free.copy(),
            odds=np.zeros(heads.first[-1]),
            support=np.zeros(steps.first[-1]),
            usual=np.zeros(steps.first[-1]),
        )
        vars(leash)["_habit"] = None, None
        return leash

    def is_sound(self) -> bool:
        return self.noise > 0

    def stored(self) -> guidance.Leash:
        """As plain data."""
        return guidance.Leash(
            reach=self.reach,
            guided=self.guided,
            margins=self.noise * self.margins,
            doubt=self.noise * self.tuning.scepticism,
            trials=self.trials,
            territory=self.territory.stored(),
            habit=vars(self)["_habit"][0],
        )

    def adopt(self, stored: Adviser | None) -> None:
        """Take over what `stored` gave. A policy from before there were guides has none."""
        if isinstance(stored, guidance.Leash):
            if stored.trials.shape != self.trials.shape or not np.all(stored.trials >= 0):
                raise CheckpointError("its leash does not have a count of trials for each head")
            self.guided, self.trials[:] = stored.guided, stored.trials
            if stored.habit:
                self.take_up(stored.habit)

    def take_up(self, stored: guidance.Habit) -> None:
        """From now on, this habit is the guide of a step that is given none."""
        habit = Habit.of(stored, self.heads, self.ordered, self.categories)
        remote = Remote.to(habit.advise, self.odds, self.leeway[GUIDE], self.odds)
        vars(self)["_habit"] = stored, habit  # a remote keeps nothing alive
        self.habit.function, self.habit.owner = remote.function, remote.owner
        self.logged, self.spreads[:] = stored.steps, stored.spreads
        spread = self.spreads.max(where=self.heads.continuous, initial=0) * (self.reach > 0)
        self.widest = min(self.reach + SPREADS * spread, 1.0)

    @kernel
    def check(self, is_given: bool) -> None:
        if self.guided and not (is_given or self.logged):
            raise DataError(NO_GUIDE)

    @kernel
    def advise(self, readings: Floats, given: Ints) -> None:
        leeway, by_habit = self.leeway, given[GUIDE, 0] == UNGUIDED
        copy_rows(given, leeway)
        self.holds, self.imitates = self.logged > 0 or not by_habit, False
        if not self.holds:
            return
        self.is_lost = len(self.stepped) > 0 and self.territory.is_left(readings)
        if by_habit:
            call(self.habit, (readings, leeway[GUIDE], self.odds))
        loose = by_habit and self.reach > 0
        for index, head in enumerate(self.stepped):
            start = self.steps.first[index]
            for choice, option in enumerate(self.heads.span(head)):
                is_guides = choice == leeway[GUIDE, head]
                self.support[start + choice] = self.odds[option] if loose else is_guides
        for head in range(self.heads.count):
            if self.heads.continuous[head]:
                reach = min(self.reach + loose * SPREADS * self.spreads[head], 1.0)
                guide, most = leeway[GUIDE, head], int(reach * self.heads.highest[head])
                low, high = given[LOW, head], given[HIGH, head]
                leeway[LOW, head] = min(max(guide - most, low), high)
                leeway[HIGH, head] = max(guide + min(most, high - guide), low)

    @kernel
    def hold(self, scores: Floats, mask: Bools, exploring: bool, chances: Floats) -> None:
        """Turn a learner's own `chances` for the stepped options into those under the guide."""
        if self.imitates:
            copy(self.usual, chances)
            return
        for index, head in enumerate(self.stepped):
            options, guide = self.steps.span(index), self.guides_option(index)
            price = self.budget.ask(self.noise) if exploring and not self.ordered[head] else 0.0
            best, most = guide, -math.inf
            for option in options:
                toll = self.toll(head, option, guide) + price * (1 - self.support[option])
                if mask[option] and scores[option] - toll > most:
                    best, most = option, scores[option] - toll
            rest = 1.0
            trying = self.tuning.trying * self.reach / self.steps.count
            for option in options:
                if exploring and price < BARRED and option != best and mask[option]:
                    chances[option] *= (1 - trying) * self.support[option]
                    if not self.beyond_reach(head, option, guide):
                        # Inverse-gap weighting (Abe and Long, 1999): a trial costs a noise at most.
                        gap = max(scores[best] - scores[option], 0.0) / self.noise
                        gap += self.boldness(head, option, guide)
                        chances[option] += trying / self.rivals(head) / gap
                else:
                    chances[option] = 0.0
                rest -= chances[option]
            chances[best] = max(rest, 0.0)

    @kernel
    def guides_option(self, index: int) -> int:
        """Of a stepped head."""
        guide = self.steps.first[index]
        for option in self.steps.span(index):
            if self.support[option] > self.support[guide]:
                guide = option
        return int(guide)

    @kernel
    def toll(self, head: int, option: int, guide: int) -> float:
        support, size = self.support[option], len(self.heads.span(head))
        evidence = LEAST_EVIDENCE + self.trials[head] + support * self.logged / size
        toll = (1 - support) * (self.margins[head] + self.tuning.scepticism / math.sqrt(evidence))
        toll *= self.boldness(head, option, guide)
        return float(self.noise * toll + BARRED * self.beyond_reach(head, option, guide))

    @kernel
    def boldness(self, head: int, option: int, guide: int) -> float:
        """From 1 for a choice or the next level, to at most 5 for the farthest within reach."""
        further = self.ordered[head] * (abs(option - guide) - 1) / max(self.within[head], 1)
        return float(1 + (2 * further) ** 2)

    @kernel
    def beyond_reach(self, head: int, option: int, guide: int) -> int:
        """By how many options."""
        beyond = max(abs(option - guide) - self.within[head] * (not self.is_lost), 0)
        return int(beyond * (self.support[option] < SUPPORTED))

    @kernel
    def rivals(self, head: int) -> int:
        """The most options that can be tried in place of the guide's."""
        return int(max(min(len(self.heads.span(head)) - 1, 2 * self.within[head]), 1))

    @kernel
    def is_varied(self) -> bool:
        """Whether the log's continuous actions strayed enough to show what a trim would do."""
        varied = True
        for head in range(self.heads.count):
            varied &= not self.heads.continuous[head] or self.spreads[head] > VARIED * self.reach
        return varied
