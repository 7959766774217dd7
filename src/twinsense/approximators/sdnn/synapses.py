"""The integer weights from middle to output units, and a fast, exact product with them.

A plain product reads every weight, and is bound by memory. Instead:

- A snapshot holds the weights as bytes, by middle unit. Its product is carried from one input to
  the next by adding only the rows of the middle units that changed.
- Corrections since the snapshot wait in a journal. Each added +-x to one unit's weights, so it
  adds +-(x . input) to that unit's potential, which is a count of bits.
- Units whose weights have outgrown a byte take the plain product.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from twinsense.approximators.sdnn.coding import ACTIVE, POSITIVE, MiddleLayer, overlap
from twinsense.errors import DivergenceError
from twinsense.jit import Ints, State, Unsaved, Words, copy, kernel
from twinsense.jit.bits import lowest_one

JOURNAL_INPUTS = 256  # reading it then costs about what retaking the snapshot does
JOURNAL_CORRECTIONS = 32 * JOURNAL_INPUTS
LARGEST_WEIGHT = 2**15 - 1 - JOURNAL_INPUTS  # a full journal cannot wrap it round
BYTE = 127
ROWS_A_SUM = 256  # this many bytes always fit in 16 bits
ZERO = 128  # the byte of a weight of 0
TILE = 128  # middle units


class Snapshot(State):
    """Weights by middle unit, with their product with the last input.

    A number packs two weights, each plus `ZERO`: output unit u's, and above it unit u + half's.
    """

    rows: NDArray[np.uint16]  # (middle units, half the output units)
    activity: Words  # (2, words), the last input
    potentials: Ints  # (2 * that half,)
    risen: Ints  # middle units whose output rose by 1; one that rose by 2 is listed twice
    fallen: Ints
    sums: NDArray[np.uint16]  # (2, that half), of whole numbers and of upper bytes

    @classmethod
    def of(cls, layer: MiddleLayer, outputs: int) -> Self:
        """One that has yet to be taken."""
        middle, half = int(layer.first_unit[-1]), -(-outputs // 2)
        return cls(
            rows=np.zeros((middle, half), np.uint16),
            activity=layer.blank(),
            potentials=np.zeros(2 * half, np.int64),
            risen=np.zeros(2 * middle, np.int64),
            fallen=np.zeros(2 * middle, np.int64),
            sums=np.zeros((2, half), np.uint16),
        )

    @kernel
    def retake(self, weights: NDArray[np.int16]) -> None:
        """Transpose, in tiles that stay in the cache. Wide units' bytes are never used."""
        middle, half = self.rows.shape
        for corner in range(0, middle, TILE):
            tile = self.rows[corner : corner + TILE]
            for unit in range(half):
                twin = min(unit + half, len(weights) - 1)
                lower, upper = weights[unit, corner:], weights[twin, corner:]
                for row in range(len(tile)):
                    tile[row, unit] = (lower[row] + ZERO) & 255 | (upper[row] + ZERO) << 8
        self.activity[:] = 0
        self.potentials[:] = 0

    @kernel
    def move_to(self, activity: Words, first_unit: Ints) -> None:
        """Make `potentials` the product with a new input."""
        rises = falls = 0
        for word in range(activity.shape[1]):
            was_plus, is_plus = self.activity[POSITIVE, word], activity[POSITIVE, word]
            was_minus = self.activity[ACTIVE, word] ^ was_plus
            is_minus = activity[ACTIVE, word] ^ is_plus
            for bits in (is_plus & ~was_plus, was_minus & ~is_minus):
                rises = _list_bits(bits, first_unit[word], self.risen, rises)
            for bits in (was_plus & ~is_plus, is_minus & ~was_minus):
                falls = _list_bits(bits, first_unit[word], self.fallen, falls)
            self.activity[ACTIVE, word] = activity[ACTIVE, word]
            self.activity[POSITIVE, word] = is_plus
        self.add_rows(self.risen[:rises], 1)
        self.add_rows(self.fallen[:falls], -1)

    @kernel
    def add_rows(self, units: Ints, sign: int) -> None:
        """Whole numbers add more quickly than bytes widen. Their sums wrap, and lose nothing."""
        rows, wholes, uppers = self.rows, self.sums[0], self.sums[1]
        first_half, second_half = self.potentials, self.potentials[len(wholes) :]
        for start in range(0, len(units), ROWS_A_SUM):
            batch = units[start : start + ROWS_A_SUM]
            in_fours = len(batch) - len(batch) % 4
            wholes[:] = uppers[:] = 0
            for index in range(0, in_fours, 4):
                a, b = rows[batch[index]], rows[batch[index + 1]]
                c, d = rows[batch[index + 2]], rows[batch[index + 3]]
                for unit in range(len(wholes)):
                    w, x, y, z = a[unit], b[unit], c[unit], d[unit]
                    wholes[unit] += w + x + y + z
                    uppers[unit] += (w >> 8) + (x >> 8) + (y >> 8) + (z >> 8)
            for index in range(in_fours, len(batch)):
                for unit, whole in enumerate(rows[batch[index]]):
                    wholes[unit] += whole
                    uppers[unit] += whole >> 8
            for unit in range(len(wholes)):
                lower, upper = np.uint16(wholes[unit] - (uppers[unit] << 8)), uppers[unit]
                first_half[unit] += sign * (np.int64(lower) - ZERO * len(batch))
                second_half[unit] += sign * (np.int64(upper) - ZERO * len(batch))


@kernel
def _list_bits(bits: np.uint64, first: int, listed: Ints, count: int) -> int:
    while bits:
        listed[count] = first + lowest_one(bits)
        bits &= bits - np.uint64(1)
        count += 1
    return count


class Synapses(State):
    """The weights. Everything else here can be derived from them."""

    weights: NDArray[np.int16]  # (output units, middle units)
    snapshot: Unsaved[Snapshot]
    wide_units: Unsaved[Ints]
    wide_count: Unsaved[int] = 0
    journal_inputs: Unsaved[Words]  # (JOURNAL_INPUTS, 2, words)
    journal_starts: Unsaved[Ints]  # (JOURNAL_INPUTS + 1,), each input's first correction
    corrected_units: Unsaved[Ints]
    directions: Unsaved[Ints]
    journal_length: Unsaved[int] = JOURNAL_INPUTS  # full, so the first use takes a snapshot
    unpacked: Unsaved[NDArray[np.int16]]  # (middle units,)

    @classmethod
    def of(cls, layer: MiddleLayer, outputs: int, source: np.random.Generator) -> Self:
        """Weights uniform in -5..5."""
        middle = int(layer.first_unit[-1])
        return cls(
            weights=source.integers(-5, 6, (outputs, middle), np.int16),
            snapshot=Snapshot.of(layer, outputs),
            wide_units=np.zeros(outputs, np.int64),
            journal_inputs=layer.blank(JOURNAL_INPUTS),
            journal_starts=np.zeros(JOURNAL_INPUTS + 1, np.int64),
            corrected_units=np.zeros(JOURNAL_CORRECTIONS + outputs, np.int64),
            directions=np.zeros(JOURNAL_CORRECTIONS + outputs, np.int64),
            unpacked=np.zeros(middle, np.int16),
        )

    def replace(self, weights: NDArray[Any]) -> None:
        """Take new weights, scaled down where a unit's outgrow a byte. Only signs of sums count."""
        largest = np.maximum(weights.max(axis=1), -weights.min(axis=1))
        scale = (BYTE / np.maximum(largest, BYTE)).astype(np.float32)
        self.weights[:] = np.rint(weights * scale[:, None])
        self.journal_length = JOURNAL_INPUTS

    @kernel
    def make_room(self) -> bool:
        """If the journal is full, empty it into a new snapshot, and say so."""
        length = self.journal_length
        if length < JOURNAL_INPUTS and self.journal_starts[length] <= JOURNAL_CORRECTIONS:
            return False
        self.wide_count = 0
        for unit in range(len(self.weights)):
            lowest = highest = np.int16(0)
            for weight in self.weights[unit]:
                lowest, highest = min(lowest, weight), max(highest, weight)
            if highest > LARGEST_WEIGHT or lowest < -LARGEST_WEIGHT:
                raise DivergenceError("an SDNN weight has outgrown 16 bits; lower the step size")
            if highest > BYTE or lowest < -BYTE:
                self.wide_units[self.wide_count] = unit
                self.wide_count += 1
        self.snapshot.retake(self.weights)
        self.journal_length = 0
        return True

    @kernel
    def multiply(self, layer: MiddleLayer, activity: Words, potentials: Ints) -> None:
        """potentials = weights . activity"""
        self.snapshot.move_to(activity, layer.first_unit)
        copy(self.snapshot.potentials[: len(potentials)], potentials)
        self.catch_up(activity, potentials, 0)
        if self.wide_count:
            layer.unpack(activity, self.unpacked)
        for unit in self.wide_units[: self.wide_count]:
            weights, potential = self.weights[unit], 0
            for middle in range(len(weights)):
                potential += weights[middle] * self.unpacked[middle]
            potentials[unit] = potential

    @kernel
    def catch_up(self, activity: Words, potentials: Ints, since: int) -> None:
        """Bring up to date potentials that were right when the journal had length `since`."""
        for entry in range(since, self.journal_length):
            product = overlap(activity, self.journal_inputs[entry])
            for index in range(self.journal_starts[entry], self.journal_starts[entry + 1]):
                potentials[self.corrected_units[index]] += self.directions[index] * product

    @kernel
    def correct(self, layer: MiddleLayer, activity: Words, units: Ints, directions: Ints) -> None:
        """weights[unit] += direction * activity, for distinct units. The journal must have room."""
        entry = self.journal_length
        start = self.journal_starts[entry]
        copy(activity[ACTIVE], self.journal_inputs[entry, ACTIVE])
        copy(activity[POSITIVE], self.journal_inputs[entry, POSITIVE])
        copy(units, self.corrected_units[start:])
        copy(directions, self.directions[start:])
        self.journal_starts[entry + 1] = start + len(units)
        self.journal_length += 1
        layer.unpack(activity, self.unpacked)
        for index in range(len(units)):
            weights, direction = self.weights[units[index]], directions[index]
            for middle in range(len(weights)):
                weights[middle] += direction * self.unpacked[middle]
