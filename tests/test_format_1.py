"""What release 0.1.0 stored opens whole. tests/fixtures/make_format_1.py says what it was."""

import csv
import importlib
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from fixtures.make_format_1 import cases
from gymnasium.spaces import flatten, unflatten
from helpers import TESTS, assert_same_state, flat

import twinsense as ts
from twinsense import formats, storage
from twinsense.experiments.jobs import Result
from twinsense.formats.experience import Experience
from twinsense.formats.migrations import MIGRATIONS

FIXTURES = TESTS / "fixtures" / "format-1"
CASES = cases()
DEFAULTS = [case for case, (_, agent, _, _) in CASES.items() if agent == "default"]
CAR = ["train", "twinsense/MountainCar-v0", "--set", "memory=256"]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(TESTS.parent / "examples")
        importlib.import_module("new_approximator")  # registers fourier-q
    with tarfile.open(FIXTURES / "trained.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("old"), filter="data")
    return folder


def recorded(old, case):
    """The observations, the answers, and how near to those is near enough."""
    answers, space = np.load(old / f"{case}.npz"), CASES[case][0].observation_space
    rounding = 1e-5 * np.abs(answers["scores"]).max()
    return [unflatten(space, row) for row in answers["observations"]], answers, rounding


def test_every_earlier_version_has_its_migration():
    assert list(MIGRATIONS) == list(range(1, storage.VERSION))


def test_the_smallest_agents(name):
    """Each learned that the right action is the observation, for a reward of 1."""
    agent = ts.load(FIXTURES / f"{name}.safetensors")
    assert (agent.name, agent.steps) == (name, 4000)
    assert agent.predict([0, 1], deterministic=True)[0].tolist() == [0, 1]
    assert agent.value([0, 1]) == pytest.approx([1, 1], abs=0.15)
    agent.observe(0, 1.0, True, False)  # it was saved with an action pending


def test_an_observations_mask_was_only_sensors_and_is_now_obeyed(tmp_path):
    """Of three actions, it learned that the last pays."""
    ts.load(FIXTURES / "observed-mask.safetensors").save(path := tmp_path / "again")
    seen = {"action_mask": np.array([[1, 1, 1], [0, 1, 0]]), "x": np.full((2, 2), 0.5)}
    assert ts.load(path).predict(seen, deterministic=True)[0].tolist() == [2, 1]
    assert formats.compute_policy(path, np.hstack([*seen.values()])).actions.tolist() == [[2], [1]]


@pytest.mark.parametrize("case", CASES)
def test_the_same_answers_before_and_after_another_save(old, case, tmp_path):
    observations, answers, rounding = recorded(old, case)
    migrated = ts.load(old / f"{case}.safetensors")
    migrated.save(tmp_path / "again")
    again = ts.load(tmp_path / "again")
    for agent in (migrated, again):
        assert agent.steps == CASES[case][2]
        values = [agent.value(each) for each in observations]
        assert values == pytest.approx(answers["values"], abs=rounding)
        scores = np.array([agent.action_values(each) for each in observations])
        assert scores == pytest.approx(answers["scores"], abs=rounding)
        actions = [flatten(agent.action_space, agent.best_action(each)) for each in observations]
        np.testing.assert_array_equal(actions, answers["actions"])
        agent.observe(observations[2], -1.0, False, False)  # an action was pending
    assert_same_state(migrated, again)


@pytest.mark.parametrize("case", DEFAULTS)
def test_the_migration_alone_gives_the_same_answers(old, case):
    observations, answers, rounding = recorded(old, case)
    env = CASES[case][0]
    rows = [flat(env.observation_space, each) for each in observations]
    found = formats.compute_policy(old / f"{case}.safetensors", rows)
    assert found.values == pytest.approx(answers["values"], abs=rounding)
    assert found.scores == pytest.approx(answers["scores"], abs=rounding)
    assert found.probabilities == pytest.approx(answers["probabilities"], abs=1e-3)
    actions = [flat(env.action_space, unflatten(env.action_space, a)) for a in answers["actions"]]
    assert found.actions == pytest.approx(np.array(actions))


def test_only_box_actions_get_levels(old):
    levels = {case: ts.load(old / f"{case}.safetensors").settings.levels for case in DEFAULTS}
    boxes = {"pendulum", "mixer", "unbounded", "integers"}
    assert levels == {case: 11 if case in boxes else None for case in DEFAULTS}


def experience_of(path):
    header, arrays = formats.read_checkpoint(path)
    return Experience.rebuild(header["experience"], arrays)


def test_remembered_steps_obey_the_cars_physics(old):
    steps = experience_of(old / "car.safetensors")
    assert len(steps.rewards) > 500
    going = ~steps.terminated & (steps.next_readings[:, 0] > -1.19)
    position, speed = steps.readings[going, :2].T
    pushed = speed + 0.001 * (steps.choices[going, 0] - 1) - 0.0025 * np.cos(3 * position)
    assert steps.next_readings[going, 1] == pytest.approx(pushed.clip(-0.07, 0.07), abs=1e-6)
    joined = steps.follows >= 0
    np.testing.assert_array_equal(
        steps.readings[joined], steps.next_readings[steps.follows[joined]]
    )
    assert (~joined).tolist() == [True, *steps.terminated[:-1]]
    assert 3 <= steps.terminated.sum() <= 6


def test_remembered_steps_keep_their_masks_and_breaks(old):
    steps = experience_of(old / "mixer.safetensors")
    assert len(steps.rewards) == 256 - (not steps.terminated[-1])
    in_mode_3, last_route = steps.readings[:, 2] == 2, steps.probabilities[:, -1]
    np.testing.assert_array_equal(last_route == 0, in_mode_3)
    truncated = experience_of(old / "pendulum.safetensors")
    assert np.diff(np.flatnonzero(truncated.follows < 0)[1:]).tolist() == [200]


@pytest.mark.parametrize(("case", "slack"), [("car", 15), ("pendulum", 60), ("switches", 3)])
def test_it_goes_on_learning_without_a_fall(old, case, slack):
    """Against what 0.1.0 itself got in its next ten episodes, from the same starts."""
    agent, env = ts.load(old / f"{case}.safetensors"), CASES[case][0]
    before = np.load(old / f"{case}.npz")["later_returns"].mean()
    assert ts.train(agent, env, episodes=10, seed=2).returns.mean() > before - slack
    ts.train(agent, env, 5000)
    assert ts.train(agent, env, episodes=10, seed=2).returns.mean() > before - slack


@pytest.mark.parametrize(
    ("array", "value"),
    [("memory.choices", 7), ("memory.readings", np.nan), ("model.tables.in_use", 9)],
)
def test_a_file_that_does_not_fit_is_refused(old, array, value, tmp_path, monkeypatch):
    _, header, arrays = storage.read_as_written(old / "car.safetensors")
    arrays[f"learner.{array}"].fill(value)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", 1)
        storage.write_checkpoint(tmp_path / "bad", header, arrays)
    with pytest.raises(ts.CheckpointError):
        ts.load(tmp_path / "bad")


def rows(folder):
    with Path(folder, "episodes.csv").open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("whole-episodes", CAR),
        ("mid-episode", CAR),
        ("box-action", ["train", "Pendulum-v1", "--set", "memory=256", "--set", "hidden=0"]),
    ],
)
def test_a_run_can_be_looked_at_resumed_and_replaced(old, cli, folder, command):
    for copy in ("run", "replaced"):
        shutil.copytree(old / folder, copy)
    cli(*command, "--steps", 10, "--out", "replaced", "--overwrite")
    assert not list(Path("replaced").glob("tensorboard/*"))
    assert "Mean return" in cli("evaluate", "run", "--episodes", 1)
    assert "Drew" in cli("inspect", "run")
    assert "Drew" in cli("plot", "run")
    steps = ts.load("run/agent.safetensors").steps
    assert f"at step {steps:,}," in cli(*command, "--episodes", 7, "--out", "run", "--resume")
    assert len(rows("run")) == 8
    assert rows("run")[: len(rows(old / folder))] == rows(old / folder)


def test_a_run_whose_table_a_failed_resume_cut_back_is_rescued(old, cli):
    table = shutil.copytree(old / "mid-episode", Path("run")) / "episodes.csv"
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(lines[:5]))
    assert "has lost" in cli(*CAR, "--episodes", 7, "--out", "run", "--resume", status=2)
    table.write_text("".join(lines[:6]))
    assert "after 5 episodes" in cli(*CAR, "--episodes", 7, "--out", "run", "--resume")
    assert len(rows("run")) == 8


def test_a_comparison_opens(old, cli):
    shutil.copytree(old / "comparison", "out")
    (stored,) = Path("out/runs").glob("*.safetensors")
    assert Result.stored(stored).history.lengths.tolist() == [int(r[-1]) for r in rows("out")[1:]]
    assert "Drew" in cli("plot", "out")
    cli(
        *[
            "compare",
            "twinsense/MazeBits-v0",
            "--agent",
            "cacla",
            "--seeds",
            "1",
            "--steps",
            "2000",
            "--jobs",
            "1",
        ],
        "--out",
        "out",
    )
    assert rows("out") == rows(old / "comparison")
