"""The yardstick's optima, random scores and regrets, against plain simulation and hand sums."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import data_equivalence

import twinsense as ts
from benchmarks.yardstick import DRAWS, HELD_OUT, TUNING, Family, measure
from benchmarks.yardstick.contextual import Bandit, bandit
from benchmarks.yardstick.linear import Plant
from benchmarks.yardstick.tabular import END, tabulate
from twinsense.spaces.actions import Actions

FAMILIES = {family.name: family for family in TUNING}
SAMPLE = [("stock", 1), ("kiln", 0), ("balance", 0), ("set-point", 1), ("switches", 1)]


def best_choices(rules):
    if isinstance(rules, Plant):
        wanted = -rules.gain @ rules.readings
        return np.abs(rules.levels - wanted[:, None]).argmin(axis=1)
    if isinstance(rules, Bandit):
        return rules.regrets[rules.context].argmin(axis=1)
    return np.array(np.unravel_index(rules.regrets[rules.clock, rules.state].argmin(), rules.sizes))


def simulated_scores(task, choose, steps=40_000):
    """A policy's score by the rewards that it is paid, and by its regrets."""
    problem, disguise, env = task.problem, task.disguise, task.make_env().unwrapped
    dynamics, paid, regret, episodes, taken = env.dynamics, 0.0, 0.0, 0, 0
    while taken < steps:
        env.reset(seed=None if taken else 0)
        episodes += 1
        for _ in range(problem.horizon or steps):
            reward, terminated = dynamics.step(choose(dynamics.rules))
            paid += reward / disguise.scale - disguise.offset
            regret, taken = regret + dynamics.rules.regret, taken + 1
            if terminated:
                break
    count = episodes if problem.horizon else taken
    return (paid / count - problem.random) / problem.gap, 1 - regret / count / problem.gap


@pytest.mark.parametrize(("name", "draw"), SAMPLE)
def test_the_best_policy_scores_one_and_a_random_one_zero(name, draw):
    task, rng = FAMILIES[name].draw(draw), np.random.default_rng(0)
    sizes = Actions(task.problem.actions).sizes
    assert simulated_scores(task, best_choices) == pytest.approx((1, 1), abs=0.04)
    scores = simulated_scores(task, lambda _: (rng.random(len(sizes)) * sizes).astype(int))
    assert scores == pytest.approx((0, 0), abs=0.06)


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


@pytest.mark.parametrize("family", TUNING + HELD_OUT, ids=lambda family: family.name)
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
