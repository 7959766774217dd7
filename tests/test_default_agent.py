"""What the agent `default` promises, with no settings given."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Tuple
from helpers import drive
from plants import Bandit, Rooms

import twinsense as ts


def default(env, seed=0, **settings):
    return ts.make_agent("default", env.observation_space, env.action_space, seed=seed, **settings)


def trained(env, steps, **settings):
    agent = default(env, **settings)
    return agent, ts.train(agent, env, steps, seed=0)


def median_steps(env, threshold, most):
    runs = (
        ts.train(default(env, seed), env, most, stop_at=threshold, seed=seed) for seed in range(20)
    )
    return np.median([history.steps_to(threshold) for history in runs])


@pytest.mark.parametrize(
    ("task", "noise", "threshold", "target"),
    [
        ("Acrobot-v1", (), -100, 5000),
        ("Acrobot-v1", (64,), -100, 7000),
        ("Acrobot-v1", (64, 0.98), -100, 10_000),
        ("CartPole-v1", (), 475, 14_000),
        ("MountainCar-v0", (16,), -130, 15_000),
        ("MazeBits-v0", (), -20, 8000),
    ],
)
def test_solves_within_its_target(task, noise, threshold, target):
    env = gym.make(f"twinsense/{task}")
    assert median_steps(ts.AddNoise(env, *noise) if noise else env, threshold, 2 * target) <= target


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_units_and_order_do_not_matter(scale):
    env = gym.wrappers.TransformObservation(
        gym.wrappers.TransformReward(gym.make("twinsense/MountainCar-v0"), lambda r: r * scale),
        lambda observation: (observation[::-1] + np.array([50, -3])) * [scale, -1 / scale],
        Box(-np.inf, np.inf, (2,), np.float64),
    )
    assert median_steps(env, -130 * scale, 12_000) <= 6000


@pytest.mark.parametrize(("sign", "best"), [(1, 0), (-1, 1)])
def test_maximises_the_mean_and_not_the_chance_of_winning(sign, best):
    def reward(observation, action, source):
        return action * sign * (1 if source.random() < 0.9 else -20)

    agent, _ = trained(Bandit(Discrete(1), Discrete(2), reward), 6000)
    assert agent.predict(0, deterministic=True)[0] == best


def test_finds_an_exclusive_or_among_noise():
    env = Bandit(Box(-1, 1, (32,)), Discrete(2), lambda o, a, _: float(a == (o[5] * o[20] < 0)))
    agent, history = trained(env, 8000)
    assert history.returns[-1000:].mean() > 0.9
    assert set(np.argsort(agent.relevance)[-2:]) == {5, 20}
    assert np.sort(agent.relevance)[-3] < 0.2


def test_names_a_sensor_that_matters_only_to_the_choice():
    sensors = Dict(hum=Box(0, 1, (12,)), switch=Discrete(2))
    agent, _ = trained(Bandit(sensors, Discrete(2), lambda o, a, _: float(a == o["switch"])), 3000)
    assert agent.sensor_names[agent.relevance.argmax()] == "switch"
    assert (agent.relevance.max(), np.median(agent.relevance)) == (1, 0)


def test_each_switch_of_a_bank_follows_its_own_sensor():
    env = Bandit(Box(-1, 1, (24,)), MultiBinary(12), lambda o, a, _: np.mean(a == (o[:12] > 0)))
    assert trained(env, 15_000)[1].returns[-1000:].mean() > 0.85


def test_a_mixture_of_actions():
    def reward(observation, action, _):
        dial, (bank, mode) = action["dial"][0], action["rest"]
        return -abs(dial - 2 * observation[0]) + (bank[0] == (observation[0] > 0)) + (mode == 2)

    actions = Dict(dial=Box(-2, 2, (1,)), rest=Tuple([MultiBinary(1), Discrete(3)]))
    agent, _ = trained(env := Bandit(Box(-1, 1, (1,)), actions, reward), 8000, levels=11)
    assert ts.evaluate(agent, env, 200, seed=1).returns.mean() > 1.7  # of 2


@pytest.mark.parametrize("offset", [0, 30])
def test_an_endless_plant_is_learned_and_learned_again_when_it_changes(offset):
    env = Rooms(rewired_at=8000, offset=offset)
    misses = offset - np.array(drive(default(env), env, 16_000)[1])
    assert misses[6000:8000].mean() < 0.6  # degrees; switching at random misses by 2.3
    assert misses[8000:8100].mean() > 2
    assert misses[14_000:].mean() < 0.6


@pytest.mark.parametrize("field", ["observation", "reward"])
def test_one_spike_does_not_ruin_it(field):
    env = gym.make("twinsense/Acrobot-v1")
    agent, _ = trained(env, 20_000)
    good = env.reset(seed=1)[0]
    spiked = copy.copy(good)
    spiked[4] = 1e30 if field == "observation" else 0
    agent.act(good)
    agent.observe(spiked, 1e30 if field == "reward" else -1, False, False)
    agent.act(spiked)
    agent.observe(good, -1, False, False)
    assert ts.train(agent, env, episodes=40, seed=2).returns.mean() > -110


def test_a_heavy_penalty_does_not_leave_it_in_a_rut():
    assert median_steps(gym.make("CliffWalking-v1"), -25, 20_000) < 20_000


def test_does_not_collapse():
    env = gym.make("twinsense/Acrobot-v1")
    finals = [
        ts.train(default(env, seed), env, 50_000, seed=seed).returns[-20:].mean()
        for seed in range(10)
    ]
    assert sum(final >= -100 for final in finals) >= 9
