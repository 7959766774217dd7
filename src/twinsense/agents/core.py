"""What all of an agent's streams share: its policy and learner, and the way in to them."""

from typing import Self

import numpy as np

from twinsense.agents.heads import Heads
from twinsense.agents.learner import Learner
from twinsense.agents.past import Slots
from twinsense.agents.policy import Assessment, Policy, check_finite
from twinsense.agents.transition import Transition
from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, copy_rows, kernel
from twinsense.jit.calls import Remote, call
from twinsense.random import Random, generator
from twinsense.spaces.leeway import GUIDE, UNGUIDED
from twinsense.spaces.sensors import Sensors, first_bad


class Core(State):
    """All that an agent has learned. Acting and learning enter through these two kernels."""

    learner: Learner
    policy: Unsaved[Policy]
    random: Random
    steps: Ints  # (1,), learned from

    @classmethod
    def of(cls, learner: Learner, seed: int) -> Self:
        """A core that has taken no step."""
        return cls(
            learner=learner,
            policy=learner.acting_policy(),
            random=Random.drawn_from(generator(seed, "acting")),
            steps=np.zeros(1, np.int64),
        )

    def is_sound(self) -> bool:
        return bool(self.steps[0] >= 0)

    @kernel
    def decide(
        self, readings: Floats, mask: Bools, assessment: Assessment, random: Random, choices: Ints
    ) -> None:
        """Assess, then sample an action if exploring, or else take the most likely.

        With no room for `choices`, it only assesses.
        """
        if len(choices):
            self.policy.check_guide(assessment.leeway[GUIDE, 0] != UNGUIDED)
        self.policy.assess(readings, mask, assessment)
        checksum = assessment.value
        for score in assessment.scores:
            checksum += score
        check_finite(checksum)
        if len(choices):
            self.policy.choose(assessment, random, not assessment.exploring, choices)

    @kernel
    def learn(self, step: Transition) -> None:
        self.learner.learn(step, self.random)
        self.steps[0] += 1


class Port(State):
    """Calls a core by address, so that whatever uses a port is compiled once for all agents.

    Acting, questions and both drivers all run the same machine code, and so cannot disagree.
    """

    decide: Remote
    learn: Remote
    random: Random  # the core's
    steps: Ints  # the core's
    heads: Heads
    categories: Ints  # (sensors,)
    slots: Slots
    # Questions must not affect training, and so use these.
    aside_readings: Floats
    aside: Assessment
    aside_random: Random

    @classmethod
    def to(cls, core: Core, sensors: Sensors, seed: int) -> Self:
        """Compile the core. The caller must keep it alive."""
        slots = core.learner.slots() or Slots.of(0, sensors.count, core.policy.heads)
        step = Transition.of(slots.width, core.policy)
        return cls(
            decide=Remote.to(
                core.decide, step.readings, step.mask, step.assessment, core.random, step.choices
            ),
            learn=Remote.to(core.learn, step),
            random=core.random,
            steps=core.steps,
            heads=core.policy.heads,
            categories=sensors.categories,
            slots=slots,
            aside_readings=step.readings,
            aside=core.policy.new_assessment(in_stream=False),
            aside_random=Random.drawn_from(generator(seed, "predicting")),
        )

    @kernel
    def check(self, readings: Floats, mask: Bools) -> None:
        """Kernels cannot format messages, so `Stream.explain` adds the sensor's name."""
        if first_bad(readings, self.categories) >= 0:
            raise DataError("an observation is not finite")
        if self.heads.first_closed(mask) >= 0:
            raise DataError("the mask allows no action; allow at least one for each choice")

    @kernel
    def propose(self, step: Transition) -> None:
        """Choose the action of a step whose readings and mask are checked and filled in."""
        call(self.decide, (step.readings, step.mask, step.assessment, self.random, step.choices))
        copy(step.assessment.probabilities, step.probabilities)
        step.assessed_at = self.steps[0]

    @kernel
    def teach(self, step: Transition) -> None:
        """The one door to the learner."""
        step.number = self.steps[0]
        if step.assessed_at != step.number:  # other streams have taught the policy since
            nothing = step.choices[:0]
            call(self.decide, (step.readings, step.mask, step.assessment, self.random, nothing))
        call(self.learn, (step,))

    @kernel
    def ask(self, sensed: Floats, past: Floats, mask: Bools, leeway: Ints, choices: Ints) -> None:
        """Choose without any effect on training, as the flags of `aside` say, and fill that in.

        If there is room for `choices`, they are taken to be applied, and join the past.
        """
        readings = self.aside_readings
        self.check(sensed, mask)
        self.slots.recall(sensed, past, readings)
        copy_rows(leeway, self.aside.leeway)
        call(self.decide, (readings, mask, self.aside, self.aside_random, choices))
        if len(choices):
            self.slots.advance(past, readings, choices)

    @kernel
    def consult(
        self,
        rows: Floats,
        pasts: Floats,
        masks: Bools,
        leeways: Ints,
        exploring: bool,
        choices: Ints,
        values: Floats,
        tables: Floats,
    ) -> None:
        """Ask about a batch, with one past, mask and leeway or one each.

        If `choices` has no columns, it is for `values` and `tables`: scores, then probabilities.
        """
        self.aside.exploring, self.aside.scoring = exploring, choices.shape[1] == 0
        if self.slots.end:  # a bad row must be refused before any past has moved on
            for row in range(len(rows)):
                self.check(rows[row], masks[min(row, len(masks) - 1)])
        for row in range(len(rows)):
            mask, leeway = masks[min(row, len(masks) - 1)], leeways[min(row, len(leeways) - 1)]
            self.ask(rows[row], pasts[min(row, len(pasts) - 1)], mask, leeway, choices[row])
            values[row] = self.aside.value
            copy(self.aside.scores, tables[0, row])
            copy(self.aside.probabilities, tables[1, row])
