"""A guide for choices and levels: what the agent keeps to, and when it leaves it."""

import copy

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, Tuple
from helpers import assert_same_state, flat, small_agent
from plants import Bandit

import twinsense as ts
from twinsense import formats

LINE = Box(0, 1, (1,), np.float64)
MIXED = Tuple([Box(-1, 1, (1,)), Discrete(3)])


def run(agent, env, guide, steps, seed=0):
    """Each step's observation, and then the guide's action and the agent's, all flat."""
    (observation, _), rows = env.reset(seed=seed), []
    for _ in range(steps):
        advice = guide(observation)
        action = agent.act(observation, guide=advice)
        rows.append([observation, *(flat(env.action_space, each) for each in (advice, action))])
        observation, *outcome, _ = env.step(action)
        agent.observe(observation, *outcome)
    return map(np.array, zip(*rows, strict=True))


def bandit(actions, reward, **settings):
    env = Bandit(LINE, actions, lambda x, action, rng: reward(x[0], action) + rng.normal(0, 0.1))
    return small_agent("default", env, memory=4096, **settings), env


def third(observation):
    return min(int(3 * observation[0]), 2)


def test_it_starts_as_the_guide_and_stays_with_a_good_one():
    agent, env = bandit(Discrete(3), lambda x, action: action == third([x]))
    places = np.linspace(0.05, 0.95, 10)[:, None]
    assert [agent.best_action(x, guide=2) for x in places] == [2] * 10
    _, advice, actions = run(agent, env, third, 3000)
    assert 0 < np.mean(advice != actions) < 0.05
    assert [agent.best_action(x, guide=third(x)) for x in places] == list(map(third, places))


@pytest.mark.parametrize("kind", ["tables", "networks"])
def test_it_leaves_the_guide_only_where_that_is_wrong(kind, tmp_path):
    """The guide takes 0 throughout, and 2 is better above 0.7."""
    wrap, choice = (int, int) if kind == "tables" else (lambda k: ([0.0], k), lambda pair: pair[1])
    actions = Discrete(3) if kind == "tables" else MIXED
    agent, env = bandit(actions, lambda x, action: choice(action) == 2 * (x > 0.7))
    run(agent, env, lambda _: wrap(0), 3000)
    places = np.array([[0.1], [0.3], [0.5], [0.85], [0.95], [1.5]])
    best = [agent.best_action(x, guide=wrap(0)) for x in places]
    assert list(map(choice, best)) == [0, 0, 0, 2, 2, 0]  # it has never been at the last

    agent.save(tmp_path / "agent")
    stored = formats.compute_policy(tmp_path / "agent", places, guide=flat(actions, wrap(0)))
    assert stored.actions == pytest.approx(np.array([flat(actions, a) for a in best]), abs=1e-4)
    loaded = ts.load(tmp_path / "agent")
    with pytest.raises(ts.DataError, match="pass guide="):
        loaded.act([0.5])
    with pytest.raises(ts.DataError, match="pass guide="):
        formats.compute_policy(tmp_path / "agent", places)
    for each in (agent, loaded):
        run(each, copy.deepcopy(env), lambda _: wrap(0), 100, seed=1)
    assert_same_state(agent, loaded)


def test_departures_keep_within_reach_and_go_where_they_gain_most():
    """The guide is always wrong, and more so the higher the reading."""
    agent, env = bandit(Discrete(2), lambda x, action: action * (0.2 + x))
    readings, _, actions = run(agent, env, lambda _: 0, 5000)
    departures = np.cumsum(actions)
    assert np.all(departures <= 0.2 * np.arange(1, 5001))
    assert np.max(departures[500:] - departures[:-500]) <= 0.2 * 500 + 12
    late, taken = readings[3000:, 0], actions[3000:, 0]
    assert taken[late > 0.85].mean() > 0.6
    assert taken[late < 0.5].mean() < 0.07
    assert agent.best_action([0.5], guide=0) == 1


def test_it_remembers_the_guides_choices_and_not_its_own():
    agent, env = bandit(Discrete(3), lambda _, action: action == 2)
    ts.train(agent, env, 10, seed=0)
    _, advice, actions = run(agent, env, third, 1000)
    guides = agent.core.learner.recollection().guides
    assert np.any(advice != actions)
    assert np.all(guides[:10] < 0)
    np.testing.assert_array_equal(guides[10:], advice / 2)


def test_many_switches_share_one_reach():
    agent, env = bandit(MultiBinary(12), lambda _, action: action.sum(), reach=0.3)
    _, _, actions = run(agent, env, lambda _: np.zeros(12, np.int8), 10_000)
    assert 0.25 < actions[-2000:].any(axis=1).mean() <= 0.3 + 17 / 2000
    assert agent.best_action([0.5], guide=np.zeros(12, np.int8)).all()


def test_levels_keep_within_a_share_of_the_range():
    agent, env = bandit(Box(0, 10, (1,), np.int64), lambda _, action: action[0])
    _, advice, actions = run(agent, env, lambda x: np.array([3 + third(x)]), 4000)
    assert set(np.ravel(actions - advice)) == {-2, -1, 0, 1, 2}
    assert np.mean(actions[3000:] > advice[3000:]) > 0.8  # as often as it likes
    assert agent.best_action([0.5], (0, 2), guide=[4]) == [2]
    assert agent.best_action([0.5], (8, 10), guide=[4]) == [8]


@pytest.mark.parametrize("levels", [None, 5])
def test_no_reach_is_the_guide_exactly(levels):
    agent, env = bandit(MIXED, lambda _, pair: pair[0][0] + pair[1], reach=0, levels=levels)
    _, advice, actions = run(agent, env, lambda x: (np.float32([0.5]), third(x)), 600)
    assert actions == pytest.approx(advice, abs=1e-6)


def test_a_mask_wins_over_the_guide():
    agent, env = bandit(Discrete(3), lambda _, action: [1.0, 0.0, 0.9][action])
    run(agent, env, lambda _: 0, 3000)
    mask = np.int8([0, 1, 1])
    assert agent.best_action([0.5], mask, guide=0) == 2
    assert agent.probabilities([0.5], mask, guide=0)[0] == 0


def test_what_a_guide_alone_knows_is_not_taken_for_a_gain():
    """It sees a coin that says which option pays. Option 1 pays more when it does."""
    rng, agent = np.random.default_rng(0), ts.make_agent("default", LINE, Discrete(2), seed=0)
    for coin, reading in zip(rng.integers(2, size=8000), rng.random((8000, 1)), strict=True):
        action = agent.act(reading, guide=coin)
        agent.observe(reading, (action == coin) * (1.0 + coin), True, False)
    assert [agent.best_action([0.5], guide=coin) for coin in (0, 1)] == [0, 1]
