"""The compiled environments and `AddNoise`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import twinsense as ts

IDS = [name for name in gym.registry if name.startswith("twinsense/")]


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("name", IDS)
def test_passes_gymnasiums_checker(name):
    check_env(gym.make(name).unwrapped)
    check_env(ts.AddNoise(gym.make(name), 3, 0.9), skip_render_check=True)


@pytest.mark.parametrize("name", [name for name in IDS if "KeyMatch" not in name])
def test_the_picture_follows_the_state(name):
    env = gym.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    env.action_space.seed(0)
    pictures = set()
    for _ in range(12):
        env.step(env.action_space.sample())
        pictures.add(env.render().tobytes())
    assert env.render().shape == (320, 480, 3)
    assert len(pictures) > 1


@pytest.mark.parametrize("name", ["Acrobot-v1", "CartPole-v1", "MountainCar-v0"])
def test_steps_as_gymnasiums_own(name):
    ours, theirs, source = gym.make(f"twinsense/{name}"), gym.make(name), np.random.default_rng(0)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    dynamics, terminations = ours.unwrapped.dynamics, 0
    for seed in range(6):
        ours.reset(seed=seed)
        observation, over = theirs.reset(seed=seed)[0], False
        while not over:
            if name == "MountainCar-v0":
                dynamics.place(*map(float, theirs.unwrapped.state))
            else:
                dynamics.motion[:] = theirs.unwrapped.state
            pumping = (theirs.action_space.n - 1) * int(observation[-1] > 0)
            action = pumping if source.random() < 0.9 else source.integers(theirs.action_space.n)
            observation, *outcome, _ = theirs.step(action)
            seen, *our_outcome, _ = ours.step(action)
            np.testing.assert_allclose(seen, observation, rtol=1e-5, atol=1e-6)
            assert our_outcome == outcome
            over = outcome[1] or outcome[2]
        terminations += outcome[1]
    assert terminations


@pytest.mark.parametrize(
    ("name", "moves", "rewards"),
    [
        ("Maze-v0", {"N": 0, "S": 1, "E": 2}, [0] * 13 + [1]),
        ("MazeBits-v0", {"N": [1, 1, 0, 0], "S": [0, 0, 1, 1], "E": [1, 0, 1, 0]}, [-1] * 14),
    ],
)
def test_the_fourteen_step_path(name, moves, rewards):
    env = gym.make(f"twinsense/{name}")
    assert env.reset(seed=0)[0] == 15
    steps = [env.step(moves[move]) for move in "SSEEENEEEEENNN"]
    assert [step[1] for step in steps] == rewards
    assert [step[2] for step in steps] == [False] * 13 + [True]


def test_twelve_settings_of_the_switches_stay():
    env, ends = gym.make("twinsense/MazeBits-v0"), []
    for action in np.ndindex(2, 2, 2, 2):
        env.reset()
        env.step([1, 1, 0, 0])
        env.step([1, 1, 0, 0])
        env.step([1, 0, 1, 0])
        ends.append(env.step(action)[0])
    assert sorted(ends) == [0, *[1] * 13, 2, 9]  # north is a wall here too


def test_key_match_pays_for_the_nearest_keys_answer():
    env, source = gym.make("twinsense/KeyMatch-v0"), np.random.default_rng(0)
    keys, answers = source.integers(0, 2, (13, 12)), source.integers(0, 2, (13, 40))
    for seed in range(50):
        observation, action = env.reset(seed=seed)[0], source.integers(0, 2, 40)
        expected = (answers[(keys != observation).sum(axis=1).argmin()] == action).sum()
        assert env.step(action)[1:3] == (expected, True)


def test_swing_up_punishes_hanging_and_pays_at_the_top():
    env = gym.make("twinsense/SwingUp-v0")
    observation, rewards, terminated = env.reset(seed=0)[0], [], False
    assert not observation.any()
    while not terminated:
        observation, reward, terminated, truncated, _ = env.step(int(observation[2] < 0))
        assert not truncated
        rewards.append(reward)
    assert (rewards[0], rewards[-1], set(rewards)) == (-5, 10, {-5, 0, 10})
    assert -np.cos(observation[0]) - np.cos(observation[0] + observation[1]) > 1


@pytest.mark.parametrize(("correlation", "deviation"), [(0.0, 3**-0.5), (0.9, 0.44)])
def test_noise_has_the_stated_statistics(correlation, deviation):
    env = ts.AddNoise(gym.make("twinsense/Maze-v0"), 200, correlation)
    env.reset(seed=0)
    noise = np.array([env.step(3)[0][47:] for _ in range(700)])
    assert abs(noise).max() <= 1
    assert noise.std() == pytest.approx(deviation, abs=0.015)
    assert (noise[1:] * noise[:-1]).mean() / noise.var() == pytest.approx(correlation, abs=0.015)


def test_noise_leaves_the_environments_own_stream_alone():
    noisy, bare = ts.AddNoise(gym.make("CartPole-v1"), 5), gym.make("CartPole-v1")
    for seed in (3, None, None):
        np.testing.assert_array_equal(noisy.reset(seed=seed)[0][:4], bare.reset(seed=seed)[0])
    np.testing.assert_array_equal(noisy.reset(seed=3)[0], noisy.reset(seed=3)[0])
