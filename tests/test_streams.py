"""Many units that teach one agent, and what a learner is told of each step."""

import copy
import pickle
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from helpers import assert_same_state, drive, small_agent

import twinsense as ts
from twinsense.agents.learner import Assessment, Learner, Step
from twinsense.agents.policy import Heads
from twinsense.jit import Floats, kernel

COLUMNS = "number follows reading next_reading reward terminated truncated chance value applied"


class Diarist(Learner):
    """Writes down each step. Its value counts them, and its scores tell if it is exploring."""

    diary: Floats
    count: int = 0

    @kernel
    def assess(self, readings, mask, assessment: Assessment):
        assessment.value = self.count
        assessment.scores[0], assessment.scores[1] = 0.5, 1.0 * assessment.exploring
        self.heads.boltzmann(assessment.scores, mask, 99.0, assessment.probabilities)

    @kernel
    def learn(self, step: Step, random):
        row = self.diary[self.count]
        row[0], row[1], row[2] = step.number, step.follows, step.readings[0]
        row[3], row[4], row[5] = step.next_readings[0], step.reward, step.terminated
        row[6], row[7] = step.truncated, step.probabilities[step.choices[0]] * step.mask.sum()
        row[8], row[9] = step.assessment.value, step.applied[0]
        self.count += 1


@dataclass(frozen=True, kw_only=True)
class Diary(ts.Settings):
    def nbytes(self, sensors, actions):
        return 8000

    def build(self, sensors, actions, source):
        return Diarist(heads=Heads.of(actions.sizes), diary=np.zeros((100, 10)))


ts.register_agent("diary", Diary)


@pytest.fixture
def diarist():
    return ts.make_agent("diary", Box(0, 999, (1,)), Discrete(2), seed=0)


def told(agent, *columns):
    rows = agent.core.learner.diary[: agent.steps]
    return [rows[:, COLUMNS.split().index(column)].tolist() for column in columns]


def step(stream, start, end, terminated=False, truncated=False):
    stream.act([start])
    stream.observe([end], 0.0, terminated, truncated)


def test_a_step_follows_another_only_in_an_unbroken_stream(diarist):
    unit = diarist.stream()
    step(diarist, 0, 1)
    step(unit, 1, 2)
    step(diarist, 1, 2, truncated=True)
    step(unit, 2, 3, terminated=True, truncated=True)
    step(diarist, 2, 3)
    step(unit, 3, 4)
    step(diarist, 9, 9)  # a jump
    unit.end_episode()
    step(unit, 4, 5)
    diarist.best_action([0])
    step(diarist, 9, 9)
    assert told(diarist, "number", "follows", "terminated", "truncated") == [
        list(range(9)),
        [-1, -1, 0, 1, -1, -1, -1, -1, 6],
        [0, 0, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0, 0, 0],
    ]


def test_a_learner_gets_the_old_probabilities_and_a_fresh_assessment(diarist):
    first, second = diarist.stream(), diarist.stream()
    first.act([0], mask=[1, 0])
    second.act([1])
    second.observe([2], 5.0, False, False, applied=0)
    first.observe([3], 6.0, False, False)
    assert told(diarist, "reading", "next_reading", "reward", "chance", "value", "applied") == [
        [1, 0],
        [2, 3],
        [5, 6],
        [2, 1],
        [0, 1],
        [0, 0],
    ]


def test_a_policy_is_told_when_it_explores(diarist):
    assert diarist.best_action([0]) == diarist.predict([0], deterministic=True)[0] == 0
    assert diarist.action_values([0])[1] == 0
    assert diarist.predict([0])[0] == diarist.probabilities([0])[1] == diarist.act([0]) == 1


def test_both_drivers_tell_of_truncation():
    for wrap in (lambda env: env, gym.Wrapper):
        env = wrap(gym.make("twinsense/CartPole-v1", max_episode_steps=2))
        agent = small_agent("diary", env)
        ts.train(agent, env, 5, seed=0)
        assert told(agent, "follows", "truncated") == [[-1, 0, -1, 2, -1], [0, 1, 0, 1, 0]]


def test_q_learning_steps_from_its_present_value():
    agent = ts.make_agent("rbf-q", Discrete(2), Discrete(1), step_size=0.5)
    units = [agent.stream() for _ in range(3)]
    for unit in units:
        unit.act(0)
    for unit in units:
        unit.observe(0, 8.0, True, False)
    assert agent.value(0) == 4 + 2 + 1


def test_one_stream_is_as_good_as_the_agents_own(name):
    env = gym.make("twinsense/MountainCar-v0")
    own, other = small_agent(name, env), small_agent(name, env)
    assert drive(own, env, 300) == drive(other.stream(), env, 300)
    assert_same_state(own.core.saved(), other.core.saved())


def through_a_file(agent, units, folder):
    agent.save(folder / "agent")
    loaded = ts.load(folder / "agent")
    return loaded, loaded.streams


@pytest.mark.parametrize(
    "duplicate",
    [
        through_a_file,
        lambda agent, units, _: copy.deepcopy((agent, units)),
        lambda agent, units, _: pickle.loads(pickle.dumps((units, agent)))[::-1],
    ],
)
def test_streams_go_on_in_a_copy(diarist, duplicate, tmp_path):
    units = [diarist.stream() for _ in range(3)]
    for index, unit in enumerate(units):
        step(unit, 0, index)
    units[2].act([2])
    step(units[0], 0, 0)
    twin, twins = duplicate(diarist, units, tmp_path)
    for each in (units, twins):
        step(each[1], 1, 1)
        each[2].observe([3], 1.0, False, False)
    assert told(twin, "follows") == [[-1, -1, -1, 0, 1, 2]]
    assert_same_state(twin, diarist)


def test_unused_streams_do_not_pile_up(diarist, tmp_path):
    kept = diarist.stream()
    for _ in range(5):
        step(diarist.stream(), 0, 0)
    assert diarist.streams == (kept,)
    diarist.save(tmp_path / "agent")
    ts.load(tmp_path / "agent").save(tmp_path / "agent")
    assert len(ts.load(tmp_path / "agent").streams) == 1
    for _ in range(3):  # a program that makes its two streams anew at each start
        agent = ts.load(tmp_path / "agent")
        units = agent.stream(), agent.stream()
        agent.save(tmp_path / "agent")
    agent = ts.load(tmp_path / "agent")
    assert len(agent.streams) == len(units)
    closed, left = agent.streams
    closed.close()
    assert agent.streams == (left,)
    with pytest.raises(ts.TwinsenseError, match="closed"):
        closed.act([0])


class Counter(gym.Env):
    """Counts up from 100 times its length, for a reward of 1. Odd lengths end by truncation."""

    observation_space, action_space = Box(0, 999, (1,)), Discrete(2)

    def __init__(self, length, fault=None):
        self.length, self.fault = length, fault

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.float32([100 * self.length]), {}

    def step(self, action):
        self.time += 1
        over, odd = self.time == self.length, self.length % 2 == 1
        reading = np.nan if self.fault == "sensor" else 100 * self.length + self.time
        reward = np.nan if self.fault == "reward" else 1.0
        return np.float32([reading]), reward, over and not odd, over and odd, {}


def counters(*lengths, kind=SyncVectorEnv, mode=AutoresetMode.NEXT_STEP):
    return kind([lambda n=n: Counter(n) for n in lengths], autoreset_mode=mode)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_a_vector_environment_never_teaches_across_a_reset(diarist, kind, mode):
    envs = counters(1, 2, 3, kind=kind, mode=mode)
    history = ts.train(diarist, gym.wrappers.vector.RecordEpisodeStatistics(envs), 50, seed=0)
    envs.close()
    assert history.steps == diarist.steps == 50
    assert set(history.returns) == set(history.lengths) == {1, 2, 3}
    columns = "reading", "next_reading", "follows", "terminated", "truncated", "reward"
    readings, nexts, follows, terminated, truncated, rewards = np.array(told(diarist, *columns))
    assert set(nexts - readings) == set(rewards) == {1}
    np.testing.assert_array_equal(terminated, nexts == 202)
    np.testing.assert_array_equal(truncated, np.isin(nexts, [101, 303]))
    np.testing.assert_array_equal(follows == -1, readings % 100 == 0)
    np.testing.assert_array_equal(nexts[follows[follows >= 0].astype(int)], readings[follows >= 0])
    np.testing.assert_array_equal(history.ends, 1 + np.flatnonzero(terminated + truncated))
    assert diarist.streams == ()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_of_one_is_the_environment_itself(mode):
    env = gym.make("CartPole-v1")
    envs = gym.make_vec("CartPole-v1", 1, "sync", {"autoreset_mode": mode})
    single, vector = small_agent("default", env), small_agent("default", env)
    expected = ts.train(single, env, 400, seed=0).returns
    np.testing.assert_array_equal(ts.train(vector, envs, 400, seed=0).returns, expected)
    assert_same_state(single.core.saved(), vector.core.saved())


def test_limits_hold_within_one_vector_step(diarist):
    seen = []
    history = ts.train(diarist, counters(1, 1, 1), episodes=4, callback=seen.append)
    assert [episode.steps for episode in seen] == [1, 2, 3, 4]
    assert history.steps == 4
    history = ts.train(diarist, counters(2, 2, 2), stop_at=2)
    assert history.steps == history.steps_to(2) == 6 * 6 + 3 + 2


@pytest.mark.parametrize("mode", AutoresetMode)
def test_evaluation_does_not_favour_short_episodes(diarist, mode):
    history = ts.evaluate(diarist, counters(1, 9, mode=mode), 5)
    assert (history.returns.tolist(), history.steps, diarist.steps) == ([1, 9, 1, 9, 1], 21, 0)
    with pytest.warns(UserWarning, match="2 of 4 episodes .* cut"):
        history = ts.evaluate(diarist, counters(1, 9, mode=mode), 4, max_steps=4)
    assert history.lengths.tolist() == [1, 4, 1, 4]


def test_gymnasiums_own_vectorised_cart_pole():
    envs = gym.make_vec("CartPole-v1", 4, "vector_entry_point")
    agent = ts.make_agent("default", envs.single_observation_space, Discrete(2), seed=0)
    history = ts.train(agent, envs, 500, seed=0)
    np.testing.assert_array_equal(history.returns, history.lengths)
    assert history.lengths.min() >= 8
    assert len(ts.evaluate(agent, envs, 6, seed=0).returns) == 6


@pytest.mark.parametrize(
    ("fault", "message"),
    [("sensor", "observation 1: sensor 0 is nan"), ("reward", "reward is nan")],
)
@pytest.mark.parametrize("run", [ts.train, ts.evaluate])
def test_a_units_bad_data_is_named(diarist, fault, message, run):
    with pytest.raises(ts.DataError, match=message):
        run(diarist, SyncVectorEnv([lambda: Counter(5), lambda: Counter(5, fault)]), 9)
