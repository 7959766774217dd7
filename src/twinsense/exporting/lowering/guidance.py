"""`Leash`: the guide that is given, or else the habit's, and the toll for departing from it."""

import numpy as np

from twinsense.exporting.lowering.dense import network
from twinsense.exporting.lowering.heads import Advice, Heads
from twinsense.exporting.lowering.layers import Layer
from twinsense.exporting.lowering.past import Past
from twinsense.exporting.values import Axis, Input, Value, apply, counter, literal, table, where
from twinsense.formats.guidance import (
    LEAST_EVIDENCE,
    SPREADS,
    SUPPORTED,
    Habit,
    Leash,
    Territory,
    options_in_reach,
)

BARRED = 1e20  # it outweighs any score, and stays finite in single precision
LOWEST_EXPONENT = -80.0
GUIDE = "What the plant's present controller would do now, laid out as the action is."


def inputs(leash: Leash) -> list[int]:
    """The readings that `advise` takes."""
    if not (leash.guided or leash.habit):
        return []
    return [*_cues(leash.habit), *leash.territory.sensors.tolist()]


def advise(leash: Leash, past: Past, heads: Heads) -> Advice | None:
    """None if it has learned from neither a guide nor a log."""
    if not (leash.guided or leash.habit):
        return None
    stored, habit = heads.stored, leash.habit
    meaning = GUIDE + " Optional: a clone of the logged controller stands in." * bool(habit)
    default = np.inf if habit else None  # the largest number stands for no guide
    given = Input(name="guide", axes=(heads.axis,), default=default, meaning=meaning)
    heads.extras.append(given)
    heads.faults |= ~(abs(given) <= np.inf)
    is_given, reach = abs(given) < np.inf, literal(leash.reach)
    cloned, support = _advice_of(habit, past, heads) if habit else (literal(0.0), None)
    guide = where(is_given, heads.share(given), cloned).kept("guide_shares")

    last = heads.last
    nearest = apply("real", apply("truncate", guide * last + 0.5))
    distance = abs(heads.ranks - nearest).called("distance")
    own = where(distance < 0.5, 1.0, 0.0)
    if habit and support and leash.reach:
        own = where(is_given, own, support)
        reach += where(is_given, 0.0, heads.each("habit_reach", SPREADS * habit.spreads))
    own, logged = own.called("support"), habit.steps if habit else 0
    evidence = heads.each("trials", LEAST_EVIDENCE + leash.trials)
    evidence += own * heads.each("logged", logged / stored.sizes)
    margin = heads.each("margin", leash.margins)
    toll = (1 - own) * (float(leash.doubt) / apply("sqrt", evidence) + margin)
    within = options_in_reach(leash.reach, stored.sizes, stored.ordered).astype(float)
    further = (distance - 1) * heads.each("boldness", 2 * stored.ordered / np.maximum(within, 1))
    toll *= further * further + 1
    in_reach = where(_strays(leash.territory, past) > 0, 0.0, heads.each("in_reach", within))
    beyond = (distance - in_reach).clip(0.0)
    return Advice(guide, reach, toll + where(own < SUPPORTED, beyond * BARRED, 0.0))


def _cues(habit: Habit | None) -> list[int]:
    return [each.sensor for each in habit.inputs] if habit else []


def _strays(territory: Territory, past: Past) -> Value:
    """How many readings lie outside it."""
    along = Axis("watched", len(territory.sensors))
    readings = past.pick(territory.sensors.tolist(), along)
    low, high = table("seen_low", territory.low, along), table("seen_high", territory.high, along)
    return where((readings < low) | (readings > high), 1, 0).sum(along).kept("strays")


def _advice_of(habit: Habit, past: Past, heads: Heads) -> tuple[Value, Value]:
    """Each head's likeliest share, and each option's support."""
    used = Axis("cue", len(habit.inputs))
    readings = past.pick(_cues(habit), used)
    stored, linear = heads.stored, Layer("habit", habit.linear.weights, habit.linear.bias)
    if habit.network:
        first, *later = habit.network.layers
        layer = Layer("clone", first.weights, first.bias)
        curved, along = network(layer, later, habit.inputs, readings, used)
        linear.bias += curved.at(along, counter(linear.axis))
    outputs, output = network(linear, (), habit.inputs, readings, used)

    unordered = np.repeat(~stored.ordered, stored.sizes)
    logits = heads.by_option("logit", outputs, output, np.maximum(np.cumsum(unordered) - 1, 0))
    mean_at = np.where(stored.ordered, unordered.sum() + np.cumsum(stored.ordered) - 1, 0)
    mean = outputs.at(output, heads.each("habit_mean_at", mean_at))
    mean = mean.clip(heads.each("habit_low", habit.low), heads.each("habit_high", habit.high))
    last = heads.last
    spread = heads.each("spread", np.where(stored.ordered, habit.spreads, 1))
    miss = ((heads.ranks / last - mean) / spread).clip(-1e12, 1e12).called("deviations")
    liking = where(heads.each("ordered", stored.ordered), miss * miss * -0.5, logits)
    top, likeliest = heads.first_best("liking", liking)
    continuous = heads.each("continuous", stored.continuous)
    share = where(continuous, mean, apply("real", likeliest) / last)
    return share, apply("exp", (liking - top).clip(LOWEST_EXPONENT))
