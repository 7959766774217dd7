"""`compare`: grids, stored results, workers and statistics."""

import importlib
import signal
import subprocess
import sys
from pathlib import Path

import dask
import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from distributed import LocalCluster
from gymnasium.envs.registration import EnvSpec
from helpers import ENVIRONMENT, TESTS, python

import twinsense as ts
from twinsense.experiments.grid import Grid
from twinsense.experiments.statistics import bootstrap, interquartile_mean, mean, median
from twinsense.formats import read_checkpoint
from twinsense.training import tables

MAZE = "twinsense/MazeBits-v0"
COMMAND = [
    "compare",
    MAZE,
    "--agent",
    "twin-net",
    "--agent",
    "cacla",
    "--steps",
    3000,
    "--seeds",
    3,
]


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("runs/*.safetensors")}


def test_results_are_trains_for_any_number_of_workers(cli):
    printed = cli(*COMMAND, "--jobs", 1, "--first-seed", 5, "--out", "one")
    cli(*COMMAND, "--jobs", 2, "--first-seed", 5, "--out", "two", "--evaluate-every", 1000)
    assert Path("one/episodes.csv").read_text() == Path("two/episodes.csv").read_text()
    assert Path("one/summary.md").read_text() in printed
    env = gym.make(MAZE)
    for trial, history in tables.read_episodes(Path("one")).items():
        agent = ts.make_agent(trial.agent, env.observation_space, env.action_space, trial.seed)
        assert (
            ts.train(agent, env, 3000, seed=trial.seed).lengths.tolist() == history.lengths.tolist()
        )
    evaluations = tables.read(Path("two"), tables.EVALUATIONS)
    assert [rows[:, 0].tolist() for rows in evaluations.values()] == [[1000, 2000, 3000]] * 6
    pictures = {path: path.read_bytes() for path in Path("two").glob("*.png")}
    for path in pictures:
        path.unlink()
    cli("plot", "two")
    assert len(pictures) == 2
    assert all(path.read_bytes() == content for path, content in pictures.items())


def test_only_missing_runs_are_run_and_other_settings_are_not_mixed_in(cli):
    command = [*COMMAND, "--jobs", 1, "--out", "out"]
    cli(*command)
    episodes, first = Path("out/episodes.csv").read_text(), stored("out")
    lost, damaged, *kept = first
    lost.unlink()
    damaged.write_bytes(b"")
    cli(*command)
    assert Path("out/episodes.csv").read_text() == episodes
    assert {path for path, changed in stored("out").items() if changed == first[path]} == set(kept)
    cli(*command, "--set", "gamma=0.5")
    assert len(stored("out")) == 12
    assert {trial.settings_json for trial in tables.read_episodes(Path("out"))} == {
        '{"gamma": 0.5}'
    }


@pytest.mark.parametrize(
    ("task", "reason"),
    [("NanWalk", "reward is nan"), ("CrashingWalk", "crashed"), ("QuittingWalk", "SystemExit")],
)
def test_one_failing_run_does_not_stop_the_rest(cli, task, reason):
    command = ["compare", f"plants:{task}-v0", "--agent", "cacla", "--steps", 200, "--seeds", 4]
    printed = cli(*command, "--jobs", 2, "--out", "out", status=1)
    assert "3 of 4" in printed
    assert reason in printed.partition("seed 1: ")[2]
    assert [trial.seed for trial in tables.read_episodes(Path("out"))] == [0, 2, 3]


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    grid = {"envs": "plants:SlowWalk-v0", "agents": "cacla", "steps": 300, "seeds": 8}
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with LocalCluster(**options) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command, env=ENVIRONMENT, cwd=tmp_path) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            there = ts.compare(
                **grid,
                scheduler=cluster.scheduler_address,
                progress=lambda finished, total: finished == 3 and workers[0].kill(),
            )
            assert [worker.poll() for worker in workers] == [-signal.SIGKILL, None]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    here = ts.compare(**grid, jobs=2)
    assert len(there.results) == 8
    for trial, result in here.results.items():
        np.testing.assert_array_equal(there.results[trial].history.returns, result.history.returns)


def test_a_run_that_kills_its_workers_does_not_hang_a_cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": ENVIRONMENT}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        grid = {"steps": 200, "seeds": 3, "scheduler": cluster.scheduler_address}
        there = ts.compare("plants:CrashingWalk-v0", "cacla", **grid)
    assert [trial.seed for trial in there.results] == [0, 2]
    assert list(there.failures.values()) == ["its process crashed, or was killed"]


def test_a_cluster_with_no_worker_left_is_given_up(monkeypatch):
    monkeypatch.setattr("twinsense.experiments.workers.PATIENCE", 0.1)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        there = ts.compare(MAZE, "cacla", steps=9, seeds=2, scheduler=cluster.scheduler_address)
    assert ["no worker" in why for why in there.failures.values()] == [True, True]


def test_an_unversioned_id_reaches_the_workers(monkeypatch):
    monkeypatch.setitem(
        gym.registry, "Here-v3", EnvSpec("Here-v3", "gymnasium.envs.classic_control:AcrobotEnv")
    )
    with pytest.warns(UserWarning, match="latest versioned"):
        assert len(ts.compare("Here", "cacla", steps=50, seeds=2, jobs=2).results) == 2


SOURCES = {
    "tank.py": """
import gymnasium as gym

class Tank(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, bonus):
        self.bonus = bonus

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        from tank_parts.sizes import LITRES
        return 0, 1.0 + LITRES + self.bonus, True, False, {}
""",
    "tank_parts/sizes.py": "LITRES = 10",
    "tank_agent.py": """
from twinsense.agents.registry import recipe_for

class Mine(recipe_for("cacla")):
    "An agent."
""",
}


@pytest.fixture
def tank(tmp_path, monkeypatch):
    """Compares on a user's own files, as they stand. Gives the runs reused, and the reward."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "tank_parts").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(source)

    def forget():
        for module in [module for module in sys.modules if module.startswith("tank")]:
            del sys.modules[module]

    def compare(bonus=100, jobs=1, reload=True):
        if reload:
            forget()
        spec = EnvSpec("Tank-v0", "tank:Tank", kwargs={"bonus": np.float64(bonus)})
        monkeypatch.setitem(gym.registry, spec.id, spec)
        ts.register_agent("mine", importlib.import_module("tank_agent").Mine)
        found = ts.compare(spec.id, "mine", steps=1, seeds=2, jobs=jobs, out=tmp_path / "out")
        assert f"Reused {found.reused} stored runs, and ran {2 - found.reused}." in found.summary
        (reward,) = {result.history.returns[0] for result in found.results.values()}
        return found.reused, reward

    yield compare
    forget()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_stored_run_is_reused_only_for_the_same_spec_and_sources(tank, tmp_path):
    assert [tank(), tank(), tank(bonus=200), tank()] == [(0, 111), (2, 111), (0, 211), (2, 111)]
    edit(tmp_path / "tank.py", "1.0", "2.0")
    assert tank() == (0, 112)
    edit(tmp_path / "tank_parts/sizes.py", "10", "20")
    assert tank() == (0, 122)
    edit(tmp_path / "tank_agent.py", "An agent", "Another")
    assert [tank(), tank()] == [(0, 122), (2, 122)]


def test_old_code_in_memory_is_not_taken_for_the_edited_file(tank, tmp_path):
    assert tank(jobs=2) == (0, 111)
    edit(tmp_path / "tank.py", "1.0", "2.0")
    with pytest.warns(UserWarning, match="tank has been edited"):
        assert tank(reload=False) == (0, 111)
    assert tank(jobs=2) == (0, 112)


def test_a_script_reuses_its_runs_until_its_arguments_change_its_environment(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        SOURCES["tank.py"].replace("from tank_parts.sizes import LITRES", "")
        + "import sys, twinsense as ts\n"
        + "LITRES = int(sys.argv[1])\n"
        + "gym.register('Tank-v0', lambda: Tank(5))\n"
        + "print(ts.compare('Tank-v0', 'cacla', steps=1, seeds=1, jobs=1, out='out'))"
    )
    assert "Reused 0" in python(script, 10, cwd=tmp_path)
    assert "Reused 1" in python(script, 10, cwd=tmp_path)
    assert "Reused 0" in python(script, 20, cwd=tmp_path)


def test_an_agent_that_a_script_defines_reaches_the_workers_and_is_reused(tmp_path):
    example = (TESTS.parent / "examples/new_approximator.py").read_text()
    script = tmp_path / "script.py"
    script.write_text(
        example.partition("if __name__")[0]
        + "grid = dict(steps=200, seeds=2, jobs=2, out='out')\n"
        + "found = ts.compare('twinsense/MountainCar-v0', 'fourier-q', **grid)\n"
        + "print(len(found.results), found.reused, found.failures)"
    )
    assert [python(script, cwd=tmp_path).strip() for _ in range(2)] == ["2 0 {}", "2 2 {}"]


def test_numpys_numbers_serve_in_a_grid_and_in_notes(tmp_path):
    assert Grid.of(envs=MAZE, noise=np.int64(3)).noise == (3,)
    path = tmp_path / "agent.safetensors"
    agent = ts.make_agent("cacla", gym.spaces.Discrete(2), gym.spaces.Discrete(2))
    agent.save(path, notes={"best": np.float32(1.5), "seeds": np.arange(2)})
    assert read_checkpoint(path)[0]["notes"] == {"best": 1.5, "seeds": [0, 1]}


def test_a_stored_run_has_the_history_of_a_fresh_one(tmp_path):
    grid = {"episodes": 3, "seeds": 1, "jobs": 1, "out": tmp_path}
    for reused in (0, 1):
        found = ts.compare(MAZE, "cacla", **grid)
        (history,) = (result.history for result in found.results.values())
        assert found.reused == reused
        np.testing.assert_array_equal(history.ends, np.cumsum(history.lengths))


def test_a_toml_file_spans_the_grid(cli):
    Path("grid.toml").write_text(
        f"""\ufeffenvs = "{MAZE}"\r
agents = ["twin-net", "rbf-q"]
seeds = 9
first-seed = 3
steps = 1e3
[settings]
gamma = 0.9
[settings.rbf-q]
gamma = 0.8
[sweep]
hidden = [4, 8]
"""
    )
    cli("compare", "grid.toml", "--seeds", 1, "--jobs", 1, "--out", "out")
    assert [(trial.agent_label, trial.seed) for trial in tables.read_episodes(Path("out"))] == [
        ("twin-net gamma=0.9 hidden=4", 3),
        ("twin-net gamma=0.9 hidden=8", 3),
        ("rbf-q gamma=0.8", 3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sedes = 3", "'sedes'; did you mean 'seeds'"),
        ("seeds = 'many'", "seeds"),
        ("seeds = ", "line 2"),
        ("agents = ['twinnet']", "'twin-net'"),
        ("[settings]\ngama = 0.9", "'gama'; did you mean 'gamma'"),
        ("[settings]\nseeds = 2", "above the first"),
        ("[settings.defualt]\ngamma = 0.9", "'default'"),
        ("[sweep]\ngamma = 0.9", "list of values"),
        ("[sweep]\ngamma = [0.9, 2]", "gamma"),
        ("seeds = 100_000_000", "split it"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_runs(cli, text, message):
    Path("grid.toml").write_text(f"envs = ['{MAZE}']\n{text}\n")
    assert message in cli("compare", "grid.toml", "--out", "out", status=2)
    assert not Path("out").exists()


def test_a_flag_overrides_what_the_file_says_of_one_agent(cli):
    Path("grid.toml").write_text(f'envs = "{MAZE}"\nagents = "rbf-q"\nsweep.rbf-q.gamma = [0.8]\n')
    cli("compare", "grid.toml", "--set", "gamma=0.5", "--seeds", 1, "--episodes", 1, "--jobs", 1)
    (trial,) = tables.read_episodes(Path("runs/compare"))
    assert trial.settings == {"gamma": 0.5}


def test_a_training_run_is_not_overwritten(cli):
    cli("train", MAZE, "--agent", "cacla", "--episodes", 1, "--out", "run")
    assert "other results" in cli(*COMMAND, "--out", "run", status=2)


def test_thresholds():
    assert Grid.of(envs=["CartPole-v1", "Pendulum-v1"]).plan()[1] == {
        "CartPole-v1": 475,
        "Pendulum-v1": None,
    }
    summary = str(ts.compare(MAZE, "cacla", steps=900, seeds=2, jobs=1))
    assert [cell.strip() for cell in summary.splitlines()[4].split("|")[5:8]] == [
        "-20",
        "inf [inf, inf]",
        "2",
    ]


def test_statistics_against_scipy():
    samples = np.random.default_rng(0).exponential(size=42)
    assert interquartile_mean(samples) == pytest.approx(scipy.stats.trim_mean(samples, 0.25))
    expected = scipy.stats.bootstrap([samples], np.mean, method="percentile", rng=0)
    assert bootstrap(mean, samples)[1:] == pytest.approx(expected.confidence_interval, rel=0.04)
    assert bootstrap(median, [1, 2, np.inf]) == (2, 1, np.inf)
