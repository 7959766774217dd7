"""What the default agent admits of the past, and what it does not."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformObservation
from helpers import small_agent
from plants import Puck

import twinsense as ts
from twinsense.agents.default.senses.evidence import Standardiser
from twinsense.agents.default.senses.influence import Influence
from twinsense.agents.heads import Heads
from twinsense.formats.past import MOST_SLOTS


class Scripted(gym.Env):
    """`script(rng)` yields observations and rewards, and is sent the actions."""

    def __init__(self, script, observations, actions):
        self.script, self.observation_space, self.action_space = script, observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = self.script(self.np_random)
        return next(self.steps)[0], {}

    def step(self, action):
        try:
            return *self.steps.send(action), False, False, {}
        except StopIteration as end:
            return *end.value, True, False, {}


def quantities(count):
    return Box(-np.inf, np.inf, (count,), np.float64)


def cards(rng):
    """Name the card before last."""
    seen, reward = [0, 0], 0.0
    while True:
        seen = [*seen[-2:], rng.integers(3)]
        reward = float((yield seen[-1], reward) == seen[0])


def corridor(rng):
    """A lamp shows at the start which door pays at the end."""
    door = rng.integers(2)
    for place in range(12):
        action = yield np.array([(2 * door - 1) * (place == 0), place]), 0.0
    return np.zeros(2), float(action == door)


def orders(rng):
    """An order flashes up now and then, and stands until the next."""
    order, reward = 0, 0.0
    while True:
        flashes = rng.random() < 0.05
        order = rng.integers(3) if flashes else order
        reward = float((yield np.array([40.0 + flashes * (1 + order)]), reward) == order)


def pipe(rng):
    """The valve's effect arrives five steps late."""
    level, flows = 0.0, [0] * 5
    while True:
        flows.append((yield np.array([level]), -abs(level)) - 1)
        level = 0.9 * level + flows.pop(0) + rng.normal(0, 0.3)


def loaded(rng):
    """Sensor 18 is a load on the level, and the other 40 drift as it does."""
    level, others = 0.0, rng.normal(size=41)
    while True:
        action = yield np.append(level, others), 0.0
        level = 0.7 * level + action - 1 + 0.3 * others[17]
        others = 0.98 * others + 0.2 * rng.normal(size=41)


def trained(env, steps, seed=0, **settings):
    agent = ts.make_agent("default", env.observation_space, env.action_space, seed=seed, **settings)
    ts.train(agent, env, steps, seed=seed)
    return agent


def mean_reward(agent, env):
    return ts.evaluate(agent, gym.wrappers.TimeLimit(env, 500), 2, seed=9).returns.mean() / 500


@pytest.mark.parametrize(
    ("script", "observations", "words"),
    [
        (cards, Discrete(3), "sensor 0, 2 steps ago"),
        (orders, quantities(1), "sensor 0, last unusual reading"),
    ],
)
def test_it_remembers_what_the_reward_depends_on(script, observations, words):
    env = Scripted(script, observations, Discrete(3))
    agent = trained(env, 8000)
    assert words in agent.past
    assert mean_reward(agent, env) > 0.85  # a guess gets a third


def test_it_remembers_a_cue_through_an_episode():
    env = Scripted(corridor, quantities(2), Discrete(2))
    assert ts.evaluate(trained(env, 12_000), env, 40, seed=9).returns.mean() == 1


def test_it_finds_a_dead_time():
    assert "action 0, 5 steps ago" in trained(Scripted(pipe, quantities(1), Discrete(3)), 3000).past


@pytest.mark.parametrize(("unit", "zero"), [(1.0, 0.0), (-1e-6, 1.0), (1e5, 3e9)])
def test_it_makes_up_for_a_missing_speed_in_any_units(unit, zero):
    env = TransformObservation(Puck(), lambda place: zero + unit * place, quantities(1))
    mindful, blind = (trained(env, 5000, past=past) for past in (True, False))
    assert "sensor 0, change over 1 step" in mindful.past
    assert blind.past == {}
    mindful, blind = (ts.evaluate(each, env, seed=9).returns.mean() for each in (mindful, blind))
    assert mindful > blind / 2  # both are negative


def test_it_does_so_through_faults_and_among_useless_sensors():
    rng = np.random.default_rng(0)
    faulty = TransformObservation(
        Puck(), lambda place: np.where(rng.random() < 0.01, -9999, place), quantities(1)
    )
    for env in (faulty, ts.AddNoise(Puck(), 20, 0.9)):
        assert any(words.startswith("sensor 0, change") for words in trained(env, 6000).past)


def test_it_finds_a_load_by_its_effect_on_another_sensor():
    """No reward tells of it."""
    env = Scripted(loaded, quantities(42), Discrete(3))
    for past in (True, False):
        admissions = trained(env, 2000, past=past).core.learner.selector.admissions
        assert (admissions[18] > 0) == past


@pytest.mark.parametrize(
    "name",
    ["twinsense/Acrobot-v1", "twinsense/CartPole-v1", "twinsense/MountainCar-v0", "FrozenLake-v1"],
)
def test_it_admits_nothing_where_the_present_tells_the_state(name):
    for seed in range(3):
        selector = trained(gym.make(name), 12_000, seed).core.learner.selector
        assert selector.inquirer.inquiries >= 3
        assert not selector.inquirer.slots.terms.any()


def test_a_new_slot_is_filled_in_along_each_streams_episodes():
    agent = small_agent("default", Puck(), memory=2048)
    envs, streams, rows = [Puck(), Puck()], [agent, agent.stream()], []
    seen = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    before = list(seen)
    while not agent.core.learner.selector.admissions[1]:
        unit = agent.steps % 2
        following, reward, _, over, _ = envs[unit].step(streams[unit].act(seen[unit]))
        streams[unit].observe(following, reward, False, over)
        rows.append([*(seen[unit] - before[unit]), *(following - seen[unit])])
        before[unit], seen[unit] = [envs[unit].reset()[0]] * 2 if over else (seen[unit], following)
    assert list(agent.past) == ["sensor 0, change over 1 step"]
    memory, count = agent.core.learner.memory, len(rows) - 2
    filled = np.column_stack([memory.readings[:count, 1], memory.next_readings[:count, 1]])
    np.testing.assert_array_equal(filled, rows[:count])


def test_a_slot_that_has_no_influence_is_freed():
    def intruded(rng):
        """Later, a glider with a hidden speed starts to move. It matters to nothing."""
        place, speed, reward = 0.0, 0.0, 0.0
        for step in itertools.count():
            sign = rng.choice([-1, 1])
            reward = float((yield np.array([sign, place]), reward) == (sign > 0))
            speed = 0.9 * speed - 0.05 * place + sign * (step > 3000)
            place += speed

    agent = trained(Scripted(intruded, quantities(2), Discrete(2)), 20_000)
    selector = agent.core.learner.selector
    assert selector.admissions[-MOST_SLOTS:].sum() > selector.inquirer.slots.held()


def test_ripples_in_a_flat_value_are_no_relevance():
    influence = Influence.of(2, Heads.of(np.array([2])))
    influence.on_choice[:] = 0.5**2, 0
    for ripple, share in ((0.005, 0.01), (3, 1)):
        influence.on_value[:] = 0, ripple**2
        influence.compare(0.0)
        assert influence.shares == pytest.approx([1, share])


def test_a_sensor_with_many_faults_is_still_admitted():
    rng, env = np.random.default_rng(0), ts.AddNoise(gym.make("twinsense/MountainCar-v0"), 2)
    faulty = TransformObservation(
        env, lambda seen: np.where(rng.random(4) < 0.05, -9999, seen), quantities(4)
    )
    assert trained(faulty, 3000).core.learner.selector.admissions[1]


@pytest.mark.parametrize("wild_at", [0, 1, 500])
def test_a_wild_first_change_is_soon_forgotten(wild_at):
    values = np.append(np.full(wild_at, 20.0), np.random.default_rng(0).normal(20, 1, 2000))
    values[wild_at], scales = -9999, Standardiser.of(1)
    for count, value in enumerate(values, 1):
        scales.note(np.array([value]), 1 / min(count, 1024))
    assert scales.means[0] == pytest.approx(20, abs=0.5)
    assert scales.deviations[0] == pytest.approx(np.sqrt(2 / np.pi), rel=0.3)


def test_rounding_does_not_pass_for_a_series_usual_change():
    scales = Standardiser.of(1)
    for count, value in enumerate([0, 0.3, 0.1 + 0.2, *[0, 0.3] * 10], 1):
        scales.note(np.array([value]), 1 / count)
    assert scales.deviations[0] == pytest.approx(0.15, rel=0.3)
