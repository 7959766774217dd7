"""`Stream`: one unit's way to an agent, which speaks in Gymnasium's observations and actions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from twinsense.agents.core import Core, Port
from twinsense.agents.place import Place
from twinsense.errors import DataError
from twinsense.jit import Floats, bind
from twinsense.spaces import rewards
from twinsense.spaces.masks import Masks
from twinsense.spaces.sensors import Sensors

Call: TypeAlias = Callable[..., None]


class Stream:
    """Steps that follow one another: `act` and `observe`, called in turn."""

    def __init__(self, core: Core, port: Port, sensors: Sensors, masks: Masks) -> None:
        self.core, self.port = core, port
        self.sensors, self.actions, self.masks = sensors, masks.actions, masks
        self.place = place = Place.of(port, core.policy)
        self._inbox = inbox = np.zeros(sensors.count)
        self._write = sensors.writer(inbox)
        self._no_mask = no_mask = port.heads.no_mask
        self._free = free = port.heads.free
        self._has_bounds = bool(self.actions.continuous.any())
        self._proposed = place.step.choices
        self._outbox = outbox = np.zeros_like(self._proposed)
        self._read_action = self.actions.reader(outbox)
        self._end_episode: Call = bind(place.end_episode)
        self._act: Call = bind(place.act, inbox, no_mask, free, outbox)
        self._exploit: Call = bind(place.exploit, inbox, no_mask, free, outbox)
        self._observe: Call = bind(place.observe, inbox, 0.0, False, False, no_mask, outbox)

    def act(self, observation: Any, mask: Any = None, *, guide: Any = None) -> Any:
        """The next action. `guide` is what the plant's present controller would do now.

        `mask` is in Gymnasium's form, or has one flag for each option. A `Box`'s is (low, high).
        """
        return self._decide(self._act, observation, mask, guide)

    def observe(
        self,
        observation: Any,
        reward: Any,
        terminated: Any,
        truncated: Any,
        *,
        applied: Any = None,
        next_mask: Any = None,
    ) -> None:
        """Learn from the last action's outcome.

        If something replaced that action, pass the replacement as `applied`. Q-learning updates
        it, Yoshida's actor-critics credit their own proposal, and `default` credits both.
        """
        self._write(observation)
        reward = rewards.scalar(reward, "reward")
        terminated = rewards.flag(terminated, "terminated")
        truncated = rewards.flag(truncated, "truncated")
        choices = self._proposed if applied is None else self.actions.encode(applied, "applied")
        allowed = self._no_mask
        if next_mask is not None or self.masks.observed:
            allowed = self.masks.for_step(observation, next_mask, "next_mask")
        try:
            self._observe(self._inbox, reward, terminated, truncated, allowed, choices)
        except DataError as error:
            raise self.explain(error, self._inbox, reward) from None

    def best_action(self, observation: Any, mask: Any = None, *, guide: Any = None) -> Any:
        """The most likely action, without learning. The next call takes it to have been applied."""
        return self._decide(self._exploit, observation, mask, guide)

    def end_episode(self) -> None:
        """Break the stream of steps, and forget its past. An unanswered action is dropped."""
        self._end_episode()

    def explain(self, error: DataError, readings: Floats, reward: float = 0.0) -> DataError:
        """A kernel's refusal of a step, with the field and the sensor named."""
        return self.sensors.complaint(np.atleast_2d(readings)) or rewards.complaint(reward) or error

    def _decide(self, decide: Call, observation: Any, mask: Any, guide: Any) -> Any:
        self._write(observation)
        allowed, leeway = self._no_mask, self._free
        if guide is not None or (mask is not None and self._has_bounds):
            leeway = self.masks.leeway(mask, guide)
        if mask is not None or self.masks.observed:
            allowed = self.masks.for_step(observation, mask, "mask")
        try:
            decide(self._inbox, allowed, leeway, self._outbox)
        except DataError as error:
            raise self.explain(error, self._inbox) from None
        return self._read_action()
