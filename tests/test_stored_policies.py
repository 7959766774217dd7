"""A file's policy, computed by NumPy alone, is what the kernels compute."""

import copy
import itertools
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from helpers import assert_same_state, drive, flat, python, small_agent
from plants import Bandit

import twinsense as ts
from twinsense import formats, storage
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.presets import QSettings
from twinsense.approximators.linear import Linear, LinearPlan
from twinsense.approximators.pairs.trailing import start_from_trailing
from twinsense.formats.tables import Flags, Pair, Single, TableRule

PLANE = Box(-2, 2, (2,), np.float64)
MIXED = Dict(place=PLANE, mode=Discrete(4, start=1))
CHOICES = MultiDiscrete([2, 3], start=[5, -1])
DIALS = Tuple([Box(-1, 3, (1,)), Box(0, 5000, (2,), np.int32)])


def trained(name, observations, actions, steps=2500, **settings):
    """Its rewards depend on all sensors and actions at once, and on no two in the same way."""

    def reward(observation, action, _):
        readings, values = flat(observations, observation), flat(actions, action)
        return np.sin(readings @ np.arange(1, 1 + len(readings)) + values.sum())

    env = Bandit(observations, actions, reward, length=3)
    settings |= {"selective": False} if name == "default" else {}  # so that every table is there
    agent = small_agent(name, env, **settings)
    ts.train(agent, env, steps, seed=0)
    return agent, env


def samples(space, count=40):
    space = copy.deepcopy(space)
    space.seed(1)
    drawn = [space.sample() for _ in range(count)]
    return drawn + [3 * each for each in drawn[:9]] if isinstance(space, Box) else drawn


def assert_agrees(agent, path, mask=None):
    observations = samples(agent.observation_space)
    rows = [flat(agent.observation_space, each) for each in observations]
    answers = formats.compute_policy(path, rows, True if mask is None else mask)
    assert np.ptp(answers.scores, axis=0).max() > 1e-4
    incurious = copy.deepcopy(agent)
    if isinstance(policy := incurious.core.policy, TablePolicy):
        # Novelty and the present weights are the learner's, and no part of the stored policy.
        start_from_trailing(policy.model)
        policy.curiosity, policy.exploring_beta = 0.0, policy.beta
    for observation, value, scores, probabilities, action in zip(
        observations, *answers, strict=True
    ):
        assert incurious.probabilities(observation, mask) == pytest.approx(probabilities, abs=2e-3)
        best = flat(agent.action_space, agent.best_action(observation, mask))
        assert best == pytest.approx(action, abs=1e-6)
        if mask is None:
            assert agent.value(observation) == pytest.approx(value, abs=1e-4)
            assert agent.action_values(observation) == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize(("observations", "actions"), [(PLANE, MultiBinary(2)), (MIXED, CHOICES)])
def test_every_agent(name, observations, actions, tmp_path):
    agent, _ = trained(name, observations, actions)
    agent.save(tmp_path / "agent")
    assert_agrees(agent, tmp_path / "agent")
    if actions is CHOICES:
        assert_agrees(agent, tmp_path / "agent", np.int8([1, 1, 0, 1, 1]))


@pytest.mark.parametrize(
    ("name", "observations", "actions", "settings"),
    [
        ("default", PLANE, DIALS, {}),
        ("default", PLANE, DIALS, {"levels": 11}),
        ("default", Tuple([Discrete(200), PLANE]), Discrete(3), {"hidden": 0}),
        ("default", Box(np.array([0, 1, -1.0]), 1, dtype=float), Discrete(3), {}),
        ("sdnn-q", PLANE, Discrete(3), {"cyclic": [1], "elements": 70, "epsilon": 0.1}),
        ("sdnn-q", Box(-2, 2, (1,)), Discrete(3), {}),
        ("rbf-q", PLANE, Discrete(3), {"cyclic": [0], "cutoff": 0.1}),
        ("cacla", PLANE, Discrete(3), {"energy": "categorical", "beta": 3}),
    ],
)
def test_other_settings_and_spaces(name, observations, actions, settings, tmp_path):
    agent, env = trained(name, observations, actions, **settings)
    agent.save(tmp_path / "agent")
    assert_agrees(agent, tmp_path / "agent")
    loaded = ts.load(tmp_path / "agent")
    assert drive(loaded, env, 300) == drive(agent, env, 300)
    assert_same_state(loaded, agent)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bounds_that_lie_on_levels_mean_what_they_do_to_the_agent(dtype, tmp_path):
    agent, _ = trained("default", PLANE, Box(-1, 1, (1,), dtype), steps=300, levels=11)
    agent.save(tmp_path / "agent")
    policy = formats.read_policy(tmp_path / "agent")
    typed = np.arange(-5, 6) / 5
    for levels in (typed, typed.astype(dtype)):
        for bounds in itertools.combinations_with_replacement(levels, 2):
            answers = policy.answer([0.5, 1], bounds=bounds)
            allowed = agent.probabilities([0.5, 1], bounds) > 0
            assert np.array_equal(answers.probabilities[0] > 0, allowed), bounds


def test_an_agent_that_has_dropped_sensors_goes_on_exactly(tmp_path):
    env = ts.AddNoise(gym.make("twinsense/MountainCar-v0"), 64)
    agent, in_use = small_agent("default", env, pairs=5), []
    # Useless sensors that begin to move only later are given a trial.
    stuck = gym.wrappers.TransformObservation(env, lambda seen: seen * (np.arange(66) < 62), None)
    ts.train(agent, stuck, 300, seed=0)
    ts.train(agent, env, 5, seed=0)
    in_use.append(set(np.flatnonzero(agent.core.policy.model.tables.is_used)))
    loaded = copy.deepcopy(agent)
    for seed in range(12):
        loaded.save(tmp_path / "agent")
        loaded = ts.load(tmp_path / "agent")
        for each in (agent, loaded):
            ts.train(each, env, 700, seed=seed)
        assert_same_state(loaded, agent)
        in_use.append(set(np.flatnonzero(agent.core.policy.model.tables.is_used)))
    assert any(before - after for before, after in itertools.pairwise(in_use))


@pytest.fixture
def saved(tmp_path):
    agent, _ = trained("default", PLANE, Discrete(3))
    agent.save(tmp_path / "agent")
    return agent, tmp_path / "agent"


def test_a_pair_tables_axes_mean_what_their_names_say(saved):
    agent, path = saved
    header, arrays = formats.read_checkpoint(path)
    table = header["policy"]["rule"]["pairs"][0]["fine"]
    arrays[table["array"]] = arrays[table["array"]].swapaxes(0, 1)
    storage.write_checkpoint(path, header, arrays)
    with pytest.raises(AssertionError):
        assert_agrees(agent, path)
    table["axes"] = ["second", "first", "output"]
    storage.write_checkpoint(path, header, arrays)
    assert_agrees(agent, path)
    assert_same_state(ts.load(path), agent)


def test_no_weight_is_stored_twice(name, tmp_path):
    trained(name, PLANE, Discrete(3))[0].save(tmp_path / "agent")
    arrays = formats.read_checkpoint(tmp_path / "agent")[1]
    state = b"".join(array.tobytes() for key, array in arrays.items() if "policy." not in key)
    largest = max((array for key, array in arrays.items() if "policy." in key), key=np.size)
    row = max(largest.reshape(-1, largest.shape[-1]), key=lambda row: np.abs(row).sum())
    assert row.tobytes() not in state


def test_it_needs_no_compiler(saved):
    agent, path = saved
    script = f"""
import sys
from twinsense.formats import compute_policy
print(compute_policy({str(path)!r}, [0.5, 1]).values[0], "numba" in sys.modules)
"""
    value, compiler = python("-c", script).split()
    assert (float(value), compiler) == (pytest.approx(agent.value([0.5, 1]), abs=1e-4), "False")


@pytest.mark.parametrize(
    ("rows", "mask", "message"),
    [
        ([[0, 0, 0]], True, r"\(rows, 2\)"),
        ([[0, 0], [0, np.nan]], True, "observation 1: sensor 1"),
        ([[0, 0]], [1, 1], "mask must be"),
        ([[0, 0]], [0, 0, 0], "allows no action"),
    ],
)
def test_bad_data_is_named(saved, rows, mask, message):
    with pytest.raises(ts.DataError, match=message):
        formats.compute_policy(saved[1], rows, mask)


def test_tables_by_hand():
    """Each table holds its row's number, or for a pair 100 x the first's plus the second's."""
    knots = np.array([0, 1, 1, 1, *range(2, 14), 113.0])
    coarse, fine, two = (np.arange(rows, dtype=float)[:, None] for rows in (5, 17, 2))
    line = Single(sensor=0, knots=knots, resting=7.0, coarse=coarse, fine=fine, to_hidden=coarse)
    readings = np.array([[-5, 1], [0.5, 1], [1, 0], [1.5, 1], [63, 0], [999, 1], [7, 1]])
    places = np.array([0, 0.5, 3, 3.5, 15.5, 16, 9])
    assert line.place(readings, coarse=False).tolist() == places.tolist()
    flag = Single(sensor=1, knots=None, resting=None, coarse=two, fine=two, to_hidden=0 * two)
    pair = Pair(first=0, second=1, coarse=np.zeros((5, 2, 1)), fine=100 * fine[:, None] + two)
    rule = TableRule(
        level=0.0,
        unit=1.0,
        beta=1.0,
        bias=np.array([0.25]),
        singles=(line, flag),
        pairs=(pair,),
        flags=Flags(sensors=(), rows=np.zeros((0, 1))),
        hidden_bias=np.array([-1.0]),
        from_hidden=np.array([[10.0]]),
    )
    own = 1.25 * places + 10 * np.maximum(places / 4 - 1, 0) + 100 * places + readings[:, 1]
    expected = 0.25 + 2 * readings[:, 1] + own * (readings[:, 0] != 7)
    assert rule.outputs(readings)[:, 0] == pytest.approx(expected)


class Mine(Linear):
    """It could override anything."""


class MinePlan(LinearPlan):
    def build(self, sensors, outputs, source):
        usual = super().build(sensors, outputs, source)
        return Mine(inputs=usual.inputs, constant=usual.constant, weights=usual.weights)


@dataclass(frozen=True, kw_only=True)
class MineQ(QSettings):
    def approximator(self):
        return MinePlan()


def test_a_users_agent_is_saved_whole_but_not_described(tmp_path):
    ts.register_agent("mine-q", MineQ)
    agent, _ = trained("mine-q", PLANE, Discrete(3), 200)
    agent.save(tmp_path / "agent")
    assert ts.load(tmp_path / "agent").value([1, 1]) == agent.value([1, 1]) != 0
    with pytest.raises(ts.CheckpointError, match="does not describe"):
        formats.read_policy(tmp_path / "agent")
