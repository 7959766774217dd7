"""`Agent`: a learner's face in Python, which speaks in Gymnasium's observations and actions."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsense.agents.core import Core
from twinsense.agents.limits import check_size
from twinsense.agents.settings import Settings, plain
from twinsense.errors import CheckpointError, DataError
from twinsense.jit import Bools, Floats, Ints, bind
from twinsense.random import check_seed, generator
from twinsense.spaces import rewards
from twinsense.spaces.actions import Actions
from twinsense.spaces.description import describe
from twinsense.spaces.leaves import Space
from twinsense.spaces.sensors import Sensors
from twinsense.storage import Arrays, PathLike, write_checkpoint


class _Answers(NamedTuple):
    choices: Ints
    values: Any
    scores: Floats
    probabilities: Floats


class Agent:
    """Learns online from `act` and `observe`, called in turn. `make_agent` makes one."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        observation_space: Space,
        action_space: Space,
        seed: int | None,
    ) -> None:
        self.name = name
        self.settings = settings
        self.observation_space = observation_space
        self.action_space = action_space
        given = check_seed(seed)
        self.seed = int(generator(None, "").integers(2**53)) if given is None else given
        self.sensors = Sensors(observation_space)
        self.actions = Actions(action_space)
        check_size(name, settings, self.sensors, self.actions)
        learner = settings.build(self.sensors, self.actions, generator(self.seed, "building"))
        self.core = core = Core.of(learner, self.sensors, self.actions, self.seed)

        self._inbox = inbox = np.zeros(self.sensors.count)
        self._write = self.sensors.writer(inbox)
        self._no_mask, self._choices = core.no_mask, core.step.choices
        self._outbox = np.zeros_like(self._choices)
        self._read_action = self.actions.reader(self._outbox)
        self.sensors.complaint(inbox[None])  # or the first bad reading would wait for the compiler
        self._first_closed = bind(learner.heads.first_closed, core.no_mask)
        self._act = bind(core.act, inbox, core.no_mask, self._outbox)
        self._observe = bind(core.observe, inbox, 0.0, False, core.no_mask, self._choices)

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The next action. `mask` takes the form of Gymnasium's `space.sample(mask=...)`."""
        return self._decide(self._act, observation, mask)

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
        it; an actor-critic credits its own proposal, and sees the override as the environment's.
        """
        self._write(observation)
        reward = rewards.scalar(reward, "reward")
        terminated = rewards.flag(terminated, "terminated")
        ended = rewards.flag(truncated, "truncated") or terminated
        choices = self._choices if applied is None else self.actions.encode(applied, "applied")
        allowed = self._no_mask if next_mask is None else self._next_options(next_mask, ended)
        try:
            self._observe(self._inbox, reward, terminated, allowed, choices)
        except DataError as error:
            raise self.explain(error, self._inbox, reward) from None

    def end_episode(self) -> None:
        """Break the stream of steps. An action that `observe` has not answered is dropped."""
        self.core.awaiting_outcome = False

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        mask: Any = None,
    ) -> tuple[Any, None]:
        """Actions for one observation or a batch, without learning (Stable-Baselines3's form)."""
        return self.actions.decode(self._consult(observation, mask, deterministic).choices), None

    def best_action(self, observation: Any, mask: Any = None) -> Any:
        """The most likely action for one observation, without learning."""
        return self._decide(self._exploit, observation, mask)

    def value(self, observation: Any) -> Any:
        """V(s), or the largest Q(s, a), in the reward's units: a float, or an array for a batch."""
        return self._consult(observation).values

    def action_values(self, observation: Any) -> Floats:
        """Q(s, a) for each option, or its negative energy for Yoshida's actor-critics."""
        return self._consult(observation).scores

    def probabilities(self, observation: Any, mask: Any = None) -> Floats:
        """How likely `act` is to take each option, in the order of `action_values`."""
        return self._consult(observation, mask).probabilities

    @property
    def relevance(self) -> Floats:
        """From 0 to 1 for each sensor: how much the agent's values and choices depend on it."""
        relevance = self.core.learner.relevance()
        if relevance is None:
            raise AttributeError(f"{self.name!r} does not measure relevance; 'default' does")
        return relevance

    @property
    def sensor_names(self) -> list[str]:
        """A name for each entry of `relevance`."""
        return [self.sensors.name(index) for index in range(self.sensors.count)]

    @property
    def steps(self) -> int:
        """How many steps it has learned from."""
        return self.core.steps

    def save(self, path: PathLike, notes: Any = None) -> None:
        """Write everything to one safetensors file, atomically. `notes` is any JSON value."""
        header = {
            "agent": self.name,
            "settings": plain(self.settings),
            "seed": self.seed,
            "observation_space": describe(self.observation_space),
            "action_space": describe(self.action_space),
            "notes": notes,
        }
        write_checkpoint(path, header, self.core.saved())

    def restore(self, arrays: Arrays) -> None:
        """Fill a new agent with the saved arrays of one with the same settings and spaces."""
        targets = self.core.saved()
        if strays := sorted(arrays.keys() ^ targets.keys()):
            raise CheckpointError(f"its arrays do not fit its settings: see {strays[0]}")
        for name, target in targets.items():
            array = arrays[name]
            if (array.shape, array.dtype) != (target.shape, target.dtype):
                raise CheckpointError(
                    f"{name} is {array.dtype} {array.shape}, "
                    f"but its settings call for {target.dtype} {target.shape}"
                )
            target[...] = array
        for path, part in self.core.parts():
            if not part.is_sound():
                raise CheckpointError(f"{path or 'its step'} holds values that are out of range")

    def explain(self, error: DataError, readings: Floats, reward: float = 0.0) -> DataError:
        """A kernel's refusal of a step, with the field and the sensor named."""
        return self.sensors.complaint(np.atleast_2d(readings)) or rewards.complaint(reward) or error

    def __repr__(self) -> str:
        changed = ", ".join(
            f"{field.name}={value!r}"
            for field in dataclasses.fields(self.settings)
            if (value := getattr(self.settings, field.name)) != field.default
        )
        count = self.sensors.count
        return (
            f"<Agent {self.name!r}{f' ({changed})' if changed else ''}: "
            f"{count:,} sensor{'s' * (count != 1)}, actions {self.action_space}, "
            f"{self.steps:,} steps>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = self.name, self.settings, self.observation_space, self.action_space, self.seed
        return Agent, recipe, self.core.saved()

    __setstate__ = restore

    def _next_options(self, mask: Any, ended: bool) -> Bools:
        allowed = self.actions.allowed(mask, "next_mask")
        # Environments often close every option once an episode is over.
        closed = ended and self._first_closed(allowed) >= 0
        return self._no_mask if closed else allowed

    def _decide(self, decide: Callable[..., None], observation: Any, mask: Any) -> Any:
        self._write(observation)
        allowed = self._no_mask if mask is None else self.actions.allowed(mask, "mask")
        try:
            decide(self._inbox, allowed, self._outbox)
        except DataError as error:
            raise self.explain(error, self._inbox) from None
        return self._read_action()

    @functools.cached_property
    def _exploit(self) -> Callable[..., None]:
        return bind(self.core.exploit, self._inbox, self._no_mask, self._outbox)

    @functools.cached_property
    def _answer(self) -> Callable[..., None]:
        rows, choices, tables = self._inbox[None], self._outbox[None], np.empty((2, 1, 1))
        return bind(self.core.consult, rows, self._no_mask, True, choices, self._inbox, tables)

    def _consult(self, observation: Any, mask: Any = None, greedy: bool = True) -> _Answers:
        rows, is_batch = self.sensors.rows(observation)
        allowed = self._no_mask if mask is None else self.actions.allowed(mask, "mask")
        choices = np.empty((len(rows), len(self._choices)), np.int64)
        values, tables = np.empty(len(rows)), np.empty((2, len(rows), len(self.core.aside.scores)))
        try:
            self._answer(rows, allowed, bool(greedy), choices, values, tables)
        except DataError as error:
            raise self.explain(error, rows) from None
        if is_batch:
            return _Answers(choices, values, tables[0], tables[1])
        return _Answers(choices[0], values.item(), tables[0, 0], tables[1, 0])
