"""An agent's compiled step: check the data, then hand it to the learner.

Both drivers and `Agent` call these kernels, so they cannot disagree.
"""

import math
from typing import Self

import numpy as np

from twinsense.agents.learner import Assessment, Learner, Step
from twinsense.errors import DataError, DivergenceError
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, kernel
from twinsense.random import Random, generator
from twinsense.spaces.actions import Actions
from twinsense.spaces.rewards import LARGEST_REWARD
from twinsense.spaces.sensors import Sensors, first_bad


class Core(State):
    """Everything that an agent has learned or is in the middle of."""

    learner: Learner
    random: Random
    step: Step
    awaiting_outcome: bool = False
    steps: int = 0
    categories: Unsaved[Ints]  # (sensors,)
    no_mask: Unsaved[Bools]  # (options,), all True
    # Questions that must not affect training use these instead.
    aside: Unsaved[Assessment]
    aside_random: Unsaved[Random]

    @classmethod
    def of(cls, learner: Learner, sensors: Sensors, actions: Actions, seed: int) -> Self:
        """A core that has taken no step."""
        return cls(
            learner=learner,
            random=Random.drawn_from(generator(seed, "acting")),
            step=Step(
                readings=np.zeros(sensors.count),
                assessment=Assessment.of(learner.alternatives),
                choices=np.zeros_like(actions.sizes),
                applied=np.zeros_like(actions.sizes),
                next_readings=np.zeros(sensors.count),
                next_mask=np.ones(actions.options, bool),
            ),
            categories=sensors.categories,
            no_mask=np.ones(actions.options, bool),
            aside=Assessment.of(learner.alternatives),
            aside_random=Random.drawn_from(generator(seed, "predicting")),
        )

    def is_sound(self) -> bool:
        choices, sizes = self.step.choices, np.diff(self.learner.heads.first)
        in_range = np.all((choices >= 0) & (choices < sizes))
        return (
            bool(in_range and self.steps >= 0)
            and first_bad(self.step.readings, self.categories) < 0
        )

    @kernel
    def act(self, readings: Floats, mask: Bools, choices: Ints) -> None:
        """Choose an action, and remember it for `observe`."""
        if self.awaiting_outcome:
            raise DataError(
                "act was called twice; call observe with the outcome of the last action, "
                "or end_episode() to drop it"
            )
        step = self.step
        self.assess(readings, mask, step.assessment)
        self.learner.choose(step.assessment, self.random, False, step.choices)
        copy(readings, step.readings)
        copy(step.choices, choices)
        self.awaiting_outcome = True

    @kernel
    def observe(
        self, readings: Floats, reward: float, terminated: bool, mask: Bools, applied: Ints
    ) -> None:
        """Learn from the outcome of the last action."""
        if not self.awaiting_outcome:
            raise DataError("observe was called with no action to answer; call act first")
        self.check(readings, self.no_mask if terminated else mask)
        if not abs(reward) <= LARGEST_REWARD:
            raise DataError("a reward is not finite")
        step = self.step
        copy(readings, step.next_readings)
        copy(mask, step.next_mask)
        copy(applied, step.applied)
        step.reward, step.terminated = reward, terminated
        self.learner.learn(step, self.random)
        self.awaiting_outcome = False
        self.steps += 1

    @kernel
    def exploit(self, readings: Floats, mask: Bools, choices: Ints) -> None:
        """Choose the most likely action, without learning."""
        self.assess(readings, mask, self.aside)
        self.learner.choose(self.aside, self.aside_random, True, choices)

    @kernel
    def consult(
        self, rows: Floats, mask: Bools, greedy: bool, choices: Ints, values: Floats, tables: Floats
    ) -> None:
        """Answer a batch without learning. `tables` gets the scores, then the probabilities."""
        for row in range(len(rows)):
            self.assess(rows[row], mask, self.aside)
            self.learner.choose(self.aside, self.aside_random, greedy, choices[row])
            values[row] = self.aside.value
            copy(self.aside.scores, tables[0, row])
            copy(self.aside.probabilities, tables[1, row])

    @kernel
    def assess(self, readings: Floats, mask: Bools, assessment: Assessment) -> None:
        self.check(readings, mask)
        self.learner.assess(readings, mask, assessment)
        checksum = assessment.value
        for score in assessment.scores:
            checksum += score
        if not math.isfinite(checksum):
            raise DivergenceError(
                "learning has diverged: the model's outputs are no longer finite. "
                "Go back to a checkpoint, and lower the step size or the size of the rewards"
            )

    @kernel
    def check(self, readings: Floats, mask: Bools) -> None:
        """Kernels cannot format messages, so `Agent.explain` adds the sensor's name."""
        if first_bad(readings, self.categories) >= 0:
            raise DataError("an observation is not finite")
        if self.learner.heads.first_closed(mask) >= 0:
            raise DataError("the mask allows no action; allow at least one for each choice")
