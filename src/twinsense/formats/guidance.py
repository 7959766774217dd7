"""How a policy keeps to a guide, and the habit that is its guide when it is given none."""

from typing import Annotated

import numpy as np

from twinsense.errors import DataError
from twinsense.formats.dense import Affine, DenseNetwork, Input
from twinsense.formats.policy import Adviser
from twinsense.formats.records import Array, Record
from twinsense.formats.spaces import Leeway, StoredActions, by_head

SPREADS = 2.0  # of a habit, that are added to the reach
SUPPORTED = 0.1  # an option with this much support is within reach, however far away
LEAST_EVIDENCE = 0.01  # trials
BARRED = 1e30  # the toll for each option's distance beyond reach
NO_GUIDE = (
    "this agent has learned to improve on a guide's action, and was given none; "
    "pass guide= with what the plant's controller would do"
)


class Habit(Record, kind="habit"):
    """A clone of the controller in a log. Its outputs are `linear`'s plus any `network`'s.

    They are a logit for each option of the heads that have no order, then a share of its range
    for each of the others. That is kept from `low` to `high`, and is a Gaussian's mean.
    """

    inputs: tuple[Input, ...]
    linear: Affine
    network: DenseNetwork | None
    low: Annotated[Array, "head"]
    high: Annotated[Array, "head"]
    spreads: Annotated[Array, "head"]  # the Gaussians' deviations
    steps: int  # in the log

    def seen(self, readings: Array) -> Array:
        """(rows, inputs)"""
        return np.hstack([readings[:, :0], *(each.columns(readings) for each in self.inputs)])

    def outputs(self, readings: Array) -> Array:
        """(rows, outputs)"""
        seen = self.seen(readings)
        outputs: Array = seen @ self.linear.weights + self.linear.bias
        return outputs + self.network.outputs(seen) if self.network else outputs

    def advise(self, readings: Array, actions: StoredActions) -> tuple[Array, Array]:
        """Each head's likeliest share, and each option's support: its chance over the best's."""
        outputs, counts = self.outputs(readings), actions.sizes[~actions.ordered]
        logits = iter(by_head(outputs[:, : counts.sum()], counts))
        means = iter(outputs[:, counts.sum() :].T)
        guide, support = np.zeros((len(readings), len(actions.sizes))), []
        for head, last in enumerate(actions.last):
            if actions.ordered[head]:
                guide[:, head] = np.clip(next(means), self.low[head], self.high[head])
                misses = np.arange(actions.sizes[head]) / last - guide[:, [head]]
                own = -((misses / self.spreads[head]) ** 2) / 2
            else:
                own = next(logits)
            if not actions.continuous[head]:
                guide[:, head] = own.argmax(axis=1) / last
            support.append(np.exp(own - own.max(axis=1, keepdims=True)))
        return guide, np.hstack(support)


class Territory(Record, kind="territory"):
    """The range of each of some sensors' readings."""

    sensors: Annotated[Array, "sensor"]
    low: Annotated[Array, "sensor"]
    high: Annotated[Array, "sensor"]

    def holds(self, readings: Array) -> Array:
        """(rows,)"""
        own = readings[:, self.sensors]
        return np.asarray(np.all((own >= self.low) & (own <= self.high), axis=1))


class Leash(Adviser, kind="leash"):
    """An option must beat the guide's by its toll, which is in the units of the rule's scores:

        (1 - support) x (margin + doubt / sqrt(evidence))

    A guide that is given supports its own option with 1, and the others with 0. The evidence is
    the head's `trials`, plus support x the habit's steps / the head's options. A level's toll
    grows with its distance. Outside the `territory`, no other option is within reach.
    """

    reach: float
    guided: bool  # whether it has learned with a guide that was given
    margins: Annotated[Array, "head"]
    doubt: float
    trials: Annotated[Array, "head"]  # how often each other option has been tried
    territory: Territory
    habit: Habit | None

    def advise(self, readings: Array, leeway: Leeway, actions: StoredActions) -> Leeway:
        """With no guide and no habit, it changes nothing."""
        guide, reach, support = leeway.guide, np.full(len(actions.sizes), self.reach), None
        if guide is None:
            if not self.habit:
                if self.guided:
                    raise DataError(NO_GUIDE)
                return leeway
            guide, support = self.habit.advise(readings, actions)
            reach += SPREADS * self.habit.spreads * (self.reach > 0)

        heads = np.repeat(np.arange(len(actions.sizes)), actions.sizes)
        levels = np.concatenate([np.arange(size) for size in actions.sizes])
        distances = np.abs(levels - np.rint(guide * actions.last)[:, heads])
        if support is None or not self.reach:
            support = 1.0 * (distances == 0)
        logged = self.habit.steps if self.habit else 0
        evidence = LEAST_EVIDENCE + self.trials[heads] + support * logged / actions.sizes[heads]
        tolls = (1 - support) * (self.margins[heads] + self.doubt / np.sqrt(evidence))
        within = options_in_reach(self.reach, actions.sizes, actions.ordered)[heads]
        tolls *= 1 + (2 * actions.ordered[heads] * (distances - 1) / np.maximum(within, 1)) ** 2
        beyond = np.maximum(distances - within * self.territory.holds(readings)[:, None], 0)
        return Leeway(
            mask=leeway.mask,
            low=np.clip(guide - reach, leeway.low, leeway.high),
            high=np.clip(guide + reach, leeway.low, leeway.high),
            guide=guide,
            tolls=tolls + BARRED * beyond * (support < SUPPORTED),
        )


def options_in_reach(reach: float, sizes: Array, ordered: Array) -> Array:
    """How many options away from the guide's each head can go."""
    return np.where(ordered, reach * (sizes - 1) + 1e-9, sizes * (reach > 0)).astype(np.int64)
