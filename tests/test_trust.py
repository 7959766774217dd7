"""Familiarity, and the picture of the control law."""

import copy
import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from helpers import assert_same_state, small_agent
from PIL import Image
from plants import Bandit

import twinsense as ts
from twinsense import formats
from twinsense.agents.landmarks import choose_landmarks
from twinsense.experiments.control_law import ControlLaw
from twinsense.formats.familiarity import Landmarks

ACTIONS = {"tables": Discrete(2), "networks": Box(0, 1, (1,))}
both_learners = pytest.mark.parametrize("kind", ACTIONS)


class Ring(gym.Env):
    """A point goes round the unit circle, beside two useless sensors. Act when x is above 0.

    From `parked_at` on, it stands still.
    """

    observation_space = Box(-np.inf, np.inf, (4,), np.float64)

    def __init__(self, kind, parked_at=np.inf):
        self.action_space, self.parked_at = ACTIONS[kind], parked_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.angle = 0, 0.0
        return np.array([1.0, 0, 0, 0]), {}

    def step(self, action):
        reward = -abs(np.ravel(action)[0] - (np.cos(self.angle) > 0))
        self.time += 1
        self.angle += self.np_random.uniform(0.2, 0.6) * (self.time < self.parked_at)
        point = [np.cos(self.angle), np.sin(self.angle), *self.np_random.normal(size=2)]
        return np.array(point), reward, False, False, {}


@functools.cache
def trained(kind, parked_at=np.inf, steps=2500, seed=0):
    env = Ring(kind, parked_at)
    agent = small_agent("default", env, seed, memory=1024, past=False, hidden=16)
    ts.train(agent, env, steps, seed=seed)
    while agent.relevance[2:].any() and agent.steps < steps + 5000:  # junk is on trial
        ts.train(agent, env, 250)
    return agent


def circle(radius=1.0, junk=0.0):
    angles = np.linspace(0, 2 * np.pi, 40)
    return np.column_stack(
        [radius * np.cos(angles), radius * np.sin(angles), np.full((40, 2), junk)]
    )


def judge(rows, *questions, categories=0):
    """The familiarity of each group of rows, for an agent that remembers the first."""
    sensors = np.arange(rows.shape[1])
    landmarks = choose_landmarks(rows, sensors, np.zeros_like(sensors) + categories)
    return [landmarks.familiarity(np.array(each, float)) for each in questions]


def test_the_formula():
    landmarks = Landmarks(
        sensors=np.array([2, 0]),
        span=np.array([10.0, 1]),
        cap=np.array([1000.0, 1]),
        low=np.array([0.0, 0]),
        high=np.array([10.0, 9]),
        points=np.array([[0.0, 0], [10, 0]]),
        radius=0.2,
    )
    rows = np.array([[0, np.nan, 10], [0, 0, 8], [0, 0, -1], [7, 0, 0], [0, 0, np.nan]])
    assert landmarks.familiarity(rows) == pytest.approx(
        [1, 1 / 2, 1 / (1 + 1.25**6), 1 / (1 + 25**6), 0]
    )


@both_learners
def test_it_knows_the_combinations_that_it_has_seen_whatever_the_junk(kind):
    agent = trained(kind)
    assert agent.familiarity(circle(junk=1e6)).min() > 0.9
    assert agent.familiarity(circle(radius=0.5)).max() < 0.01  # each reading alone is usual
    assert agent.familiarity(circle(radius=1.5)).max() < 0.01
    assert agent.familiarity([[1e308, -1e308, 0, 0], [np.nan, 0, 0, 0]]) == pytest.approx([0, 0])
    assert isinstance(agent.familiarity(circle()[3]), float)


def test_a_long_spell_in_one_place_costs_neither_familiarity_nor_relevance():
    """So few keepsakes leave a gap in the circle in about one seed of seven."""
    agents = [trained("tables", parked_at=3000, steps=40_000, seed=seed) for seed in range(5)]
    assert sum(agent.familiarity(circle()).min() > 0.5 for agent in agents) >= 3
    for agent in agents:
        assert (agent.familiarity(circle()) > 0.5).mean() > 0.9
        assert agent.familiarity(circle(radius=0.5)).max() < 0.01
        assert agent.relevance[0] > 0.5


def test_units_do_not_matter():
    rows, asked = np.random.default_rng(0).normal(size=(2, 500, 3))
    scale, offset = np.array([1e-6, -1, 1e9]), np.array([0, 1e5, 1e9])
    (plain,), (other,) = (
        judge(rows, 2 * asked),
        judge(rows * scale + offset, 2 * asked * scale + offset),
    )
    assert 0.2 < plain.mean() < 0.8
    assert other == pytest.approx(plain, abs=1e-6)


@pytest.mark.parametrize("wild", [3.0, 1e9, -1e308])
def test_a_wild_reading_is_not_experience(wild):
    rows = np.random.default_rng(0).uniform(size=(2000, 2))
    rows[7, 0] = wild
    usual, strange = judge(rows, rows[8:200], [rows[7], [1.5, 0.5], [-0.5, 0.5]])
    assert (usual.min() > 0.5, strange.max() < 0.01) == (True, True)


def test_a_recurring_sentinel_is_experience_but_the_way_to_it_is_not():
    rows = np.random.default_rng(0).uniform(size=(2000, 2))
    rows[::10, 0] = -9999
    usual, strange = judge(rows, rows[:200], [[-5000, 0.5], [-0.5, 0.5], [1.5, 0.5]])
    assert (usual.min() > 0.5, strange.max() < 0.01) == (True, True)


@pytest.mark.parametrize("sensors", [1, 6, 20])
def test_new_readings_like_the_old_are_familiar_and_one_far_out_is_not(sensors):
    rows, asked = np.random.default_rng(0).normal(size=(2, 1000, sensors))
    usual, strange = judge(rows, asked, 6 * np.eye(sensors))
    assert (np.mean(usual > 0.5) > 0.97, strange.max() < 0.01) == (True, True)


def test_a_category_is_familiar_only_with_the_readings_that_came_with_it():
    modes = np.arange(900) % 3 * 2
    rows = np.column_stack([modes, modes + np.random.default_rng(0).uniform(size=900)])
    usual, strange = judge(rows, rows, [[1, 0.5], [2, 0.5]], categories=[5, 0])
    assert (usual.min() > 0.5, strange.max() < 0.01) == (True, True)


@both_learners
def test_asking_changes_nothing_and_a_file_gives_the_same_answers(kind, tmp_path):
    asked, left = copy.deepcopy(trained(kind)), copy.deepcopy(trained(kind))
    for _ in range(3):
        asked.familiarity(circle())
        for agent in (asked, left):
            ts.train(agent, Ring(kind), 70, seed=1)
    assert_same_state(asked, left)
    asked.save(tmp_path / "agent")
    edge = circle(radius=1.11)
    answers = asked.familiarity(edge)
    assert np.ptp(answers) > 0.1
    np.testing.assert_array_equal(ts.load(tmp_path / "agent").familiarity(edge), answers)
    stored = formats.read_policy(tmp_path / "agent").landmarks
    np.testing.assert_array_equal(stored.familiarity(edge), answers)


def test_it_follows_new_experience():
    agent, inner = small_agent("default", Ring("tables"), memory=4096, past=False), circle(0.5)
    assert agent.familiarity(inner).max() == 0
    ts.train(agent, Ring("tables"), 1000, seed=0)
    assert agent.familiarity(inner).max() < 0.01
    for row in np.tile(inner, (4, 1)):
        agent.act(row)
        agent.observe(row, 0.0, False, False)
    assert agent.familiarity(inner).min() > 0.5


def test_an_agent_with_no_memory_says_so():
    agent = small_agent("twin-net", Bandit(Box(0, 1, (1,)), Discrete(2), None))
    with pytest.raises(ts.TwinsenseError, match="does not measure familiarity"):
        agent.familiarity([0.5])


@both_learners
def test_the_control_law_is_the_policy_where_it_has_been(kind):
    law = ControlLaw(trained(kind))
    (sways,) = law.sways()
    assert list(sways) == [0, 1]
    assert sways == pytest.approx({0: 0.5, 1: 0}, abs=0.15)  # half of all x's are across 0
    edges, actions, visited = law.over(0, 1)
    x, y = np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges), indexing="ij")
    off_the_ring = np.abs(np.hypot(x, y) - 1)
    assert visited[off_the_ring < 0.03].all()
    assert not visited[off_the_ring > 0.25].any()
    assert actions[visited & (x > 0.4)].min() > 0.7
    assert actions[visited & (x < -0.4)].max() < 0.3


def test_inspect_draws_every_kind_of_action_under_any_name(cli):
    sensors = Dict({r"$\frac{$": Box(-1, 1, (1,)), "_mode": Discrete(3, start=1)})
    actions = Dict({"$x^{": MultiBinary(1), "gear": Discrete(30), "valve": Box(0, 1, (1,))})
    env = Bandit(sensors, actions, lambda o, a, _: a["valve"][0] * o[r"$\frac{$"][0] * o["_mode"])
    agent = small_agent("default", env, levels=3, selective=False)
    ts.train(agent, env, 1000, seed=0)
    agent.save("agent.safetensors")
    assert "agent.control-law.png" in cli("inspect", "agent.safetensors")
    with Image.open("agent.control-law.png") as picture:
        assert picture.size == (3 * 506, 3 * 352)


def test_the_control_law_shows_a_controller_that_acts_on_a_change():
    level = np.random.default_rng(0).uniform(size=1000)
    valve = 50 + 40 * np.diff(level, prepend=level[0])
    log = ts.Log({"level": level}, valve, np.zeros(1000))
    agent = ts.make_agent("default", log.observation_space, Box(0, 100, (1,)), seed=0)
    agent.learn_from(log)
    law = ControlLaw(agent)
    (sways,) = law.sways()
    strongest = next(iter(sways))
    assert law.names[strongest] == "level, change over 1 step"
    (edges,), actions, visited = law.over(strongest)
    changes = (edges[1:] + edges[:-1]) / 2
    inner = visited & (abs(changes) < 0.8)
    assert actions[inner].mean(axis=(1, 2)) == pytest.approx(50 + 40 * changes[inner], abs=1)
