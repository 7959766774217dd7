"""Two hidden layers, each normalised (Ba, Kiros and Hinton, 2016) and then rectified."""

import math
from typing import Self

import numpy as np

from twinsense.approximators.dense.layer import Descent, Layer
from twinsense.approximators.dense.matrices import TILE
from twinsense.formats.dense import LEAST_VARIANCE, Affine, DenseNetwork
from twinsense.jit import Singles, State, Unsaved, kernel
from twinsense.jit.simd import (
    STRIP,
    aligned_zeros,
    load_strip,
    multiply_add,
    root,
    spread_strip,
    store,
    total,
    where_positive,
)


class Activity(State):
    """Of one hidden layer, over a batch."""

    normal: Singles  # (units, batch), before rectifying
    rectified: Singles  # (1 + units, batch), padded; row 0 is the next layer's bias input
    gains: Singles  # (batch,), 1 / the deviation that was divided out
    errors: Singles  # (units, batch)

    @classmethod
    def of(cls, units: int, batch: int) -> Self:
        """Room for this many."""
        normal, errors = aligned_zeros(2, units, batch)
        rectified = aligned_zeros(units + TILE, batch)
        rectified[0] = 1
        return cls(normal=normal, rectified=rectified, gains=aligned_zeros(batch), errors=errors)

    @kernel
    def forward(self) -> None:
        """`normal` starts as the layer's sums."""
        units, batch = self.normal.shape
        for start in range(0, batch, STRIP):
            mean = variance = spread_strip(0)
            for place in range(start, units * batch, batch):
                mean = mean + load_strip(self.normal, place)
            mean = mean / units
            for place in range(start, units * batch, batch):
                offset = load_strip(self.normal, place) - mean
                variance = multiply_add(offset, offset, variance)
            gain = 1 / root(variance / units + LEAST_VARIANCE)
            store(self.gains, start, gain)
            for place in range(start, units * batch, batch):
                normal = (load_strip(self.normal, place) - mean) * gain
                store(self.normal, place, normal)
                store(self.rectified, place + batch, where_positive(normal, normal))

    @kernel
    def backward(self) -> None:
        """Take `errors` from the rectified units back to the sums."""
        units, batch = self.normal.shape
        for start in range(0, batch, STRIP):
            mean = along = spread_strip(0)
            for place in range(start, units * batch, batch):
                normal = load_strip(self.normal, place)
                error = where_positive(normal, load_strip(self.errors, place))
                mean, along = mean + error, multiply_add(error, normal, along)
            mean, along, gain = mean / units, along / units, load_strip(self.gains, start)
            for place in range(start, units * batch, batch):
                normal = load_strip(self.normal, place)
                error = where_positive(normal, load_strip(self.errors, place))
                store(self.errors, place, (error - multiply_add(along, normal, mean)) * gain)


class Tape(State):
    """What a pass forward leaves for the pass back. Networks of one size can share it."""

    first: Activity
    second: Activity
    outputs: Singles  # (padded outputs, batch)
    errors: Singles  # the same shape: the caller's gradient at the outputs
    turned: Singles  # (batch, units)
    turned_errors: Singles  # (batch, padded outputs)

    @classmethod
    def of(cls, units: int, outputs: int, batch: int) -> Self:
        """`units` and `batch` are whole strips."""
        columns = Layer.shape(units, outputs)[1]
        return cls(
            first=Activity.of(units, batch),
            second=Activity.of(units, batch),
            outputs=aligned_zeros(columns, batch),
            errors=aligned_zeros(columns, batch),
            turned=aligned_zeros(batch, units),
            turned_errors=aligned_zeros(batch, columns),
        )

    @staticmethod
    def nbytes(units: int, outputs: int, batch: int) -> int:
        """Of one that `of` would make."""
        return 4 * batch * (7 * units + 3 * Layer.shape(units, outputs)[1])


class Dense(State):
    """Its outputs start at 0. A batch of inputs is (padded inputs, batch), and its row 0 is 1."""

    first: Layer
    second: Layer
    last: Layer
    descent: Descent
    sums: Unsaved[Singles]  # (units,), for a single sample
    hidden: Unsaved[Singles]  # (1 + units,)
    answers: Unsaved[Singles]  # (padded outputs,)

    @classmethod
    def of(
        cls,
        start: Singles,
        inputs: int,
        outputs: int,
        source: np.random.Generator,
        decay: float = 0.0,
    ) -> Self:
        """`start` is the first rows of the first layer, which has room for `inputs`."""
        units = start.shape[1]
        second = source.normal(0, units**-0.5, (1 + units, units)).astype(np.float32)
        last = Layer.of(1 + units, outputs, np.zeros((1 + units, outputs), np.float32))
        columns = last.weights.shape[1]
        return cls(
            first=Layer.of(inputs + TILE, units, start),
            second=Layer.of(1 + units, units, second),
            last=last,
            descent=Descent(decay=decay, gradient=aligned_zeros(TILE * max(units, columns))),
            sums=aligned_zeros(units),
            hidden=np.ones(1 + units, np.float32),
            answers=aligned_zeros(columns),
        )

    @staticmethod
    def nbytes(inputs: int, units: int, outputs: int) -> int:
        """Of the layers, which are nearly all of it."""
        sizes = (inputs + TILE, units), (1 + units, units), (1 + units, outputs)
        return 16 * sum(math.prod(Layer.shape(*size)) for size in sizes)

    def is_sound(self) -> bool:
        return self.second.inputs == self.last.inputs == len(self.hidden)

    def stored(self, first_input: int = 1) -> DenseNetwork:
        """Views of its trailing weights, from this input on."""

        def affine(layer: Layer, start: int = 1) -> Affine:
            weights = layer.trailing[: layer.inputs, : layer.outputs]
            return Affine(weights=weights[start:], bias=weights[0])

        layers = affine(self.first, first_input), affine(self.second), affine(self.last)
        return DenseNetwork(layers=layers)

    @kernel
    def answer(self, inputs: Singles) -> None:
        """Fill `answers` for a single sample, by the trailing weights."""
        self.first.answer(inputs, self.sums)
        self.activate()
        self.second.answer(self.hidden, self.sums)
        self.activate()
        self.last.answer(self.hidden, self.answers)

    @kernel
    def activate(self) -> None:
        units, sums, squares = len(self.sums), spread_strip(0), spread_strip(0)
        for place in range(0, units, STRIP):
            sums = sums + load_strip(self.sums, place)
        mean = total(sums) / units
        for place in range(0, units, STRIP):
            offset = load_strip(self.sums, place) - mean
            squares = multiply_add(offset, offset, squares)
        gain = 1 / math.sqrt(total(squares) / units + LEAST_VARIANCE)
        for place in range(0, units, STRIP):
            normal = (load_strip(self.sums, place) - mean) * gain
            store(self.hidden, 1 + place, where_positive(normal, normal))

    @kernel
    def forward(self, inputs: Singles, tape: Tape, trailing: bool) -> None:
        """Fill the tape's `outputs`."""
        self.first.forward(inputs, tape.first.normal, trailing)
        tape.first.forward()
        self.second.forward(tape.first.rectified, tape.second.normal, trailing)
        tape.second.forward()
        self.last.forward(tape.second.rectified, tape.outputs, trailing)

    @kernel
    def backward(self, tape: Tape) -> None:
        """Take the tape's `errors` back to the first layer's sums."""
        self.last.backward(tape.errors, len(self.sums), tape.second.errors)
        tape.second.backward()
        self.second.backward(tape.second.errors, len(self.sums), tape.first.errors)
        tape.first.backward()

    @kernel
    def descend(self, inputs: Singles, tape: Tape, step: float, lag: float) -> None:
        """Step against the gradient whose start is in the tape's `errors`."""
        self.backward(tape)
        self.descent.advance(step, lag)
        self.last.descend(tape.second.rectified, tape.errors, self.descent, tape.turned_errors)
        self.second.descend(tape.first.rectified, tape.second.errors, self.descent, tape.turned)
        self.first.descend(inputs, tape.first.errors, self.descent, tape.turned)
