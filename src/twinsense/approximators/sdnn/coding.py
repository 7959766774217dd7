"""The input and middle layers: pattern coding, then selective desensitization.

A middle unit outputs -1, 0 or +1, so the layer's activity is two rows of bits: which units are
active, and which of those are positive.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from twinsense.approximators.axes import Axes
from twinsense.jit import Bools, Floats, Ints, State, Unsaved, Words, kernel
from twinsense.jit.bits import count_ones

ACTIVE, POSITIVE = 0, 1
WORD = 64


def random_patterns(count: int, elements: int, source: np.random.Generator) -> Bools:
    """Independent patterns, each half +1 (True) and half -1."""
    return source.permuted(np.tile(np.arange(elements) % 2 == 0, (count, 1)), axis=1)


def interpolate(anchors: Bools, steps: int, ring: bool, source: np.random.Generator) -> Bools:
    """`steps` patterns from each anchor to the next, swapping a +1 and a -1 at a time."""
    path = np.concatenate([anchors, anchors[:1]]) if ring else anchors
    stretches = []
    for here, there in itertools.pairwise(path):
        swap_time = np.zeros(len(here))
        for changing in (here & ~there, ~here & there):
            swaps = np.count_nonzero(changing)
            swap_time[changing] = (source.permutation(swaps) + 0.5) / max(swaps, 1)
        stretches.append(np.where(swap_time < np.arange(steps)[:, None] / steps, there, here))
    return np.concatenate(stretches if ring else [*stretches, anchors[-1:]])


def wander(start: Bools, levels: int, flips: float, source: np.random.Generator) -> Bools:
    """`levels` patterns, each from the last by flipping about `flips` random +1s and as many -1s.

    Patterns d levels apart correlate by exp(-4 flips d / elements).
    """
    plus, minus, patterns = np.flatnonzero(start), np.flatnonzero(~start), [start]
    for count in np.diff(np.rint(flips * np.arange(levels)).astype(int)):
        falling, rising = (
            source.choice(len(side), min(count, len(minus)), replace=False)
            for side in (plus, minus)
        )
        plus[falling], minus[rising] = minus[rising], plus[falling]
        patterns.append(np.zeros_like(start))
        patterns[-1][plus] = True
    return np.array(patterns)


def words_for(elements: int) -> int:
    """How many 64-bit words hold one pattern."""
    return -(-elements // WORD)


def pack(patterns: Bools) -> Words:
    """Patterns as words, lowest bit first."""
    packed = np.zeros((len(patterns), 8 * words_for(patterns.shape[1])), np.uint8)
    packed[:, : -(-patterns.shape[1] // 8)] = np.packbits(patterns, axis=1, bitorder="little")
    return packed.view(np.uint64)


class MiddleLayer(State):
    """For each ordered pair of variables, units x_i (1 + c_sigma(i)) / 2.

    x is the pattern of the pair's carrier, c that of its context, and sigma the pair's own
    permutation. A last unit that is always +1 gives the output units their bias.
    """

    axes: Unsaved[Axes]  # one point for each pattern
    patterns: Words  # x, (patterns of every variable, words)
    gates: Words  # c_sigma, (patterns of every pair's context, words)
    first_pattern: Unsaved[Ints]  # (variables + 1,)
    first_gate: Unsaved[Ints]  # (pairs + 1,)
    pairs: Unsaved[Ints]  # (pairs, 2): carrier and context
    first_unit: Unsaved[Ints]  # (words of the activity + 1,)
    levels: Unsaved[Ints]  # (variables,)

    @classmethod
    def of(cls, axes: Axes, codes: Sequence[Bools], source: np.random.Generator) -> Self:
        """`codes` holds each variable's patterns in order. A lone variable is never silenced."""
        elements = codes[0].shape[1]
        pairs = list(itertools.permutations(range(len(codes)), 2))
        gates = [pack(codes[context][:, source.permutation(elements)]) for _, context in pairs]
        if not pairs:
            pairs, gates = [(0, 0)], [pack(np.ones_like(codes[0]))]
        starts = np.add.outer(elements * np.arange(len(pairs)), np.arange(0, elements, WORD))
        bias = elements * len(pairs)
        return cls(
            axes=axes,
            patterns=np.concatenate([pack(code) for code in codes]),
            gates=np.concatenate(gates),
            first_pattern=np.cumsum([0, *map(len, codes)]),
            first_gate=np.cumsum([0, *map(len, gates)]),
            pairs=np.array(pairs),
            first_unit=np.append(starts, [bias, bias + 1]),
            levels=np.zeros(len(codes), np.int64),
        )

    def blank(self, *shape: int) -> Words:
        """Room for activities, each (2, words) and silent."""
        return np.zeros((*shape, 2, len(self.first_unit) - 1), np.uint64)

    def is_sound(self) -> bool:
        """A gate may open no bit beyond its pair's units."""
        words = self.gates.shape[1]
        every_unit = pack(np.ones((1, self.first_unit[words]), bool))
        return not (self.gates & ~every_unit).any()

    @kernel
    def encode(self, readings: Floats, activity: Words) -> None:
        for variable in range(len(readings)):
            nearest = int(self.axes.position(readings, variable) + 0.5)
            self.levels[variable] = nearest % self.axes.points[variable]
        words = self.patterns.shape[1]
        for pair in range(len(self.pairs)):
            carrier, context = self.pairs[pair, 0], self.pairs[pair, 1]
            pattern = self.patterns[self.first_pattern[carrier] + self.levels[carrier]]
            gate = self.gates[self.first_gate[pair] + self.levels[context]]
            for word in range(words):
                activity[ACTIVE, pair * words + word] = gate[word]
                activity[POSITIVE, pair * words + word] = gate[word] & pattern[word]
        activity[ACTIVE, -1] = activity[POSITIVE, -1] = 1

    @kernel
    def unpack(self, activity: Words, outputs: NDArray[Any]) -> None:
        """Write each unit's -1, 0 or +1."""
        one = np.uint64(1)
        for word in range(activity.shape[1]):
            active, positive = activity[ACTIVE, word], activity[POSITIVE, word]
            units = outputs[self.first_unit[word] : self.first_unit[word + 1]]
            for bit in range(len(units)):
                shift = np.uint64(bit)
                units[bit] = 2 * np.int64(positive >> shift & one) - np.int64(active >> shift & one)


@kernel
def overlap(first: Words, second: Words) -> int:
    """The dot product of two activities."""
    product = 0
    for word in range(first.shape[1]):
        both = first[ACTIVE, word] & second[ACTIVE, word]
        opposed = both & (first[POSITIVE, word] ^ second[POSITIVE, word])
        product += count_ones(both) - 2 * count_ones(opposed)
    return product
