"""Bad data is refused by name, before anything changes."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from helpers import assert_same_state, drive, small_agent, state_of
from plants import Bandit

import twinsense as ts

GOOD = {"mode": 1, "tank": [0.1, 0.2]}
BAD_OBSERVATIONS = [
    ({"mode": 1, "tank": [0.1, np.nan]}, r"sensor tank\[1\] is nan"),
    ({"mode": 1, "tank": [-np.inf, 0]}, r"sensor tank\[0\] is -inf"),
    ({"mode": 3, "tank": [0, 0]}, "sensor mode is 3"),
    ({"mode": 0.5, "tank": [0, 0]}, "sensor mode is 0.5"),
    ({"mode": 1, "tank": [0.1]}, r"'tank'.* shape \(1,\)"),
    ({"mode": 1, "tank": ["a", "b"]}, "'tank'.* numbers"),
    ({"mode": 1}, "keys"),
    (None, "observation"),
]
BAD_OUTCOMES = [
    ({"reward": np.nan}, "reward is nan"),
    ({"reward": np.inf}, "reward is inf"),
    ({"reward": [1, 2]}, "reward has shape"),
    ({"reward": None}, "reward"),
    ({"terminated": np.nan}, "terminated"),
    ({"applied": 7}, "applied"),
    ({"next_mask": [0, 0]}, "allows no action"),
    *(({"observation": observation}, message) for observation, message in BAD_OBSERVATIONS),
]


@pytest.fixture
def env():
    sensors = Dict(mode=Discrete(3), tank=Box(0, 1, (2,)))
    return Bandit(sensors, Discrete(2), lambda o, a, _: o["tank"][a], length=9)


def test_a_refused_call_leaves_the_run_as_it_would_have_been(name, env):
    bothered, calm = small_agent(name, env), small_agent(name, env)
    outcome = {"observation": GOOD, "reward": 1.0, "terminated": False, "truncated": False}
    for agent in (bothered, calm):
        drive(agent, env, 200)
    with pytest.raises(ts.DataError, match="call act first"):
        bothered.observe(**outcome)
    for observation, message in BAD_OBSERVATIONS:
        for method in (bothered.act, bothered.predict, bothered.value):
            with pytest.raises(ts.DataError, match=message):
                method(observation)
    for mask in ([0, 0], [1], [2, 1]):
        with pytest.raises(ts.DataError, match="mask"):
            bothered.act(GOOD, mask=mask)
    assert bothered.act(GOOD) == calm.act(GOOD)
    with pytest.raises(ts.DataError, match="end_episode"):
        bothered.act(GOOD)
    for change, message in BAD_OUTCOMES:
        with pytest.raises(ts.DataError, match=message):
            bothered.observe(**outcome | change)
    for agent in (bothered, calm):
        agent.observe(**outcome)
        drive(agent, env, 200)
    assert_same_state(bothered, calm)


def test_a_dropped_step_teaches_nothing(name, env):
    agent = small_agent(name, env)
    drive(agent, env, 200)
    before = state_of(agent)
    agent.act(GOOD)
    agent.end_episode()
    for key, array in state_of(agent).items():
        if key.startswith("learner"):
            np.testing.assert_array_equal(array, before[key])
    drive(agent, env, 5)
    assert agent.steps == 205


def test_the_compiled_loop_checks_too(name):
    env = gym.make("twinsense/MountainCar-v0")
    agent = small_agent(name, env := ts.AddNoise(env, 1, 0.5))
    env.noise.correlation = np.nan
    with pytest.raises(ts.DataError, match="sensor 2 is nan"):
        ts.train(agent, env, 100, seed=0)
    assert agent.steps == 0


def test_the_compiled_loop_names_a_bad_reward():
    env = gym.make("twinsense/Maze-v0")
    env.unwrapped.dynamics.step_reward = np.inf
    with pytest.raises(ts.DataError, match="reward"):
        ts.train(small_agent("cacla", env), env, 100, seed=0)


@pytest.mark.parametrize(
    ("agent", "setting"), [("rbf-q", "step_size"), ("twin-net", "critic_step")]
)
def test_divergence_is_reported(agent, setting, env):
    with pytest.raises(ts.DivergenceError, match="diverged"):
        ts.train(small_agent(agent, env, **{setting: 50}), env, 20_000, seed=0)
