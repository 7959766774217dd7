"""What several test files need."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import twinsense as ts
from twinsense.agents.saving import pack

TESTS = Path(__file__).parent
AGENTS = ["default", "sdnn-q", "rbf-q", "twin-net", "energy-ac", "cacla"]
SMALL = {
    "default": {"memory": 512},
    "sdnn-q": {"elements": 32, "units": 120, "value_range": [-120, 120]},
    "rbf-q": {"points": 4, "sigma": 0.6},
}
COMMAND = [sys.executable, "-m", "twinsense"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(TESTS)}


def small_agent(name, env, seed=0, **settings):
    settings = SMALL.get(name, {}) | settings
    return ts.make_agent(name, env.observation_space, env.action_space, seed=seed, **settings)


def state_of(agent):
    header, arrays = pack(agent)
    return copy.deepcopy(arrays) | {"header": json.dumps(header)}


def assert_same_state(first, second):
    first, second = (each if isinstance(each, dict) else state_of(each) for each in (first, second))
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def drive(agent, env, steps, seed=0):
    """The caller's own loop. Returns the actions, flattened, and the rewards."""
    observation, _ = env.reset(seed=seed)
    actions, rewards = [], []
    for _ in range(steps):
        action = agent.act(observation)
        actions.append(gym.spaces.flatten(env.action_space, action).tolist())
        observation, reward, terminated, truncated, _ = env.step(action)
        agent.observe(observation, reward, terminated, truncated)
        rewards.append(reward)
        if terminated or truncated:
            observation, _ = env.reset()
    return actions, rewards


def python(*arguments, **options):
    """Run a new interpreter, which must succeed. Returns what it printed."""
    options.setdefault("env", ENVIRONMENT)
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout + result.stderr


def flat(space, value):
    """A value's numbers in one row, with a choice as its own value rather than one-hot."""
    if isinstance(space, gym.spaces.Dict):
        return np.concatenate([flat(part, value[key]) for key, part in space.items()])
    if isinstance(space, gym.spaces.Tuple):
        return np.concatenate(list(map(flat, space, value)))
    return np.ravel(value).astype(float)


def differences(function, array, step=1e-6):
    gradient = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + step
        above = function()
        array[index] = value - step
        gradient[index] = (above - function()) / (2 * step)
        array[index] = value
    return gradient
