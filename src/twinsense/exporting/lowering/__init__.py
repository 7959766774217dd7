"""A stored policy as a `Program`. Each kind of rule has a module, with `inputs` and `decide`."""

from types import ModuleType

from twinsense.errors import TwinsenseError
from twinsense.exporting.lowering import dense, energies, guidance, tables
from twinsense.exporting.lowering.familiarity import familiarity
from twinsense.exporting.lowering.heads import Heads
from twinsense.exporting.lowering.past import Past
from twinsense.exporting.lowering.readings import Readings
from twinsense.exporting.program import Program
from twinsense.exporting.values import Axis, where
from twinsense.formats.guidance import Leash
from twinsense.formats.policy import StoredPolicy
from twinsense.formats.records import Array

RULES: dict[str, ModuleType] = {"tables": tables, "networks": dense, "energies": energies}


def lower(policy: StoredPolicy, typical: Array) -> Program:
    """`typical` has a reading for every sensor, to stand in for a bad first one."""
    if policy.rule.kind not in RULES:
        raise TwinsenseError(
            "'sdnn-q' and 'rbf-q' cannot be exported, as their networks outgrow a controller. "
            "Train the agent 'default', which can"
        )
    lowering, heads, landmarks = RULES[policy.rule.kind], Heads(policy.actions), policy.landmarks
    leash = policy.rule.leash if isinstance(policy.rule.leash, Leash) else None
    wanted, habitual = lowering.inputs(policy.rule), guidance.inputs(leash) if leash else []
    slots = [slot for slot in policy.past if slot.reading in wanted + habitual]
    in_use = {reading for reading in wanted + habitual if reading < len(typical)}
    in_use |= {slot.sensor for slot in slots if slot.sensor is not None}
    in_use |= set(landmarks.sensors.tolist() if landmarks else ())
    in_use |= set(policy.gates.sensors.tolist() if policy.gates else ())
    readings = Readings(policy.sensors, sorted(in_use))
    if policy.gates:
        heads.obey(policy.gates, readings)
    past, used = Past(slots, readings, typical), Axis("used", len(wanted))
    if leash:
        heads.advice = guidance.advise(leash, past, heads)
    action, shares = heads.act(lowering.decide(policy.rule, past.pick(wanted, used), used, heads))
    return Program(
        in_use=readings.in_use,
        readings=readings.raw,
        past=past.state,
        extras=tuple(heads.extras),
        head=heads.axis,
        action=action,
        next_past=past.after(shares, heads),
        fault=readings.any_bad | (where(heads.faults, 1, 0).sum(heads.axis) > 0),
        familiarity=familiarity(landmarks, readings) if landmarks else None,
        remembers=bool(slots),
    )
