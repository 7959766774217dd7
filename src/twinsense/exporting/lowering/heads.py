"""From a rule's scores and shares to an action, within this step's mask and bounds."""

from typing import NamedTuple

import numpy as np

from twinsense.exporting.lowering.readings import Readings
from twinsense.exporting.values import (
    Axis,
    Input,
    Kind,
    Value,
    apply,
    counter,
    literal,
    table,
    where,
)
from twinsense.formats.records import Array
from twinsense.formats.spaces import Gates, StoredActions

LARGEST_WHOLE = 2e9  # that a 32-bit integer holds


class Decision(NamedTuple):
    """What a rule makes of one step, along the heads' axis."""

    options: Value  # from `Heads.best`
    shares: Value = literal(0.0)  # of their ranges, for continuous heads


class Advice(NamedTuple):
    """How a rule is to keep to its guide."""

    guide: Value  # as shares of the heads' ranges
    reach: Value  # how far a continuous head can be from that
    tolls: Value  # for each option of each head


class Heads:
    """The heads lie along `axis`. `extras` and `faults` gather as the lowering goes on."""

    def __init__(self, actions: StoredActions) -> None:
        self.stored, self.axis = actions, Axis("head", len(actions.sizes))
        self.advice: Advice | None = None
        self.extras: list[Input] = []
        self.faults = literal(False)  # for each head
        self._low, self._high = self.each("lowest", actions.low), self.each("highest", actions.high)
        self._floor, self._ceiling = self._bounds()
        counts = np.where(actions.continuous, 1, actions.sizes)
        self._option = Axis("option", int(counts.max()))
        # A head with fewer options than another repeats its last.
        self._own = np.minimum(np.arange(self._option.size), counts[:, None] - 1)
        self._options = (np.cumsum(actions.sizes) - actions.sizes)[:, None] + self._own
        self.ranks = table("ranks", self._own.astype(float), self.axis, self._option)
        self._levels = table("levels", actions.decode(self._own.T).T, self.axis, self._option)
        self._open = literal(True)  # by the observation's own mask
        self.last = self.each("last_option", actions.last.astype(float))

    def obey(self, gates: Gates, readings: Readings) -> None:
        """Keep to the mask that observations carry. A bad reading there forbids its options."""
        places = np.searchsorted(readings.in_use, gates.sensors)
        reading = self.by_option("gate", readings.raw, readings.axis, places)
        is_good = self.by_option("good_gate", readings.good, readings.axis, places)
        closed_at = table("closed_at", gates.closed_at[self._options], self.axis, self._option)
        self._open = is_good & ~reading.equals(closed_at)

    def each(self, name: str, data: Array) -> Value:
        """A table with an entry for each head."""
        return table(name, data, self.axis)

    def best(self, scores: Value, along: Axis, places: Array) -> Value:
        """Each head's first allowed option among those with its highest score.

        `places` says where each option's score is. A continuous head's can point anywhere.
        If none is allowed, it takes the best of those that come nearest to being so.
        """
        miss, score = self._misses(), self.by_option("score", scores, along, places)
        least = miss.fold("minimum", [self._option], np.inf).kept("least_miss")
        self.faults |= least > 0
        score -= self.advice.tolls if self.advice else 0.0
        return self.first_best("merit", where(miss <= least, score, -np.inf))[1]

    def by_option(self, name: str, values: Value, along: Axis, places: Array) -> Value:
        """For each option of each head, given its place among the values."""
        return values.at(along, table(f"{name}_at", places[self._options], self.axis, self._option))

    def first_best(self, name: str, merits: Value) -> tuple[Value, Value]:
        """Each head's highest merit, and the first option that has it."""
        option, last = self._option, self._option.size - 1
        merits = merits.kept(f"{name}s")  # so that each is compared with its very self
        top = merits.fold("maximum", [option], -np.inf).kept(f"top_{name}")
        first = where(merits >= top, counter(option), last).fold("minimum", [option], last)
        return top, first.kept(f"by_{name}") if last else literal(0)

    def act(self, decision: Decision) -> tuple[Value, Value]:
        """The action, and each of its elements as a share of that head's range."""
        stored, floor, ceiling = self.stored, self._floor, self._ceiling
        shares, advice = decision.shares, self.advice
        if advice:
            shares = shares.clip(advice.guide - advice.reach, advice.guide + advice.reach)
        above = shares.clip(0.0, 1.0) * self.each("range", stored.high - stored.low)
        if (stored.whole & stored.continuous).any():
            whole, above = self.each("whole", stored.whole), above.called("above")
            above = where(whole, _whole_part(above + 0.5), above)
            floor = where(whole, self._high - _whole_part(self._high - floor), floor)
            ceiling = where(whole, self._low + _whole_part(ceiling - self._low), ceiling)
        continuous, options = self.each("continuous", stored.continuous), decision.options
        smooth = (self._low + above).clip(floor, ceiling)
        action = where(continuous, smooth, self._levels.at(self._option, options)).kept("chosen")
        counted = apply("real", options) / self.last
        return action, where(continuous, self.share(action), counted)

    def share(self, values: Value) -> Value:
        """Where actions lie in their heads' ranges, from 0 to 1."""
        widths = self.stored.high - self.stored.low
        above = values.clip(self._low, self._high) - self._low
        return above / self.each("width", np.where(widths > 0, widths, 1))

    def _bounds(self) -> tuple[Value, Value]:
        """A bound that is NaN is no bound."""
        if not self.stored.ordered.any():
            return self._low, self._high
        meaning = "Optional: this step's {} action, laid out as the action is. Choices ignore it."
        low, high = (
            Input(name=name, axes=(self.axis,), default=default, meaning=meaning.format(word))
            for name, default, word in [("low", -np.inf, "lowest"), ("high", np.inf, "highest")]
        )
        self.extras += [low, high]
        self.faults |= self.each("ordered", self.stored.ordered) & ~(low <= high)
        return (
            where(low > self._low, low, self._low).clip(high=self._high).kept("step_low"),
            where(high < self._high, high, self._high).clip(low=self._low).kept("step_high"),
        )

    def _misses(self) -> Value:
        """By how much each option breaks the mask or the bounds: 0 if it is allowed."""
        stored, head, option, miss = self.stored, self.axis, self._option, literal(0.0)
        flags = np.where(stored.ordered, 0, stored.sizes)
        if flags.any():
            flag = Axis("flag", int(flags.sum()))
            meaning = (
                "Optional: a flag for each value of each choice in turn, from its lowest, so two "
                "for a switch. Only those that are set can be taken."
            )
            mask = Input(name="mask", axes=(flag,), kind=Kind.FLAG, default=True, meaning=meaning)
            self.extras.insert(0, mask)
            places = np.minimum((np.cumsum(flags) - flags)[:, None] + self._own, flag.size - 1)
            allowed = mask.at(flag, table("flag_at", places, head, option)) & self._open
            miss = where(allowed | self.each("unmasked", stored.ordered), 0.0, 1.0)
        stepped = stored.ordered & ~stored.continuous
        if stepped.any():
            level = self._levels
            outside = apply("maximum", self._floor - level, level - self._ceiling).clip(0.0)
            miss = where(self.each("stepped", stepped), outside, miss)
        return miss.called("miss")


def _whole_part(value: Value) -> Value:
    """Of a number that is not negative."""
    truncated = apply("real", apply("truncate", value.clip(high=LARGEST_WHOLE)))
    return where(value < LARGEST_WHOLE, truncated, value)
