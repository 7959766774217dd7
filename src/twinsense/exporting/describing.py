"""An agent as a `Sheet`: its stored policy, its signals' names, and a few recorded steps."""

import copy
from typing import Any

import numpy as np

from twinsense import __version__
from twinsense.agents.agent import Agent
from twinsense.agents.saving import stored_policy
from twinsense.errors import TwinsenseError
from twinsense.exporting.lowering import lower
from twinsense.exporting.printing.sheet import TOLERANCE, Sheet, Signal, identifier, quoted
from twinsense.exporting.program import SINGLE, Precision, Program
from twinsense.exporting.resolution import REMEDY, losses
from twinsense.formats.records import Array
from twinsense.formats.spaces import StoredActions, StoredSensors

EXAMPLES = 8


def describe(agent: Agent, stem: str, precision: Precision) -> Sheet:
    """For a file of this name."""
    if (policy := stored_policy(agent)) is None:
        raise TwinsenseError(
            f"the agent {agent.name!r} cannot be exported, as its policy is your own code. "
            "The agent 'default' can"
        )
    readings, stored, name = _recorded(agent), policy.actions, identifier(stem)
    program = lower(policy, typical=np.quantile(readings, 0.5, axis=0, method="lower"))
    columns = (readings + policy.sensors.start)[:, program.in_use]
    sensors = [
        Signal(index, agent.sensors.names[index], _sensor(policy.sensors, index, column))
        for index, column in zip(program.in_use, columns.T, strict=True)
    ]
    actions = [Signal(at, each, _action(stored, at)) for at, each in enumerate(agent.action_names)]
    slack = np.maximum(TOLERANCE * (stored.high - stored.low), stored.whole)
    return Sheet(
        name=name if name[:1].isalpha() else f"policy_{name}".rstrip("_"),
        program=program,
        precision=precision,
        title=f"{__version__}: the most likely action of the agent {quoted(agent.name)}, "
        f"frozen after {agent.steps:,} steps.",
        warnings=losses(sensors, columns, actions, stored) if precision is SINGLE else [],
        width=agent.sensors.count,
        sensors=sensors,
        actions=actions,
        examples=_examples(program, precision, columns, stored),
        tolerances=slack * stored.continuous,
    )


def _recorded(agent: Agent) -> Array:
    """Rows of readings from its memory. For an agent with none, they are drawn from its space."""
    known = agent.core.learner.recollection()
    if known and len(known.readings):
        return known.readings[:, : agent.sensors.count]
    space = copy.deepcopy(agent.observation_space)
    space.seed(0)
    return np.vstack([agent.sensors.rows(space.sample())[0] for _ in range(8 * EXAMPLES)])


def _sensor(sensors: StoredSensors, index: int, column: Array) -> str:
    if sensors.categories[index]:
        return _choice(sensors.start[index], sensors.start[index] + sensors.categories[index] - 1)
    low, high = np.quantile(column, [0.005, 0.995], method="nearest")
    return f"a reading, mostly from {low:.7g} to {high:.7g}"


def _action(actions: StoredActions, head: int) -> str:
    low, high = actions.low[head], actions.high[head]
    if not actions.ordered[head]:
        return _choice(low, high)
    kind = "a whole number" if actions.whole[head] else "a number"
    steps = "" if actions.continuous[head] else f", at one of {actions.sizes[head]} levels"
    return f"{kind} from {low:.7g} to {high:.7g}{steps}"


def _choice(low: float, high: float) -> str:
    return f"a choice, one of the whole numbers from {low:.0f} to {high:.0f}"


def _examples(
    program: Program, precision: Precision, rows: Array, actions: StoredActions
) -> dict[str, Array]:
    """Readings from all over memory, taken as successive steps, and what the program answers."""
    rows = rows[(np.abs(rows) < precision.largest).all(axis=1)]
    if not len(rows):
        raise TwinsenseError(f"its readings are too large to export. {REMEDY}")
    source, steps = np.random.default_rng(0), []
    past: Any = 0
    for readings in source.choice(rows, EXAMPLES):
        given = {"readings": readings}
        if any(extra.default is None for extra in program.extras):
            options = source.integers(actions.sizes)
            given["guide"] = actions.decode(options / np.where(actions.continuous, actions.last, 1))
        outputs = program.run(given | {"past": past}, precision)
        past = outputs.pop("next_past")
        steps.append(given | {name: outputs[name] for name in outputs.keys() - {"fault"}})
    return {name: np.array([step[name] for step in steps]) for name in sorted(steps[0])}
