"""The dense networks' kernels, against plain NumPy in float64."""

import numpy as np
import pytest
from helpers import differences

from twinsense.approximators.dense import Dense, Tape
from twinsense.approximators.dense.matrices import multiply, transpose

INPUTS, ROOM, UNITS, OUTPUTS, BATCH = 6, 9, 64, 3, 64


@pytest.fixture
def source():
    return np.random.default_rng(0)


def singles(source, *shape):
    return source.normal(size=shape).astype(np.float32)


def layers(network):
    return network.first, network.second, network.last


def in_use(network, name="weights"):
    return [getattr(each, name)[: each.inputs, : each.outputs] for each in layers(network)]


def doubles(network, name="weights"):
    return [matrix.astype(float) for matrix in in_use(network, name)]


def formula(matrices, inputs):
    """A column for each sample."""
    sums = matrices[0].T @ inputs[: len(matrices[0])]
    for matrix in matrices[1:]:
        normal = (sums - sums.mean(axis=0)) / np.sqrt(sums.var(axis=0) + 1e-5)
        sums = matrix[0, :, None] + matrix[1:].T @ np.maximum(normal, 0)
    return sums


@pytest.fixture
def lesson(source):
    """A network whose trailing weights lag, inputs with rubbish in the spare rows, and errors."""
    network = Dense.of(singles(source, INPUTS, UNITS), ROOM, OUTPUTS, source)
    for matrix in in_use(network) + in_use(network, "trailing"):
        matrix += singles(source, *matrix.shape) / 8
    inputs, tape = (
        singles(source, len(network.first.weights), BATCH),
        Tape.of(UNITS, OUTPUTS, BATCH),
    )
    inputs[0], tape.errors[:OUTPUTS] = 1, singles(source, OUTPUTS, BATCH)
    return network, inputs, tape


@pytest.mark.parametrize(("rows", "inner", "columns"), [(4, 1, 32), (12, 7, 96), (64, 65, 64)])
def test_multiply(source, rows, inner, columns):
    left, right = singles(source, inner, rows + 3).T[:rows], singles(source, inner + 2, columns)
    product = np.full((rows + 1, columns), 7, np.float32)
    multiply(left, right, product)
    np.testing.assert_allclose(product[:rows], left.astype(float) @ right[:inner], atol=1e-4)
    assert np.all(product[rows] == 7)


@pytest.mark.parametrize("shape", [(8, 8), (32, 64), (96, 24)])
def test_transpose(source, shape):
    matrix, turned = singles(source, *shape), np.zeros(shape[::-1], np.float32)
    transpose(matrix, turned)
    np.testing.assert_array_equal(turned, matrix.T)


@pytest.mark.parametrize("name", ["weights", "trailing"])
def test_forward(lesson, name):
    network, inputs, tape = lesson
    network.forward(inputs, tape, name == "trailing")
    expected = formula(doubles(network, name), inputs)
    np.testing.assert_allclose(tape.outputs[:OUTPUTS], expected, atol=1e-4)


def test_a_single_sample_is_answered_as_in_a_batch(lesson):
    network, inputs, tape = lesson
    network.forward(inputs, tape, True)
    for column, expected in zip(inputs.T.copy(), tape.outputs.T, strict=True):
        network.answer(column)
        np.testing.assert_allclose(network.answers[:OUTPUTS], expected[:OUTPUTS], atol=1e-4)


def test_the_gradient_at_the_inputs(lesson):
    network, inputs, tape = lesson
    network.forward(inputs, tape, False)
    network.backward(tape)
    slopes, matrices, exact = np.zeros_like(inputs), doubles(network), inputs[:INPUTS].astype(float)
    network.first.backward(tape.first.errors, INPUTS - 1, slopes)
    expected = differences(lambda: np.sum(formula(matrices, exact) * tape.errors[:OUTPUTS]), exact)
    np.testing.assert_allclose(slopes[: INPUTS - 1], expected[1:], atol=1e-4)


def test_two_steps_of_adam(lesson):
    """Gradients are found by differences, at every seventh unit."""
    network, inputs, tape = lesson
    some, means, squares = np.s_[:, ::7], [0, 0, 0], [0, 0, 0]
    for age in (1, 2):
        before, trailed = doubles(network), doubles(network, "trailing")

        def loss(matrices=before):
            return np.sum(formula(matrices, inputs) * tape.errors[:OUTPUTS])

        network.forward(inputs, tape, False)
        network.descend(inputs, tape, 0.01, 0.25)
        for depth, (weights, trailing) in enumerate(
            zip(doubles(network), doubles(network, "trailing"), strict=True)
        ):
            gradient = differences(loss, before[depth][some], 1e-7)
            means[depth] = 0.9 * means[depth] + 0.1 * gradient
            squares[depth] = 0.999 * squares[depth] + 0.001 * gradient**2
            step = (
                means[depth] / (1 - 0.9**age) / np.sqrt(squares[depth] / (1 - 0.999**age) + 1e-12)
            )
            slopes = in_use(network, "slopes")[depth][some]
            np.testing.assert_allclose(slopes, means[depth], atol=2e-5)
            np.testing.assert_allclose(weights[some], before[depth][some] - 0.01 * step, atol=1e-4)
            np.testing.assert_allclose(trailing, 0.75 * trailed[depth] + 0.25 * weights, atol=1e-6)


def test_inputs_come_and_go_and_outputs_are_rescaled(lesson):
    network, inputs, tape = lesson
    inputs[2:4] = 0
    expected = 3 * formula(doubles(network), inputs)
    network.first.remove_inputs(2, 2)
    network.first.add_input()
    network.last.scale(3.0)
    inputs[2:-2] = inputs[4:].copy()
    network.forward(inputs, tape, False)
    assert network.first.inputs == INPUTS - 1
    np.testing.assert_allclose(tape.outputs[:OUTPUTS], expected, atol=1e-4)
