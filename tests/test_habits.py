"""What an agent makes of the controller in a log."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import assert_same_state, drive

import twinsense as ts
from twinsense import formats, storage

SENSORS, POWER = Box(-np.inf, np.inf, (6,), np.float64), Box(0, 100, (1,), np.float64)


class Tank(gym.Env):
    """A level and its goal, then four sensors that drift. A switch is worth 100 of power."""

    observation_space = SENSORS

    def __init__(self, actions):
        self.action_space = actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.reading = np.array([50.0, 50, 0, 0, 0, 0])
        return self.reading, {}

    def step(self, action):
        (level, goal), rng = self.reading[:2], self.np_random
        level += ((action[0] if np.ndim(action) else 100 * action) - level) / 40
        goal = rng.uniform(30, 70) if rng.random() < 0.02 else goal
        drift = 0.98 * self.reading[2:] + rng.normal(size=4)
        self.reading = np.r_[level + rng.normal(0, 0.3), goal, drift]
        return self.reading, -abs(level - goal), False, False, {}


def pi(bias=50.0):
    def control(reading):
        nonlocal bias
        power = np.clip(bias + 3 * (reading[1] - reading[0]), 0, 100)
        bias += (power - bias) / 23
        return np.array([power])

    return control


def thermostat(on=0):
    def control(reading):
        nonlocal on
        on = int(reading[0] < reading[1] + (4 if on else -4))
        return on

    return control


def record(env, control, steps, seed=0):
    rows, (reading, _) = [], env.reset(seed=seed)
    for _ in range(steps):
        action = control(reading)
        following, reward, *ends, _ = env.step(action)
        rows.append((reading, action, reward, *ends))
        reading = env.reset()[0] if any(ends) else following
    return [np.array(column) for column in zip(*rows, strict=True)]


def taught(env, columns, **settings):
    agent = ts.make_agent("default", env.observation_space, env.action_space, seed=0, **settings)
    agent.learn_from(ts.Log(*columns))
    return agent


def habit_of(agent):
    return agent.core.policy.leash.stored().habit


@pytest.mark.parametrize("damage", [None, np.nan, 1e6])
def test_a_pi_comes_back(damage):
    env = Tank(POWER)
    columns = record(env, pi(), 2000)
    if damage:
        columns[0][150::400, 0] = damage
    agent = taught(env, columns, memory=512)
    habit = habit_of(agent)
    past = {slot.reading: slot for slot in agent.port.slots.stored()}
    *sensors, own = sorted(each.sensor for each in habit.inputs)
    assert (sensors, past[own].head, habit.network) == ([0, 1], 0, None)
    assert 1 / past[own].rate == pytest.approx(23, abs=0.3)
    assert agent.relevance[:2].min() > 0.5
    ours, theirs = (record(env, each, 600, seed=1)[1] for each in (agent.best_action, pi()))
    assert np.abs(ours - theirs)[150:].max() < 0.3


def test_hysteresis_comes_back_and_goes_on_through_a_save(tmp_path):
    env = Tank(Discrete(2))
    agent = taught(env, record(env, thermostat(), 4000), memory=512)
    assert agent.core.learner.selector.wiring.inputs.is_used[:2].all()
    readings, actions, *_ = record(env, agent.best_action, 1000, seed=1)
    expected = [thermostat(on)(row) for on, row in zip(actions[:-1], readings[1:], strict=True)]
    assert np.mean(actions[1:] == expected) > 0.95
    assert agent.best_action([40, 60, 0, 0, 0, 0], guide=0) == 0  # one that is given comes first

    agent.save(tmp_path / "agent")
    stored = formats.compute_policy(tmp_path / "agent", readings, episode_start=False)
    assert stored.actions[:, 0].tolist() == actions.tolist()
    loaded = ts.load(tmp_path / "agent")
    assert drive(agent, env, 300) == drive(loaded, env, 300)
    assert_same_state(agent, loaded)


def test_an_operator_who_seldom_acts_is_not_cloned_as_doing_nothing():
    env, rng, power = Tank(POWER), np.random.default_rng(0), np.array([50.0])

    def operator(reading):
        nonlocal power
        power = reading[[1]] if rng.random() < 0.1 else power
        return power

    agent = taught(env, record(env, operator, 1500), memory=512, levels=101)
    past = {slot.reading for slot in agent.port.slots.stored() if slot.head is not None}
    assert not past & {each.sensor for each in habit_of(agent).inputs}
    readings, actions, *_ = record(env, agent.best_action, 500, seed=1)
    assert np.corrcoef(readings[:, 1], actions[:, 0])[0, 1] > 0.8


@pytest.mark.parametrize(("actions", "action"), [(Discrete(2), 0), (POWER, np.array([12.5]))])
def test_a_log_of_one_action_gives_it_back_however_bad(actions, action):
    env = Tank(actions)
    agent = taught(env, record(env, lambda _: action, 1000), memory=512)
    assert record(env, agent.best_action, 100, seed=1)[1] == pytest.approx(np.array([action] * 100))


def test_a_random_log_of_cart_pole_is_enough():
    env = gym.make("twinsense/CartPole-v1")
    env.action_space.seed(0)
    agent = taught(env, record(env, lambda _: env.action_space.sample(), 20_000))
    assert ts.evaluate(agent, env, seed=0).returns.mean() > 400


def test_a_random_log_of_a_quantity_leaves_all_of_its_range_within_reach():
    rng = np.random.default_rng(0)
    readings, powers = rng.uniform(0, 100, (3000, 6)), rng.uniform(0, 100, (3000, 1))
    rewards = -abs(powers[:, 0] - readings[:, 0])
    agent = taught(Tank(POWER), [readings, powers, rewards, np.ones(3000, bool)], selective=False)
    low, high = (agent.best_action([level, *[50] * 5])[0] for level in (10, 90))
    assert (low, high) == pytest.approx((10, 90), abs=12)
    assert agent.best_action([90, *[50] * 5], guide=[30]) <= 50 + 1e-6


def test_a_later_log_replaces_the_habit_only_if_it_shows_another_controller():
    env = Tank(POWER)
    agent = taught(env, record(env, pi(), 1000), memory=512, levels=1001)
    weights = habit_of(agent).linear.weights
    agent.learn_from(ts.Log(*record(env, pi(), 300, seed=1)))
    assert habit_of(agent).linear.weights is weights
    agent.learn_from(ts.Log(*record(env, lambda reading: reading[[1]], 300, seed=2)))
    assert agent.best_action([0, 42, 0, 0, 0, 0]) == pytest.approx([42], abs=0.2)


@pytest.mark.parametrize("rows", [2, 5, 40])
def test_a_very_short_log_is_no_trouble(rows):
    for actions, control in ((POWER, pi()), (Discrete(2), thermostat())):
        env = Tank(actions)
        agent = taught(env, record(env, control, rows), memory=256)
        drive(copy.deepcopy(agent), env, 5)


def test_a_habit_that_does_not_fit_is_refused(tmp_path):
    env = Tank(POWER)
    taught(env, record(env, pi(), 300), memory=256).save(tmp_path / "agent")
    header, arrays = formats.read_checkpoint(tmp_path / "agent")
    header["policy"]["rule"]["leash"]["habit"]["inputs"][0]["sensor"] = 99
    storage.write_checkpoint(tmp_path / "agent", header, arrays)
    with pytest.raises(ts.CheckpointError, match="habit does not fit"):
        ts.load(tmp_path / "agent")
