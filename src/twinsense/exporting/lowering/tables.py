"""`TableRule`, cut down to what decides the action.

V is dropped, each option's score is counted from its head's first, and every coarse table is
folded into its fine one, which can say all that it does.
"""

import dataclasses

import numpy as np

from twinsense.exporting.lowering.heads import Decision, Heads
from twinsense.exporting.values import Axis, Value, apply, counter, join, literal, table, where
from twinsense.formats.records import Array
from twinsense.formats.tables import COARSENESS, KNOTS, Single, TableRule

SIDE, OTHER_SIDE = Axis("side", 2), Axis("other_side", 2)  # the rows below and above a place


def inputs(rule: TableRule) -> list[int]:
    """The readings that `decide` takes."""
    return sorted(single.sensor for single in rule.singles)


def decide(rule: TableRule, readings: Value, used: Axis, heads: Heads) -> Decision:
    """`readings` lie along `used`."""
    rule = dataclasses.replace(rule, singles=tuple(sorted(rule.singles, key=lambda s: s.sensor)))
    sizes = heads.stored.sizes
    firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    later = np.arange(len(firsts)) > firsts
    output = Axis("output", int(later.sum()))

    heeded = rule.beta > 0 or bool(heads.advice)  # or else all options tie

    def margins(outputs: Array) -> Array:
        scores = outputs[..., 1:].astype(float) * heeded
        return np.asarray((scores - scores[..., firsts])[..., later])

    rows, unit = _Rows(rule.singles, readings, used), Axis("unit", len(rule.hidden_bias))
    total = table("bias", margins(rule.bias), output)
    hidden = table("hidden_bias", rule.hidden_bias, unit)
    if rule.singles:
        singles = [margins(_folded(each.coarse, each.fine, [each])) for each in rule.singles]
        total = rows.add_singles("single", singles, output, total, coarse=False)
        inward = [each.to_hidden for each in rule.singles]
        hidden = rows.add_singles("hidden", inward, unit, hidden, coarse=True)
    if rule.pairs:
        ends = np.array([[inputs(rule).index(s) for s in (p.first, p.second)] for p in rule.pairs])
        pairs = [
            margins(_folded(pair.coarse, pair.fine, [rule.singles[end] for end in both]))
            for pair, both in zip(rule.pairs, ends, strict=True)
        ]
        total = rows.add_pairs(pairs, ends, output, total)
    if held := rule.flags.held():
        ends = np.searchsorted(inputs(rule), [both for *both, _ in held])
        total = rows.add_couples(margins(np.array([row for *_, row in held])), ends, output, total)
    outward = table("from_hidden", margins(rule.from_hidden), unit, output)
    total = (hidden.clip(0.0).called("activity") * outward).sum(unit, start=total).kept("margins")
    scores, along = join("scores", (literal(0.0), Axis("first_option", 1)), (total, output))
    return Decision(heads.best(scores, along, np.cumsum(later) * later))


class _Rows:
    """Where the readings lie in their tables. All tables of one sort are stacked into one."""

    def __init__(self, singles: tuple[Single, ...], readings: Value, used: Axis) -> None:
        self.used = used
        self.counted = np.array([single.knots is None for single in singles], bool)
        knots = [np.zeros(KNOTS) if single.knots is None else single.knots for single in singles]
        place = _place(readings, np.reshape(knots, (used.size, KNOTS)), used)
        self.place = where(table("categorical", self.counted, used), readings, place).kept("place")
        resting = [single.resting for single in singles]
        rests = table("rests", np.array([each is not None for each in resting], bool), used)
        at_rest = readings.equals(table("resting", [each or 0.0 for each in resting], used))
        self.awake = where(rests & at_rest, 0.0, 1.0)

    def add_singles(
        self, name: str, tables: list[Array], output: Axis, start: Value, coarse: bool
    ) -> Value:
        lengths = np.array(list(map(len, tables)))
        row, weight = self._neighbours(name, lengths, coarse)
        first = table(f"{name}_start", np.cumsum(lengths) - lengths, self.used)
        terms = _stacked(f"{name}_tables", tables, (first + row).called(f"{name}_row"), output)
        weight = weight.called(f"{name}_weight")
        return (weight * terms).sum(self.used, SIDE, start=start).kept(f"{name}_sums")

    def add_pairs(self, tables: list[Array], ends: Array, output: Axis, start: Value) -> Value:
        pair, sides = Axis("pair", len(tables)), np.array([each.shape[:2] for each in tables])
        lengths = np.ones(self.used.size, int)
        lengths[ends] = sides
        row, weight = self._neighbours("pair", lengths, coarse=False)
        row, weight = row.kept("rows"), weight.kept("weights")
        first, second = table("first", ends[:, 0], pair), table("second", ends[:, 1], pair)

        def of_second(value: Value) -> Value:
            return value.at(SIDE, counter(OTHER_SIDE)).at(self.used, second)

        cells = sides.prod(axis=1)
        line = row.at(self.used, first) * table("pair_width", sides[:, 1], pair)
        line = (table("pair_start", np.cumsum(cells) - cells, pair) + line).called("line")
        terms = _stacked("pair_tables", tables, (line + of_second(row)).called("cell"), output)
        share = (weight.at(self.used, first) * of_second(weight)).called("share")
        return (share * terms).sum(pair, SIDE, OTHER_SIDE, start=start).kept("pair_sums")

    def add_couples(self, rows: Array, ends: Array, output: Axis, start: Value) -> Value:
        couple, awake = Axis("couple", len(rows)), self.awake.kept("awake")
        one = awake.at(self.used, table("one_flag", ends[:, 0], couple))
        both = (one * awake.at(self.used, table("other_flag", ends[:, 1], couple))).called("both")
        terms = table("couple_rows", rows, couple, output)
        return (both * terms).sum(couple, start=start).kept("couple_sums")

    def _neighbours(self, name: str, lengths: Array, coarse: bool) -> tuple[Value, Value]:
        """The row on either side of each place, and its weight. Rows wrap round."""
        paces = np.where(self.counted | (not coarse), 1, 1 / COARSENESS)
        place = (self.place * table(f"{name}_pace", paces, self.used)).called(f"{name}_place")
        below = apply("truncate", place).called(f"{name}_below")
        beyond = (place - apply("real", below)).called(f"{name}_beyond")
        row = (below + counter(SIDE)) % table(f"{name}_rows", lengths, self.used)
        return row, where(counter(SIDE) > 0, beyond, 1 - beyond) * self.awake


def _place(readings: Value, knots: Array, used: Axis) -> Value:
    """From 0 at the first knot to 16 at the last. Among equal knots, it is at the last."""
    knot, later = Axis("knot", KNOTS), Axis("later", KNOTS - 1)
    marks = table("knots", knots, used, knot)
    passed = where(marks.at(knot, counter(later) + 1) <= readings, 1, 0).sum(later).called("passed")
    low = marks.at(knot, passed).called("knot_below")
    high = marks.at(knot, (passed + 1).clip(high=KNOTS - 1)).called("knot_above")
    beyond = (readings.clip(low, high) - low) / where(high > low, high - low, 1.0)
    return apply("real", passed) + beyond


def _stacked(name: str, tables: list[Array], row: Value, output: Axis) -> Value:
    rows = np.concatenate([each.reshape(np.prod(each.shape[:-1]), output.size) for each in tables])
    along = Axis("row", len(rows))
    return table(name, rows, along, output).at(along, row)


def _folded(coarse: Array, fine: Array, sensors: list[Single]) -> Array:
    """The fine table, plus the coarse one as it reads at each of the fine one's rows."""
    places = np.arange(KNOTS)[:, None] / COARSENESS
    for axis, single in enumerate(sensors):
        if single.knots is not None:
            hats = np.maximum(1 - np.abs(places - np.arange(coarse.shape[axis])), 0)
            coarse = np.moveaxis(np.tensordot(hats, coarse, (1, axis)), 0, axis)
    return np.asarray(fine + coarse.astype(float))
