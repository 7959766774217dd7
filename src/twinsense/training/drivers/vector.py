"""The driver for a Gymnasium vector environment: one stream for each of its units."""

import copy
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate
from gymnasium.wrappers.vector import DictInfoToList

from twinsense.agents.agent import Agent
from twinsense.errors import DataError
from twinsense.jit import Bools, Floats, Ints, State, bind, kernel
from twinsense.jit.calls import Remote, call
from twinsense.progress import SLICE
from twinsense.spaces.leaves import numbers
from twinsense.spaces.leeway import GUIDE, UNGUIDED
from twinsense.spaces.masks import KEY
from twinsense.spaces.rewards import check_reward
from twinsense.training.drivers.base import Driver, Tally
from twinsense.training.drivers.environments import Vector
from twinsense.training.drivers.guides import Guide


class Fleet(State):
    """One step of every unit. Its outcomes are taken in turn, so that any limit is met exactly."""

    act: Remote
    observe: Remote
    places: Ints  # (units,), the address of each one's stream
    tally: Tally
    cut_at: int
    learning: bool
    readings: Floats  # (units, sensors), to act on
    masks: Bools  # (units, options)
    leeways: Ints  # (units, 3, heads)
    choices: Ints  # (units, heads)
    rewards: Floats  # (units,)
    terminated: Bools  # (units,)
    truncated: Bools  # (units,)
    next_readings: Floats  # (units, sensors), from before any reset
    next_masks: Bools  # (units, options)
    acting: Bools  # (units,); False while the environment spends a step on resetting the unit
    counted: Bools  # (units,); False once it has played its episode in a round of evaluation
    turn: int  # the unit whose outcome is next

    @kernel
    def choose(self) -> None:
        for unit in range(len(self.places)):
            if self.acting[unit]:
                self.act.owner = self.places[unit]
                mask, leeway = self.masks[unit], self.leeways[unit]
                call(self.act, (self.readings[unit], mask, leeway, self.choices[unit]))

    @kernel
    def take_outcomes(self, last_step: int, last_episode: int) -> bool:
        """Go on through the units. Returns whether the tally has reached either limit."""
        tally = self.tally
        while tally.steps < last_step and tally.finished < last_episode:
            if self.turn == len(self.places):
                return False
            if self.acting[self.turn] and self.counted[self.turn]:
                self.take_outcome(self.turn)
            self.turn += 1
        return True

    @kernel
    def take_outcome(self, unit: int) -> None:
        reward = self.rewards[unit]
        terminated, truncated = self.terminated[unit], self.truncated[unit]
        check_reward(reward)
        if self.learning:
            readings, mask = self.next_readings[unit], self.next_masks[unit]
            self.observe.owner = self.places[unit]
            call(self.observe, (readings, reward, terminated, truncated, mask, self.choices[unit]))
        if self.tally.count(unit, reward, terminated or truncated, self.cut_at):
            self.counted[unit] = self.learning


class VectorDriver(Driver):
    """Training never stops a unit. Evaluation goes in rounds, of one episode from each.

    The first episodes to end would otherwise be the shortest, and no fair sample.
    """

    def __init__(
        self,
        agent: Agent,
        env: Vector,
        seed: int | None,
        learning: bool,
        cut_at: int,
        guides: Sequence[Guide],
    ):
        if isinstance(env, DictInfoToList):  # it only rearranges the info, and must be outermost
            env = env.env
        self._units = units = env.num_envs
        super().__init__(agent, env, seed, learning, cut_at, units)
        inner: Any = env.unwrapped
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(inner, "autoreset_mode", declared))
        self._streams = [self._new_stream() for _ in range(units)]
        place = self._streams[0].place
        decide = place.act if learning else place.exploit
        readings, mask, choices = np.zeros(agent.sensors.count), place.step.mask, place.step.choices
        self._fleet = fleet = Fleet(
            act=Remote.to(decide, readings, mask, agent.port.heads.free, choices),
            observe=Remote.to(place.observe, readings, 0.0, False, False, mask, choices),
            places=np.array([Remote.address_of(stream.place) for stream in self._streams]),
            tally=self.tally,
            cut_at=cut_at,
            learning=learning,
            readings=np.tile(readings, (units, 1)),
            masks=np.tile(mask, (units, 1)),
            leeways=np.tile(agent.port.heads.free, (units, 1, 1)),
            choices=np.tile(choices, (units, 1)),
            rewards=np.zeros(units),
            terminated=np.zeros(units, bool),
            truncated=np.zeros(units, bool),
            next_readings=np.tile(readings, (units, 1)),
            next_masks=np.tile(mask, (units, 1)),
            acting=np.ones(units, bool),
            counted=np.zeros(units, bool),
            turn=units,
        )
        self._choose, self._take_outcomes = bind(fleet.choose), bind(fleet.take_outcomes, 0, 0)
        self._no_masks, self._free = fleet.masks.copy(), fleet.leeways.copy()
        self._has_bounds = bool(agent.actions.continuous.any())
        self._guides = guides
        self._shown: list[Any] = [None] * units  # the observations, as the guides take them
        self._ended = np.zeros(units, bool)  # by the latest step

    def advance(self, steps: int, episodes: int) -> None:
        fleet, tally, deadline = self._fleet, self.tally, time.monotonic() + SLICE
        first_step, last_episode = tally.steps, tally.finished + episodes
        while not self._take_outcomes_until(first_step + steps, last_episode):
            if time.monotonic() > deadline and tally.steps > first_step:
                return
            if not np.count_nonzero(fleet.counted):
                self._begin(self._units if self.learning else last_episode - tally.finished)
            self._step()

    def _take_outcomes_until(self, last_step: int, last_episode: int) -> bool:
        try:
            return self._take_outcomes(last_step, last_episode)
        except DataError as error:
            fleet = self._fleet
            raise self.agent.explain(
                error, fleet.next_readings, fleet.rewards[fleet.turn]
            ) from None

    def _begin(self, counted: int) -> None:
        fleet = self._fleet
        self._read(*self._reset())
        fleet.counted[:counted] = True
        for stream in self._streams:
            stream.end_episode()
        self._ended[:] = False

    def _step(self) -> None:
        fleet, ended = self._fleet, self._ended
        if self._mode is AutoresetMode.NEXT_STEP:
            np.logical_not(ended, out=fleet.acting)
        elif self._mode is AutoresetMode.DISABLED and np.count_nonzero(ended):
            observations, info = self.env.reset(options={"reset_mask": ended.copy()})
            self._read(observations, info, only=ended)
        for unit, guide in enumerate(self._guides):
            if fleet.acting[unit]:
                action = guide(self._shown[unit])
                encode = self.agent.actions.encode
                fleet.leeways[unit, GUIDE] = UNGUIDED if action is None else encode(action, "guide")
        try:
            self._choose()
        except DataError as error:
            raise self.agent.explain(error, fleet.readings) from None
        actions = self.agent.actions.decode(fleet.choices)
        observations, rewards, terminated, truncated, info = self._step_env(actions)
        fleet.rewards[:] = numbers(rewards, "reward", fleet.rewards.shape)
        fleet.terminated[:], fleet.truncated[:] = terminated, truncated
        np.logical_or(fleet.terminated, fleet.truncated, out=ended)
        self._read(observations, info)
        fleet.next_readings[:], fleet.next_masks[:] = fleet.readings, fleet.masks
        if self._mode is AutoresetMode.SAME_STEP:
            for unit in ended.nonzero()[0].tolist():
                self._read_final(unit, info)
        fleet.turn = 0

    def _read(self, observations: Any, info: dict[str, Any], only: Bools | None = None) -> None:
        """Take every unit's readings, and what all of its masks leave, or only some units'."""
        fleet, masks, units = self._fleet, self.agent.masks, self._units
        readings = self.agent.sensors.rows(observations)[0]
        allowed, leeways = self._no_masks, self._free
        if masks.observed:
            allowed = masks.for_batch(observations, None, units)
        if KEY in info:
            plain = isinstance(info[KEY], np.ndarray) and np.all(info.get(f"_{KEY}", True))
            given = info[KEY] if plain else [_entry(info, KEY, unit) for unit in range(units)]
            allowed = allowed & masks.each(given, f"info[{KEY!r}]")
            if self._has_bounds:
                leeways = masks.bounds_of_each(given, f"info[{KEY!r}]")
        if self._action_masks:
            allowed = allowed & masks.flat(self._action_masks(), "action_masks()", (units,))
        taken = slice(None) if only is None else only
        fleet.readings[taken], fleet.masks[taken] = readings[taken], allowed[taken]
        fleet.leeways[taken] = leeways[taken]
        if self._guides:
            for unit, observation in enumerate(iterate(self.env.observation_space, observations)):
                if only is None or only[unit]:
                    self._shown[unit] = copy.deepcopy(observation)  # the batch may be used again

    def _read_final(self, unit: int, info: dict[str, Any]) -> None:
        """The unit has been reset already, so its episode's last state is in the info."""
        fleet, observation = self._fleet, info["final_obs"][unit]
        fleet.next_readings[unit] = self.agent.sensors.rows(observation)[0][0]
        mask = _entry(info.get("final_info", {}), KEY, unit)
        fleet.next_masks[unit] = self.agent.masks.for_step(observation, mask, f"info[{KEY!r}]")


def _entry(info: Mapping[Any, Any], key: Any, unit: int) -> Any:
    """One unit's share of a batched info, in which "_key" tells which units gave "key"."""
    if key not in info or (f"_{key}" in info and not info[f"_{key}"][unit]):
        return None
    if not isinstance(batch := info[key], Mapping):
        return batch[unit]
    markers = {f"_{part}" for part in batch}
    return {part: _entry(batch, part, unit) for part in batch if part not in markers}
