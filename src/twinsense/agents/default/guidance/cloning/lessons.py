"""Teaching a network what a habit's linear part misses."""

import dataclasses
import math

import numpy as np

from twinsense.agents.default.guidance.cloning.examples import Clone, Examples, gain
from twinsense.agents.default.guidance.habit import UNITS, new_network, output_places
from twinsense.agents.heads import Heads
from twinsense.approximators.dense import Dense, Tape
from twinsense.formats.dense import Affine, DenseNetwork
from twinsense.jit import Bools, Floats, Ints, Singles, State, kernel
from twinsense.jit.simd import aligned_zeros
from twinsense.random import Random

BATCH = 64
TERMS = (250, 250, 500, 1000, 2000, 4000, 8000)  # batches before each look at the held-out rows
STEP = 0.005  # Adam's
AVERAGED = 0.2  # the part of a term over which the weights are averaged
PROGRESS = 0.01  # a smaller gain in two terms running ends it
FEWEST_JUDGES = 16  # held-out rows; a shorter log gets no network
FARTHEST_MISS = 3.0  # in the linear part's usual ones; a larger one pulls no harder


class Lessons(State):
    """A quantity's output is in units of its `scale`."""

    network: Dense
    tape: Tape
    batch: Singles  # (padded inputs, BATCH)
    drawn: Ints  # (BATCH,)
    seen: Singles  # (rows, inputs)
    linear: Floats  # (rows, outputs), the linear part's
    choices: Ints  # (rows, heads)
    heads: Heads
    ordered: Bools
    places: Ints  # (heads,), of each one's first output
    scales: Floats  # (outputs,)
    low: Floats  # (heads,)
    high: Floats

    @kernel
    def teach(self, batches: int, random: Random) -> None:
        for _ in range(batches):
            for sample in range(BATCH):
                row = self.drawn[sample] = random.below(len(self.seen))
                for column in range(self.seen.shape[1]):
                    self.batch[1 + column, sample] = self.seen[row, column]
            self.network.forward(self.batch, self.tape, False)
            for head in range(self.heads.count):
                for sample in range(BATCH):
                    if self.ordered[head]:
                        self.correct_quantity(head, sample)
                    else:
                        self.correct_choice(head, sample)
            self.network.descend(self.batch, self.tape, STEP, 1 / (AVERAGED * batches))

    @kernel
    def correct_quantity(self, head: int, sample: int) -> None:
        """An action at a limit is met by any output beyond it."""
        row, place = self.drawn[sample], self.places[head]
        share = self.heads.share(head, self.choices[row, head])
        scale = self.scales[place]
        miss = self.linear[row, place] + scale * self.tape.outputs[place, sample] - share
        if share >= self.high[head] if miss > 0 else share <= self.low[head]:
            miss = 0.0
        self.tape.errors[place, sample] = min(max(miss / scale, -FARTHEST_MISS), FARTHEST_MISS)

    @kernel
    def correct_choice(self, head: int, sample: int) -> None:
        """The gradient of the cross-entropy."""
        row, first, errors = self.drawn[sample], self.places[head], self.tape.errors
        places, top, total = range(first, first + len(self.heads.span(head))), -math.inf, 0.0
        for place in places:
            errors[place, sample] = self.linear[row, place] + self.tape.outputs[place, sample]
            top = max(top, errors[place, sample])
        for place in places:
            errors[place, sample] = math.exp(max(errors[place, sample] - top, -30.0))
            total += errors[place, sample]
        for place in places:
            errors[place, sample] /= total
        errors[first + self.choices[row, head], sample] -= 1


def with_network(examples: Examples, plain: Clone, source: np.random.Generator) -> Clone:
    """The same clone, with the network that did best in the held-out rows, if any helped."""
    habit, ordered = plain.habit, examples.actions.ordered
    rows = examples.judged(plain.cues) & ~examples.held_out
    if not plain.cues or np.sum(examples.judged(plain.cues) & examples.held_out) < FEWEST_JUDGES:
        return plain
    seen = habit.seen(examples.read(plain.cues)[rows])
    places, outputs = output_places(examples.heads, ordered)
    best, misses, scales = plain, examples.trial(plain), np.ones(outputs)
    scales[places[ordered]] = np.sqrt(misses[ordered])
    network = new_network(seen.shape[1], outputs, source)
    lessons = Lessons(
        network=network,
        tape=Tape.of(UNITS, outputs, BATCH),
        batch=aligned_zeros(len(network.first.weights), BATCH),
        drawn=np.zeros(BATCH, np.int64),
        seen=np.ascontiguousarray(seen, np.float32),
        linear=seen @ habit.linear.weights + habit.linear.bias,
        choices=examples.choices[rows],
        heads=examples.heads,
        ordered=ordered,
        places=places,
        scales=scales,
        low=habit.low,
        high=habit.high,
    )
    lessons.batch[0], random, stalled = 1, Random.drawn_from(source), 0
    for batches in TERMS:
        lessons.teach(batches, random)
        pupil = Clone(plain.cues, dataclasses.replace(habit, network=_copy(network, scales)))
        own = examples.trial(pupil)
        stalled = 0 if gain(misses, own) > PROGRESS else stalled + 1
        if not stalled:
            best, misses = pupil, own
        elif stalled == 2:
            break
    return best


def _copy(network: Dense, scales: Floats) -> DenseNetwork:
    """With its outputs in the habit's own units."""
    factors = 1.0, 1.0, scales.astype(np.float32)
    pairs = zip(network.stored().layers, factors, strict=True)
    return DenseNetwork(
        layers=tuple(Affine(weights=each.weights * by, bias=each.bias * by) for each, by in pairs)
    )
