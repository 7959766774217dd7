"""Format 1, of release 0.1.0, was a dump of an agent's fields. This is all that knows its layout.

The dump of `default` becomes a policy and its remembered steps, and the rest of that learner is
dropped. Any other agent's dump is its learner's state still.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from twinsense.formats.experience import Experience
from twinsense.formats.past import MOST_SLOTS, MOST_STAGES
from twinsense.formats.policy import StoredPolicy
from twinsense.formats.records import Array
from twinsense.formats.spaces import StoredActions, StoredSensors
from twinsense.formats.tables import KNOTS, Flags, Pair, Single, TableRule
from twinsense.storage import Arrays, Header

BOX_LEVELS = 11
UNBOUNDED = 1e30
ROWS = (5, 17)  # of a continuous sensor's coarse and fine tables
PAIRED_CATEGORIES = 128


def to_format_2(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """An agent's file, or a stored result's, which has not changed."""
    if "agent" not in header:
        return header, arrays
    actions = _actions(header["action_space"])
    arrays = arrays | {
        "previous": np.array([-1]),
        "jumped": np.array([False]),
        "past": np.zeros((0, 1 + MOST_STAGES)),
        "step.mask": np.ones(actions.sizes.sum(), bool),
        "step.probabilities": arrays["step.assessment.probabilities"],
        "step.assessment.leeway": np.outer([0, 1, 0], actions.sizes) - [[0], [1], [1]],
        "step.assessed_at": arrays["steps"],
        "step.next_readings": arrays["step.readings"],
    }
    if "learner.selector.reviews" not in arrays:  # by its fields: it can have been given any name
        return header | {"policy": None}, arrays

    arrays["step.mask"] = arrays["step.probabilities"] > 0
    arrays["past"] = np.zeros((MOST_SLOTS, 1 + MOST_STAGES))
    for name in ("step.readings", "step.next_readings"):
        arrays[name] = np.pad(arrays[name], (0, MOST_SLOTS))
    sensors = _sensors(header["observation_space"])
    rule = _rule(arrays, sensors.categories, 1 + int(actions.sizes.sum()))
    policy, weights = StoredPolicy(sensors=sensors, actions=actions, rule=rule).describe("policy")
    experience, steps = _experience(arrays).describe("experience")
    header = header | {"policy": policy, "experience": experience}
    if _elements(header["action_space"])[2].any():
        header["settings"] = header["settings"] | {"levels": BOX_LEVELS}
    kept = {name: array for name, array in arrays.items() if not name.startswith("learner.")}
    return header, kept | weights | steps


def _with_stuck_sensors_spread(rule: TableRule) -> TableRule:
    """A sensor whose range had no width always read its first row. Now all of its rows are that."""
    stuck = {
        each.sensor for each in rule.singles if each.knots is not None and not np.ptp(each.knots)
    }

    def spread(table: Array, *sensors: int) -> Array:
        first = tuple(slice(1 if sensor in stuck else None) for sensor in sensors)
        return np.broadcast_to(table[first], table.shape)

    def each_table(part: Any, names: list[str], *sensors: int) -> Any:
        tables = {name: spread(getattr(part, name), *sensors) for name in names}
        return dataclasses.replace(part, **tables)

    singles = (each_table(one, ["coarse", "fine", "to_hidden"], one.sensor) for one in rule.singles)
    pairs = (each_table(pair, ["coarse", "fine"], pair.first, pair.second) for pair in rule.pairs)
    return dataclasses.replace(rule, singles=tuple(singles), pairs=tuple(pairs))


def _rule(arrays: Arrays, categories: Array, outputs: int) -> TableRule:
    """The rows were a bias, the coarse then the fine singles, the same of pair slots, and units."""
    weights = arrays["learner.model.weights"][:, :outputs]
    hidden = arrays["learner.model.hidden_weights"]
    low, high, resting, in_use, used, partners = (
        arrays[f"learner.model.tables.{name}"]
        for name in ("low", "high", "resting", "in_use", "used", "partners")
    )
    lengths = np.where(categories > 0, categories, np.array(ROWS)[:, None])  # (levels, sensors)
    sides = np.minimum(lengths, PAIRED_CATEGORIES)
    slots = np.repeat(np.sort(sides)[:, -2:].prod(axis=1), len(partners))
    ends = np.cumsum([1, *lengths.ravel(), *slots])
    bias, *tables, from_hidden = np.split(weights, ends)
    to_hidden = np.split(hidden, ends[: len(categories)])[1:]

    def single(sensor: int) -> Single:
        knots = np.minimum(np.linspace(low[sensor], high[sensor], KNOTS), high[sensor])
        return Single(
            sensor=sensor,
            knots=None if categories[sensor] else knots,
            resting=None if np.isnan(resting[sensor]) else float(resting[sensor]),
            coarse=tables[sensor],
            fine=tables[len(categories) + sensor],
            to_hidden=to_hidden[sensor],
        )

    def pair(slot: int, first: int, second: int) -> Pair:
        coarse, fine = (
            rows[: down * across].reshape(down, across, outputs)
            for rows, (down, across) in zip(
                tables[lengths.size + slot :: len(partners)], sides[:, [first, second]], strict=True
            )
        )
        return Pair(first=first, second=second, coarse=coarse, fine=fine)

    strength = np.float32(0.35 / max(categories.min() / 6, 1))  # of the bias's feature
    rule = TableRule(
        level=0.0,
        unit=1.0,
        beta=arrays["learner.pace.beta"].item(),
        bias=strength * bias[0],
        singles=tuple(map(single, in_use[: used.item()].tolist())),
        pairs=tuple(pair(slot, *two) for slot, two in enumerate(partners.tolist()) if two[0] >= 0),
        flags=Flags(sensors=(), rows=bias[:0]),
        hidden_bias=strength * hidden[0],
        from_hidden=from_hidden,
    )
    return _with_stuck_sensors_spread(rule)


def _experience(arrays: Arrays) -> Experience:
    """Memory was a ring of observations. One that was acted on had the next in the row after it."""
    written, capacity = arrays["learner.memory.written"].item(), len(arrays["learner.memory.acted"])
    order = np.arange(max(written - capacity, 0), written) % capacity
    readings, acted, choices, probabilities, rewards, terminated = (
        arrays[f"learner.memory.{name}"][order]
        for name in ("readings", "acted", "choices", "probabilities", "rewards", "terminated")
    )
    rows = np.flatnonzero(acted)
    joined = (np.diff(rows, prepend=-2) == 1) & ~terminated[rows - 1]
    return Experience(
        readings=readings[rows],
        choices=choices[rows].astype(np.int64),
        probabilities=probabilities[rows].astype(float),
        rewards=rewards[rows],
        terminated=terminated[rows],
        next_readings=readings[rows + ~terminated[rows]],
        follows=np.where(joined, np.arange(len(rows)) - 1, -1),
        discount=arrays["learner.horizon.discount"].item(),
    )


def _sensors(space: Header) -> StoredSensors:
    low, high, box, *_ = _elements(space)
    start = np.where(box, 0.0, low)
    return StoredSensors(
        start=start, categories=np.where(box, 0, high - start + 1).astype(np.int64)
    )


def _actions(space: Header) -> StoredActions:
    """Each element was one head. A missing bound was -1 or 1, or lay 2 from the other."""
    low, high, box, whole, single = _elements(space)
    no_low, no_high = low <= -UNBOUNDED, high >= UNBOUNDED
    low = np.where(no_low, np.where(no_high, -1.0, high - 2), low)
    high = np.where(no_high, low + 2, high)
    width = high - low
    values = np.where(whole | (width == 0), width + 1, np.inf)
    sizes = np.where(box, np.minimum(values, BOX_LEVELS), values).astype(np.int64)
    return StoredActions(
        sizes=sizes,
        continuous=np.zeros_like(box),
        ordered=box,
        low=low,
        high=high,
        whole=whole,
        single=single,
    )


def _elements(space: Header) -> list[Array]:
    """Of a space's flat elements: the bounds, and whether in a `Box`, whole, and float32."""
    leaves = [np.broadcast_arrays(*leaf) for leaf in _leaves(space)]
    return [np.concatenate(each, axis=None) for each in zip(*leaves, strict=True)]


def _leaves(space: Header) -> Iterator[tuple[Array, Array, bool, bool, bool]]:
    if space["type"] in ("Dict", "Tuple"):
        for part in space["parts"]:
            yield from _leaves(part[1] if space["type"] == "Dict" else part)
    elif space["type"] == "Box":
        low, high = (np.array(list(map(float, space[side]))) for side in ("low", "high"))
        dtype = np.dtype(space["dtype"])
        yield low, high, True, dtype.kind != "f", dtype == np.float32
    elif space["type"] == "MultiBinary":
        yield np.zeros(space["n"]), np.ones(space["n"]), False, True, False
    else:
        start = np.array(space["start"], float)
        yield start, start + space["n"] - 1, False, True, False
