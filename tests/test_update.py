"""The default agent's learning rule and its parts, worked by hand."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import twinsense as ts
from twinsense.agents.default.guidance.leash import Leash
from twinsense.agents.default.memory import Memory
from twinsense.agents.default.rewards import Rewards
from twinsense.agents.default.senses.evidence import Correlations
from twinsense.agents.default.tables.knots import Surveyor
from twinsense.agents.default.tables.pace import Pace
from twinsense.agents.default.tables.policy import TablePolicy
from twinsense.agents.default.tables.update import Update
from twinsense.agents.default.tuning import Tuning
from twinsense.agents.heads import Heads
from twinsense.agents.transition import Transition
from twinsense.approximators.pairs import DOUBT, NOVELTY, TASK, Pairs
from twinsense.approximators.pairs.tables import Tables
from twinsense.random import Random


def update_for(options, ordered=False, **constants):
    """On a model that is only its bias, so that outputs are weights."""
    tuning, heads = Tuning(**constants), Heads.of(np.array([options]))
    model = Pairs.of(np.array([0]), 1 + options, 0, 0, np.ones(6))
    leash = Leash.of(heads, np.array([ordered]), model.tables, 1, 0.2, tuning)
    policy = TablePolicy.of(model, leash, tuning)
    return Update.of(policy, Pace(tuning=tuning), np.array([ordered]))


def test_one_update_by_hand():
    update = update_for(2, value_prior=2, floor=0.25, lean=1.0, most_lean=0.5, staleness=0.5)
    policy, weights = update.policy, update.policy.model.weights[0]
    weights[TASK, :3], weights[DOUBT, :3] = [3, 1, 0], [0.25, 0.25, 0.75]
    update.pace.decay = 0.5
    policy.beta = np.log(3)  # so the policy is (3/4, 1/4), and its mean score is 3/4
    update.action.taken[0], update.action.old_chance = 1, 0.5  # half as likely now: staleness 1/2
    later = np.array([4.0, 7.0])
    policy.look(np.zeros(1))

    # td_error = 2.25 + 0.5 x 4 - 3 - (0 - 3/4) = 2
    assert update.regress(TASK, 2.25, 0.5, later) == pytest.approx(2)
    update.apply()
    # The slopes are (0, 1) less the mean of the policy and a uniform one: (-5/8, 5/8).
    gain = (1 - 0.5 * 0.5) / (1 + 2 * 0.5 + (0.5 + 1) * (5 / 8) ** 2)
    learned = gain * 2 * 0.5 * 2
    first = gain * 0.5 * (-5 / 8 * 2 - 0.5 * 1)
    second = gain * 1 * (5 / 8 * 2)
    assert weights[TASK, :3] == pytest.approx([3 + learned, 1 + first, second])
    assert later == pytest.approx([3 + learned, 7])


@pytest.mark.parametrize(("row", "decays"), [(0, True), (-1, False)])
def test_a_keepsake_lets_no_score_decay(row, decays):
    """The action was sure and its outcome just as expected, so decay is all that can happen."""
    learner = ts.make_agent("default", Discrete(1), Discrete(2), seed=0).core.learner
    update, policy, memory = learner.update, learner.policy, learner.memory
    policy.model.weights[0, TASK, 1], policy.beta, update.pace.decay = 1, 1e3, 0.5
    memory.masks[:], memory.chances[:] = True, 1
    policy.look(np.zeros(policy.model.tables.categories.shape))
    learner.recall(row % len(memory.rewards), 0)
    assert update.regress(TASK, 0.0, 0.0, np.zeros(2)) == pytest.approx(0)
    assert (update.change[TASK, 1] < -1e-6) == decays


@pytest.mark.parametrize(
    ("doubt", "error", "shortfall", "boredom"),
    [(0.1, 5.0, 1.0, 1 / 2), (0.3, 0.4, 1.0, 1 / 5), (0.3, 0.4, 0.25, 1 / 10)],
)
def test_it_is_bored_by_what_is_familiar_or_by_a_rut(doubt, error, shortfall, boredom):
    pace = Pace(doubt=doubt, error=error, stake=0.5, highest_stake=2.0, tuning=Tuning(floor=0.1))
    pace.note_boredom(shortfall)
    assert pace.boredom == pytest.approx(boredom)


def test_the_hidden_units_serve_the_scores_and_not_the_value():
    agent = ts.make_agent("default", Box(0, 1, (3,)), Discrete(2), seed=0, selective=False)
    for reading in np.random.default_rng(0).random((1000, 3)):
        agent.observe(reading, agent.act(reading) * np.prod(reading - 0.5), True, False)
    moved = agent.core.policy.model.hidden.outward[:, :3].any(axis=0)
    assert moved.tolist() == [False, True, True]


@pytest.mark.parametrize(("doubt", "care"), [(0.0, 0.01), (0.5, 1 / 16), (1.0, 1.0)])
def test_rare_rewards_slow_the_value_as_much_as_the_scores_unless_the_state_is_new(doubt, care):
    update = update_for(2, value_prior=8)
    update.pace.evenness, update.policy.model.outputs[DOUBT, 0] = 0.1, doubt
    assert update.priors(TASK) == pytest.approx((8 * care, care))


def test_in_a_predictable_life_an_unusual_actions_score_takes_the_values_step():
    update = update_for(2, value_prior=8)
    update.pace.certainty, update.action.chance = 0.5, 0.25
    assert update.priors(TASK) == pytest.approx((8 - 3, 1 + 3))  # 3 = 8 x 0.5 x (1 - 0.25)
    update.action.chance = 1.0
    assert update.priors(TASK) == pytest.approx((8, 1))


@pytest.mark.parametrize(
    ("error", "changing", "smoothness", "clarity", "decay", "certainty"),
    [
        (2.0, 1.0, 0.0, 0.2, 0.0, 0.0),  # mere noise: only the floor is left
        (2.0, 1.0, 1.0, 1.0, 1.0, 0.0),  # rewards that follow the state
        (1.6, 1.0, 0.0, 0.4**0.5, 0.36, 0.0),  # 0.8 of them is unexplained: 1 - 0.8^2 = 0.36
        (0.5, 0.0, 0.0, 1.0, 0.0, 0.75),  # a maze
        (3.0, 0.0, 0.0, 1.0, 0.0, 0.0),  # a slippery one
    ],
)
def test_steps_suit_what_is_luck(error, changing, smoothness, clarity, decay, certainty):
    update = update_for(2, floor=0.04, decay=1.0)
    pace, rewards = update.pace, Rewards.of(0.99, True, update.tuning)
    pace.doubt, pace.long_stake, pace.long_error, pace.long_square = 0.0, 2.0, error, error**2
    rewards.changing, rewards.smoothness = changing, smoothness
    pace.set_steps(update.policy, rewards)
    assert (pace.clarity, pace.decay, pace.certainty) == pytest.approx((clarity, decay, certainty))


@pytest.mark.parametrize(("square", "power"), [(100, 1), (50, 1 / 16), (400, 1 / 4)])
def test_rare_rewards_shrink_the_steps_if_they_account_for_the_errors(square, power):
    """In the second case half of their variance is explained. In the third, errors dwarf it."""
    pace = update_for(2, evenness=1.0).pace
    pace.steps, pace.spread, pace.variance, pace.long_square = 10**5, 1.0, 100.0, square
    pace.brace(1.0)
    assert pace.evenness == pytest.approx(0.01**power, rel=1e-3)


@pytest.mark.parametrize(
    ("reward", "terminated", "luck"), [(5.0, False, 4.0), (-3.0, True, -4.0), (5.0, True, 0.4)]
)
def test_a_prize_at_a_rare_ending_is_hardly_luck(reward, terminated, luck):
    rewards = Rewards.of(0.99, True, Tuning())
    rewards.low, rewards.high, rewards.mean, rewards.ending = -10, 10, 1, 0.1
    assert rewards.possible_luck(reward, terminated) == pytest.approx(luck)


def test_the_steps_shrink_before_the_first_rare_reward_is_learned_from():
    """One of 1,000 in 1,000 steps has a spread of 1 and a variance of 1,000."""
    pace = update_for(2, evenness=20.0).pace
    pace.steps = 999
    pace.brace(-1000.0)
    assert pace.evenness == pytest.approx(20 / 1000)


@pytest.mark.parametrize(
    ("plane", "crowd", "slope"),
    [(TASK, 1, 0.1), (TASK, 2, 0.1), (TASK, 5, 0.04), (NOVELTY, 5, 0.2)],
)
def test_a_sure_policy_still_has_a_slope_at_its_favourite(plane, crowd, slope):
    update = update_for(2, lean=0.4)
    update.probabilities[0], update.crowd = 1, crowd
    update.aim(plane)
    assert update.slopes == pytest.approx([slope, -slope])


def test_a_levels_lesson_reaches_its_neighbours():
    update = update_for(5, ordered=True, neighbourliness=0.4, lean=0)
    update.probabilities[0], update.action.taken[0] = 1, 3
    update.aim(TASK)
    levels = np.arange(5)
    correlations = np.exp(-abs(levels[:, None] - levels) / (0.4 * 5))
    assert update.slopes == pytest.approx(correlations @ [-1, 0, 0, 1, 0])


def believed_range(rewards_at, steps=1000):
    rewards = Rewards.of(0.99, True, Tuning(leap=10))
    for step in range(steps):
        rewards.judge(rewards_at.get(step, float(step % 2)), False, step)
    return rewards.low, rewards.high


@pytest.mark.parametrize(
    ("rewards_at", "expected"),
    [
        ({}, (0, 1)),
        ({500: 5.0}, (0, 5)),
        ({0: 1e9}, (0, 11)),
        ({500: -1e9}, (-10, 1)),
        (dict.fromkeys(range(500, 530), -1e9), (-10, 1)),  # one fault, however long
        ({200: -5000.0, 700: -4000.0}, (-5000, 1)),
    ],
)
def test_a_reward_counts_in_full_once_it_has_recurred(rewards_at, expected):
    assert believed_range(rewards_at) == expected


def test_the_first_terminations_prize_is_believed_until_the_next():
    rewards = Rewards.of(0.99, True, Tuning(leap=10))
    for step in range(500):
        rewards.judge(float(step % 2), False, step)
    rewards.judge(1000.0, True, 500)
    assert rewards.high == 1000
    rewards.judge(1.0, True, 700)
    assert rewards.high == 11


def remembered(readings, rows=4096, novelty=None):
    heads = Heads.of(np.array([2]))
    memory, random = (
        Memory.of(rows, np.array([0]), heads),
        Random.drawn_from(np.random.default_rng(0)),
    )
    step = Transition.of(1, update_for(2).policy)
    for number, reading in enumerate(readings):
        step.readings[0], step.number = reading, number
        row = memory.record(step, random)
        memory.novelty[row] = novelty(reading) if novelty else 0
    return memory


def knots_for(readings):
    tables = Tables.of(np.array([0]), 0)
    Surveyor.of().start(tables, remembered(readings), 0, readings[-1])
    return tables.knots[0], tables.resting[0]


def test_knots_lie_evenly_where_there_are_readings():
    usual = np.random.default_rng(0).uniform(50, 66, 2000)
    knots, resting = knots_for(usual)
    assert knots == pytest.approx(np.arange(50, 67), abs=0.3)
    assert np.isnan(resting)
    knots, _ = knots_for(np.where(np.arange(2000) % 20 == 19, -9999, usual))
    assert knots[0] == -9999
    assert np.diff(knots[knots > 0]).max() < 1.6
    assert set(knots_for(np.arange(2000) % 9.0)[0]) == set(range(9))


@pytest.mark.parametrize("usual", [0.0, 7.0])
def test_a_flag_rests_at_its_usual_reading(usual):
    raised = np.random.default_rng(0).random(2000) < 0.05
    assert knots_for(np.where(raised, 3.0, usual))[1] == usual


def test_memory_keeps_what_is_novel_through_a_long_spell_of_the_same():
    readings = [*range(1, 33), *[0] * 5000]
    memory = remembered(readings, rows=256, novelty=lambda reading: 0.5 if reading else 0.01)
    assert set(memory.readings[:, 0]) == set(range(33))
    assert not memory.readings[: memory.ring].any()


def test_the_test_of_correlation_is_not_fooled_by_drift():
    source, decay = np.random.default_rng(0), 0.7 ** np.arange(30)
    drifts = np.float32([np.convolve(source.normal(size=4125), decay, "valid") for _ in range(401)])
    series, others = drifts[0], drifts[1:].T.copy()
    others[:, 0] += 0.3 * series
    evidence = Correlations.of(1, 1, 400)
    for start in range(0, 4096, 16):
        evidence.add(0, others[start : start + 16], series[start : start + 16, None].copy())
    related, *unrelated = (evidence.chi_squared(0, 0, sensor) for sensor in range(400))
    assert np.mean(unrelated) == pytest.approx(1, abs=0.25)  # a plain correlation would give 2.9
    assert related > 16


def test_the_applied_action_gets_credit():
    """The reward depends on the applied action alone, and that not at all on the proposal."""
    agent = ts.make_agent("default", Discrete(2), Discrete(3), seed=0)
    for step in range(4000):
        state, overridden = step % 2, step % 4 < 2
        agent.act(state)
        agent.observe(0, 1.0 * overridden, True, False, applied=1 + state if overridden else 0)
    assert agent.predict([0, 1], deterministic=True)[0].tolist() == [1, 2]


def test_the_proposed_action_gets_credit_too():
    """Asking for 2 gets 0 applied, gently. Asking for 0 outright is costly."""
    agent = ts.make_agent("default", Box(0, 1, (1,)), Discrete(3), seed=0)
    for _ in range(3000):
        proposed = agent.act([0.5])
        agent.observe([0.5], [-3.0, 0.0, 1.0][proposed], True, False, applied=proposed % 2)
    assert agent.action_values([0.5])[2] > agent.action_values([0.5])[1] + 0.5
