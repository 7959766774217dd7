"""`default` is invariant, never stuck, not forgetful, robust, stable and complete.

Each promise must hold for at least two seeds of three.
"""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from plants import Bandit

import twinsense as ts


def mostly(measure, *arguments, **options):
    """The median of three seeds."""
    return np.median([measure(seed, *arguments, **options) for seed in range(3)])


def anything(count):
    return Box(-np.inf, np.inf, (count,), np.float64)


def default(env, seed, **settings):
    return ts.make_agent("default", env.observation_space, env.action_space, seed, **settings)


def conveyor(seed, steps, pay=lambda good, step: good, read=lambda state, step: state):
    """A belt's speed drifts, and is good within 1 of a mark that its load sets. It never ends.

    Returns, for each step, whether the speed was good.
    """
    source, agent = (
        np.random.default_rng(seed),
        ts.make_agent("default", anything(2), Discrete(3), seed),
    )
    speed, load, goods = 2.0, 0.0, []
    reading = read(np.array([speed, load]), 0)
    for step in range(steps):
        speed = np.clip(speed + 0.6 * (agent.act(reading) - 1) + source.normal(0, 0.1), 0, 15)
        goods.append(abs(speed - 8 - load) < 1)
        load = np.sin(step / 40)
        reading = read(np.array([speed, load]), step)
        agent.observe(reading, pay(float(goods[-1]), step), False, False)
    return np.array(goods)


def share_good(seed, steps, **disguise):
    return conveyor(seed, steps, **disguise)[-2000:].mean()


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (10, 1), (-3, 1), (1e6, 1e-9), (-40, 1e20)])
def test_the_rewards_offset_and_scale_do_not_matter(offset, scale):
    assert mostly(share_good, 8000, pay=lambda good, _: scale * (good + offset)) > 0.95


def test_exact_changes_of_the_rewards_and_the_units_change_no_action():
    """Powers of two leave no rounding, so nothing at all may differ."""
    plain = conveyor(0, 3000)
    disguised = conveyor(0, 3000, lambda good, _: 2.0**-20 * good, lambda s, _: s * [2.0**30, 0.25])
    np.testing.assert_array_equal(plain, disguised)


def test_the_sensors_units_and_order_do_not_matter():
    assert mostly(share_good, 8000, read=lambda s, _: (s[::-1] + 1e5) * [-1e-7, 1e9]) > 0.95


@pytest.mark.parametrize("when", [0, 100, 600, 6000])
@pytest.mark.parametrize("wild", [-1e12, 1e30])
def test_one_wild_reward_costs_at_most_5000_steps(when, wild):
    def pay(good, step):
        return wild if step == when else good

    assert mostly(share_good, max(when, 2000) + 7000, pay=pay) > 0.95


@pytest.mark.parametrize("sentinel", [-9999, 3.4e38])
def test_a_run_of_sentinel_readings_costs_at_most_5000_steps(sentinel):
    def read(state, step):
        return np.full(2, sentinel) if 5000 <= step < 5040 else state

    def pay(good, step):  # as a cost that was worked out from the readings would be
        return -1e6 if 5000 <= step < 5040 else good

    assert mostly(share_good, 12_000, read=read, pay=pay) > 0.95


def test_rare_readings_that_recur_are_told_apart():
    """A flow is nearly always 10 to 20. Opening is right there and at 90, but wrong at 45."""

    def right(seed):
        source, agent = (
            np.random.default_rng(seed),
            ts.make_agent("default", anything(1), Discrete(2), seed),
        )
        for flow in source.choice([15.0, 45.0, 90.0], 30_000, p=[0.99, 0.005, 0.005]):
            reading = [flow + source.uniform(-5, 5) * (flow == 15)]
            agent.observe(reading, agent.act(reading) * (-15 if flow == 45 else 1), True, False)
        return agent.predict([[15], [45], [90]], deterministic=True)[0].tolist() == [1, 0, 1]

    assert mostly(right)


def test_a_rare_penalty_that_recurs_counts_in_full():
    """The short cut saves 1, but costs 2,000 once in 400 times: 4 on average."""

    def pay(observation, short_cut, source):
        return short_cut * (1 - 2000 * (source.random() < 1 / 400))

    def share_safe(seed):
        env = Bandit(Discrete(1), Discrete(2), pay)
        return np.mean(ts.train(default(env, seed), env, 40_000, seed=seed).returns[20_000:] == 0)

    assert mostly(share_safe) > 0.85


def test_a_rare_penalty_counts_at_every_reading():
    """Were the first few to be learned where they happened to fall, the rest would seem safe."""

    def pay(observation, short_cut, source):
        return short_cut * (1 - 3000 * (source.random() < 1 / 700))

    def share_safe(seed):
        env = Bandit(Box(0, 1, (1,)), Discrete(2), pay)
        ts.train(agent := default(env, seed), env, 40_000, seed=seed)
        return np.mean(agent.predict(np.linspace(0, 1, 50)[:, None], deterministic=True)[0] == 0)

    assert mostly(share_safe) > 0.9


def frozen_return(seed, task, steps, episodes=1, **settings):
    agent = default(env := gym.make(task), seed, **settings)
    ts.train(agent, env, steps, seed=seed)
    return ts.evaluate(agent, env, episodes, seed=1, max_steps=1000).returns.mean()


def test_it_finds_a_reward_that_lies_beyond_a_cost():
    assert mostly(frozen_return, "MountainCarContinuous-v0", 15_000, 3, levels=3) > 85


def test_it_finds_the_shortest_path():
    assert mostly(frozen_return, "CliffWalking-v1", 30_000) == -13


def test_a_goal_that_was_seldom_reached_is_not_taken_for_luck():
    """The only reward is the goal's, so a return of 0 is an episode that ran out of time."""
    env = gym.make("twinsense/Maze-v0")
    for seed in range(40):
        agent = ts.make_agent("default", env.observation_space, env.action_space, seed=seed)
        assert np.mean(ts.train(agent, env, episodes=100, seed=seed).returns > 0) > 0.8


def test_more_steps_repair_a_wrong_policy():
    """An arm that paid nothing for 10,000 steps becomes the best, and nothing else changes."""

    def share_right(seed):
        pays = [0.5, 0.0, 0.2]
        env = Bandit(Discrete(1), Discrete(3), lambda _, arm, __: pays[arm])
        ts.train(agent := default(env, seed), env, 10_000, seed=seed)
        pays[1] = 1.0
        return np.mean(ts.train(agent, env, 30_000).returns[-2000:] == 1)

    assert mostly(share_right) > 0.95


def test_after_a_long_spell_at_one_set_point_it_still_follows_the_others():
    """A valve sets a flow. Memory holds 2,048 steps, and the spell lasts for 15 times that."""

    def miss_afterwards(seed):
        source = np.random.default_rng(seed)
        agent = ts.make_agent("default", anything(4), Discrete(3), seed, memory=2048)

        def run(marks, learning):
            flow, misses, reading = 5.0, [], [5.0, marks[0], 0, 0]
            for mark in marks:
                turn = agent.act(reading) if learning else agent.best_action(reading)
                flow = np.clip(flow + 0.4 * (turn - 1) + source.normal(0, 0.05), 0, 10)
                misses.append(abs(flow - reading[1]))
                reading = [flow, mark, *source.normal(size=2)]
                if learning:
                    agent.observe(reading, -misses[-1], False, False)
            return np.mean(misses)

        varied = np.repeat(source.uniform(1, 9, 200), 60)
        run(varied, True)
        run(np.full(30_000, 3.0), True)
        assert agent.relevance[1] > 0.3
        return run(varied[:3000], False)

    assert mostly(miss_afterwards) < 0.9  # staying at 3 would miss by 2.5


@pytest.mark.parametrize("seed", range(3))
def test_no_finite_data_makes_it_diverge(seed):
    """Readings and rewards of every size, with no rhyme or reason, and actions overridden."""
    source = np.random.default_rng(seed)
    agent = ts.make_agent("default", anything(5), MultiBinary(6), seed, gamma=[0.99, 1, 0][seed])
    sizes = 10.0 ** np.repeat(source.uniform(-30, 29, 40), 200)
    for size in sizes:
        reading = source.standard_cauchy(5) * size**10
        agent.act(reading)
        reward = np.clip(source.standard_cauchy() * size, -1e30, 1e30)
        applied = source.integers(2, size=6) if source.random() < 0.5 else None
        agent.observe(reading, reward, source.random() < 0.01, False, applied=applied)
    assert np.abs(agent.action_values(reading)).max() < 1e30 * len(sizes)


def test_every_value_of_an_integer_action_can_be_the_best():
    def share_right(seed):
        wanted, orders = Box(0, 14, (1,), np.int64), Box(100, 114, (1,), np.int64)
        env = Bandit(wanted, orders, lambda want, order, _: -abs(order[0] - 100 - want[0]))
        ts.train(agent := default(env, seed), env, 15_000, seed=seed)
        return np.mean([agent.best_action([want])[0] == 100 + want for want in range(15)])

    assert mostly(share_right) == 1


def test_four_acrobots_teach_one_agent():
    def steps(seed):
        envs = gym.make_vec("twinsense/Acrobot-v1", 4)
        agent = ts.make_agent("default", envs.single_observation_space, Discrete(3), seed)
        return ts.train(agent, envs, 16_000, stop_at=-100, seed=seed).steps

    assert mostly(steps) <= 8000


def test_twenty_cars_stepped_in_turn_teach_one_agent():
    def latest_returns(seed):
        envs = gym.make_vec("twinsense/MountainCar-v0", 20)
        agent = ts.make_agent("default", envs.single_observation_space, Discrete(3), seed)
        return ts.train(agent, envs, 20_000, seed=seed).returns[-20:].mean()

    assert mostly(latest_returns) >= -135


def test_a_continuous_head_also_counts_a_rare_penalty_in_full():
    """Each unit of haste saves 1, but costs 500 once in 100 times: 4 on average."""

    def pay(observation, haste, source):
        return float(haste) * (1 - 500 * (source.random() < 1 / 100))

    def best_haste(seed):
        env = Bandit(Discrete(1), Box(0, 1, (), np.float64), pay)
        ts.train(agent := default(env, seed, hidden=32), env, 5000, seed=seed)
        return agent.best_action(0)

    assert mostly(best_haste) < 0.15


def test_a_continuous_head_finds_a_goal_with_no_reward_on_the_way():
    """The car must swing to and fro. It earns nothing but 1 at the top."""

    def share_arriving(seed):
        env = gym.make("MountainCarContinuous-v0")
        env = gym.wrappers.TransformReward(env, lambda reward: float(reward > 0))
        ts.train(agent := default(env, seed), env, 10_000, seed=seed)
        return ts.evaluate(agent, env, 3, seed=1).returns.mean()

    assert mostly(share_arriving) == 1
