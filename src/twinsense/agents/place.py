"""A stream's compiled half: it checks the data, and makes transitions out of acts and outcomes."""

from typing import Self

import numpy as np

from twinsense.agents.core import Port
from twinsense.agents.policy import Policy
from twinsense.agents.transition import NONE, Transition
from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, copy, copy_rows, kernel, same
from twinsense.spaces.rewards import check_reward
from twinsense.spaces.sensors import first_bad


class Place(State):
    """One unit's place in time. A call that refuses its data changes nothing."""

    port: Unsaved[Port]
    step: Transition
    past: Floats  # of the steps that it has learned from in this episode
    frozen: Unsaved[Floats]  # that, and then any steps that it has only been asked about
    is_frozen: Unsaved[bool] = False  # whether there have been such
    awaiting_outcome: bool = False
    previous: int = NONE  # the number of this episode's latest step
    jumped: bool = False  # whether the pending step's readings are not those that it led to

    @classmethod
    def of(cls, port: Port, policy: Policy) -> Self:
        """Before its first step."""
        past, frozen = port.slots.new_past(2)
        step = Transition.of(port.slots.width, policy)
        return cls(port=port, step=step, past=past, frozen=frozen)

    def is_sound(self) -> bool:
        leeway = np.maximum(self.step.assessment.leeway, 0)
        return (
            self.port.heads.can_choose(np.vstack([self.step.choices, leeway]))
            and NONE <= self.previous < self.port.steps[0]
            and first_bad(self.step.readings[: self.port.slots.sensors], self.port.categories) < 0
            and bool(np.isfinite(self.past).all())
        )

    @kernel
    def end_episode(self) -> None:
        """Drop any unanswered action. The next step will follow none, and have no past."""
        self.awaiting_outcome, self.previous, self.is_frozen = False, NONE, False
        for slot in range(self.port.slots.end):
            self.past[slot][:] = 0.0

    @kernel
    def act(self, readings: Floats, mask: Bools, leeway: Ints, choices: Ints) -> None:
        """Choose an action, and remember it for `observe`."""
        step = self.step
        self.prepare(readings, mask, leeway)
        self.port.propose(step)
        copy(step.choices, choices)
        self.await_outcome(False)

    @kernel
    def follow(self, readings: Floats, choices: Ints) -> None:
        """In place of `act`: a log says that this action was taken."""
        step, heads = self.step, self.port.heads
        self.prepare(readings, heads.no_mask, heads.free)
        copy(choices, step.choices)
        for head in range(heads.count):
            for option in heads.span(head):
                step.probabilities[option] = 1 / len(heads.span(head))
        step.assessed_at = NONE
        self.await_outcome(True)

    @kernel
    def prepare(self, readings: Floats, mask: Bools, leeway: Ints) -> None:
        if self.awaiting_outcome:
            raise DataError(
                "act was called twice; call observe with the outcome of the last action, "
                "or end_episode() to drop it. For several units, use one agent.stream() each"
            )
        self.port.check(readings, mask)
        self.port.slots.recall(readings, self.past, self.step.readings)
        copy(mask, self.step.mask)
        copy_rows(leeway, self.step.assessment.leeway)

    @kernel
    def await_outcome(self, logged: bool) -> None:
        step = self.step
        self.jumped = not same(step.readings[: self.port.slots.sensors], step.next_readings)
        step.logged, self.awaiting_outcome, self.is_frozen = logged, True, False

    @kernel
    def observe(
        self,
        readings: Floats,
        reward: float,
        terminated: bool,
        truncated: bool,
        mask: Bools,
        applied: Ints,
    ) -> None:
        """Learn from the outcome of the last action."""
        if not self.awaiting_outcome:
            raise DataError("observe was called with no action to answer; call act first")
        port, step, ended = self.port, self.step, terminated or truncated
        # Environments often close every option once an episode is over.
        next_mask = port.heads.no_mask if ended and port.heads.first_closed(mask) >= 0 else mask
        port.check(readings, next_mask)
        check_reward(reward)
        copy(applied, step.applied)
        self.pass_time(readings)
        copy(next_mask, step.next_mask)
        step.reward, step.earlier = reward, self.previous
        step.follows = NONE if self.jumped else self.previous
        step.terminated, step.truncated = terminated, truncated and not terminated
        port.teach(step)
        self.awaiting_outcome, self.previous, self.is_frozen = False, step.number, False
        if ended:
            self.end_episode()

    @kernel
    def pass_time(self, next_readings: Floats) -> None:
        slots, step = self.port.slots, self.step
        if step.assessed_at != self.port.steps[0]:  # a slot may have been assigned since
            slots.recall(step.readings[: slots.sensors], self.past, step.readings)
        slots.advance(self.past, step.readings, step.applied)
        slots.recall(next_readings, self.past, step.next_readings)

    @kernel
    def freeze(self) -> None:
        """Make `frozen` the past that questions go on from."""
        if not self.is_frozen:
            copy_rows(self.past[: self.port.slots.end], self.frozen)
            self.is_frozen = True

    @kernel
    def exploit(self, readings: Floats, mask: Bools, leeway: Ints, choices: Ints) -> None:
        """Choose the most likely action, without learning."""
        self.port.aside.exploring = self.port.aside.scoring = False
        self.freeze()
        self.port.ask(readings, self.frozen, mask, leeway, choices)
