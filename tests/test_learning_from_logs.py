"""How a log's steps reach a learner: `learn_from`, `fit`, and `train --from`."""

import copy
import dataclasses
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from helpers import assert_same_state, small_agent, state_of
from minari.data_collector import EpisodeBuffer

import twinsense as ts
from twinsense.agents import feeding
from twinsense.logs.reading import Reading

COUNT = np.arange(8.0)
ANY = spaces.Box(-np.inf, np.inf, (1,))
FRAME = pd.DataFrame({"gear": COUNT % 3 + 1, "Level_1": -COUNT, "level_0": COUNT, "spare": 7})
ORDERS = pd.DataFrame({"valve": COUNT * 10, "pump": COUNT % 2})
NESTED = (
    spaces.Dict(level=spaces.Box(-9, 9, (2,)), gear=spaces.Discrete(3, start=1)),
    spaces.Dict(pump=spaces.MultiBinary(1), valve=spaces.Box(0, 100, (1,))),
)


def agent_for(observations, actions):
    return ts.make_agent("default", observations, actions, seed=0, memory=512)


def block(log, agent):
    return Reading(log, agent.sensors, agent.actions).block(slice(None))


def record(env, steps):
    """Random steps, as (observation, action, reward, terminated, truncated, outcome)."""
    env.action_space.seed(0)
    observation, rows = env.reset(seed=0)[0], []
    for _ in range(steps):
        action = env.action_space.sample()
        outcome, *rest, _ = env.step(action)
        rows.append((observation, action, *rest, outcome))
        observation = env.reset()[0] if any(rest[1:]) else outcome
    return rows


def test_q_learning_from_a_log_is_q_learning_with_those_actions_applied():
    env = gym.make("twinsense/MountainCar-v0", max_episode_steps=30)
    rows, live, logged = record(env, 100), small_agent("rbf-q", env), small_agent("rbf-q", env)
    for observation, action, *rest, outcome in rows:
        live.act(observation)
        live.observe(outcome, *rest, applied=action)
    *columns, outcomes = zip(*rows, strict=True)
    logged.learn_from(ts.Log(*columns, next_observations=outcomes))
    seen = np.array(outcomes)
    assert np.ptp(live.action_values(seen)) > 0.01
    np.testing.assert_array_equal(logged.action_values(seen), live.action_values(seen))


def test_every_agent_learns_from_a_log_and_keeps_its_pending_step(name):
    env = gym.make("twinsense/MazeBits-v0")
    agent, log = small_agent(name, env), ts.Log(*list(zip(*record(env, 60), strict=True))[:5])
    agent.act(0)
    before = state_of(agent)
    agent.learn_from(log)
    changed = {
        key for key, now in state_of(agent).items() if not np.array_equal(now, before.get(key))
    }
    assert {key.split(".")[0] for key in changed} & {"policy", "learner"}
    agent.observe(1, 0.0, False, False)
    assert agent.steps == len(log) + 1


def test_the_size_of_a_slice_changes_nothing_and_ctrl_c_leaves_a_whole_agent(monkeypatch):
    env = gym.make("twinsense/CartPole-v1")
    log = ts.Log(*list(zip(*record(env, 400), strict=True))[:5])
    whole, sliced, stopped = (small_agent("default", env) for _ in range(3))
    whole.learn_from(log)
    monkeypatch.setattr(feeding, "MOST_CELLS", 30)
    sliced.learn_from(log)
    assert_same_state(whole, sliced)
    usual = Reading.block

    def interrupted(self, steps):
        if steps.start:
            raise KeyboardInterrupt
        return usual(self, steps)

    monkeypatch.setattr(Reading, "block", interrupted)
    with pytest.raises(KeyboardInterrupt):
        stopped.learn_from(log)
    ts.train(stopped, env, 10)
    assert stopped.steps == 16 + 10


def test_flat_columns_serve_nested_spaces_by_name():
    agent = agent_for(*NESTED)
    steps = block(ts.Log(FRAME, ORDERS, COUNT), agent)
    by_name = dict(zip(agent.sensor_names, steps.readings[5], strict=True))
    assert by_name == {"gear": 2, "level[0]": 5, "level[1]": -5}
    actions = agent.actions.decode(steps.choices)
    assert actions["valve"][:, 0].tolist() == [0, 10, 20, 30, 40, 50, 60]
    assert actions["pump"][:, 0].tolist() == [0, 1, 0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (FRAME.rename(columns={"gear": "gaer"}), ORDERS, "sensor 'gear'.* did you mean 'gaer'"),
        (FRAME.to_numpy(), ORDERS, "the agent has 3 sensors, but the log has 4"),
        (FRAME.assign(gear=[1] * 7 + [4]), ORDERS, "'gear' is 4 in row 8, .* from 1 to 3"),
        (FRAME, ORDERS.assign(pump=COUNT / 7), "'pump' is 0.142857 in row 2, .* a whole number"),
        (FRAME, ORDERS.assign(valve=COUNT * 20), "'valve' is 120 in row 7, .* from 0 to 100"),
    ],
)
def test_a_log_that_does_not_suit_changes_nothing(observations, actions, message):
    agent = agent_for(*NESTED)
    before = state_of(agent)
    with pytest.raises(ts.DataError, match=message):
        agent.learn_from(ts.Log(observations, actions, COUNT))
    assert_same_state(agent, before)


def test_an_agent_takes_the_logs_names_and_keeps_them(tmp_path):
    log = ts.Log(FRAME, ORDERS["valve"], COUNT)
    agent = agent_for(log.observation_space, log.action_space)
    agent.learn_from(log)
    agent.save(tmp_path / "agent")
    for each in (ts.load(tmp_path / "agent"), copy.deepcopy(agent)):
        assert (each.sensor_names, each.action_names) == (list(FRAME), ["valve"])
    with pytest.raises(ts.DataError, match="sensor Level_1 is nan"):
        agent.act([1, np.nan, 0, 0])
    backwards = ts.Log(FRAME.iloc[:, ::-1], ORDERS["valve"], COUNT)
    assert block(backwards, agent).readings[2].tolist() == [3, -2, 2, 7]
    agent.action_names = ["heat"]
    assert agent.action_names == ["heat"]
    with pytest.raises(ts.TwinsenseError, match="needs 4 names"):
        agent.sensor_names = ["a", "b"]


def test_a_minari_dataset_gives_every_step_and_its_own_spaces(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    sensing = spaces.Dict(x=ANY, parts=spaces.Tuple([spaces.Discrete(3), ANY]))
    acting = spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 9, (1,))])
    count = np.arange(4, dtype=np.float32)[:, None]
    first = EpisodeBuffer(
        observations={"x": count, "parts": (np.array([0, 1, 2, 0]), -count)},
        actions=(np.array([1, 0, 1]), count[:3]),
        rewards=[1.0, 2.0, 3.0],
        terminations=[False, False, True],
        truncations=[False] * 3,
        infos={},
    )
    second = dataclasses.replace(first, terminations=[False] * 3, truncations=[False, False, True])
    with pytest.warns(UserWarning, match="None"):
        minari.create_dataset_from_buffers(
            "plant-v0", [first, second], observation_space=sensing, action_space=acting
        )
    log = ts.Log.from_minari(minari.load_dataset("plant-v0"))
    assert (log.observation_space, log.action_space) == (sensing, acting)
    agent = agent_for(sensing, acting)
    steps, x = block(log, agent), agent.sensor_names.index("x")
    assert (
        np.c_[steps.readings[:, x], steps.outcomes[:, x]].tolist() == [[0, 1], [1, 2], [2, 3]] * 2
    )
    assert steps.terminated.tolist() == [0, 0, 1, 0, 0, 0]
    assert steps.truncated.tolist() == [0, 0, 0, 0, 0, 1]
    assert agent.actions.decode(steps.choices)[1][:, 0].tolist() == [0, 1, 2] * 2
    agent.learn_from(ts.Log.from_minari("plant-v0"))
    assert agent.steps == 6


def test_a_terminal_step_needs_no_next_observation():
    """As after `groupby("episode").shift(-1)`."""
    gears, outcomes = np.array([[0.0], [1], [2], [1]]), np.array([[1.0], [np.nan], [1], [np.nan]])
    log = ts.Log(gears, [0, 1, 1, 0], [0, 5, 0, 7], [0, 1, 0, 1], next_observations=outcomes)
    steps = block(log, agent_for(spaces.Discrete(3), spaces.Discrete(2)))
    assert steps.rewards.tolist() == [0, 5, 0, 7]
    assert steps.outcomes[:, 0].tolist() == [1, 1, 1, 1]


class Tank(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), 1.0, False, False, {}


FIT = ["fit", "log.csv", "--action", "valve", "--reward", "profit", "--set", "memory=512"]
PAIR = spaces.Box(-9, 9, (2,))


@pytest.fixture
def tank(cli):
    """Writes log.csv, and gives a function that registers Tank-v0."""
    table = pd.DataFrame({"level": COUNT, "flow": -COUNT, "valve": COUNT % 2, "profit": COUNT})
    table.to_csv("log.csv")
    yield lambda *both: gym.register("Tank-v0", lambda: Tank(*both), max_episode_steps=10)
    gym.registry.pop("Tank-v0", None)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (PAIR, spaces.Discrete(2)),
        (PAIR, spaces.Discrete(5)),
        (PAIR, spaces.MultiBinary(1)),
        (spaces.Dict(flow=ANY, level=ANY), spaces.Box(-1, 3, (1,))),
    ],
)
def test_a_fitted_run_goes_on_in_the_environments_own_spaces(observations, actions, tank, cli):
    tank(observations, actions)
    assert "7 steps from 8 rows" in cli(*FIT, "--out", "fitted")
    expected = agent_for(observations, actions)
    expected.learn_from(ts.Log.from_csv("log.csv", "valve", "profit"))
    ts.train(expected, gym.make("Tank-v0"), 20, seed=0)
    Path("log.csv").unlink()
    before = contents("fitted")
    cli("train", "Tank-v0", "--from", "fitted", "--steps", 20, "--out", "live")
    assert_same_state(ts.load("live/agent.safetensors"), expected)
    assert contents("fitted") == before


def test_a_kept_log_from_a_newer_release_is_refused(tank, cli, monkeypatch):
    tank(PAIR, spaces.Discrete(5))
    with monkeypatch.context() as newer:
        newer.setattr("twinsense.training.kept_log._VERSION", 2)
        cli(*FIT, "--out", "fitted")
    assert "upgrade twinsense" in cli("train", "Tank-v0", "--from", "fitted", status=2)


def test_a_fitted_run_is_inspected_and_evaluated(tank, cli):
    tank(PAIR, spaces.Box(0, 5, (1,)))
    cli(*FIT, "--range", "valve=0:100", "--sensor", "h=level", "--sensor", "flow", "--out", "run")
    assert ts.load("run/agent.safetensors").action_space == spaces.Box(0, 100, (1,), np.float64)
    assert "\nh  " in cli("inspect", "run")
    assert "name it with --env" in cli("evaluate", "run", status=2)
    assert "Mean return 10" in cli("evaluate", "run", "--env", "Tank-v0", "--episodes", 1)
    assert "--from run" in cli("train", "Tank-v0", "--out", "run", "--resume", status=2)
    assert "has 4 sensors" in cli("train", "CartPole-v1", "--from", "run", status=2)
    cli(*FIT, "--env", "Tank-v0", "--out", "run", "--overwrite")
    assert "fitted-log.npz" not in contents("run")
    assert "Mean return 10" in cli("evaluate", "run", "--episodes", 1)


def test_any_run_goes_on_counts_its_own_steps_and_resumes(cli):
    maze = ["train", "twinsense/MazeBits-v0"]
    cli(*maze, "--agent", "twin-net", "--set", "hidden=9", "--episodes", 3, "--out", "first")
    onward = [*maze, "--from", "first", "--seed", 1]
    cli(*onward, "--episodes", 4, "--out", "whole")
    cli(*onward, "--episodes", 2, "--out", "halves")
    assert "after 2 episodes" in cli(*onward, "--episodes", 4, "--out", "halves", "--resume")
    assert_same_state(*(ts.load(f"{run}/agent.safetensors") for run in ("whole", "halves")))
    assert contents("whole")["episodes.csv"] == contents("halves")["episodes.csv"]
    assert "stays as it is" in cli(*onward, "--out", "first/../first", "--overwrite", status=2)
    assert "keeps its settings" in cli(*onward, "--set", "hidden=3", status=2)
    assert "trained on twinsense/MazeBits-v0" in cli(*onward, "--noise", 1, status=2)


def test_fit_replaces_only_its_own_files_and_only_when_it_has_succeeded(tank, cli):
    cli(*FIT, "--out", "run")
    before = contents("run")
    assert "already holds a run" in cli(*FIT, "--out", "run", status=2)
    assert "did you mean 'flow'" in cli(
        *FIT, "--sensor", "flw", "--out", "run", "--overwrite", status=2
    )
    shutil.copy("log.csv", "run/fitted-log.npz")
    assert "in the way" in cli(*FIT, "--out", "run", "--overwrite", status=2)
    assert contents("run") == before | {"fitted-log.npz": Path("log.csv").read_bytes()}
