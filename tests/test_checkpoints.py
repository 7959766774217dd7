"""Saving, loading, and files that are not what they should be."""

import json
import sys

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from helpers import AGENTS, assert_same_state, drive, python, small_agent

import twinsense as ts
from twinsense import formats, storage

CONTINUE = """
import sys, twinsense as ts
for path in sys.argv[1:]:
    agent = ts.load(path)
    for step in range(300):
        agent.observe([-0.5 + step / 900, step % 7 / 200], -1.0, step % 90 == 0, False)
        agent.act([-0.5 + step / 900, step % 7 / 200])
    agent.save(path)
"""


def test_a_new_process_continues_bit_for_bit_twice(tmp_path, monkeypatch):
    env, agents = gym.make("twinsense/MountainCar-v0"), {}
    for name in AGENTS:
        agents[str(tmp_path / name)] = agent = small_agent(name, env)
        drive(agent, env, 333)
        agent.act([-0.5, 0.0])  # saved between act and observe
        agent.save(tmp_path / name)
    load = ts.load
    monkeypatch.setattr(sys, "argv", ["", *agents])
    monkeypatch.setattr(ts, "load", agents.get, raising=False)
    for _ in range(2):
        python("-c", CONTINUE, *agents)
        with monkeypatch.context() as unsaved:
            unsaved.setattr(ts.Agent, "save", lambda *_: None)
            exec(CONTINUE)
        for path, agent in agents.items():
            assert_same_state(load(path), agent)


@pytest.fixture
def path(tmp_path):
    env = gym.make("twinsense/MountainCar-v0")
    agent = small_agent("default", env)
    ts.train(agent, env, 2500, seed=0)
    agent.save(tmp_path / "agent.safetensors")
    return tmp_path / "agent.safetensors"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: b"\x80\x04not ours", "not a safetensors file"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b"0.99", b"0.98"), "checksum"),
        (lambda content: content.replace(b'"version":"2"', b'"version":"7"'), "upgrade"),
        (lambda content: safetensors.numpy.save({"x": np.ones(2)}), "not a twinsense checkpoint"),
    ],
)
def test_a_damaged_file_is_named(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ts.CheckpointError, match=message):
        ts.load(path)


def rule(header):
    return header["policy"]["rule"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header, arrays: header["settings"].update(memory=600), "settings call for"),
        (lambda header, arrays: header.update(agent="antigravity:Agent"), "unknown agent"),
        (lambda header, arrays: header.pop("seed"), "seed"),
        (lambda header, arrays: arrays.pop("steps"), "do not fit"),
        (lambda header, arrays: arrays["step.choices"].fill(3), "out of range"),
        (lambda header, arrays: arrays["learner.memory.choices"].fill(-1), "out of range"),
        (lambda header, arrays: rule(header)["singles"][0].update(sensor=9), "needs one single"),
        (lambda header, arrays: rule(header)["pairs"][0].update(first=0, second=0), "two sensors"),
        (lambda header, arrays: rule(header).update(kind="antigravity"), "not as the format"),
        (lambda header, arrays: rule(header)["bias"].update(axes=["unit"]), "not as the format"),
        (lambda header, arrays: arrays["policy.rule.singles.0.knots"][:1].fill(9), "in order"),
        (lambda header, arrays: arrays["policy.actions.low"].fill(1), "other sensors or actions"),
        (lambda header, arrays: arrays.update({"policy.rule.bias": np.ones(9)}), "call for"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(path, edit, message):
    header, arrays = formats.read_checkpoint(path)
    edit(header, arrays)
    storage.write_checkpoint(path, header, arrays)
    with pytest.raises(ts.CheckpointError, match=message):
        ts.load(path)
    assert "antigravity" not in sys.modules


def test_the_header_is_plain_json(path):
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["header"])
    assert (header["agent"], header["settings"]["gamma"]) == ("default", 0.99)


def test_a_full_disk_leaves_the_previous_file_whole(path):
    before = path.read_bytes()
    script = f"""
import resource, signal, twinsense as ts
agent = ts.load({str(path)!r})
agent.act([0, 0])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    agent.save({str(path)!r})
except OSError as error:
    print(error)
"""
    assert "agent.safetensors" in python("-c", script)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("given", "shown"), [(2**31, "2147483648,"), (1e9, "1000000000.0,")])
def test_max_bytes_comes_back_as_it_was_given(given, shown, tmp_path):
    spaces = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(2)
    ts.make_agent("default", *spaces, max_bytes=given).save(tmp_path / "agent")
    assert f"max_bytes={shown}" in repr(ts.load(tmp_path / "agent").settings)
