"""A Box's values as choices, and `mask=(low, high)`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from plants import Bandit

import twinsense as ts
from twinsense.spaces import leeway
from twinsense.spaces.actions import Actions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BOXES = [
    Box(-1, 1, ()),
    Box(-0.1, 0.7, (2, 3), np.float64),
    Box(-65504, 65504, (2,), np.float16),
    Box(-1e29, 1e29, (1,)),
    Box(1e-30, 1, (1,), np.float64),
    Box(-3e-300, -1e-300, (1,), np.float64),
    Box(0, 1e-310, (1,), np.float64),
    Box(1e9, 1e9 + 1e-5, (1,), np.float64),
    Box(np.float32([0, 5, -1e-6]), np.float32([1e6, 5, 0])),
    Box(0, 255, (2,), np.uint8),
    Box(-32768, 32767, (), np.int16),
    Box(1 - 2**53, 2**53 - 1, (1,), np.int64),
    Box(np.array([0, 0, 7]), np.array([70_000, 3, 7]), dtype=int),
]


def agent_for(space, **settings):
    return ts.make_agent("default", Box(-1, 1, (1,)), space, seed=0, memory=256, **settings)


def anywhere(space, source, count):
    """Points in its range, many of them at or near an end, and few that its type can hold."""
    low, high = space.low.astype(float), space.high.astype(float)
    shares = source.beta(0.2, 0.2, (count, *space.shape))
    return np.clip(low + shares * (high - low), low, high)


@pytest.mark.parametrize("space", BOXES, ids=str)
def test_every_value_comes_back(space):
    actions = Actions(space)
    values = anywhere(space, np.random.default_rng(0), 300).astype(space.dtype)
    choices = actions.encode(values, "", (300,))
    assert np.all((choices >= 0) & (choices <= actions.highest))
    grain = 2.0**-60 * np.abs([space.low.astype(float), space.high]).max()
    np.testing.assert_allclose(actions.decode(choices), values, rtol=0, atol=grain)
    assert all(space.contains(actions.decode(end)) for end in (0 * choices[0], actions.highest))


@pytest.mark.parametrize("levels", [None, 7])
@pytest.mark.parametrize("space", BOXES, ids=str)
def test_the_outermost_choices_are_exactly_within_the_bounds(space, levels):
    actions, source = Actions(space, levels), np.random.default_rng(0)
    inside = actions.decode(actions.encode(anywhere(space, source, 300), "", (300,))).astype(float)
    low = np.minimum(inside, anywhere(space, source, 300))
    high = np.maximum(inside, anywhere(space, source, 300))
    ends = leeway.choices_within(actions.parts[0], (low, high), "mask", (300,))
    first, last = actions.decode(ends[:, 0]), actions.decode(ends[:, 1])
    assert np.all((low <= first) & (first <= inside) & (inside <= last) & (last <= high))


@pytest.mark.parametrize("levels", [None, 41])
@pytest.mark.parametrize("space", [Box(-1, 1, (2,)), Box(0, 1000, (), int)], ids=str)
def test_a_rate_limit_holds_while_it_learns(space, levels):
    agent, source = agent_for(space, levels=levels), np.random.default_rng(0)
    last, rate, taken = space.low.astype(float), 0.03 * float(space.high.max()) + 0.03, []
    for reading in source.uniform(-1, 1, (500, 1)):
        mask = last - rate, last + rate
        for action in (agent.best_action(reading, mask), agent.act(reading, mask)):
            assert space.contains(action)
            assert np.all((mask[0] <= action) & (action <= mask[1]))
        agent.observe(reading, float(action.sum()), False, False, next_mask=mask)
        taken.append(last := action.astype(float))
    assert np.ptp(taken) > 3 * rate


@pytest.mark.parametrize("levels", [None, 11])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("value", [0, 0.1, 0.3, 0.7])
def test_equal_bounds_give_the_nearest_value_that_there_is(value, dtype, levels):
    space = Box(0, 1, (1,), dtype)
    action = agent_for(space, levels=levels).act([0], (value, value))
    assert action == pytest.approx(dtype(value), rel=0, abs=2e-16 if levels else 0)


def test_a_side_can_be_left_open():
    agent = agent_for(Box(0, 10, (2,)))
    for mask in [(None, [1, 9]), (-np.inf, np.array([1, 9])), [-5, (1, 9)]]:
        actions = agent.predict(np.zeros((500, 1)), mask=mask)[0]
        assert actions.max(axis=0).tolist() == [1, 9]
        assert 0 <= actions.min() < 0.5


@pytest.mark.parametrize("levels", [None, 11])
@pytest.mark.parametrize(
    "mask",
    [([[1, 1], [7, 7]], [[2, 2], [8, 8]]), [(1, 2), (7, 8)], [([1, 1], [2, 2]), (7, [8, 8])]],
    ids=str,
)
def test_each_row_of_a_batch_can_have_its_own_bounds(mask, levels):
    agent = agent_for(Box(0, 10, (2,)), levels=levels)
    actions = np.array([agent.predict([[0], [0]], mask=mask)[0] for _ in range(20)])
    assert np.all(np.abs(actions - [[1.5], [7.5]]) <= 0.5)


def test_bounds_nest_with_other_masks():
    agent = agent_for(Dict(mode=Discrete(3), valve=Box(0, 10, ())))
    mask = {"mode": [0, 1, 1], "valve": (np.arange(100) / 10, None)}
    actions = agent.predict(np.zeros((100, 1)), mask=mask)[0]
    assert set(actions["mode"]) == {1, 2}
    assert np.all(actions["valve"] >= mask["valve"][0])


def test_train_reads_bounds_from_the_info():
    class Limited(gym.Wrapper):
        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": (2, 3)}

    env = Limited(Bandit(Box(-1, 1, (1,)), Box(0, 10, ()), lambda o, a, _: float(a)))
    returns = ts.train(agent_for(env.action_space), env, 100, seed=0).returns
    assert (returns.min(), returns.max()) == (2, 3)


@pytest.mark.parametrize(
    ("mask", "levels", "message"),
    [
        (np.ones(22), None, r"must be \(low, high\)"),
        (0.5, None, r"must be \(low, high\)"),
        ((0, [1, 1, 1]), None, r"mask\[1\] has shape \(3,\)"),
        (("low", 1), None, "real numbers"),
        ((0, [1, np.nan]), None, "holds nan"),
        ((0.5, [0.6, 0.4]), None, "element 1 of .* no value from 0.5 to 0.4"),
        ((2, None), None, "no value from 2.0 to inf"),
        ((np.inf, np.inf), None, "no value"),
        ((0.1, 0.4), 3, "no level from 0.1 to 0.4"),
    ],
)
def test_bad_bounds_are_named_and_change_nothing(mask, levels, message):
    agent, twin = (agent_for(Box(0, 1, (2,)), levels=levels) for _ in range(2))
    with pytest.raises(ts.DataError, match=message):
        agent.act([0], mask)
    assert agent.act([0]).tolist() == twin.act([0]).tolist()
