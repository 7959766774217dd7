"""An agent as a checkpoint's header and arrays, and back (docs/checkpoints.md)."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from twinsense.agents.keeper import Keeper, fill
from twinsense.agents.units import Unit
from twinsense.errors import CheckpointError
from twinsense.formats.experience import Experience
from twinsense.formats.past import Slot
from twinsense.formats.policy import Rule, StoredPolicy
from twinsense.formats.spaces import StoredSensors
from twinsense.jit import State
from twinsense.storage import Arrays, Header

if TYPE_CHECKING:
    from twinsense.agents.agent import Agent

LEARNER = "learner."
DESCRIBED = ("policy.", "experience.")  # the arrays that the header points to


def stored_policy(agent: "Agent") -> StoredPolicy | None:
    """What it computes now, or None if any of that is a user's own code."""
    if not (rule := agent.settings.keeper(agent.core.learner).rule()):
        return None
    policy = _policy(agent, rule, agent.port.slots.stored())
    return dataclasses.replace(policy, landmarks=agent.survey.present(agent.steps))


def pack(agent: "Agent") -> tuple[Header, Arrays]:
    """All that it has learned or is in the middle of. Most of the arrays are its own."""
    keeper = agent.settings.keeper(agent.core.learner)
    stored = stored_policy(agent)
    policy, weights = stored.describe("policy") if stored else (None, {})
    names = {"sensor_names": agent.sensors.names.given, "action_names": agent.actions.names.given}
    return {"policy": policy} | names, weights | _progress(agent) | _learners(keeper)


def unpack(agent: "Agent", header: Header, arrays: Arrays) -> None:
    """Fill a new agent with what one of the same settings and spaces had."""
    agent.sensor_names, agent.action_names = header.get("sensor_names"), header.get("action_names")
    for _ in {name.split(".")[1] for name in arrays if name.startswith("streams.")}:
        agent.roster.add(Unit(agent), loaded=True)
    state = {name: array for name, array in arrays.items() if not name.startswith(DESCRIBED)}
    if header["policy"] is None:
        fill(_progress(agent) | _learners(Keeper(agent.core.learner)), state)
    else:
        _take_policy(agent, header, arrays, state)
    for prefix, whole in _states(agent):
        for path, part in whole.parts(prefix):
            if not part.is_sound():
                raise CheckpointError(f"{path or 'its step'} holds values that are out of range")


def _take_policy(agent: "Agent", header: Header, arrays: Arrays, state: Arrays) -> None:
    keeper = agent.settings.keeper(agent.core.learner)
    stored = StoredPolicy.rebuild(header["policy"], arrays)
    policy = dataclasses.replace(stored, landmarks=None)
    own = _policy(agent, policy.rule, policy.past)
    if not dataclasses.replace(own, gates=policy.gates).equals(policy):  # format 1 had none
        raise CheckpointError("its policy is for other sensors or actions than its spaces have")
    if "experience" in header:
        experience = Experience.rebuild(header["experience"], arrays)
        if not experience.fits(policy):
            raise CheckpointError("its remembered steps hold values that are out of range")
        fill(_progress(agent), state)
        keeper.start_from(policy.rule, experience, agent.steps)
        return
    fill(_progress(agent) | _learners(keeper), state)
    keeper.adopt(policy.rule)
    agent.survey.adopt(stored.landmarks, agent.steps)
    rule, slots = keeper.rule(), agent.port.slots
    if not (rule and slots.is_sound() and _policy(agent, rule, slots.stored()).equals(policy)):
        raise CheckpointError("its policy is not one that its settings can give")


def _policy(agent: "Agent", rule: Rule, past: tuple[Slot, ...]) -> StoredPolicy:
    sensors = StoredSensors(start=agent.sensors.start, categories=agent.sensors.categories)
    actions, gates = agent.actions.stored(), agent.masks.gates
    return StoredPolicy(sensors=sensors, actions=actions, gates=gates, past=past, rule=rule)


def _learners(keeper: Keeper) -> Arrays:
    return {LEARNER + name: array for name, array in keeper.state().items()}


def _progress(agent: "Agent") -> Arrays:
    """The count of steps, the generator, and each stream's place."""
    arrays = {
        prefix + name: array
        for prefix, state in _states(agent)
        for name, array in state.saved().items()
    }
    return {name: array for name, array in arrays.items() if not name.startswith(LEARNER)}


def _states(agent: "Agent") -> Iterator[tuple[str, State]]:
    yield "", agent.core
    yield "", agent.place
    for index, unit in enumerate(agent.roster.to_save()):
        yield f"streams.{index}.", unit.place
