"""The default agent with continuous actions, through what users see of it."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from helpers import assert_same_state, drive, flat
from plants import Bandit

import twinsense as ts
from twinsense import formats, storage

SENSORS = Dict(gear=Discrete(3), place=Box(-1, 1, (2,), np.float64))
MIXED = Dict(
    dose=Box(0, 5000, (1,), int), mode=Discrete(3), pump=MultiBinary(1), valve=Box(-1, 3, (1,))
)
PLACES = np.random.default_rng(1).uniform(-1, 1, (30, 2))
OBSERVATIONS = {"gear": np.arange(30) % 3, "place": PLACES}
ROWS = np.column_stack([OBSERVATIONS["gear"], PLACES])
ONE = {"gear": 1, "place": [0.3, -0.4]}


def default(env, seed=0, **settings):
    settings = {"hidden": 32, "memory": 2048} | settings
    return ts.make_agent("default", env.observation_space, env.action_space, seed, **settings)


def mixed_plant():
    def reward(observation, action, _):
        (x, y), (dose, mode, pump, valve) = observation["place"], flat(MIXED, action)
        misses = abs(valve - 1 - x) + abs(dose / 2000 - 1.25 - y / 2)
        return float(mode == observation["gear"]) + (pump == (x > 0)) - misses

    return Bandit(copy.deepcopy(SENSORS), MIXED, reward)


@pytest.fixture(scope="module")
def veteran():
    ts.train(agent := default(env := mixed_plant()), env, 4000, seed=0)
    return agent


@pytest.fixture
def agent(veteran):
    return copy.deepcopy(veteran)


def columns(actions):
    return np.column_stack(list(actions.values()))


def test_it_learns_a_mixed_action(agent):
    best = agent.predict(OBSERVATIONS, deterministic=True)[0]
    assert best["mode"].tolist() == OBSERVATIONS["gear"].tolist()
    assert np.mean(best["pump"][:, 0] == (PLACES[:, 0] > 0)) > 0.9
    assert np.abs(best["valve"][:, 0] - 1 - PLACES[:, 0]).mean() < 0.15  # of a range of 4
    assert np.abs(best["dose"][:, 0] - 2500 - 1000 * PLACES[:, 1]).mean() < 200


def test_the_best_action_is_smooth(agent):
    """The best valve rises by 2 along this line. Eleven levels would jump by 0.4."""
    line = {"gear": np.ones(1000, int), "place": np.linspace([-1, 0], [1, 0], 1000)}
    valves = agent.predict(line, deterministic=True)[0]["valve"][:, 0]
    assert np.abs(np.diff(valves)).max() < 0.02
    assert np.abs(np.diff(valves)).sum() < 2.5


LIMITS = {"dose": (1999.5, 2600.5), "mode": [1, 0, 1], "pump": None, "valve": (None, 1.1)}
FLAT_LIMITS = {"mask": np.arange(27) != 12, "bounds": ([1999.5, 0, 0, -9], [2600.5, 2, 1, 1.1])}
GUIDE = {"dose": [2100], "mode": 0, "pump": [1], "valve": [0.9]}
STEPPED = slice(11, 16)  # the options of the mode and the pump


def guided(agent):
    observation, _ = (env := mixed_plant()).reset(seed=2)
    for _ in range(100):
        observation, *outcome, _ = env.step(agent.act(observation, guide=GUIDE))
        agent.observe(observation, *outcome)


def without_trials(chances, best):
    """Under a guide, a stored rule is sure of the best action. `act` also makes a few trials."""
    sure, advised = (
        np.hstack([np.eye(3)[each["mode"]], np.eye(2)[np.squeeze(each["pump"])]])
        for each in (best, GUIDE)
    )
    trials = np.sum(chances * (1 - sure) * (1 - advised), axis=1)
    assert 0 < trials.max() <= 0.2 / 4
    return sure


@pytest.mark.parametrize("guidance", ["none", "new", "learned"])
@pytest.mark.parametrize("is_limited", [False, True])
def test_the_stored_rule_is_what_the_kernels_compute(agent, is_limited, guidance, tmp_path):
    mask, stored = (LIMITS, dict(FLAT_LIMITS)) if is_limited else (None, {})
    guide = None
    if guidance != "none":
        guide, stored["guide"] = {key: [GUIDE[key]] * 30 for key in GUIDE}, flat(MIXED, GUIDE)
    if guidance == "learned":
        guided(agent)
    agent.save(tmp_path / "agent")
    answers = formats.compute_policy(tmp_path / "agent", ROWS, **stored)
    best = agent.predict(OBSERVATIONS, deterministic=True, mask=mask, guide=guide)[0]
    assert columns(best) == pytest.approx(answers.actions, abs=1e-5)
    chances = agent.probabilities(OBSERVATIONS, mask, guide=guide)
    if guidance == "learned":
        chances[:, STEPPED] = without_trials(chances[:, STEPPED], best)
    assert chances == pytest.approx(answers.probabilities, abs=1e-4)
    if not is_limited:
        assert agent.value(OBSERVATIONS, guide=guide) == pytest.approx(answers.values, abs=1e-4)
        scores = agent.action_values(OBSERVATIONS, guide=guide)
        assert scores == pytest.approx(answers.scores, abs=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bounds": (np.nan, None)}, "low must be a number"),
        ({"bounds": ([9.2, 0, 0, 0], [9.8, 2, 1, 1])}, "allow no action"),
        ({"guide": [1, 1]}, r"guide must be a number, or \(4,\)"),
    ],
)
def test_the_stored_rule_names_bad_bounds(agent, given, message, tmp_path):
    agent.save(tmp_path / "agent")
    with pytest.raises(ts.DataError, match=message):
        formats.compute_policy(tmp_path / "agent", ROWS, **given)


def test_action_values_are_at_even_marks(agent):
    """Q is known only where it has been tried, so the valve is first swept by hand."""
    observation, _ = (env := mixed_plant()).reset(seed=3)
    for valve in np.random.default_rng(0).uniform(-1, 3, (1000, 1)).astype(np.float32):
        applied = agent.act(observation) | {"valve": valve}
        agent.observe(*env.step(applied)[:4], applied=applied)
        observation, _ = env.reset()
    valves = agent.action_values(ONE)[-11:]
    rewards = 2 - abs(np.linspace(-1, 3, 11) - 1.3)
    assert valves[3:9] == pytest.approx(rewards[3:9], abs=0.35)
    assert valves.argmax() == rewards.argmax()


@pytest.mark.parametrize(
    ("sampler", "mask", "guide"),
    [
        ("act", None, None),
        ("predict", None, None),
        ("predict", LIMITS, None),
        ("predict", None, GUIDE),
    ],
)
def test_probabilities_are_the_frequencies_of_the_nearest_marks(agent, sampler, mask, guide):
    """A stream's noise wanders slowly, so it takes many of its draws."""
    if guide:
        guided(agent)
    if sampler == "act":
        drawn = []
        for _ in range(20_000):
            drawn.append(agent.act(ONE))
            agent.end_episode()
        drawn = np.column_stack([[each[key] for each in drawn] for key in MIXED])
    else:
        many = {key: [ONE[key]] * 3000 for key in ONE}
        guides = guide and {key: [guide[key]] * 3000 for key in guide}
        drawn = columns(agent.predict(many, mask=mask, guide=guides)[0])
    marks = np.rint(np.subtract(drawn, [0, 0, 0, -1]) / [500, 1, 1, 0.4]).astype(int)
    frequencies = np.bincount(np.add(marks, [0, 11, 14, 16]).ravel(), minlength=27) / len(drawn)
    assert frequencies == pytest.approx(agent.probabilities(ONE, mask, guide=guide), abs=0.04)


@pytest.mark.parametrize("steps", [0, 20, 700])
def test_a_save_or_a_copy_goes_on_exactly_from_the_middle_of_a_step(steps, tmp_path):
    env = mixed_plant()
    agent = default(env, memory=256)
    drive(agent, env, steps)
    unit = agent.stream()
    agent.act(ONE, LIMITS)
    unit.act(ONE)
    agent.save(tmp_path / "agent")
    results = []
    for each in (ts.load(tmp_path / "agent"), copy.deepcopy(agent), agent):
        each.observe(ONE, 0.5, False, False, applied=GUIDE)
        each.streams[0].observe(ONE, 0.2, False, False)
        results.append(
            (each, drive(each, env, 250), flat(MIXED, each.streams[0].act(ONE)).tolist())
        )
    for other, *later in results[:2]:
        assert tuple(later) == results[2][1:]
        assert_same_state(other, agent)


def test_questions_never_affect_training(agent):
    def ask(observation):
        agent.predict(OBSERVATIONS, mask=LIMITS)
        agent.best_action(ONE, guide=GUIDE)
        agent.action_values(ONE), agent.probabilities(ONE), agent.relevance
        return observation

    unasked, env = copy.deepcopy(agent), mixed_plant()
    asking = gym.wrappers.TransformObservation(env, ask, None)
    assert drive(agent, asking, 60) == drive(unasked, env, 60)
    assert_same_state(agent, unasked)


@pytest.mark.parametrize("value", [-(2**40), 2**40])
def test_a_damaged_index_is_refused(agent, value, tmp_path):
    agent.save(path := tmp_path / "agent")
    header, arrays = formats.read_checkpoint(path)
    endings = ".inputs", ".in_use", ".used", ".sequels.leads"
    indices = [name for name in arrays if name.endswith(endings)]
    assert len(indices) >= 12
    for name in indices:
        storage.write_checkpoint(path, header, arrays | {name: np.full_like(arrays[name], value)})
        with pytest.raises(ts.CheckpointError):
            ts.load(path)


def test_a_diverged_network_gives_no_action(agent):
    agent.core.policy.actor.last.trailing.fill(np.nan)
    for decide in (agent.act, agent.best_action):
        with pytest.raises(ts.DivergenceError):
            decide(ONE)


def dosing(seed, pay=lambda reward, step: reward, read=lambda flow, step: flow, units=1.0, **more):
    """The right dose is a curve of the flow. Other sensors hum, stick, or read huge numbers.

    Returns the agent, and the mean miss of its best actions as a share of the range.
    """
    source, doses = np.random.default_rng(seed), Box(2e-4 * units, 6e-4 * units, (), np.float64)
    sensors = Box(-np.inf, np.inf, (12,), np.float64)
    agent = ts.make_agent("default", sensors, doses, seed, hidden=32, **more)

    def sense(flow):
        return [*source.normal(size=9), 7.0, 1e300 * source.random(), (9e4 + 50 * flow) * units]

    def miss(flow, dose):
        return abs((dose / units - 2e-4) / 4e-4 - 0.2 - 0.6 * flow**2)

    for step, flow in enumerate(source.uniform(-1, 1, 3000)):
        reading = sense(flow)
        reading[-1] = read(reading[-1], step)
        agent.observe(reading, pay(-miss(flow, agent.act(reading)), step), True, False)
    flows = np.linspace(-1, 1, 21)
    return agent, np.mean([miss(flow, agent.best_action(sense(flow))) for flow in flows])


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1000, 1e-9), (-40, 1e20)])
def test_it_learns_a_curve_in_odd_units_among_useless_sensors(offset, scale):
    """The best constant misses by 0.15."""
    agent, miss = dosing(0, lambda reward, _: scale * (reward + offset))
    assert miss < 0.04
    assert agent.relevance.argmax() == 11


def test_exact_changes_of_the_rewards_and_the_units_change_nothing():
    assert dosing(0)[1] == dosing(0, lambda reward, _: 2.0**-20 * reward, units=2.0**30)[1]


@pytest.mark.parametrize(("when", "wild"), [(0, 1e30), (100, -1e12), (1000, 1e30)])
def test_one_wild_reward_does_no_lasting_harm(when, wild):
    assert dosing(0, lambda reward, step: wild if step == when else reward)[1] < 0.04


@pytest.mark.parametrize(
    "is_faulty",
    [lambda step: step < 20, lambda step: 1000 <= step < 1040, lambda step: step % 100 == 0],
    ids=["at first", "for a spell", "again and again"],
)
def test_sentinel_readings_do_no_lasting_harm(is_faulty):
    assert dosing(0, read=lambda flow, step: -9999 if is_faulty(step) else flow)[1] < 0.04


def test_frequent_sentinels_do_not_squash_a_sensor_that_is_in_use():
    _, miss = dosing(0, read=lambda flow, step: flow if step % 20 else -9999, selective=False)
    assert miss < 0.05


def test_every_value_of_a_wide_integer_can_be_taken():
    agent = ts.make_agent("default", Discrete(1), Box(-5, 295, (), np.int16), seed=0)
    assert set(agent.predict(np.zeros(30_000, int))[0].tolist()) == set(range(-5, 296))


def test_many_units_each_keep_to_their_own_bounds():
    class Limited(gym.Wrapper):
        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": self.bounds}

    def unit(low):
        env = Limited(Bandit(Discrete(1), Box(0, 10, (1,)), lambda o, a, _: float(a[0])))
        env.bounds = (low, low + 1)
        return env

    envs = gym.vector.SyncVectorEnv([lambda: unit(2), lambda: unit(7)])
    returns = ts.train(default(envs.envs[0]), envs, 100, seed=0).returns.reshape(-1, 2)
    assert np.all(np.abs(returns - [2.5, 7.5]) <= 0.5)


def test_the_commands_take_a_continuous_task(cli):
    cli("train", "Pendulum-v1", "--steps", 400, "--noise", 2, "--out", "run")
    cli("train", "Pendulum-v1", "--steps", 600, "--noise", 2, "--out", "run", "--resume")
    assert ts.load("run/agent.safetensors").steps == 600
    assert "relevance" in cli("inspect", "run").lower()
    cli("evaluate", "run", "--episodes", 1)
    assert "Pendulum-v1" in cli("compare", "Pendulum-v1", "--seeds", 2, "--steps", 400, "--jobs", 1)
