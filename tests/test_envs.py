"""The compiled environments and `AddNoise`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from helpers import small_agent

import twinsense as ts

IDS = [name for name in gym.registry if name.startswith("twinsense/")]
CLASSICS = ["Acrobot-v1", "CartPole-v1", "MountainCar-v0"]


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


@pytest.mark.parametrize("name", CLASSICS)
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


def starts(env, count=5):
    return np.array([env.reset()[0] for _ in range(count)])


@pytest.mark.parametrize("name", [*CLASSICS, "KeyMatch-v0"])
def test_an_assigned_generator_acts_as_its_seed_does(name):
    assigned, seeded = gym.make(f"twinsense/{name}"), gym.make(f"twinsense/{name}")
    assigned.reset(seed=0)
    assigned.np_random = source = np.random.default_rng(7)
    assert (assigned.np_random, assigned.np_random_seed) == (source, -1)
    expected = [seeded.reset(seed=7)[0], *starts(seeded, 4)]
    np.testing.assert_array_equal(starts(assigned), expected)


def test_an_assigned_generator_seeds_the_noise_too_in_both_drivers():
    def run(seed, wrap):
        env = wrap(ts.AddNoise(gym.make("twinsense/Acrobot-v1"), 3, 0.9))
        env.np_random = np.random.default_rng(seed)
        agent = small_agent("cacla", env)
        ts.train(agent, env, episodes=3)
        return agent.value(np.ones(9))

    assert run(1, lambda env: env) == run(1, gym.Wrapper) != run(2, gym.Wrapper)


def test_an_unseeded_environment_can_be_replayed_from_the_seed_that_it_reports():
    env = gym.make("twinsense/CartPole-v1")
    np.testing.assert_array_equal(env.reset()[0], env.reset(seed=env.np_random_seed)[0])


def test_a_seed_gives_the_start_that_it_always_has():
    """Stored runs resume on this stream: SplitMix64, from NumPy's first 64 bits."""
    word = int(np.random.default_rng(3).integers(2**64, dtype=np.uint64)) + 0x9E3779B97F4A7C15
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        word %= 2**64
        word = (word ^ word >> shift) * factor
    position = gym.make("twinsense/MountainCar-v0").reset(seed=3)[0][0]
    assert position == pytest.approx(-0.6 + 0.2 * word / 2**64)


@pytest.mark.parametrize("name", CLASSICS)
def test_options_set_the_range_of_one_start_as_in_gymnasium(name):
    ours, theirs = gym.make(f"twinsense/{name}"), gym.make(name)
    for env in (ours, theirs):
        env.reset(seed=0)
    for options in ({"low": 0.15, "high": 0.15}, {"high": 0.2}, {"low": -0.7}, {"other": 1}, None):
        seen, expected = (
            np.quantile([env.reset(options=options)[0] for _ in range(2000)], [0, 1], axis=0)
            for env in (ours, theirs)
        )
        np.testing.assert_allclose(seen, expected, atol=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"low": 1, "high": 0}, "lower"), ({"low": "x"}, "float"), ({"high": np.nan}, "finite")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("twinsense/CartPole-v1").reset(options=options)


def test_noise_made_with_numpys_numbers_is_rebuilt_from_its_spec():
    env = ts.AddNoise(gym.make("twinsense/CartPole-v1"), np.int64(3), np.float32(0.5))
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_array_equal(rebuilt.reset(seed=0)[0], env.reset(seed=0)[0])
