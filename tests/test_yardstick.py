"""The yardstick's optima, random scores and regrets, against plain simulation and hand sums."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.utils.env_checker import data_equivalence

import twinsense as ts
from benchmarks.yardstick import CONTINUOUS, DRAWS, HELD_OUT, HIDDEN, TUNING, Family, measure
from benchmarks.yardstick.actuators import is_continuous
from benchmarks.yardstick.contextual import Bandit, bandit
from benchmarks.yardstick.linear import Plant, regulate
from benchmarks.yardstick.peaks import Peaks
from benchmarks.yardstick.tabular import END, tabulate
from twinsense.spaces.actions import Actions


def brisk_drift(rng, variant):
    """Dead time, a hidden drift and a noisy sensor, all quick enough for a short run to average."""
    drift, drive, valve = (
        [[0.5, 0.5, 0.5], [0, 0.9, 0], [0, 0, 0]],
        [[0], [0], [1]],
        Box(0, 1, (1,)),
    )
    return regulate(
        drift, drive, [[1, 0, 0]], 0.1, [0, 0.4, 0], [0, 0, 0], valve, seen=[0], blur=0.3
    )


STEPS = 40_000
FAMILIES = {
    family.name: family for family in (*TUNING, *CONTINUOUS, *HIDDEN, Family(brisk_drift, 100))
}
SAMPLE = [("stock", 1), ("kiln", 0), ("balance", 0), ("set-point", 1), ("switches", 1)]
SAMPLE += [("valves", 1), ("throttle", 0), ("dose", 0), ("blend", 1)]
SAMPLE += [("brisk-drift", 0), ("cue", 0)]


def best_action(rules, space):
    if isinstance(rules, Plant):
        wanted = (-rules.gain @ rules.estimate - rules.lowest) / rules.pace
        return wanted if isinstance(space, Box) else wanted.round()
    if isinstance(rules, Peaks):
        mode = rules.heights[rules.context].argmax()
        switches = divmod(mode, 2) if isinstance(space, Dict) else ()
        return [*rules.ideals[rules.context, mode], *switches]
    if isinstance(rules, Bandit):
        return rules.regrets[rules.context].argmin(axis=1)
    best = np.array(np.unravel_index(rules.regrets[rules.clock, rules.state].argmin(), rules.sizes))
    return (best + 0.5) / rules.sizes if rules.smooth else best


def random_actions(space, rng, count):
    """(count, heads), as the rules take them."""
    if isinstance(space, Dict):
        return np.hstack([random_actions(part, rng, count) for part in space.values()])
    shares = rng.random((count, *(space.shape or (1,))))
    return shares if is_continuous(space) else np.floor(shares * Actions(space).sizes)


def simulated_scores(task, choose, steps=STEPS):
    """A policy's score by the rewards that it is paid, and by its regrets."""
    problem, disguise, env = task.problem, task.disguise, task.make_env().unwrapped
    dynamics, paid, regret, episodes, taken = env.dynamics, 0.0, 0.0, 0, 0
    while taken < steps:
        env.reset(seed=None if taken else 0)
        episodes += 1
        for _ in range(problem.horizon or steps):
            dynamics.action[:] = choose(dynamics.rules)
            reward, terminated = dynamics.advance()
            paid += reward / disguise.scale - disguise.offset
            regret, taken = regret + dynamics.rules.regret, taken + 1
            if terminated:
                break
    count = episodes if problem.horizon else taken
    return (paid / count - problem.random) / problem.gap, 1 - regret / count / problem.gap


@pytest.mark.parametrize(("name", "draw"), SAMPLE)
def test_the_best_policy_scores_one_and_a_random_one_zero(name, draw):
    task, rng = FAMILIES[name].draw(draw), np.random.default_rng(0)
    space = task.problem.actions
    scores = simulated_scores(task, lambda rules: best_action(rules, space))
    assert scores == pytest.approx((1, 1), abs=0.04)
    actions = iter(random_actions(space, rng, 2 * STEPS))
    assert simulated_scores(task, lambda _: next(actions)) == pytest.approx((0, 0), abs=0.06)


def test_a_noisy_sensor_worked_by_hand():
    """Cancel a load of variance 1, new each step, that is read with noise of variance 1.

    The estimate is half the reading, and is wrong with variance 1/2. With an effort of 1, the best
    input is minus half the estimate: it costs 1/8, and leaves 1/2 + 1/8.
    """
    drift, drive, valve = [[0, 1], [0, 0]], [[1], [0]], Box(0, 1, (1,))
    problem = regulate(drift, drive, [[1, 0]], 1.0, [0, 1], [0, 0], valve, seen=[1], blur=1.0)
    assert (problem.rules.gain @ problem.rules.trust).item() == pytest.approx(1 / 4)
    assert problem.best == pytest.approx(-3 / 4)


def test_a_continuous_action_reaches_the_rules_unrounded_in_any_units():
    env = FAMILIES["blend"].draw(0).make_env()
    env.reset(seed=0)
    box, shares = env.action_space["amounts"], []
    for amount in box.low, box.low + 0.123 * (box.high - box.low), box.high:
        env.step({"mode": 2, "amounts": amount})
        share, mode = env.dynamics.action
        assert mode == 2
        shares.append(share)
    assert sorted(shares[::2]) == pytest.approx([0, 1], abs=1e-5)
    assert abs(shares[1] - shares[0]) == pytest.approx(0.123, abs=1e-5)


def test_a_rare_penalty_counts_at_its_mean():
    """One arm pays nothing. The other pays 1, and loses 40 once in ten: -3 on average."""

    def gamble(rng, variant):
        pay = np.array([[[0.0, 1.0]]])
        return bandit(np.zeros((1, 1)), pay, Discrete(2), ends=True, hazards=pay / 10, penalty=40)

    task = Family(gamble, 100).draw(0)
    assert (task.problem.best, task.problem.random) == (0, -1.5)
    assert simulated_scores(task, lambda _: np.array([1])) == pytest.approx((-1, -1), abs=0.12)


def test_an_episode_worked_by_hand():
    """Leave now for 1, or pay 1 to move on and leave for 4."""

    def outcomes(state, move_on):
        yield (1.0, (1,), -1.0) if move_on else (1.0, END, 1.0 + 3 * state[0])

    problem = tabulate([(0,)], Discrete(2), outcomes, horizon=2)
    assert (problem.best, problem.random) == (3, 1 / 2 + 3 / 4 - 2 / 4)
    assert problem.rules.regrets[0, 0].tolist() == [2, 0]
    assert problem.fair


def test_a_problem_that_one_action_solves_is_not_fair():
    problem = tabulate([(0,)], Discrete(2), lambda state, action: [(1.0, state, action)])
    assert (problem.best, problem.random) == pytest.approx((1, 0.5))
    assert not problem.fair


@pytest.mark.parametrize("family", [*FAMILIES.values(), *HELD_OUT], ids=lambda family: family.name)
def test_a_task_follows_from_its_seed_and_keeps_to_its_spaces(family):
    for task in map(family.draw, DRAWS):
        first, second = task.make_env(), task.make_env()
        assert data_equivalence(first.reset(seed=1), second.reset(seed=1))
        first.action_space.seed(0)
        for _ in range(50):
            action = first.action_space.sample()
            outcome = first.step(action)
            assert data_equivalence(outcome, second.step(action), exact=True)
            assert first.observation_space.contains(outcome[0])
            if outcome[2] or outcome[3]:
                break


def test_measure_scores_a_learner_by_what_it_does():
    def follow_the_bit(rng, variant):
        bit = Discrete(2)
        return bandit(np.array([[0], [1]]), np.eye(2)[:, None], bit, ends=True, categories=bit)

    made = []

    def make_agent(observations, actions, seed):
        made.append(ts.make_agent("default", observations, actions, seed=seed))
        return made[-1]

    scores = measure(Family(follow_the_bit, 2000).draw(0), 0, make_agent)
    assert made[0].steps == 2000
    assert [made[0].best_action(bit) for bit in (0, 1)] == [0, 1]
    assert scores.frozen == 1
    assert 0.5 < scores.overall < scores.late <= 1
