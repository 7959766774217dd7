"""The default agent's model, against plain NumPy."""

import numpy as np
import pytest
from helpers import differences

from twinsense.approximators.pairs import DOUBT, NOVELTY, TASK, TRAILING, Pairs, rewiring
from twinsense.approximators.pairs.tables import COARSE, FINE, place_among
from twinsense.approximators.pairs.trailing import Trailing
from twinsense.random import Random

EVEN = np.linspace(-2, 2, 17)
POINT = np.array([0.31, -1.17, 2.0])


def model_of(units=0):
    """Two quantities with a pair table, and a sensor with three categories."""
    model = Pairs.of(np.array([0, 0, 3]), 2, 1, units, np.ones(6))
    random = Random.drawn_from(np.random.default_rng(0))
    for sensor in range(3):
        model.tables.knots[sensor] = EVEN
        rewiring.connect(model, sensor, 0.5, random)
    rewiring.link(model, 0, 0, 1)
    return model


def outputs(model, readings=POINT):
    model.evaluate(np.array(readings, float))
    model.evaluate_trailing(np.array(readings, float))
    return model.outputs[:, :2].astype(float)


def padded(*values):
    return np.pad(np.float32(values), [(0, 0)] * (np.ndim(values) - 1) + [(0, 6)])


@pytest.mark.parametrize("count", [2, 4, 5, 16, 43])
def test_every_output_is_read_and_taught_alike_however_many_there_are(count):
    model, source = Pairs.of(np.array([3]), count, 0, 0, np.ones(6)), np.random.default_rng(0)
    rewiring.connect(model, 0, 0.5, Random.drawn_from(source))
    model.weights[:, :, :count] = source.random((len(model.weights), 4, count))
    before, (amounts, *change) = model.weights.copy(), source.random((3, len(model.outputs[0])))
    reached = [0, *(model.tables.single_row[:, 0] + 1)]  # the bias, and the category's two rows
    rows = before[reached, :, :count]

    model.evaluate(np.ones(1))
    model.evaluate_trailing(np.ones(1))
    assert model.outputs[:, :count] == pytest.approx(rows.sum(axis=0) / [[1], [1], [3], [1]])

    model.adjust(np.float32(change), 0.1)
    model.visit(np.float32(amounts), 0.0)
    rows[:, :DOUBT] += np.array(change)[:, :count] * (rows[:, [DOUBT]] + 0.1) / 3
    rows[:, DOUBT] /= 1 + amounts[:count] * rows[:, DOUBT]
    before[reached, :, :count] = rows
    assert model.weights[:, :, :count] == pytest.approx(before[:, :, :count], rel=1e-5)


def test_a_place_is_interpolated_between_uneven_knots():
    source = np.random.default_rng(0)
    knots = np.cumsum(source.exponential(size=17) ** 3)
    for reading in [*source.uniform(knots[0] - 1, knots[-1] + 1, 200), *knots]:
        assert place_among(knots, reading) == pytest.approx(np.interp(reading, knots, range(17)))
    tied = np.repeat([0.0, 1.0], [9, 8])
    assert [place_among(tied, reading) for reading in (-1.0, 0.0, 0.5, 1.0)] == [0, 8, 8.5, 16]


def test_at_the_knots_outputs_move_by_the_change_times_their_doubt():
    model, on_knots = model_of(), [1, -2, 1]
    outputs(model, on_knots)
    for _ in range(3):
        model.visit(padded(1, 0), 0.0)
    assert outputs(model, on_knots)[DOUBT] == pytest.approx([1 / 4, 1])
    model.adjust(padded([8, -1], [4, 2]), 0.5)
    moved = outputs(model, on_knots)
    assert moved[TASK] == pytest.approx([8 * 0.75, -1.5])
    assert moved[NOVELTY] == pytest.approx([4 * 0.75, 3])


def test_doubt_returns_to_an_output_that_is_passed_over():
    model = model_of()
    outputs(model, [1, -2, 1])
    model.visit(padded(1, 3), 0.2)
    model.visit(padded(2, 0), 0.2)
    assert outputs(model, [1, -2, 1])[DOUBT] == pytest.approx([1 / 4, 1 / 4 + 0.2 * 3 / 4])


@pytest.mark.parametrize(("window", "steps", "share"), [(1, 16, 1), (256, 128, 1 - 0.75**2)])
def test_trailing_weights_move_a_quarter_of_the_way_four_times_a_window(window, steps, share):
    model, trailing, source = model_of(units=8), Trailing(), np.random.default_rng(0)
    tables = model.weights[: model.tables.couple_row, TASK]  # it has no flags
    tables[:] = source.normal(size=tables.shape)
    model.hidden.outward[:] = source.normal(size=model.hidden.outward.shape)
    model.hidden.inward[0] = model.trailing_hidden.inward[0] = 0
    for _ in range(steps):
        trailing.follow(model, float(window))
    for leader, follower in [
        (model.weights[:, TASK], model.weights[:, TRAILING]),
        (model.hidden.inward, model.trailing_hidden.inward),
        (model.hidden.outward, model.trailing_hidden.outward),
    ]:
        np.testing.assert_allclose(follower, share * leader, atol=1e-6)


def test_tables_move_along_their_gradient():
    model, change = model_of(), np.array([3.0, -1])
    weights = model.weights[:, TASK, :2]
    gradient = differences(lambda: outputs(model)[TASK] @ change, weights, 1.0)
    outputs(model)
    model.adjust(padded(change, [0, 0]), 0.0)
    # With equal priors, one of n tables in a group has a share in proportion to 1 / sqrt(n).
    is_single = (np.arange(len(weights)) > 0) & (np.arange(len(weights)) < model.tables.pair_row[0])
    shares = np.where(is_single, 3**-0.5, 1) / (3 + 2 * 3**0.5)
    np.testing.assert_allclose(weights, shares[:, None] * gradient, atol=1e-6)


def test_the_hidden_layer_follows_the_gradient():
    model, change = model_of(units=8), np.array([0.7, -0.4])
    hidden = model.hidden
    hidden.outward[:, :2] = np.random.default_rng(2).normal(size=(8, 2))
    hidden.inward[0] = 9.0  # every unit is well on, so no difference crosses a kink
    gradient = differences(lambda: outputs(model)[TASK] @ change, hidden.inward, 1e-2)
    before, start = hidden.inward.copy(), outputs(model)[TASK]
    hidden.backpropagate(model.features, padded(*change), 0.5, 2.0)
    signal, features = hidden.outward[:, :2] @ change, 1 + 2 + 2 + 1
    expected = 0.5 * gradient / features / (signal @ signal / (change @ change) + 2.0**2)
    np.testing.assert_allclose(hidden.inward - before, expected, atol=2e-5)
    hidden.inward[:] = before
    hidden.move_outputs(padded(*change), 0.1)
    assert outputs(model)[TASK] - start == pytest.approx(change, rel=0.01)


def test_what_was_learned_stays_when_knots_move():
    model = model_of()
    tables = model.tables
    for level, rows in ((COARSE, EVEN[::4]), (FINE, EVEN)):
        start = tables.single_row[level, 1]
        model.weights[start : start + len(rows), TASK, 0] = 3 * rows
        start = tables.pair_row[level, 0]
        product = np.outer(rows + 5, rows).ravel()
        model.weights[start : start + len(product), TASK, 1] = product
    model.weights[:, DOUBT] = 0.1
    rewiring.move_knots(model, 1, np.linspace(-2, 6, 17))
    rewiring.move_knots(model, 0, np.linspace(-1, 1.5, 17))
    for x, y in np.random.default_rng(0).uniform(-1, 1.5, (20, 2)):
        assert outputs(model, [x, y, 0])[TASK] == pytest.approx([6 * y, 2 * (x + 5) * y], abs=1e-4)
        assert outputs(model, [x, y, 0])[DOUBT] == pytest.approx(0.1)
    assert outputs(model, [0, 6, 0])[DOUBT, 0] > 0.5


def test_scaling_the_task_leaves_novelty_alone():
    model, source = model_of(units=8), np.random.default_rng(0)
    for weights in (model.weights, model.hidden.outward, model.trailing_hidden.outward):
        weights[...] = source.normal(size=weights.shape)
    model.hidden.inward[0] = model.trailing_hidden.inward[0] = 1
    before = outputs(model)
    rewiring.scale_task(model, 0.25)
    assert outputs(model) == pytest.approx(before * [[0.25], [1], [1], [0.25]], rel=1e-5)
