"""Guides, and a Box's bounds, in `train` and `evaluate`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import assert_same_state, small_agent

import twinsense as ts


class Ramp(gym.Env):
    """Shows its own number and the time, keeps what it was shown and sent, and moves its bounds."""

    observation_space = gym.spaces.Box(0, 99, (2,))
    action_space = gym.spaces.Box(0, 10, (1,))

    def __init__(self, length=4, bounded=False):
        self.length, self.bounded, self.acted_on, self.actions = length, bounded, [], []

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.show()

    def step(self, action):
        self.acted_on.append([self.length, self.time])
        self.actions.append(action[0])
        self.time += 1
        observation, info = self.show()
        return observation, -float(action[0]), self.time == self.length, False, info

    def show(self):
        info = {"action_mask": (self.time, self.time + 0.5)} if self.bounded else {}
        return np.array([self.length, self.time], np.float32), info


class Controller:
    def __init__(self):
        self.seen = []

    def __call__(self, observation):
        self.seen.append(observation)
        return np.array([len(self.seen) % 7])


def ramps(mode=AutoresetMode.NEXT_STEP, **options):
    makers = [lambda length=length: Ramp(length, **options) for length in (3, 5)]
    return SyncVectorEnv(makers, copy=False, autoreset_mode=mode)


def test_train_with_a_guide_is_the_callers_own_loop():
    env, guide = Ramp(), Controller()
    trained, own = small_agent("default", env), small_agent("default", env)
    ts.train(trained, env, 20, guide=Controller())
    for _ in range(5):
        observation = env.reset()[0]
        for _ in range(4):
            observation, *outcome, _ = env.step(own.act(observation, guide=guide(observation)))
            own.observe(observation, *outcome)
    assert_same_state(trained, own)


@pytest.mark.parametrize("run", [ts.train, ts.evaluate])
def test_a_guide_is_called_once_a_step_in_a_compiled_environment_too(run):
    env, seen = gym.make("twinsense/CartPole-v1"), []
    history = run(small_agent("default", env), env, episodes=3, seed=0, guide=seen.append)
    assert len(seen) == history.steps


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_units_guide_sees_just_what_its_unit_acts_on(mode):
    env, guides = ramps(mode), [Controller(), Controller()]
    ts.train(small_agent("default", Ramp()), env, 30, guide=guides)
    for unit, guide in zip(env.envs, guides, strict=True):
        assert np.array(guide.seen).tolist() == unit.acted_on


def test_one_guide_is_copied_for_each_unit():
    one, many, none = (small_agent("default", Ramp()) for _ in range(3))
    ts.train(one, ramps(), 30, guide=Controller())
    ts.train(many, ramps(), 30, guide=[Controller(), Controller()])
    ts.train(none, ramps(), 30)
    assert_same_state(one, many)
    with pytest.raises(AssertionError):
        assert_same_state(one, none)


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_a_boxs_bounds_come_through_the_info(mode):
    env = ramps(mode, bounded=True) if mode else Ramp(bounded=True)
    agent = small_agent("default", Ramp())
    ts.train(agent, env, 30)
    ts.evaluate(agent, env, 2)
    for unit in getattr(env, "envs", [env]):
        above = np.array(unit.actions) - np.array(unit.acted_on)[:, 1]
        assert np.all((above >= 0) & (above <= 0.5))


def test_what_is_no_guide_or_no_agent_is_refused():
    agent = small_agent("default", Ramp())
    with pytest.raises(ts.TwinsenseError, match="guide must be a function"):
        ts.train(agent, Ramp(), 1, guide=np.array([1.0]))
    with pytest.raises(ts.TwinsenseError, match="a guide for each unit: 2, not 1"):
        ts.train(agent, ramps(), 1, guide=[Controller()])
    with pytest.raises(ts.TwinsenseError, match="pass its agent"):
        ts.train(agent.stream(), Ramp(), 1)
