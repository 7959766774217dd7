"""The SDNN's coding, and its fast paths against the plain formula."""

import itertools

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from plants import Bandit

import twinsense as ts
from twinsense.approximators.regression import unit_cube
from twinsense.approximators.sdnn import SdnnPlan, coding
from twinsense.approximators.sdnn.block import Block
from twinsense.approximators.sdnn.synapses import LARGEST_WEIGHT


def bits(words, elements):
    return np.unpackbits(words.view(np.uint8), bitorder="little")[:elements].astype(int)


def plain_middle_layer(layer, point, elements):
    levels = np.floor(point * (layer.axes.points - 1) + 0.5).astype(int)
    units = []
    for pair, (carrier, context) in enumerate(itertools.permutations(range(len(point)), 2)):
        x = 2 * bits(layer.patterns[layer.first_pattern[carrier] + levels[carrier]], elements) - 1
        c = 2 * bits(layer.gates[layer.first_gate[pair] + levels[context]], elements) - 1
        units.append(x * (1 + c) // 2)
    return np.concatenate([*units, [1]])


@pytest.mark.parametrize("largest", [5, 127, 3000])
def test_fast_network_equals_the_plain_formula(largest):
    source, units = np.random.default_rng(largest), 60
    network = SdnnPlan(70, 4, units, (-3.0, 3.0)).build(unit_cube(3), 2, source)
    network.synapses.weights[::2] = source.integers(-largest, largest + 1, (units, 421))
    weights, point, outputs = network.synapses.weights.astype(int), source.random(3), np.zeros(2)
    for _ in range(1500):
        if source.random() < 0.7:
            point = (point + source.normal(0, source.choice([0.02, 0.5]), 3)) % 1
        x = plain_middle_layer(network.layer, point, 70)
        potentials = (weights @ x).reshape(2, units)
        network.evaluate(point, outputs)
        np.testing.assert_allclose(outputs, ((potentials > 0).sum(1) - 30) / 10, atol=1e-12)
        change = source.normal(0, source.choice([0.3, 3]), 2)
        network.adjust(point, change)
        for output, wanted in enumerate(change):
            wrong = np.flatnonzero((potentials[output] > 0) != (wanted > 0))
            nearest = wrong[np.argsort(abs(potentials[output, wrong]), kind="stable")]
            weights[output * units + nearest[: round(abs(wanted) * 10)]] += int(np.sign(wanted)) * x
    np.testing.assert_array_equal(network.synapses.weights, weights)


def test_the_papers_sizes():
    network = SdnnPlan().build(unit_cube(4), 2, np.random.default_rng(0))
    assert network.synapses.weights.shape == (1200, 2400 + 1)
    assert (network.synapses.weights.min(), network.synapses.weights.max()) == (-5, 5)
    first, second = (
        plain_middle_layer(network.layer, np.full(4, 0.3), 200)[start:][:200] for start in (0, 1400)
    )
    assert np.count_nonzero(first) == np.count_nonzero(second) == 100
    assert not np.array_equal(first != 0, second != 0)  # one context, two permutations


@pytest.mark.parametrize("ring", [False, True])
def test_patterns_change_gradually_between_anchors(ring):
    source = np.random.default_rng(0)
    anchors = coding.random_patterns(9, 200, source)
    patterns = coding.interpolate(anchors, 50, ring, source)
    np.testing.assert_array_equal(patterns[::50], anchors)
    assert set(patterns.sum(axis=1)) == {100}
    assert (patterns[1:] != patterns[:-1]).sum(axis=1).max() <= 4
    assert ((patterns[0] != patterns[-1]).sum() <= 4) == ring


def test_wandering_patterns_lose_correlation_exponentially():
    source = np.random.default_rng(0)
    patterns = 2 * coding.wander(coding.random_patterns(1, 2000, source)[0], 1001, 5, source) - 1
    assert (patterns[:-100] * patterns[100:]).mean() == pytest.approx(np.exp(-1), abs=0.02)


def test_an_odd_number_of_units_and_the_largest_bytes_add_up_exactly():
    """The first input lights hundreds of middle units, and three output units agree with all."""
    network = SdnnPlan(400, 4, 7, (0.0, 1.0)).build(unit_cube(3), 1, np.random.default_rng(0))
    point, weights = np.full(3, 0.3), network.synapses.weights
    network.layer.encode(point, network.layer.blank())
    x = plain_middle_layer(network.layer, point, 400)
    weights[0], weights[4], weights[6] = 127 * x, 127 * x, -127 * x
    np.testing.assert_array_equal(network.potentials[network.activate(point)], weights @ x)


def test_block_training_equals_online_training():
    online, batched = (
        SdnnPlan(70, 4, 50, (0.0, 1.0)).build(unit_cube(2), 1, np.random.default_rng(0))
        for _ in "ab"
    )
    source, output = np.random.default_rng(1), np.zeros(1)
    inputs, targets, order = (
        source.random((90, 2)),
        source.random(90),
        source.integers(90, size=700),
    )
    for row in order:
        online.evaluate(inputs[row], output)
        online.adjust(inputs[row], 0.7 * (targets[row] - output))
    block = Block.of(batched, inputs)
    block.learn(targets, order, 0.7)
    np.testing.assert_array_equal(block.weights(), online.synapses.weights)


def test_a_weight_never_wraps_round():
    network = SdnnPlan(8, 2, 4).build(unit_cube(2), 1, np.random.default_rng(0))
    network.synapses.weights[0, 0] = LARGEST_WEIGHT + 1
    with pytest.raises(ts.DivergenceError, match="16 bits"):
        network.evaluate(np.zeros(2), np.zeros(1))


def test_rare_clipping_passes_and_constant_clipping_stops():
    def train(share):
        env = Bandit(Box(0, 1, (2,)), Discrete(2), lambda o, a, rng: 50.0 * (rng.random() < share))
        agent = ts.make_agent("sdnn-q", env.observation_space, env.action_space, seed=0)
        return ts.train(agent, env, 3000, seed=0)

    assert train(0.05).steps == 3000
    with pytest.raises(ts.DivergenceError, match="value_range"):
        train(1.0)
