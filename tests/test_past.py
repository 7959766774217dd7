"""What a slot computes, whose past it reads, and that it survives a save."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import assert_same_state, drive, small_agent, state_of
from plants import Puck

import twinsense as ts
from twinsense.formats import compute_policy, read_policy
from twinsense.formats.past import Slot

READINGS = [5.0, 0.0, 7.0, 0.0, 0.0, 3.0]
ACTIONS = [2, 0, 1, 2, 2, 0]  # of three, so their shares are halves


def slot_of(**fields):
    usual = {"reading": 1, "sensor": 0, "head": None, "stages": 1, "rate": 1.0}
    return Slot(**usual | {"start": None, "skipped": None, "relative": False} | fields)


def assign(agent, slot):
    slots = agent.port.slots
    place = slots.claim(slots.width + slot.head if slot.sensor is None else slot.sensor)
    slots.stages[place], slots.rates[place] = slot.stages, slot.rate
    slots.starts[place], slots.skipped[place] = np.array([slot.start, slot.skipped], float)
    slots.relative[place] = slot.relative


OF_THE_ACTION = {"sensor": None, "head": 0, "start": 0.25}
CASES = {
    "level, 2 steps ago": ({"stages": 2}, [5, 5, 5, 0, 7, 0]),
    "level, change over 1 step": ({"relative": True}, [0, -5, 7, -7, 0, 3]),
    "level, average over 2 steps": ({"rate": 0.5}, [5, 5, 2.5, 4.75, 2.375, 1.1875]),
    "level, average around 4 steps ago": (
        {"rate": 0.5, "stages": 2},
        [5, 5, 5, 3.75, 4.25, 3.3125],
    ),
    "level, at the episode's start": ({"rate": 0.0}, [5] * 6),
    "level, change since the episode's start": (
        {"rate": 0.0, "relative": True},
        [0, -5, 2, -5, -5, -2],
    ),
    "level, last unusual reading": ({"skipped": 0.0}, [5, 5, 5, 7, 7, 7]),
    "valve, 1 step ago": (OF_THE_ACTION, [0.25, 1, 0, 0.5, 1, 1]),
}


@pytest.mark.parametrize("words", CASES)
def test_a_slot_computes_what_its_name_says(words):
    fields, expected = CASES[words]
    slot = slot_of(**fields)
    assert slot.in_words(["level"], ["valve"]) == words
    agent = ts.make_agent("default", Box(-9, 9, (1,)), Discrete(3), memory=256)
    assign(agent, slot)
    assert agent.port.slots.stored()[0].equals(slot)

    line, stated = slot.begin(READINGS), []
    for reading, action, following in zip(READINGS, ACTIONS, [*READINGS[1:], 0], strict=True):
        stated.append(slot.read(line, [reading]))
        line = slot.advance(line, [reading], [action / 2])
        agent.act([reading])
        agent.observe([following], 0.0, False, False, applied=action)
    assert stated == expected
    assert agent.core.learner.memory.readings[:6, 1].tolist() == expected


def test_a_refused_batch_moves_no_past_on():
    agent = ts.make_agent("default", Box(-9, 9, (1,)), Discrete(3), memory=256)
    assign(agent, slot_of(stages=2))
    twin, good = copy.deepcopy(agent), np.array([[1.0], [2.0]])
    with pytest.raises(ts.DataError):
        agent.predict(np.array([[5.0], [np.nan]]), deterministic=True)
    states = [each.predict(good, deterministic=True)[1] for each in (agent, twin)]
    np.testing.assert_array_equal(*states)


def test_each_stream_keeps_its_past_through_a_jump_but_not_past_an_ending():
    agent = ts.make_agent("default", Box(-99, 99, (1,)), Discrete(2), memory=256)
    assign(agent, slot_of())
    unit = agent.stream()

    def lagged(stream, reading, terminated=False):
        stream.act([reading])
        stream.observe([-1], 0.0, terminated, False)
        return agent.core.learner.memory.readings[agent.steps - 1, 1]

    assert [lagged(agent, 1), lagged(unit, 10), lagged(agent, 2), lagged(unit, 20)] == [
        1,
        10,
        1,
        10,
    ]
    unit.end_episode()
    assert [lagged(agent, 3, terminated=True), lagged(unit, 30), lagged(agent, 4)] == [2, 30, 4]


@pytest.fixture(scope="module", params=["tables", "networks"])
def trained(request):
    env = Puck(continuous=request.param == "networks")
    agent = small_agent("default", env, memory=4096)
    ts.train(agent, env, 4000, seed=0)
    assert agent.past
    return agent, env


@pytest.fixture
def agent(trained):
    return copy.deepcopy(trained[0])


@pytest.fixture
def env(trained):
    return copy.deepcopy(trained[1])


def play(decide, env, seed=5):
    """One episode's observations, flat actions and return."""
    (observation, _), over, rows, total = env.reset(seed=seed), False, [], 0.0
    while not over:
        action = decide(observation)
        rows.append([*observation, *np.ravel(action)])
        observation, reward, _, over, _ = env.step(action)
        total += reward
    return *np.hsplit(np.array(rows), [1]), total


def test_a_loop_of_questions_gets_the_controller_that_evaluate_does(agent, env):
    *_, by_best_action = play(agent.best_action, env)
    assert ts.evaluate(agent, env, 1, seed=5).returns[0] == by_best_action
    for decide in (
        lambda seen: agent.predict(seen, deterministic=True)[0],
        lambda seen: agent.predict([seen], deterministic=True)[0][0],
    ):
        agent.end_episode()
        assert play(decide, env)[2] == by_best_action

    def forgetful(seen):
        agent.end_episode()
        return agent.best_action(seen)

    assert play(forgetful, env)[2] < 2 * by_best_action  # returns are negative


def test_predict_carries_a_state_for_each_row(agent, env):
    seen, expected, _ = play(agent.best_action, env)
    state, rows = None, []
    for step in range(20):  # the second row begins the same episode again after five steps
        batch, starts = [seen[step], seen[step % 5]], [step == 0, step % 5 == 0]
        before = copy.deepcopy(state)
        actions, following = agent.predict(batch, state, np.array(starts), deterministic=True)
        np.testing.assert_equal(state, before)
        agent.predict(batch[::-1])  # has no effect on a loop that keeps its own state
        state, rows = following, [*rows, actions.ravel()]
    np.testing.assert_array_equal(
        rows, np.column_stack([expected[:20], np.tile(expected[:5], (4, 1))])
    )
    for wrong in (state, "junk", {}):
        with pytest.raises(ts.DataError, match="state is not what predict returned for 3"):
            agent.predict(seen[:3], wrong)
    with pytest.raises(ts.DataError, match="episode_start needs a flag for each of 3"):
        agent.predict(seen[:3], None, [True, False])


def test_questions_go_on_from_training_and_do_not_affect_it(agent, env):
    twin, (observation, _) = copy.deepcopy(agent), env.reset(seed=1)
    for _ in range(30):
        value = agent.value(observation)
        assert agent.value(observation) == value == twin.value(observation)
        assert agent.best_action(observation) == copy.deepcopy(twin).best_action(observation)
        agent.predict(observation), ts.evaluate(agent, copy.deepcopy(env), 1)
        action, _ = agent.act(observation), twin.act(observation)
        observation, *outcome, _ = env.step(action)
        agent.observe(observation, *outcome), twin.observe(observation, *outcome)
    assert_same_state(agent, twin)
    assert agent.value(observation) != agent.value([observation])[0]  # which begins an episode


def test_the_stored_policy_states_what_it_does_along_an_episode(agent, env, tmp_path):
    values = []

    def decide(seen):
        values.append(agent.value(seen))
        return agent.best_action(seen)

    seen, actions, _ = play(decide, env)
    agent.save(path := tmp_path / "agent")
    assert len(read_policy(path).past) == len(agent.past)
    twice, starts = np.vstack([seen, seen]), np.arange(2 * len(seen)) == len(seen)
    answers = compute_policy(path, twice, episode_start=starts)
    np.testing.assert_allclose(answers.actions, np.vstack([actions, actions]), atol=1e-4)
    np.testing.assert_allclose(answers.values, 2 * values, atol=1e-3 * np.ptp(values))
    np.testing.assert_allclose(compute_policy(path, seen).values, agent.value(seen), rtol=1e-3)


def test_a_save_at_any_stage_of_an_inquiry_resumes_exactly(tmp_path):
    env = Puck()
    straight, saved = (small_agent("default", env, memory=2048) for _ in range(2))
    drive(straight, env, 700)
    stages, (observation, _) = set(), env.reset(seed=0)
    for step in range(700):
        action, inquirer = saved.act(observation), saved.core.learner.selector.inquirer
        if step > 500 and (step % 11 == 0 or inquirer.backfill.slot >= 0):
            stages.add(
                (inquirer.is_inquiring, inquirer.inquiry.is_solved, inquirer.backfill.slot >= 0)
            )
            saved.save(tmp_path / "agent")
            saved = ts.load(tmp_path / "agent")
        observation, reward, terminated, truncated, _ = env.step(action)
        saved.observe(observation, reward, terminated, truncated)
        observation = env.reset()[0] if truncated else observation
    assert stages >= {(True, False, False), (True, True, False), (False, True, True)}
    assert_same_state(saved, straight)


def test_the_drivers_agree_and_evaluate_each_episode_afresh():
    env, states = gym.make("twinsense/CartPole-v1"), []
    for each in (env, gym.Wrapper(env)):  # compiled, then in Python
        agent = small_agent("default", env)
        assign(agent, slot_of(sensor=2, relative=True, rate=0.25))
        learner = agent.core.learner
        learner.selector.admit(learner.memory, 4, np.zeros(20), agent.core.random)
        ts.train(agent, each, 600, seed=0)
        states.append(state_of(agent) | {"returns": ts.evaluate(agent, each, 6, seed=1).returns})
    assert_same_state(*states)


def test_a_vector_evaluation_begins_each_round_afresh(agent, env):
    class Same(gym.Wrapper):
        def reset(self, **_):
            return self.env.reset(seed=5)

    alone = ts.evaluate(agent, Same(env), 3).returns
    units = gym.vector.SyncVectorEnv([lambda: Same(copy.deepcopy(env))] * 2)
    assert {*alone, *ts.evaluate(agent, units, 4).returns} == {alone[0]}


def test_inspect_names_the_past_in_words(agent, cli, tmp_path):
    agent.sensor_names = ["place"]
    agent.save(tmp_path / "agent")
    assert "place, change over 1 step" in cli("inspect", tmp_path / "agent")
    assert agent.relevance.shape == (1,)
    assert agent.relevance[0] >= agent.past["place, change over 1 step"] > 0
