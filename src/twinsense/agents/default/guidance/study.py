"""Giving an agent a log's habit, with the sensors and the slots that it reads."""

import dataclasses

import numpy as np

from twinsense.agents.default.guidance.cloning.clones import clone
from twinsense.agents.default.guidance.cloning.examples import Clone, Cue, Examples, gain
from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.senses.influence import SURVEY
from twinsense.agents.default.senses.past.backfill import Backfill
from twinsense.agents.default.senses.selection import Selector
from twinsense.agents.past import FREE, Slots
from twinsense.formats.guidance import Habit
from twinsense.formats.past import Slot
from twinsense.formats.spaces import StoredActions
from twinsense.jit import Floats
from twinsense.logs.reading import Reading
from twinsense.random import generator

SPARE_SLOTS = 4  # that a habit leaves for what the rewards depend on
WORTH_A_CHANGE = 0.2  # the gain for which a habit is given up


def study(
    log: Reading, actions: StoredActions, leash: Leash, selector: Selector, memory: Memory
) -> None:
    """A habit that explains this log nearly as well as a new one stays, as it has seen more."""
    slots, old = selector.inquirer.slots, leash.stored().habit
    examples = Examples(log, memory.categories[: slots.sensors], slots.heads, actions)
    room = max(len(slots.sources) - slots.held() - SPARE_SLOTS, 0)
    kept = _clone_of(old, slots) if old else None
    source = generator(0, "cloning")
    new = kept if kept and examples.is_exact(kept) else clone(examples, room, source)
    if old and kept and gain(examples.trial(kept), examples.trial(new)) < WORTH_A_CHANGE:
        leash.take_up(dataclasses.replace(old, steps=old.steps + len(log)))
        return
    unread = selector.required & ~selector.wiring.inputs.is_used  # so no review would free them
    slots.sources[unread[slots.sensors :]] = FREE
    readings = [cue if isinstance(cue, int) else _assign(cue, slots, memory) for cue in new.cues]
    leash.take_up(_reading(new.habit, readings))
    selector.required[:] = np.isin(np.arange(slots.width), readings)


def with_habits(shares: Floats, leash: Leash, memory: Memory) -> Floats:
    """Each reading's relevance to the learner or to its habit, whichever is more."""
    habit, count = leash.stored().habit, min(memory.steps, len(memory.rewards))
    if not (habit and habit.inputs and count):
        return shares
    here, other = memory.readings[np.random.default_rng(0).integers(count, size=(2, SURVEY))]
    outputs, effects = habit.outputs(here), np.zeros_like(shares)
    for each in habit.inputs:
        swapped = habit.outputs(np.where(np.arange(len(shares)) == each.sensor, other, here))
        shifts = (swapped - outputs).std(axis=0)
        effects[each.sensor] = np.max(shifts / (outputs.std(axis=0) + 1e-12))
    return np.asarray(np.maximum(shares, effects / (effects.max() + 1e-300)))


def _clone_of(habit: Habit, slots: Slots) -> Clone:
    past = {slot.reading: slot for slot in slots.stored()}
    cues: list[Cue] = [past.get(each.sensor, each.sensor) for each in habit.inputs]
    return Clone(cues, _reading(habit, list(range(len(cues)))))


def _reading(habit: Habit, readings: list[int]) -> Habit:
    """The same, with its inputs at these places."""
    pairs = zip(habit.inputs, readings, strict=True)
    inputs = tuple(dataclasses.replace(each, sensor=reading) for each, reading in pairs)
    return dataclasses.replace(habit, inputs=inputs)


def _assign(cue: Slot, slots: Slots, memory: Memory) -> int:
    """Returns its place among the readings."""
    slot = slots.claim(slots.width + (cue.head or 0) if cue.sensor is None else cue.sensor)
    slots.stages[slot], slots.rates[slot], slots.relative[slot] = cue.stages, cue.rate, cue.relative
    slots.starts[slot], slots.skipped[slot] = np.nan if cue.start is None else cue.start, np.nan
    backfill = Backfill.of(slots.heads.count)
    backfill.slot = slot
    while memory.steps and not backfill.proceed(memory, slots):
        pass
    return slots.sensors + slot
