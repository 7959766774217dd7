"""The commands for one agent."""

import csv
import signal
import subprocess
import time
from pathlib import Path

import gymnasium as gym
import pytest
from helpers import COMMAND, ENVIRONMENT, assert_same_state, python
from PIL import Image

import twinsense as ts
from twinsense.training.folder import read_bookmark

MAZE = ["train", "twinsense/MazeBits-v0", "--agent", "twin-net", "--out", "run"]


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_train_is_the_librarys_train(cli):
    out = cli(*MAZE, "--episodes", 30, "--seed", 4, "--noise", 2, "--set", "hidden=9")
    env = ts.AddNoise(gym.make("twinsense/MazeBits-v0"), 2)
    agent = ts.make_agent("twin-net", env.observation_space, env.action_space, seed=4, hidden=9)
    history = ts.train(agent, env, episodes=30, seed=4)
    header, *episodes = rows("run/episodes.csv")
    assert ",".join(header) == "task,agent,settings,noise,correlation,seed,episode,return,length"
    assert episodes[0][:7] == [
        "twinsense/MazeBits-v0",
        "twin-net",
        '{"hidden": 9}',
        "2",
        "0.0",
        "4",
        "0",
    ]
    assert [float(row[7]) for row in episodes] == history.returns.tolist()
    assert_same_state(ts.load("run/agent.safetensors"), agent)
    assert f"{history.steps:,} steps and 30 episodes" in out
    assert Image.open("run/curves.png").format == "PNG"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "Acrobot-v1", "--agent", "twinnet"], "'twin-net'"),
        (["train", "Acrobat-v1"], "'Acrobot-v1'"),
        (["train", "Acrobot-v9"], "'Acrobot-v1'"),
        (["train", "no_such_module:Plant-v0"], "no_such_module"),
        (["train", "Acrobot-v1", "--set", "gama=0.9"], "'gamma'"),
        (["train", "Acrobot-v1", "--set", "gamma"], "key=value"),
        (["train", "Acrobot-v1", "--steps", "many"], "--steps"),
        (["train", "Acrobot-v1", "--noise", "-1"], "noise"),
        (["train", "CartPole-v1", "--agent", "sdnn-q"], "bounds="),
        (["evaluate", "nowhere"], "nowhere"),
        (["plot", "."], "episodes.csv"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, arguments, message):
    (line,) = cli(*arguments, status=2).splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_a_run_is_never_overwritten_unasked(cli):
    cli(*MAZE, "--episodes", 3)
    assert "--overwrite" in cli(*MAZE, "--episodes", 5, status=2)
    assert "seed 0, not 1" in cli(*MAZE, "--episodes", 5, "--resume", "--seed", 1, status=2)
    assert len(rows("run/episodes.csv")) == 4
    cli(*MAZE, "--episodes", 2, "--overwrite")
    assert len(rows("run/episodes.csv")) == 3
    for _ in range(2):
        cli(*MAZE[:-2], "--episodes", 1)
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.parametrize("task", ["twinsense/CartPole-v1", "CartPole-v1"])
def test_a_run_that_is_extended_equals_an_unbroken_one(cli, task):
    command = ["train", task, "--noise", 3, "--correlation", 0.9, "--out"]
    cli(*command, "whole", "--steps", 3000)
    for limit in (["--episodes", 9], ["--steps", 1234], ["--steps", 3000], ["--steps", 3000]):
        cli(*command, "parts", *limit, "--resume")
    assert rows("parts/episodes.csv") == rows("whole/episodes.csv")
    assert_same_state(ts.load("parts/agent.safetensors"), ts.load("whole/agent.safetensors"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_episodes(cli, stop):
    command = ["train", "plants:SlowWalk-v0", "--steps", "1500", "--noise", "2", "--out"]
    cli(*command, "whole")
    checkpoint = Path("broken/agent.safetensors")
    with subprocess.Popen([*COMMAND, *command, "broken"], env=ENVIRONMENT) as process:
        while not (checkpoint.exists() and read_bookmark(checkpoint).episodes):
            assert process.poll() is None
            time.sleep(0.02)
        Path("earlier").write_bytes(checkpoint.read_bytes())  # loading it could outlast the run
        time.sleep(0.2)
        process.send_signal(stop)
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert ts.load(checkpoint).steps >= ts.load("earlier").steps + (stop != signal.SIGKILL)
    with Path("broken/episodes.csv").open("a") as file:
        file.write("plants:SlowWalk-v0,defau")  # as a kill in the middle of a write leaves it
    assert "Resuming" in cli(*command, "broken", "--resume")
    assert rows("broken/episodes.csv") == rows("whole/episodes.csv")


def test_many_envs_are_the_librarys_vector_training_and_resume(cli):
    command = ["train", "CartPole-v1", "--set", "memory=256", "--out", "run", "--envs"]
    assert "1 or more" in cli(*command, 0, status=2)
    cli(*command, 3, "--steps", 500)
    env = gym.make_vec("CartPole-v1", 3, vectorization_mode="sync")
    spaces = env.single_observation_space, env.single_action_space
    agent = ts.make_agent("default", *spaces, seed=0, memory=256)
    history, first = ts.train(agent, env, 500, seed=0), rows("run/episodes.csv")
    assert [float(row[7]) for row in first[1:]] == history.returns.tolist()
    assert_same_state(ts.load("run/agent.safetensors"), agent)

    assert "envs 3, not 2" in cli(*command, 2, "--resume", status=2)
    assert "Resuming at step 500" in cli(*command, 3, "--steps", 1500, "--resume")
    later = ts.train(agent, env, 1000)  # from a reset, with each unit's generator where it was
    assert rows("run/episodes.csv")[: len(first)] == first
    assert [float(row[7]) for row in rows("run/episodes.csv")[len(first) :]] == list(later.returns)
    assert_same_state(ts.load("run/agent.safetensors"), agent)
    assert "Mean return" in cli("evaluate", "run", "--episodes", 1)


def test_an_endless_episode_reports_windows_and_keeps_its_agent(cli):
    command = ["train", "plants:Rooms-v0", "--out", "run", "--resume", "--steps"]
    assert "steps 1,001 to 2,000: mean reward -" in cli(*command, 2500)
    assert "Resuming at step 2,500" in cli(*command, 4000)
    assert [row[6] for row in rows("run/windows.csv")[1:]] == ["1000", "2000", "4000"]
    assert Path("run/windows.png").exists()
    assert "were cut" in cli("evaluate", "run", "--episodes", 1, "--max-steps", 50)


def test_bad_data_stops_a_run_and_loses_nothing(cli):
    assert "reward is nan" in cli(
        "train", "plants:NanWalk-v0", "--seed", 1, "--out", "run", status=2
    )
    assert ts.load("run/agent.safetensors").steps == 99
    assert 99 - 30 < sum(int(row[-1]) for row in rows("run/episodes.csv")[1:]) <= 99


def test_evaluate_and_its_video(cli):
    cli(*MAZE, "--episodes", 400)
    length = ts.evaluate(ts.load("run/agent.safetensors"), gym.make(MAZE[1]), 1).lengths[0]
    assert f"Mean return -{length} " in cli("evaluate", "run", "--video", "maze.gif")
    assert Image.open("maze.gif").n_frames == length + 1


def test_inspect_lists_the_sensors_that_matter(cli):
    cli("train", "twinsense/MountainCar-v0", "--noise", 40, "--steps", 6000, "--out", "run")
    table = cli("inspect", "run").partition("relevance\n")[2].splitlines()
    assert {line.split()[0] for line in table[:2]} == {"0", "1"}
    assert Path("run/relevance.png").exists()


def test_tensorboard_reads_the_usual_names(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    cli(*MAZE, "--episodes", 30, "--tensorboard")
    events = EventAccumulator("run/tensorboard").Reload()
    lengths = [int(row[-1]) for row in rows("run/episodes.csv")[1:]]
    last = events.Scalars("rollout/ep_len_mean")[-1]
    assert (last.step, last.value) == (sum(lengths), pytest.approx(sum(lengths) / 30))
    assert events.Scalars("rollout/ep_rew_mean")[-1].value == -last.value
    assert events.Scalars("time/fps")[-1].value > 0


def test_help_imports_nothing_slow():
    imported = python("-X", "importtime", "-m", "twinsense", "--help")
    assert "cyclopts" in imported
    assert "numba" not in imported
    assert "matplotlib" not in imported
