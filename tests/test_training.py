"""`train`, `evaluate` and the choice of driver."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import small_agent

import twinsense as ts
from twinsense.envs.maze import MazeBits
from twinsense.training.drivers import CompiledDriver


@pytest.fixture(params=[lambda env: env, gym.Wrapper], ids=["compiled", "python"])
def maze(request):
    return request.param(gym.make("twinsense/MazeBits-v0"))


def test_limits_count_this_call(maze):
    agent = small_agent("twin-net", maze)
    first, second = ts.train(agent, maze, 1e3, seed=0), ts.train(agent, maze, episodes=3)
    assert first.steps == 1000 >= first.lengths.sum()
    assert len(second.returns) == 3
    assert agent.steps == 1000 + second.lengths.sum()
    np.testing.assert_array_equal(second.returns, -second.lengths)


def test_stop_at_ends_on_the_first_window_that_reaches_it(maze):
    history = ts.train(small_agent("twin-net", maze), maze, 200_000, stop_at=-20, seed=0)
    means = np.convolve(history.returns, np.ones(20), "valid") / 20
    assert means[-1] >= -20 > means[:-1].max()
    assert history.steps == history.steps_to(-20) == history.lengths.sum()


def test_the_callback_sees_each_episode_and_can_stop(maze):
    seen = []

    def note(episode):
        seen.append(episode)
        return episode.number < 4

    history = ts.train(small_agent("twin-net", maze), maze, episodes=50, seed=0, callback=note)
    assert seen == list(
        zip(range(5), history.returns, history.lengths, history.lengths.cumsum(), strict=True)
    )


@pytest.mark.parametrize("limits", [{}, {"steps": -1}, {"episodes": 2.5}, {"stop_at": np.nan}])
def test_bad_limits(maze, limits):
    with pytest.raises(ts.TwinsenseError, match=next(iter(limits), "limit")):
        ts.train(small_agent("twin-net", maze), maze, **limits)


def test_no_wrapper_or_subclass_is_skipped():
    class Generous(MazeBits):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 2.0, *rest

    scaled = gym.wrappers.TransformReward(gym.make("twinsense/MazeBits-v0"), lambda reward: 2.0)
    for env in (gym.wrappers.TimeLimit(Generous(), 9), gym.wrappers.TimeLimit(scaled, 9)):
        assert not CompiledDriver.serves(env)
        assert ts.train(small_agent("cacla", env), env, episodes=1).returns.tolist() == [18]


def test_evaluate_cuts_an_episode_that_never_ends_and_says_so():
    env = gym.make("CliffWalking-v1")
    with pytest.warns(UserWarning, match="1 of 1 episodes .* cut"):
        history = ts.evaluate(small_agent("twin-net", env), env, 1)
    assert (history.lengths.tolist(), history.cut) == ([10_000], 1)


def test_stable_baselines3_evaluates_our_agents(name):
    from stable_baselines3.common.evaluation import evaluate_policy

    env = gym.make("twinsense/MazeBits-v0")
    agent = small_agent(name, env)
    ts.train(agent, env, 20_000, seed=0)
    mean, _ = evaluate_policy(agent, env, n_eval_episodes=2, warn=False)
    assert mean == ts.evaluate(agent, env, 1).returns[0]


@pytest.mark.parametrize("steps", [3, 10, 24])
def test_a_time_limit_goes_on_from_where_training_stopped(steps):
    counts = []
    for wrap in (lambda env: env, gym.Wrapper):
        env = wrap(gym.make("twinsense/MountainCar-v0", max_episode_steps=10))
        ts.train(small_agent("cacla", env), env, steps, seed=0)
        counts.append(next(count for count in range(1, 99) if env.step(0)[3]))
    assert counts == [{3: 7, 10: 1, 24: 6}[steps]] * 2


class OldForm(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return np.zeros(2, np.float32)

    def step(self, action):
        return np.zeros(2, np.float32), 1.0, True, {}


class OldStep(OldForm):
    def reset(self, seed=None, options=None):
        return super().reset(), {}


class NoSeed(OldForm):
    def reset(self):
        return super().reset()


@pytest.mark.parametrize(
    ("kind", "fault"), [(OldForm, "no info"), (OldStep, "4"), (NoSeed, "seed")]
)
@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: ts.AddNoise(gym.wrappers.TimeLimit(env, 5), 1)]
)
def test_gyms_old_form_is_explained(kind, fault, wrap):
    env = wrap(kind())
    for run in (ts.train, ts.evaluate):
        with pytest.raises(ts.TwinsenseError, match=f"{fault}.*old form.*terminated, truncated"):
            run(small_agent("cacla", env), env, 5)


@pytest.mark.parametrize("kind", [OldForm, OldStep, NoSeed])
def test_so_it_is_in_a_vector_environment(kind):
    with pytest.raises(ts.TwinsenseError, match="old form"):
        ts.train(small_agent("cacla", kind()), gym.vector.SyncVectorEnv([kind] * 2), 5)


def test_an_environments_own_mistake_is_not_taken_for_the_old_form():
    class Mistaken(OldStep):
        def step(self, action):
            _, _ = (action,)

    for env in (Mistaken(), gym.vector.SyncVectorEnv([Mistaken] * 2)):
        with pytest.raises(ValueError, match=r"^not enough values"):
            ts.train(small_agent("cacla", Mistaken()), env, 5)


def test_a_wrapper_may_translate_the_old_form():
    class Translated(gym.Wrapper):
        def step(self, action):
            observation, reward, done, info = self.env.step(action)
            return observation, reward, done, False, info

    env = Translated(OldStep())
    assert ts.train(small_agent("cacla", env), env, 3).returns.tolist() == [1, 1, 1]
