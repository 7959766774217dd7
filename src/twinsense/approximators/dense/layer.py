"""A matrix of weights, with what Adam keeps about it and a copy that trails behind it."""

import math
from typing import Self

import numpy as np

from twinsense.approximators.dense.matrices import TILE, multiply, transpose, whole_tiles
from twinsense.jit import Singles, State, Unsaved, kernel
from twinsense.jit.simd import (
    STRIP,
    WIDEST_STRIP,
    aligned_zeros,
    load_strip,
    multiply_add,
    padded,
    root,
    spread_strip,
    store,
)

SLOPE_MEMORY, SQUARE_MEMORY, EPSILON = 0.9, 0.999, 1e-8  # Adam's own (Kingma and Ba, 2015)
NOT_SUBNORMAL = 1e-25  # keeps a fading mean out of the range where processors crawl


class Descent(State):
    """How far the next step of Adam goes."""

    steps: int = 0
    step: Unsaved[float] = 0.0
    decay: Unsaved[float] = 0.0  # of the weights, for each unit of step (as in AdamW)
    lag: Unsaved[float] = 0.0  # the part of the way that the trailing weights catch up
    gradient: Unsaved[Singles]  # (TILE x the widest layer's columns,)

    def is_sound(self) -> bool:
        return self.steps >= 0

    @kernel
    def advance(self, step: float, lag: float) -> None:
        """Make up for the running means having started at 0."""
        self.steps += 1
        age = float(self.steps)
        self.step = step * math.sqrt(1 - SQUARE_MEMORY**age) / (1 - SLOPE_MEMORY**age)
        self.lag = lag


class Layer(State):
    """Input 0 is always 1, so row 0 is the bias. A batch has a column for each sample."""

    weights: Singles  # (rows, columns), both padded
    trailing: Singles  # a running mean of the weights
    slopes: Singles  # running means of the gradient,
    squares: Singles  # and of its square
    inputs: int  # rows in use
    outputs: Unsaved[int]

    @classmethod
    def of(cls, inputs: int, outputs: int, start: Singles) -> Self:
        """With room for this many, of which `start` fills the first rows."""
        weights, trailing, slopes, squares = aligned_zeros(4, *cls.shape(inputs, outputs))
        weights[: len(start), :outputs] = trailing[: len(start), :outputs] = start
        return cls(
            weights=weights,
            trailing=trailing,
            slopes=slopes,
            squares=squares,
            inputs=len(start),
            outputs=outputs,
        )

    @staticmethod
    def shape(inputs: int, outputs: int) -> tuple[int, int]:
        """Of its arrays. It is the same on every machine."""
        return padded(inputs, TILE), padded(outputs, WIDEST_STRIP)

    def is_sound(self) -> bool:
        return 0 < self.inputs <= len(self.weights) and bool(self.squares.min() >= 0)

    @kernel
    def forward(self, inputs: Singles, outputs: Singles, trailing: bool) -> None:
        weights = self.trailing if trailing else self.weights
        multiply(weights.T[: whole_tiles(self.outputs), : self.inputs], inputs, outputs)

    @kernel
    def backward(self, errors: Singles, count: int, input_errors: Singles) -> None:
        """From a gradient at the outputs, to that at the first `count` inputs after the bias."""
        multiply(self.weights[1 : 1 + whole_tiles(count), : self.outputs], errors, input_errors)

    @kernel
    def answer(self, inputs: Singles, outputs: Singles) -> None:
        """For a single sample, by the trailing weights."""
        width = self.trailing.shape[1]
        for column in range(0, self.outputs, STRIP):
            a = b = c = d = spread_strip(0)  # in rotation, so that no sum waits for the last
            for row in range(np.uint64(self.inputs)):
                strip = load_strip(self.trailing, np.int64(row) * width + column)
                a, b, c, d = b, c, d, multiply_add(inputs[row], strip, a)
            store(outputs, column, (a + b) + (c + d))

    @kernel
    def descend(self, inputs: Singles, errors: Singles, descent: Descent, turned: Singles) -> None:
        """One step of Adam. `turned` is scratch space for the transpose of `errors`."""
        width, gradient = self.weights.shape[1], descent.gradient
        transpose(errors[:width], turned)
        for row in range(0, self.inputs, TILE):
            multiply(inputs[row : row + TILE], turned, gradient)
            for offset in range(0, min(TILE, self.inputs - row) * width, STRIP):
                place, slope = row * width + offset, load_strip(gradient, offset)
                mean, square = load_strip(self.slopes, place), load_strip(self.squares, place)
                mean = multiply_add(1 - SLOPE_MEMORY, slope - mean + NOT_SUBNORMAL, mean)
                growth = slope * slope - square + NOT_SUBNORMAL
                square = multiply_add(1 - SQUARE_MEMORY, growth, square)
                weight, trailing = load_strip(self.weights, place), load_strip(self.trailing, place)
                pull = multiply_add(descent.decay, weight, mean / (root(square) + EPSILON))
                weight = weight - descent.step * pull
                store(self.slopes, place, mean)
                store(self.squares, place, square)
                store(self.weights, place, weight)
                store(self.trailing, place, multiply_add(descent.lag, weight - trailing, trailing))

    @kernel
    def add_input(self) -> None:
        """With no weight yet. Its gradient is taken to be as large as the bias's."""
        for column in range(self.weights.shape[1]):
            self.weights[self.inputs, column] = self.trailing[self.inputs, column] = 0
            self.slopes[self.inputs, column] = 0
            self.squares[self.inputs, column] = self.squares[0, column]
        self.inputs += 1

    @kernel
    def remove_inputs(self, start: int, count: int) -> None:
        """The later ones move up."""
        self.inputs -= count
        for array in (self.weights, self.trailing, self.slopes, self.squares):
            for row in range(start, self.inputs):
                for column in range(array.shape[1]):
                    array[row, column] = array[row + count, column]

    @kernel
    def scale(self, factor: float) -> None:
        """Multiply every output."""
        for array in (self.weights, self.trailing):
            for place in range(0, self.inputs * array.shape[1], STRIP):
                store(array, place, load_strip(array, place) * factor)
