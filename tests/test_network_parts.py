"""The networks' novelty, noise and returns, against values worked out by hand."""

from itertools import pairwise
from math import log

import numpy as np
import pytest
from gymnasium.spaces import Box

import twinsense as ts
from twinsense.agents.default.networks.inputs import Inputs
from twinsense.agents.default.networks.novelty import Novelty


def fed(steps, **settings):
    """An agent that has had these (reading, next reading, reward, terminated, truncated)."""
    line = Box(-9, 9, (1,), np.float64)
    agent = ts.make_agent("default", line, line, 0, hidden=32, memory=2048, past=False, **settings)
    for reading, following, *outcome in steps:
        agent.act([reading])
        agent.observe([following], *outcome)
    return agent


@pytest.fixture
def novelty():
    """Of a quantity with a deviation of 2, and a choice. The third sensor is not in use."""
    inputs = Inputs.of(np.array([0, 3, 0]))
    inputs.in_use[:2], inputs.used = [0, 1], 2
    inputs.centres[0], inputs.scales[0] = 10, 1 / 2
    return Novelty.of(inputs)


def test_novelty_is_the_mean_surprisal_over_the_usual(novelty):
    for rate in (1.0, 0.5):
        novelty.visit(np.array([10.0, 2, 0]), rate)
    usual = -(log(2) + log(3)) / 2
    states = [[10, 2, 0], [10.4, 2, 99], [10.5, 2, 0], [10, 1, 0], [9.9, 0, 0]]
    surprisals = np.array([-log(3), -log(3), -log(3) / 2, -log(3) / 2, 0])
    assert [novelty.excess(state) for state in np.array(states)] == pytest.approx(
        surprisals - usual
    )


def test_all_readings_beyond_four_deviations_are_one_place(novelty):
    novelty.visit(np.array([18.0, 0, 0]), 0.0)
    states = np.array([[1e300, 1, 0], [17.4, 1, 0], [-1e300, 1, 0]])
    assert [novelty.excess(state) for state in states] == pytest.approx([-log(2) / 2, 0, 0])


SLOW, QUICK = np.sin(np.arange(801) / 30), np.random.default_rng(0).normal(size=801)


@pytest.mark.parametrize(
    ("readings", "terminated", "in_stream", "wanders"),
    [
        pytest.param(SLOW, False, True, True, id="a slow plant"),
        pytest.param(QUICK, False, True, False, id="a quick plant"),
        pytest.param(SLOW, True, True, False, id="a one-step task"),
        pytest.param(SLOW, False, False, False, id="a question"),
    ],
)
def test_the_noise_is_standard_and_as_slow_as_the_plant(readings, terminated, in_stream, wanders):
    """At its slowest, it has four equal parts that last from 1 step to `foresight`."""
    core = fed((*pair, 0.0, terminated, False) for pair in pairwise(readings)).core
    tempo, assessment = core.policy.tempo, core.policy.new_assessment(in_stream)
    noise = np.array([tempo.draw(assessment, 0, core.random) for _ in range(20_000)])
    correlation = np.mean(1 - 1 / np.geomspace(1, tempo.tuning.foresight, 4)) if wanders else 0
    assert (noise.mean(), noise.var()) == pytest.approx((0, 1), abs=0.08)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(correlation, abs=0.06)


EPISODES = [
    (0, 1, 1.0, False, False),
    (1, 2, 2.0, False, False),
    (2, 3, 4.0, True, False),
    (3, 4, 8.0, False, False),
    (4, 5, 6.0, False, True),
    (5, 6, 3.0, False, False),
    (7, 8, 5.0, False, False),  # the readings jumped
]


@pytest.mark.parametrize("level", [0.0, 10.0])
@pytest.mark.parametrize(
    ("row", "most_steps", "rewards", "discount"),
    [
        pytest.param(0, 1, 1, 1 / 2, id="one step"),
        pytest.param(0, 2, 1 + 2 / 2, 1 / 4, id="two steps"),
        pytest.param(0, 9, 1 + 2 / 2 + 4 / 4, 0, id="termination"),
        pytest.param(3, 9, 8 + 6 / 2, 1 / 4, id="truncation"),
        pytest.param(5, 9, 3, 1 / 2, id="a jump"),
        pytest.param(6, 9, 5, 1 / 2, id="the newest step"),
    ],
)
def test_a_return_stops_where_its_steps_do(row, most_steps, rewards, discount, level):
    """Values are counted from the level, both the return's own and that of the state after it."""
    learner = fed(EPISODES, gamma=0.5, growing_horizon=False).core.learner
    returns = learner.returns
    returns.curiosity, learner.policy.level = 0.0, level
    returns.follow(0, row, most_steps)
    assert returns.discounts[0] == discount
    assert level + returns.targets[0] == pytest.approx(rewards + discount * level)
