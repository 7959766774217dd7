"""One-hot readings: many flags, of which few are raised at once."""

import copy

import numpy as np
import pytest
from controllers import LOADERS
from gymnasium.spaces import Box, Discrete
from helpers import assert_same_state, drive
from plants import Bandit

import twinsense as ts
from twinsense import formats, storage

SIDE = 9
CASES = [(row, column) for row in range(SIDE) for column in range(SIDE)]
READINGS = np.array([np.eye(SIDE)[[*case]].ravel() for case in CASES])
RIGHT = np.random.default_rng(0).integers(3, size=len(CASES))


class TwoHot(Box):
    def sample(self):
        return READINGS[self.np_random.integers(len(READINGS))]


def look_up_task():
    """Each of 81 couples of flags has a right action of its own. There are 28 pair tables."""

    def pay(reading, action, _):
        return float(action == RIGHT[reading[:SIDE].argmax() * SIDE + reading[SIDE:].argmax()])

    return Bandit(TwoHot(0, 1, (2 * SIDE,), np.float64), Discrete(3), pay)


@pytest.fixture(scope="module")
def agent():
    env = look_up_task()
    agent = ts.make_agent("default", Box(0, 1, (2 * SIDE,)), Discrete(3), 0, hidden=0, past=False)
    observation, _ = env.reset(seed=0)
    for _ in range(15_000):
        agent.observe(*env.step(agent.act(observation))[:4])
        observation, _ = env.reset()
    return agent


def test_every_couple_gets_its_own_answer(agent):
    assert np.mean(agent.predict(READINGS, deterministic=True)[0] == RIGHT) > 0.95


def test_the_file_holds_them(agent, tmp_path):
    agent.save(tmp_path / "agent")
    scores = formats.compute_policy(tmp_path / "agent", READINGS).scores
    assert scores == pytest.approx(agent.action_values(READINGS), abs=1e-4)
    both = copy.deepcopy(agent), ts.load(tmp_path / "agent")
    assert drive(both[0], look_up_task(), 300) == drive(both[1], look_up_task(), 300)
    assert_same_state(*both)


def test_a_file_with_more_flags_than_its_settings_allow_is_refused(agent, tmp_path):
    agent.save(tmp_path / "agent")
    header, arrays = formats.read_checkpoint(tmp_path / "agent")
    flags = header["policy"]["rule"]["flags"]
    flags["sensors"] = [None] * 30
    arrays[flags["rows"]["array"]] = np.zeros((30 * 29 // 2, 4), np.float32)
    storage.write_checkpoint(tmp_path / "agent", header, arrays)
    with pytest.raises(ts.CheckpointError):
        ts.load(tmp_path / "agent")


@pytest.mark.parametrize("suffix", LOADERS)
def test_an_export_holds_them(agent, suffix, tmp_path):
    ts.export(agent, tmp_path / f"flags{suffix}")
    controller = LOADERS[suffix](tmp_path / f"flags{suffix}")
    controller.reset()
    actions = [controller(reading).action[0] for reading in READINGS[::4]]
    assert actions == agent.predict(READINGS[::4], deterministic=True)[0].tolist()
