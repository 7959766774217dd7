"""Nothing is lost: not to a kill, not to a spreadsheet, and not to a command's own output."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from gymnasium.wrappers import TimeLimit
from helpers import assert_same_state
from matplotlib.figure import Figure

import twinsense as ts
from twinsense.training import run as runs
from twinsense.training import tables
from twinsense.training.course import Limits
from twinsense.training.folder import AGENT, RunFolder
from twinsense.training.trial import Trial

POLE = Trial(
    task="twinsense/CartPole-v1", agent="cacla", settings={"bounds": [[-3, 3]] * 5}, noise=1
)
ROOMS = Trial(task="plants:Rooms-v0", settings={"memory": 256})
TRAIN = ["train", "twinsense/CartPole-v1", "--set", "memory=256", "--out", "out", "--steps"]
COMPARE = ["compare", "twinsense/MazeBits-v0", "--agent", "cacla", "--seeds", 2, "--jobs", 1]
COMPARE += ["--steps", 2000, "--out", "out"]


def train(folder, steps, trial=POLE, each_slice=lambda run: None):
    with trial.make_env() as env:
        run = runs.Run(trial, env, Limits(steps), 100, RunFolder(folder, True, False))
        with run.folder:
            run.open()
            for _ in run.slices():
                each_slice(run)
    return run


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.suffix != ".lock")
    return {path: path.read_bytes() for path in files if path.is_file()}


def assert_same_run(first, second):
    assert (first / "episodes.csv").read_text() == (second / "episodes.csv").read_text()
    assert_same_state(ts.load(first / AGENT), ts.load(second / AGENT))


@pytest.fixture
def saving_often(monkeypatch):
    """A run saves at every end of an episode, and after every window."""
    monkeypatch.setattr(runs, "SAVE_EVERY", -1)
    monkeypatch.setattr(runs, "LONGEST_WAIT", 0)
    monkeypatch.setattr(runs, "SAVING_SHARE", float("inf"))


def kills(folder, monkeypatch, work):
    """Copies of the folder as a kill would leave it, around each write, rename and deletion."""
    copies, seen = [], []

    def copy():
        if (now := contents(folder)) not in seen:
            seen.append(now)
            copies.append(shutil.copytree(folder, folder.with_name(f"kill-{len(copies)}")))

    def watched(call):
        return lambda *arguments: (copy(), call(*arguments), copy())[1]

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        work()
    return copies


@pytest.mark.parametrize("often", [False, True])
def test_a_kill_at_any_write_of_a_run_resumed_twice(tmp_path, monkeypatch, request, often):
    train(tmp_path / "whole", 200)
    if often:
        request.getfixturevalue("saving_often")
    folder = tmp_path / "run"
    copies = kills(folder, monkeypatch, lambda: [train(folder, steps) for steps in (70, 110, 150)])
    assert len(copies) > 20
    saved = [ts.load(copy / AGENT).steps for copy in copies if (copy / AGENT).exists()]
    assert saved == sorted(saved)
    for copy in copies:
        train(copy, 200)
        assert_same_run(copy, tmp_path / "whole")
        assert not list(copy.glob(".*.part"))


def test_a_kill_while_repeated_episodes_come_out_otherwise(tmp_path, monkeypatch):
    folder = tmp_path / "run"
    train(folder, 150)
    monkeypatch.setattr(runs.generators, "restore", lambda env, state: env.reset(seed=9))
    make_env = Trial.make_env
    monkeypatch.setattr(Trial, "make_env", lambda trial: TimeLimit(make_env(trial), 7))
    for copy in kills(folder, monkeypatch, lambda: train(folder, 160)):
        before = ts.load(copy / AGENT).steps
        lengths = train(copy, 150).course.lengths
        assert (max(lengths) <= 7) == (before == 160)
        assert tables.read_episodes(copy)[POLE].lengths.tolist() == list(lengths)


def test_a_kill_at_any_write_of_an_endless_episode(tmp_path, monkeypatch, saving_often):
    folder = tmp_path / "run"
    for copy in kills(folder, monkeypatch, lambda: [train(folder, n, ROOMS) for n in (200, 300)]):
        train(copy, 400, ROOMS)
        assert tables.read(copy, tables.WINDOWS)[ROOMS][:, 0].tolist() == [100, 200, 300, 400]


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_a_missing_extra_costs_nothing(cli, monkeypatch, flag):
    cli(*TRAIN, 300)
    before = contents()
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    assert "extra" in cli(*TRAIN, 600, flag, "--tensorboard", status=2)
    assert contents() == before


def place(name):
    """A file of the user's. A picture is a real one, from Matplotlib as ours are."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        Figure().savefig(path)
    else:
        path.write_text("# Comparison\nmine,all mine\n")


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ([*TRAIN, 50], "curves.png relevance.png tensorboard/events.mine episodes.csv"),
        ([*TRAIN, 50, "--overwrite"], f"windows.png windows.csv {AGENT} episode-end.safetensors"),
        ([*TRAIN, 50, "--resume"], "curves.png episodes.csv"),
        (COMPARE, "curves.png evaluations.png episodes.csv evaluations.csv summary.md"),
        (["reproduce", "twin-net", "--out", "out"], "learning.png hidden-units.png summary.md"),
        (["reproduce", "sdnn", "--out", "out"], "cost.png surface.png episodes.csv"),
    ],
)
def test_a_file_in_the_way_is_named_before_any_work(cli, command, names):
    for name in names.split():
        place(f"out/{name}")
        Path("out/runs").mkdir()
        before = contents()
        assert name in cli(*command, status=2)
        assert contents() == before
        shutil.rmtree("out")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["plot", "out"], "out/curves.png"),
        (["inspect", "out"], "out/relevance.png"),
        (["inspect", f"out/{AGENT}"], "out/agent.relevance.png"),
        (["evaluate", "out", "--episodes", 1, "--video", "pole.gif"], "pole.gif"),
        ([*TRAIN, 100, "--overwrite", "--tensorboard"], "out/tensorboard/events.mine"),
    ],
)
def test_a_command_replaces_its_own_file_but_not_the_users(cli, command, name):
    cli(*TRAIN, 100)
    cli(*command)
    cli(*command)
    assert len(list(Path("out/tensorboard").glob("*"))) <= 1
    place(name)
    before = contents()
    assert name in cli(*command, status=2)
    assert contents() == before


@pytest.mark.parametrize("command", [[*TRAIN, 100, "--overwrite"], COMPARE])
def test_other_files_are_left_alone(cli, command):
    for name in (".anything.part", ".notes.0123abcd.part", ".lock", "notes.png"):
        place(f"out/{name}")
        place(f"out/runs/{name}")
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    cli(*command)
    cli("plot", "out")
    assert {path: path.read_bytes() for path in before} == before


def test_commands_keep_out_of_each_others_files(cli):
    cli(*COMPARE)
    assert "episodes.csv" in cli(*TRAIN, 50, "--overwrite", status=2)
    assert "summary.md" in cli("reproduce", "sdnn", "--out", "out", status=2)
    shutil.rmtree("out")
    Path("out").mkdir()
    with POLE.make_env() as env:
        POLE.make_agent(env).save(f"out/{AGENT}")
    assert AGENT in cli(*TRAIN, 50, "--overwrite", status=2)


@pytest.mark.parametrize("command", [[*TRAIN, 200, "--resume"], COMPARE])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("\n", ",note\n"), "column 'note'"),
        (lambda text: text.replace("\n", ",x\n").replace("length,x", "length,"), "column 10"),
        (lambda text: f"My best run\n{text}", "above its header"),
        (lambda text: f"{text}total,,,,,,,=SUM(H:H)\n", "line"),
    ],
)
def test_what_a_user_added_to_a_table_is_not_dropped(cli, command, edit, message):
    cli(*command)
    table = Path("out/episodes.csv")
    table.write_text(edit(table.read_text()))
    before = contents()
    assert message in cli(*command, status=2)
    assert contents() == before


def test_a_table_that_is_saved_from_a_spreadsheet_during_a_run(tmp_path, saving_often):
    table = tmp_path / "run/episodes.csv"

    def edit(run):
        if len(run.course.returns) == 2:
            table.write_text(table.read_text().replace("\n", "\r\n").strip())
        if len(run.course.returns) == 4:
            table.write_text(table.read_text().replace("\n", ",note\n"))

    with pytest.warns(UserWarning, match="column 'note'"):
        train(table.parent, 200, each_slice=edit)
    assert table.read_text().count(",note\n") == 5
    table.write_text(table.read_text().replace(",note", ""))
    train(table.parent, 200)
    train(tmp_path / "whole", 200)
    assert_same_run(table.parent, tmp_path / "whole")


@pytest.fixture
def held(monkeypatch):
    """The names of files that can be read, but not replaced or added to, as on Windows."""
    names, replace, open_file = set(), os.replace, Path.open

    def refuse(path):
        if Path(path).name in names:
            raise PermissionError(13, "Access is denied", str(path))

    def open_unless_held(path, mode="r", *arguments, **options):
        if "r" not in mode:
            refuse(path)
        return open_file(path, mode, *arguments, **options)

    monkeypatch.setattr(os, "replace", lambda draft, path: refuse(path) or replace(draft, path))
    monkeypatch.setattr(Path, "open", open_unless_held)
    return names


@pytest.mark.parametrize("name", ["episodes.csv", AGENT])
def test_a_run_outlasts_a_file_that_is_held_open(tmp_path, saving_often, held, name):
    def hold(run):
        (held.add if 30 < run.course.steps < 120 else held.discard)(name)

    with pytest.warns(UserWarning, match=f"{name} is out of date"):
        train(tmp_path / "run", 200, each_slice=hold)
    train(tmp_path / "whole", 200)
    assert_same_run(tmp_path / "run", tmp_path / "whole")


@pytest.mark.parametrize(("trial", "table"), [(POLE, "episodes.csv"), (ROOMS, "windows.csv")])
def test_rows_that_a_held_table_never_got_are_kept_for_it(tmp_path, held, trial, table):
    for folder in ("run", "whole"):
        train(tmp_path / folder, 100, trial)
    train(tmp_path / "whole", 300, trial)
    held.add(table)
    with pytest.warns(UserWarning, match="--resume"):
        train(tmp_path / "run", 300, trial)
    held.clear()
    train(tmp_path / "run", 300, trial)
    assert (tmp_path / "run" / table).read_text() == (tmp_path / "whole" / table).read_text()


def test_compare_outlasts_files_that_are_held_open(tmp_path, held):
    held.update(["episodes.csv", "curves.png"])
    limits = {"steps": 1000, "evaluate_every": 500}
    with pytest.warns(UserWarning, match="out of date"):
        ts.compare("twinsense/MazeBits-v0", "cacla", seeds=1, jobs=1, out=tmp_path, **limits)
    assert (tmp_path / "summary.md").exists()
    assert (tmp_path / "evaluations.png").exists()
