"""`Agent`: a policy, its learner and its streams, as one thing to ask, save and copy."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from twinsense.agents.core import Core, Port
from twinsense.agents.feeding import feed
from twinsense.agents.limits import check_size
from twinsense.agents.parsing import plain
from twinsense.agents.questions import Pasts
from twinsense.agents.saving import pack, unpack
from twinsense.agents.settings import Settings
from twinsense.agents.stream import Stream
from twinsense.agents.survey import Survey
from twinsense.agents.units import Roster, Unit
from twinsense.errors import DataError, TwinsenseError
from twinsense.jit import Floats, Ints, bind
from twinsense.logs import Log
from twinsense.logs.reading import Reading
from twinsense.progress import progress_bar
from twinsense.random import check_seed, generator
from twinsense.spaces.description import describe
from twinsense.spaces.leaves import Space
from twinsense.spaces.masks import Masks
from twinsense.spaces.sensors import Sensors
from twinsense.storage import Arrays, Header, PathLike, write_checkpoint


class _Answers(NamedTuple):
    choices: Ints
    values: Any
    scores: Floats
    probabilities: Floats
    pasts: Floats


class Agent(Stream):
    """Learns online, from its own stream of steps and from any others. `make_agent` makes one."""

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
        sensors, actions = Sensors(observation_space), settings.lay_out(action_space)
        check_size(name, settings, sensors, actions)
        learner = settings.build(sensors, actions, generator(self.seed, "building"))
        core = Core.of(learner, self.seed)
        port = Port.to(core, sensors, self.seed)
        super().__init__(core, port, sensors, Masks(observation_space, actions))
        self.roster = Roster()
        self.survey = Survey(core.learner, sensors.categories)

        # All that a control loop can call is compiled now, its error paths included.
        rows, choices, tables = self._inbox[None], self._outbox[None], np.empty((2, 1, 1))
        self._unlimited = self._no_mask[None], self._free[None]
        self._pasts = Pasts(self.place)
        question = rows, self._pasts.blank, *self._unlimited, True
        self._answer = bind(port.consult, *question, choices, self._inbox, tables)
        sensors.complaint(rows)
        core.learner.relevance()

    def stream(self) -> Unit:
        """A new stream, for one of many units that all teach this agent.

        It has `act`, `observe`, `best_action` and `end_episode`, and is saved while you hold it.
        """
        return self.roster.add(Unit(self))

    @property
    def streams(self) -> tuple[Unit, ...]:
        """Those from `stream`, oldest first. A loaded agent keeps its own until they `close`."""
        return self.roster.listing()

    def learn_from(self, log: Log, *, progress: bool = True) -> None:
        """Learn from each recorded step once, oldest first, with a bar if on a terminal.

        A log that does not suit the spaces is refused before anything changes. Sensors and
        actions that have no names take the log's. Ctrl-C keeps what has been learned so far.
        """
        reading = Reading(log, self.sensors, self.actions)
        self.core.learner.study(reading, self.actions.stored())
        reading.lend_names()
        with progress_bar("steps", progress) as show:
            for done in feed(Stream(self.core, self.port, self.sensors, self.masks), reading):
                show(done, len(log))

    def end_episode(self) -> None:
        super().end_episode()
        self._pasts.forget()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        mask: Any = None,
        guide: Any = None,
    ) -> tuple[Any, Any]:
        """Actions for one observation or a batch, without learning (Stable-Baselines3's form).

        A batch takes one mask for all rows, or a list or array with one for each, and a batch
        of guides. The second result is the `state` for the next step, or None if the agent reads
        nothing of the past. Without a `state`, it goes on from its last call.
        """
        answers = self._consult(observation, mask, guide, not deterministic, (state, episode_start))
        return self.actions.decode(answers.choices), self._pasts.as_state(answers.pasts)

    def value(self, observation: Any, *, guide: Any = None) -> Any:
        """V(s), or the largest Q(s, a), in the reward's units: a float, or an array for a batch."""
        return self._consult(observation, guide=guide).values

    def action_values(self, observation: Any, *, guide: Any = None) -> Floats:
        """Q(s, a) for each option, or its negative energy for Yoshida's actor-critics."""
        return self._consult(observation, guide=guide).scores

    def probabilities(self, observation: Any, mask: Any = None, *, guide: Any = None) -> Floats:
        """How likely `act` is to take each option, in the order of `action_values`."""
        return self._consult(observation, mask, guide, exploring=True).probabilities

    def familiarity(self, observation: Any) -> Any:
        """From 0 to 1: near 0 where it has had no experience. A float, or an array for a batch."""
        if not (landmarks := self.survey.recent(self.steps)):
            raise TwinsenseError(f"{self.name!r} does not measure familiarity; 'default' does")
        rows, is_batch = self.sensors.rows(observation)
        familiarity = landmarks.familiarity(rows)
        return familiarity if is_batch else familiarity.item()

    @property
    def relevance(self) -> Floats:
        """From 0 to 1 for each sensor: how much the agent's values and choices depend on it.

        Its past counts too.
        """
        shares = self._influence()
        for slot in self.port.slots.stored():
            if slot.sensor is not None:
                shares[slot.sensor] = max(shares[slot.sensor], shares[slot.reading])
        return shares[: self.sensors.count]

    @property
    def past(self) -> dict[str, float]:
        """What it reads of the past, in words, with the relevance of each."""
        if not (slots := self.port.slots.stored()):
            return {}
        shares = self._influence()
        sensors, actions = (
            [name if names.meaningful else f"{noun} {name}" for name in names]
            for noun, names in (("sensor", self.sensors.names), ("action", self.actions.names))
        )
        return {slot.in_words(sensors, actions): float(shares[slot.reading]) for slot in slots}

    @property
    def sensor_names(self) -> list[str]:
        """A name for each entry of `relevance`. Assign a list to name them yourself."""
        return list(self.sensors.names)

    @sensor_names.setter
    def sensor_names(self, names: Iterable[str] | None) -> None:
        self.sensors.names.give(names)

    @property
    def action_names(self) -> list[str]:
        """A name for each element of an action. Assign a list to name them yourself."""
        return list(self.actions.names)

    @action_names.setter
    def action_names(self, names: Iterable[str] | None) -> None:
        self.actions.names.give(names)

    @property
    def steps(self) -> int:
        """How many steps it has learned from, over all streams."""
        return int(self.core.steps[0])

    def save(self, path: PathLike, notes: Any = None) -> None:
        """Write everything to one safetensors file, atomically. `notes` is any JSON value."""
        header = {
            "agent": self.name,
            "settings": plain(self.settings),
            "seed": self.seed,
            "observation_space": describe(self.observation_space),
            "action_space": describe(self.action_space),
            "notes": plain(notes),
        }
        contents, arrays = pack(self)
        write_checkpoint(path, header | contents, arrays)

    def __repr__(self) -> str:
        changed = ", ".join(f"{key}={value!r}" for key, value in self.settings.changed().items())
        count = self.sensors.count
        return (
            f"<Agent {self.name!r}{f' ({changed})' if changed else ''}: "
            f"{count:,} sensor{'s' * (count != 1)}, actions {self.action_space}, "
            f"{self.steps:,} steps>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = self.name, self.settings, self.observation_space, self.action_space, self.seed
        return Agent, recipe, pack(self)

    def __setstate__(self, state: tuple[Header, Arrays]) -> None:
        unpack(self, *state)

    def _influence(self) -> Floats:
        shares = self.core.learner.relevance()
        if shares is None:
            raise AttributeError(f"{self.name!r} does not measure relevance; 'default' does")
        return shares

    def _consult(
        self,
        observation: Any,
        mask: Any = None,
        guide: Any = None,
        exploring: bool = False,
        acting: tuple[Any, Any] | None = None,
    ) -> _Answers:
        """To choose actions too, give `acting`: a state and an episode's start."""
        rows, is_batch = self.sensors.rows(observation)
        masks, (allowed, leeways) = self.masks, self._unlimited
        if mask is not None or masks.observed:
            if is_batch:
                allowed = masks.for_batch(observation, mask, len(rows))
            else:
                allowed = masks.for_step(observation, mask, "mask")[None]
        if guide is not None or (mask is not None and self._has_bounds):
            if is_batch:
                leeways = masks.leeways(mask, guide, len(rows))
            else:
                leeways = masks.leeway(mask, guide)[None]
        if acting:
            pasts = self._pasts.to_act_on(len(rows), is_batch, *acting)
        else:
            pasts = self._pasts.to_ask_about(is_batch)
        choices = np.empty((len(rows), len(self._outbox) * bool(acting)), np.int64)
        values, tables = np.empty(len(rows)), np.empty((2, len(rows), len(self.port.aside.scores)))
        try:
            self._answer(rows, pasts, allowed, leeways, exploring, choices, values, tables)
        except DataError as error:
            raise self.explain(error, rows) from None
        if is_batch:
            return _Answers(choices, values, tables[0], tables[1], pasts)
        return _Answers(choices[0], values.item(), tables[0, 0], tables[1, 0], pasts)
