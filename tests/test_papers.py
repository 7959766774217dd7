"""The papers' agents at their stated figures, and the reproductions at a small size."""

import gymnasium as gym
import numpy as np
import pytest

import twinsense as ts
from twinsense.experiments.papers import sdnn, sdnn_cost, sdnn_regression, twin_net
from twinsense.experiments.papers.claims import Claim, Measure
from twinsense.experiments.papers.study import Study
from twinsense.experiments.statistics import Estimate
from twinsense.training import tables


def final_lengths(task, agent, **options):
    results = ts.compare(task, agent, jobs=1, **options).results.values()
    return [result.history.lengths[-20:].mean() for result in results]


def test_twin_net_solves_the_maze_of_switches():
    assert np.median(final_lengths("twinsense/MazeBits-v0", "twin-net", episodes=300)) < 17


def test_sdnn_swings_up_despite_noise():
    options = {"episodes": 100, "noise": 2, "seeds": 3, "settings": {"cyclic": [0, 1]}}
    assert np.median(final_lengths("twinsense/SwingUp-v0", "sdnn-q", **options)) <= 230


def test_sdnn_learns_gymnasiums_acrobot():
    env = gym.make("Acrobot-v1")
    agent = ts.make_agent(
        "sdnn-q", env.observation_space, env.action_space, 0, value_range=[-100, 0]
    )
    assert ts.train(agent, env, 30_000, stop_at=-120, seed=0).steps_to(-120) <= 30_000


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([(1.1, 1.9), (1.2, 1.3)], "holds"),
        ([(1.1, 1.9), (0.9, 1.3)], "inconclusive"),
        ([(0.9, 1.3), (2.1, 2.2)], "does not hold"),
    ],
)
def test_verdicts(intervals, verdict):
    measures = [Measure("", Estimate(low, low, high), 1, 2) for low, high in intervals]
    assert Claim("", measures).verdict == verdict


def test_the_twin_net_protocol(tmp_path, monkeypatch):
    monkeypatch.setattr(twin_net, "STEP_SIZES", [1e-6, 0.1])
    text = twin_net.reproduce(Study(tmp_path, 3, 7, workers=1), search=True, episodes=60)
    assert text.count("| GW: ") == text.count("| GW-BV: ") == 5
    histories = tables.read_episodes(tmp_path)
    assert {trial.seed for trial in histories} == {7, 8, 9}
    assert {trial.settings["actor_step"] for trial in histories if trial.agent == "twin-net"} == {
        0.1
    }
    ours = [
        h.lengths.mean() for t, h in histories.items() if t.agent == "default" and "Bits" in t.task
    ]
    assert f"| {np.mean(ours):.1f} [" in text
    assert {path.name for path in tmp_path.glob("*.png")} == {"learning.png", "hidden-units.png"}


def test_the_sdnn_protocol(tmp_path, monkeypatch):
    monkeypatch.setattr(sdnn, "CANDIDATES", {"step_size": (0.2, 0.5)})
    monkeypatch.setattr(sdnn_cost, "VARIABLES", {"SDNN": (4, 5), "RBF": (4, 5)})
    for name, value in {
        "SAMPLES": 200,
        "TEST_POINTS": 500,
        "REACHES": (0.1,),
        "RBF_POINTS": (11,),
    }.items():
        monkeypatch.setattr(sdnn_regression, name, value)
    text = sdnn.reproduce(Study(tmp_path, 1, workers=1), episodes=3)
    assert [line[3] for line in text.splitlines() if line.startswith("| (")] == list("aabbccdeffg")
    assert text.count("too few seeds") == 11
    assert {trial.noise for trial in tables.read_episodes(tmp_path)} == {0, 1, 2}
    assert {path.stem for path in tmp_path.glob("*.png")} == {"learning", "cost", "surface"}
