"""From a rule's scores and shares to an action, within this step's mask and bounds."""

from typing import NamedTuple

import numpy as np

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
from twinsense.formats.policy import StoredActions
from twinsense.formats.records import Array

LARGEST_WHOLE = 2e9  # that a 32-bit integer holds


class Decision(NamedTuple):
    """What a rule makes of one step, along the heads' axis."""

    options: Value  # from `Heads.best`
    shares: Value = literal(0.0)  # of their ranges, for continuous heads


class Heads:
    """The heads lie along `axis`. `extras` and `faults` gather as a rule asks for them."""

    def __init__(self, actions: StoredActions) -> None:
        self.stored, self.axis = actions, Axis("head", len(actions.sizes))
        self.extras: list[Input] = []
        self.faults = literal(False)  # for each head
        self._low, self._high = self.each("lowest", actions.low), self.each("highest", actions.high)
        self._floor, self._ceiling = self._bounds()
        counts = np.where(actions.continuous, 1, actions.sizes)
        self._option = Axis("option", int(counts.max()))
        # A head with fewer options than another repeats its last.
        self._own = np.minimum(np.arange(self._option.size), counts[:, None] - 1)
        self._levels = table("levels", actions.decode(self._own.T).T, self.axis, self._option)

    def each(self, name: str, data: Array) -> Value:
        """A table with an entry for each head."""
        return table(name, data, self.axis)

    def best(self, scores: Value, along: Axis, places: Array) -> Value:
        """Each head's first allowed option among those with its highest score.

        `places` says where each option's score is. A continuous head's can point anywhere.
        If none is allowed, it takes the best of those that come nearest to being so.
        """
        option, firsts = self._option, np.cumsum(self.stored.sizes) - self.stored.sizes
        places = places[firsts[:, None] + self._own]
        score, miss = scores.at(along, table("score_at", places, self.axis, option)), self._misses()
        least = miss.fold("minimum", [option], np.inf).kept("least_miss")
        self.faults |= least > 0
        merit = where(miss <= least, score, -np.inf).called("merit")
        top = merit.fold("maximum", [option], -np.inf).kept("top")
        last = option.size - 1
        first = where(merit >= top, counter(option), last).fold("minimum", [option], last)
        return first.kept("choices") if last else literal(0)

    def guide(self) -> Value:
        """The guide's action, as a share of each head's range."""
        meaning = "What the plant's present controller would do now, laid out as the action is."
        guide = Input(name="guide", axes=(self.axis,), meaning=meaning)
        self.extras.append(guide)
        sound = abs(guide) <= np.inf
        self.faults |= ~sound
        return self._share(where(sound, guide, self._low).clip(self._low, self._high))

    def act(self, decision: Decision) -> tuple[Value, Value]:
        """The action, and each of its elements as a share of that head's range."""
        stored, floor, ceiling = self.stored, self._floor, self._ceiling
        above = decision.shares.clip(0.0, 1.0) * self.each("range", stored.high - stored.low)
        if (stored.whole & stored.continuous).any():
            whole, above = self.each("whole", stored.whole), above.called("above")
            above = where(whole, _whole_part(above + 0.5), above)
            floor = where(whole, self._high - _whole_part(self._high - floor), floor)
            ceiling = where(whole, self._low + _whole_part(ceiling - self._low), ceiling)
        continuous, options = self.each("continuous", stored.continuous), decision.options
        smooth = (self._low + above).clip(floor, ceiling)
        action = where(continuous, smooth, self._levels.at(self._option, options)).kept("chosen")
        counted = apply("real", options) / self.each("last_option", stored.last.astype(float))
        return action, where(continuous, self._share(action), counted)

    def _share(self, values: Value) -> Value:
        widths = self.stored.high - self.stored.low
        return (values - self._low) / self.each("width", np.where(widths > 0, widths, 1))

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
            allowed = mask.at(flag, table("flag_at", places, head, option))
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
