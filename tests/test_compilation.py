"""The cache of compiled code."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import COMMAND, ENVIRONMENT, TESTS, python

import twinsense
from twinsense.jit import cache, kernel, same

TRAIN = ["train", "twinsense/MazeBits-v0", "--agent", "cacla", "--episodes", "3", "--out"]


def test_two_cold_starts_at_once_and_then_nothing_to_compile(tmp_path):
    options = {"env": ENVIRONMENT | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}, "cwd": tmp_path}
    cold = [
        subprocess.Popen([*COMMAND, *TRAIN, out], stderr=subprocess.PIPE, text=True, **options)
        for out in "ab"
    ]
    assert "Compiling" in "".join(process.communicate()[1] for process in cold)
    assert [process.returncode for process in cold] == [0, 0]
    assert "Compiling" not in python("-m", "twinsense", *TRAIN, "c", **options)
    assert len({(tmp_path / out / "episodes.csv").read_text() for out in "abc"}) == 1


def test_no_call_in_a_control_loop_waits_for_the_compiler_or_the_cache(tmp_path):
    """Numba takes its compiler's lock to load from the cache as well."""
    script = """
import contextlib, sys
import twinsense as ts
from gymnasium.spaces import Box, Discrete
from numba.core import event
for name in ("default", "cacla"):
    agent = ts.make_agent(name, Box(0, 1, (2,)), Discrete(2))
    with event.install_recorder("numba:compiler_lock") as waits:
        for stream in (agent, agent.stream()):
            for step in range(200):
                stream.act([0, step / 200], mask=[1, 1])
                stream.observe([1, 0], 1, step % 2, step % 3 == 0, applied=0, next_mask=[0, 1])
            stream.best_action([0, 1])
        for question in (agent.predict, agent.value, agent.action_values, agent.probabilities):
            for observation in ([0, 1], [[0, 1], [1, 1]], [[0, 1], [1, float("nan")]]):
                with contextlib.suppress(ts.DataError):
                    question(observation)
        agent.predict([[0, 1], [1, 1]], mask=[[1, 0], [0, 1]])
        getattr(agent, "relevance", None)
        for observation, mask in [([0, float("nan")], None), ([0, 0], [0, 0])]:
            with contextlib.suppress(ts.DataError):
                agent.act(observation, mask)
        agent.save(sys.argv[1])
    print(len(waits.buffer))
"""
    assert python("-c", script, tmp_path / "agent").split() == ["0", "0"]


def test_it_runs_with_nowhere_to_write_and_leaves_the_install_alone(tmp_path):
    package = tmp_path / "site" / "twinsense"
    shutil.copytree(Path(twinsense.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    files = set(package.rglob("*"))
    (tmp_path / "a file").touch()
    settings = {
        "NUMBA_CACHE_DIR": str(tmp_path / "a file" / "cache"),
        "PYTHONPATH": str(package.parent),
    }
    out = python("-B", "-m", "twinsense", *TRAIN, "run", env=ENVIRONMENT | settings, cwd=tmp_path)
    assert "3 episodes" in out
    assert set(package.rglob("*")) == files


def test_an_edit_to_a_users_callee_is_noticed(tmp_path):
    (tmp_path / "model.py").write_text("""
from dataclasses import dataclass
from gymnasium.spaces import Discrete
import twinsense as ts
from twinsense.agents.presets import QSettings
from twinsense.approximators.base import Approximator, Plan
from twinsense.jit import kernel
from callee import level

class Flat(Approximator):
    @kernel
    def evaluate(self, readings, outputs):
        outputs[:] = level()
    @kernel
    def adjust(self, readings, change):
        pass

class FlatPlan(Plan):
    nbytes = lambda *_: 0
    build = lambda *_: Flat()

@dataclass(frozen=True)
class FlatQ(QSettings):
    approximator = lambda _: FlatPlan()

ts.register_agent("flat", FlatQ)
print(ts.make_agent("flat", Discrete(2), Discrete(2)).value(0))
""")
    for level in (1.5, 2.5):
        callee = f"from twinsense.jit import kernel\n@kernel\ndef level():\n    return {level}\n"
        (tmp_path / "callee.py").write_text(callee)
        assert float(python("-B", tmp_path / "model.py")) == level


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    return tmp_path


def had_to_compile(dtype=float):
    """Use one of the package's kernels as a new process would."""
    fresh = kernel(same.function)
    assert fresh(np.ones(3, dtype), np.ones(3, dtype))
    assert not fresh(np.ones(3, dtype), np.zeros(3, dtype))
    return bool(fresh.for_python.stats.cache_misses)


def test_each_signature_is_compiled_once(folder):
    assert [had_to_compile(dtype) for dtype in (float, int, float, int)] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: bytes(len(whole)),
        lambda whole: whole[:500] + bytes([whole[500] ^ 1]) + whole[501:],
    ],
    ids=["empty", "truncated", "zeroed", "one bit of the machine code"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    had_to_compile()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [had_to_compile(), had_to_compile()] == [True, False]


def test_a_file_that_can_be_neither_read_nor_written_is_done_without(folder):
    had_to_compile()
    (path,) = folder.iterdir()
    path.unlink()
    path.mkdir()
    assert had_to_compile()


def test_a_folder_that_is_deleted_meanwhile_is_made_again(folder):
    had_to_compile()
    shutil.rmtree(folder)
    assert [had_to_compile(), had_to_compile()] == [True, False]


def test_threads_never_touch_numbas_settings(folder, monkeypatch):
    changed = []

    class Watched(type(numba.config)):
        def __setattr__(self, name, value):
            changed.append(name)
            super().__setattr__(name, value)

    monkeypatch.setattr(numba.config, "__class__", Watched)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(had_to_compile, [float] * 8)) == 1
    assert changed == []


def test_an_agent_whose_module_cannot_be_imported_runs_twice():
    script = f"""
import runpy, twinsense as ts
from gymnasium.spaces import Box, Discrete
runpy.run_path({str(TESTS.parent / "examples" / "new_approximator.py")!r})
print(ts.make_agent("fourier-q", Box(0, 1, (1,)), Discrete(2)).value([0.5]))
"""
    assert [python("-c", script) for _ in range(2)] == ["0.0\n", "0.0\n"]


def test_it_says_that_it_cannot_run_uncompiled(tmp_path):
    settings = ENVIRONMENT | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(
        [*COMMAND, *TRAIN, "run"], env=settings, cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "cannot run with NUMBA_DISABLE_JIT" in result.stderr
