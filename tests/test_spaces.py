"""Spaces and values as environments really give them, for every agent."""

import enum
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from helpers import TESTS, assert_same_state, drive, small_agent
from plants import Bandit

import twinsense as ts
from twinsense import formats
from twinsense.agents.registry import recipe_for
from twinsense.jit import State
from twinsense.spaces.actions import Actions

COUNTED = [
    Discrete(3, start=-1),
    Discrete(1),
    MultiBinary([2, 3]),
    MultiDiscrete([2, 3], start=[-1, 5]),
    MultiDiscrete([[2, 3], [1, 2]], dtype=np.int8),
    Dict(valve=Discrete(3, start=2), bank=Tuple([MultiBinary(2), Discrete(2)])),
]
BOXES = [
    Box(np.float32([0, 1]), np.float32([0, 2])),
    Box(0, 255, (2, 1), np.uint8),
    Box(-3, 3, (), np.int32),
    Box(-0.1, 0.7, (2,), np.float64),
]
UNBOUNDED = [Box(-np.inf, np.inf, (2,)), Box(0, np.inf, (2,)), Box(0, np.inf, (2,), np.int32)]


def random_reward(observation, action, source):
    return source.normal()


@pytest.mark.parametrize("space", COUNTED, ids=str)
def test_counted_spaces_serve_both_ways(name, space, tmp_path):
    env = Bandit(space, space, random_reward, length=5)
    agent = small_agent(name, env)
    assert len(ts.train(agent, env, 200, seed=0).returns) == 40
    agent.save(tmp_path / "agent")
    loaded = ts.load(tmp_path / "agent")
    assert loaded.observation_space == loaded.action_space == space
    assert space.contains(loaded.predict(space.sample())[0])


@pytest.mark.parametrize("space", BOXES + UNBOUNDED, ids=str)
def test_boxes(name, space):
    actions = space if name == "default" and space in BOXES else Discrete(2)
    env = Bandit(space, actions, random_reward, length=5)
    settings = {}
    if name != "default" and space in UNBOUNDED:
        with pytest.raises(ValueError, match="bounds="):
            small_agent(name, env)
        settings = {"bounds": [-3, 3]}
    agent = small_agent(name, env, **settings)
    ts.train(agent, env, 300, seed=0)
    assert np.isfinite(agent.value(np.full(space.shape, 1e12)))


def test_float32s_largest_is_no_bound():
    with pytest.raises(ValueError, match="sensor 0 is unbounded"):
        ts.make_agent("rbf-q", Box(-3.4e38, 3.4e38, (2,), np.float64), Discrete(2))


def test_blackjack(name):
    env = gym.make("Blackjack-v1")
    assert set(ts.train(small_agent(name, env), env, 500, seed=0).returns) == {-1, 0, 1}


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "disguise",
    [
        lambda o: {"b": o["b"].tolist(), "a": int(o["a"])},
        lambda o: {"a": np.array(o["a"]), "b": read_only(o["b"])},
        lambda o: {"a": o["a"], "b": np.repeat(o["b"], 2).astype(float)[::2]},
    ],
)
def test_the_form_of_an_observation_does_not_matter(name, disguise):
    env = Bandit(Dict(a=Discrete(3), b=Box(-1, 1, (2,))), Discrete(2), random_reward, length=5)
    plain, disguised = small_agent(name, env), small_agent(name, env)
    drive(plain, env, 200)
    drive(disguised, gym.wrappers.TransformObservation(env, disguise, None), 200)
    assert_same_state(plain, disguised)


@pytest.mark.parametrize("form", [int, np.float32, np.array, lambda reward: np.array([reward])])
def test_the_form_of_a_reward_does_not_matter(name, form):
    env = gym.make("twinsense/MountainCar-v0")
    plain, disguised = small_agent(name, env), small_agent(name, env)
    ts.train(plain, env, 200, seed=0)
    history = ts.train(disguised, gym.wrappers.TransformReward(env, form), 200, seed=0)
    assert history.returns.tolist() == [-200]
    assert_same_state(plain, disguised)


def test_shared_buffers_do_not_matter(name):
    class Careless(gym.Wrapper):
        buffer = np.zeros(2, np.float32)

        def step(self, action):
            self.buffer[:], *rest = super().step(action)
            action[:] = 0
            return self.buffer, *rest

    env = Bandit(Box(-1, 1, (2,)), MultiBinary(2), lambda o, a, _: o @ a, length=5)
    careful, careless = small_agent(name, env), small_agent(name, env)
    ts.train(careful, env, 300, seed=0)
    ts.train(careless, Careless(env), 300, seed=0)
    assert_same_state(careful, careless)


@pytest.mark.parametrize("space", [spaces.Text(5), spaces.Graph(Discrete(2), None)], ids=str)
def test_spaces_that_no_agent_serves(name, space):
    for pair in [(space, Discrete(2)), (Discrete(2), Dict(part=space))]:
        with pytest.raises(ValueError, match="no agent can serve"):
            ts.make_agent(name, *pair)


@pytest.mark.parametrize("actions", [Box(-1, 1, (1,)), MultiBinary(9)], ids=str)
def test_q_learning_names_an_agent_that_can(actions):
    with pytest.raises(ValueError, match="'default'"):
        ts.make_agent("sdnn-q", Discrete(2), actions)


def test_an_environment_with_other_spaces_is_refused():
    agent = small_agent("twin-net", gym.make("MountainCar-v0"))
    with pytest.raises(ValueError, match="was made for"):
        ts.train(agent, gym.make("twinsense/Acrobot-v1"), 10)


@pytest.mark.parametrize(
    ("agent", "sensors"), [("rbf-q", 12), ("sdnn-q", 300), ("default", 10**6), ("cacla", 10**6)]
)
def test_a_model_that_is_too_large_is_refused_before_it_is_allocated(agent, sensors):
    space = Box(-1, 1, (sensors,))
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"would need [\d.e+]+ [MGTP]iB.* use"):
        ts.make_agent(agent, space, Discrete(3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * sensors + 10**7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0.9}, "did you mean 'gamma'"),
        ({"gamma": 1.5}, "gamma"),
        ({"gamma": float("nan")}, "gamma"),
        ({"max_bytes": 10}, "max_bytes"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(ts.TwinsenseError, match=message):
        ts.make_agent(name, Discrete(5), Discrete(2), **settings)


@pytest.mark.parametrize(
    "space",
    [*UNBOUNDED, Box(-np.inf, 3, (), np.int64), Box(0, 2**63 - 1, (), np.int64), Box(-3e38, 3e38)],
    ids=str,
)
def test_an_unbounded_action_is_refused(space):
    with pytest.raises(ts.TwinsenseError, match=r"action valve in Box.* unbounded.*Box\(-1, 1"):
        ts.make_agent("default", Discrete(2), Dict(valve=space))


def test_a_run_that_began_with_an_unbounded_action_resumes(cli, monkeypatch):
    command = "train", "plants:Unbounded-v0", "--out", "run", "--steps"
    assert "unbounded" in cli(*command, 10, status=2)
    with monkeypatch.context() as as_in_0_1_0:
        as_in_0_1_0.setattr("twinsense.agents.registry.check_bounded", lambda _: None)
        cli(*command, 10)
    cli(*command, 20, "--resume")
    assert ts.load("run/agent.safetensors").steps == 20


def test_an_unbounded_integer_sensor_stays_so(tmp_path):
    space = Box(5, np.inf, (2,), np.int64)
    ts.make_agent("cacla", space, Discrete(2), bounds=[0, 9]).save(tmp_path / "agent")
    loaded = ts.load(tmp_path / "agent")
    assert loaded.observation_space == space
    assert loaded.observation_space.is_bounded("below")
    assert not loaded.observation_space.bounded_above.any()
    noisy = ts.AddNoise(Bandit(Dict(count=space), Discrete(2), None), 1).observation_space
    assert noisy.high.tolist() == [np.inf, np.inf, 1]


def test_box_actions_of_0_1_0_keep_their_options(tmp_path):
    """That release closed a missing bound itself. The notes have what the agent answered then."""
    path = TESTS / "fixtures" / "format-1" / "unbounded-action.safetensors"
    expected = formats.read_checkpoint(path)[0]["notes"]
    ts.load(path).save(tmp_path / "again")
    for agent in (ts.load(path), ts.load(tmp_path / "again")):
        assert (agent.settings.levels, agent.actions.sizes.tolist()) == (11, [11, 11, 11])
        actions = agent.predict({("tank", 1): [0, 1]}, deterministic=True)[0]
        assert {key: value.tolist() for key, value in actions.items()} == expected


class Side(enum.Enum):
    LEFT, RIGHT = "l", "r"


class Gear(enum.IntEnum):
    LOW, HIGH = 1, 2


@pytest.mark.parametrize(
    "keys", [[("a", 1), ("a", (2, Side.LEFT))], np.arange(2), list(Side), list(Gear)], ids=str
)
def test_any_usual_dict_key_survives_a_save(keys, tmp_path):
    space = Dict([(key, Discrete(2)) for key in keys])
    env = Bandit(space, space, lambda o, a, _: float(a[keys[0]] == o[keys[1]]))
    agent = small_agent("cacla", env)
    agent.save(tmp_path / "agent")
    ts.load(tmp_path / "agent").save(tmp_path / "agent")
    loaded = ts.load(tmp_path / "agent")
    assert loaded.observation_space == loaded.action_space == space
    for each in (agent, loaded):
        ts.train(each, env, 50, seed=0)
    assert_same_state(agent, loaded)


def test_the_order_of_dict_keys_does_not_matter():
    parts = [("a", Discrete(3)), ("b", MultiBinary(2))]
    env = Bandit(Dict(parts), Dict(parts), lambda o, a, _: float(a["a"] == o["a"]))
    reordered = gym.Wrapper(env)
    reordered.observation_space = reordered.action_space = Dict(parts[::-1])
    first, second = small_agent("cacla", env), small_agent("cacla", env)
    ts.train(first, env, 50, seed=0)
    ts.train(second, reordered, 50, seed=0)
    assert_same_state(first, second)


@pytest.mark.parametrize(
    ("space", "levels", "sizes", "values"),
    [
        (Box(0, 1, (), float), 11, [11], np.linspace(0, 1, 11)),
        (Box(0, 1, (), float), 3, [3], [0, 0.5, 1]),
        (Box(-5, 250, (), int), None, [256], range(-5, 251)),
        (Box(-5, 1000, (), int), None, [11], range(-5, 1001)),
        (Box(0, 1000, (), int), 5, [5], [0, 250, 500, 750, 1000]),
        (Box(0, 2, (), int), 5, [3], [0, 1, 2]),
    ],
)
def test_levels(space, levels, sizes, values):
    actions = recipe_for("default")(levels=levels).lay_out(space)
    assert actions.sizes.tolist() == sizes
    every = actions.decode(np.arange(actions.highest[0] + 1)[:, None])
    np.testing.assert_allclose(np.unique(every), values)
    np.testing.assert_allclose([actions.decode(actions.encode(v, "")) for v in values], values)


def test_wide_and_narrow_integers_share_a_box():
    actions = Actions(Box(np.array([0, 0, -9000]), np.array([70_000, 3, 0]), dtype=int))
    assert actions.decode(actions.encode([69_999, 2, -17], "")).tolist() == [69_999, 2, -17]


def arrays_in(state):
    for value in vars(state).values():
        if isinstance(value, State):
            yield from arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield value


@pytest.mark.parametrize(
    ("observations", "actions"),
    [(Box(-1, 1, (4,)), Discrete(3)), (Tuple([Discrete(300), Box(0, 1, (1,))]), MultiBinary(4))],
)
def test_nbytes_is_what_build_allocates(name, observations, actions):
    assert_takes_what_it_promised(ts.make_agent(name, observations, actions))


@pytest.mark.parametrize(
    ("observations", "actions", "settings"),
    [
        (Box(-1, 1, (3,)), Box(-1, 1, (1,)), {}),
        (Box(-1, 1, (3,)), Box(-1, 1, (40,)), {"memory": 256}),
        (Discrete(3000), Tuple([Box(-1, 1, (2,)), Discrete(500)]), {"memory": 256, "hidden": 20}),
        (Box(-1, 1, (500,)), Box(-1, 1, (1,)), {"memory": 256, "hidden": 300}),
    ],
)
def test_nbytes_with_continuous_actions(observations, actions, settings):
    agent = ts.make_agent("default", observations, actions, past=False, **settings)
    assert_takes_what_it_promised(agent)


def assert_takes_what_it_promised(agent):
    """To a tenth, beside a little for scratch space."""
    distinct = {array.ctypes.data: array.nbytes for array in arrays_in(agent.core.learner)}
    promised = agent.settings.nbytes(agent.sensors, agent.actions)
    assert sum(distinct.values()) == pytest.approx(promised, rel=0.1, abs=4096)
