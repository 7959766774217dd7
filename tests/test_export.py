"""An exported policy does what the agent does, in every language."""

import copy
import dataclasses
import functools
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from controllers import LOADERS, STRICT, C, need
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from helpers import flat, small_agent
from plants import Bandit

import twinsense as ts
from twinsense.agents.saving import stored_policy
from twinsense.exporting.lowering import lower
from twinsense.exporting.program import DOUBLE
from twinsense.formats.past import Slot

every_language = pytest.mark.parametrize("suffix", LOADERS)
STEPS = {".c": 10_000, ".onnx": 3000, ".st": 200}  # benchmarks/export.py runs 10,000 of each
NAMES = ["flow */ (* // {x}", "END_VAR", "end var", "温度??/", "mode\n"]
SENSORS = Tuple([Box(-2, 2, (4,), np.float64), Discrete(3, start=1)])
STEPPED = Tuple([MultiBinary(1), Discrete(3, start=-1), Box(0, 10, (1,), np.float64)])
SMOOTH = Tuple([Box(-1, 3, (1,), np.float64), Discrete(2), Box(0, 5000, (1,), np.int32)])


class Echo(gym.Env):
    """Each head should follow a sensor, the first as it read a step ago. Actions move them."""

    observation_space = SENSORS

    def __init__(self, actions):
        self.action_space = actions
        stored = small_agent("default", self, levels=5).actions.stored()
        self.low, self.width = stored.low, stored.high - stored.low

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.before, self.readings, self.mode = 0, 0.0, np.zeros(4), 1
        return (self.readings, self.mode), {}

    def step(self, action):
        shares = (flat(self.action_space, action) - self.low) / self.width
        wanted = [self.before > 0, (self.mode - 1) / 2, 0.5 + self.readings[1] / 4]
        reward = -np.abs(shares - wanted).sum()
        self.time, self.before = self.time + 1, self.readings[0]
        self.readings = self.np_random.uniform(-1.5, 1.5, 4) + np.array([0, shares[2] / 2, 0, 0])
        self.mode = int(self.np_random.integers(1, 4))
        return (self.readings, self.mode), reward, False, self.time == 50, {}


def nested(space, action):
    parts = zip(space, action, strict=True)
    return tuple(np.full(part.shape, value, part.dtype)[()] for part, value in parts)


def middling(space, observation):
    """A controller that leaves room for improvement."""
    (first, second, *_), mode = observation
    if space is STEPPED:
        return nested(space, [first > 0, mode % 2, 2.5 * round(2 + second)])
    return nested(space, [1 + first / 2, mode % 2, 2000 + 400 * abs(second)])


def logged(env, steps=1500):
    source, rows = np.random.default_rng(0), []
    observation, _ = env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(steps):
        usual = source.random() < 0.9
        action = middling(env.action_space, observation) if usual else env.action_space.sample()
        following, reward, *_ = env.step(action)
        rows.append((flat(SENSORS, observation), flat(env.action_space, action), reward))
        observation = following
    return ts.Log(*map(np.array, zip(*rows, strict=True)))


@functools.cache
def trained(kind):
    """A learner, then what it starts from, if anything."""
    learner, _, start = kind.partition("-")
    env = Echo(STEPPED if learner == "tables" else SMOOTH)
    settings = {"levels": 5, "reach": 0.3} if learner == "tables" else {"hidden": 16}
    agent = small_agent("default", env, memory=2048, selective=False, **settings)
    agent.sensor_names, agent.action_names = NAMES, ["*/", "IF", "if"]
    guide = functools.partial(middling, env.action_space) if start == "guide" else None
    if start == "log":
        agent.learn_from(logged(env))
    ts.train(agent, env, 6000 if learner == "tables" else 1500, seed=0, guide=guide)
    return agent, env, guide


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def load(kind, suffix):
        path = tmp_path_factory.mktemp(kind) / f"2 valves{suffix}"
        ts.export(trained(kind)[0], path)
        return LOADERS[suffix](path)

    return load


def controller_for(agent, path, **options):
    ts.export(agent, path, **options)
    controller = LOADERS[path.suffix](path)
    assert controller.passes_its_self_test()
    controller.reset()
    return controller


def limits(env, source):
    """One step's mask, as the agent takes it and as an export does."""
    low, high = env.low + env.width * source.uniform([[0], [0.6]], [[0.3], [1]], (2, 3))
    masks, flags = [], []
    for head, part in enumerate(env.action_space):
        if isinstance(part, Box):
            masks.append((low[head], high[head]))
            continue
        count = 2 if isinstance(part, MultiBinary) else part.n
        flags.append(np.arange(count) != source.integers(count + 1))
        masks.append(flags[-1])
    return tuple(masks), {"mask": np.concatenate(flags), "low": low, "high": high}


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [(kind, suffix) for kind in ("tables", "networks-guide") for suffix in LOADERS]
    + [(kind, ".c") for kind in ("networks", "tables-guide", "tables-log", "networks-log")]
    + [("tables-log", ".onnx")],
)
def test_it_acts_as_the_agent_does_in_a_closed_loop(kind, suffix, exported):
    (agent, env, guide), controller = trained(kind), exported(kind, suffix)
    assert agent.past or kind != "tables"
    assert controller.passes_its_self_test()
    source, ours, theirs, ended = np.random.default_rng(0), [], [], True
    for step in range(STEPS[suffix] // (1 if kind == "tables" else 4)):
        if ended:
            observation, _ = env.reset(seed=step)
            agent.end_episode()
            controller.reset()
        mask, extras = limits(env, source) if step % 8 == 0 else (None, {})
        is_guided = guide or (kind.endswith("log") and step % 3 == 0)
        advice = middling(env.action_space, observation) if is_guided else None
        extras |= {"guide": flat(env.action_space, advice)} if advice else {}
        output = controller(flat(SENSORS, observation), **extras)
        assert not output.fault
        if step < 50:
            assert output.familiarity == pytest.approx(agent.familiarity(observation), abs=1e-4)
        ours.append(flat(env.action_space, agent.best_action(observation, mask, guide=advice)))
        theirs.append(output.action)
        observation, _, _, ended, _ = env.step(nested(env.action_space, output.action))
    assert np.ptp(ours, axis=0).all()
    differing = (np.abs(np.subtract(ours, theirs)) > 3e-4 * env.width).any(axis=1)
    assert differing.sum() <= len(ours) // 2000  # near ties


@every_language
@pytest.mark.parametrize("kind", ["tables", "networks-guide"])
@pytest.mark.parametrize(
    ("sensor", "bad"), [(1, np.nan), (0, np.inf), (1, -3e38), (4, 4), (4, 1.5)]
)
def test_the_last_good_reading_stands_in_for_a_bad_one(kind, suffix, sensor, bad, exported):
    controller, good = exported(kind, suffix), np.array([1.0, 1.4, 0, 0, 3])
    extras = {"guide": [1, 0, 2000]} if kind == "networks-guide" else {}
    spoiled, runs = np.where(np.arange(5) == sensor, bad, good), []
    for rows in ([good, good, good], [good, spoiled, good], [spoiled]):
        controller.reset()
        runs.append([controller(row, **extras) for row in rows])
    sound, broken, (first,) = runs
    np.testing.assert_array_equal(*([each.action for each in run] for run in (sound, broken)))
    assert [bool(each.fault) for each in (*broken, first)] == [False, True, False, True]
    assert (broken[1].familiarity, sound[1].familiarity > 0.5) == (0, True)
    env = trained(kind)[1]
    assert np.all((first.action >= env.low) & (first.action <= env.low + env.width))


@every_language
def test_limits_that_allow_nothing_are_a_fault_with_a_safe_action(suffix, exported):
    def act(kind, **extras):
        controller = exported(kind, suffix)
        controller.reset()
        output = controller([1.0, 1.4, 0, 0, 3], **extras)
        return output.action.tolist(), bool(output.fault)

    free, _ = act("tables")
    assert act("tables", mask=[0] * 5) == (free, True)
    assert act("tables", low=[np.nan] * 3, high=[np.inf] * 3) == (free, True)
    assert act("tables", low=[9, 9, 2.7], high=[0, 0, 3.1]) == ([*free[:2], 2.5], True)
    assert act("networks-guide", guide=[np.nan, 0, np.inf]) == (
        act("networks-guide", guide=[-1, 0, 0])[0],
        True,
    )
    (valve, _, count), fault = act(
        "networks-guide", guide=[1, 0, 9], low=[2, 0, 6.5], high=[2, 0, 7.5]
    )
    assert (valve, count, fault) == (2, 7, False)


@every_language
@pytest.mark.parametrize(
    ("actions", "masks", "draw"),
    [
        (Discrete(4), MultiBinary(4), lambda source: np.arange(4) % 3 != source.integers(3)),
        (MultiBinary(3), MultiDiscrete([3] * 3), lambda source: source.integers(3, size=3)),
    ],
)
def test_it_obeys_the_mask_in_an_observation(actions, masks, draw, suffix, tmp_path):
    space = Dict([("flow", Box(0, 1, (2,))), ("action_mask", masks), ("heat", Box(0, 1, (1,)))])
    space.seed(0)
    agent, source = ts.make_agent("default", space, actions, seed=0), np.random.default_rng(0)
    observations = [space.sample() | {"action_mask": draw(source)} for _ in range(300)]
    for observation in observations:
        agent.observe(observation, np.sum(agent.act(observation)), True, False)
    controller = controller_for(agent, tmp_path / f"gated{suffix}")
    rows = [flat(space, observation) for observation in observations[:20]]
    expected = [np.ravel(agent.best_action(observation)) for observation in observations[:20]]
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_array_equal([controller(row).action for row in rows], expected)
    np.testing.assert_array_equal(stored_policy(agent).answer(rows).actions, expected)


def test_every_kind_of_slot():
    policy = stored_policy(trained("tables")[0])
    plain = dict(sensor=0, head=None, stages=1, rate=1.0, start=None, skipped=None, relative=False)  # noqa: C408
    kinds = [
        {"stages": 3, "relative": True},
        {"stages": 2, "rate": 0.25, "sensor": 2},
        {"rate": 0.0, "sensor": 3},
        {"sensor": 4, "skipped": 0.0, "start": 1.0},
        {"sensor": None, "head": 2, "start": 0.5, "stages": 2},
    ]
    slots = tuple(Slot(reading=5 + at, **plain | kind) for at, kind in enumerate(kinds))
    model = next(single for single in policy.rule.singles if single.sensor == 1)
    singles = tuple(dataclasses.replace(model, sensor=slot.reading) for slot in slots)
    rule = dataclasses.replace(policy.rule, singles=singles, pairs=())
    policy = dataclasses.replace(policy, past=slots, rule=rule, landmarks=None)
    source = np.random.default_rng(0)
    rows = np.column_stack([source.uniform(-2, 2, (100, 4)), source.integers(1, 4, 100)])
    program, past, actions = lower(policy, np.zeros(5)), 0, []
    for row in rows:
        outputs = program.run({"readings": row[program.in_use], "past": past}, DOUBLE)
        past = outputs["next_past"]
        actions.append(outputs["action"])
    assert program.in_use == [0, 2, 3, 4]
    assert len(np.unique(actions, axis=0)) > 3
    np.testing.assert_array_equal(actions, policy.answer(rows, episode_start=False).actions)


def waves(observations, actions):
    def reward(observation, action, _):
        readings = flat(observations, observation)
        return np.sin(readings @ np.arange(1, 1 + len(readings)) + flat(actions, action).sum())

    return Bandit(observations, actions, reward)


MIXED = Dict(place=Box(-2, 2, (2,), np.float64), mode=Discrete(4, start=1))


@pytest.mark.parametrize(
    ("name", "observations", "actions", "steps"),
    [
        ("twin-net", MIXED, MultiDiscrete([2, 3], start=[5, -1]), 1500),
        ("energy-ac", MIXED, MultiBinary(2), 1500),
        ("cacla", MIXED, Discrete(3), 1500),
        ("default", Tuple([Discrete(200), Box(-2, 2, (1,))]), Box(0, 5, (1,), np.int32), 1500),
        ("default", Discrete(3), MultiDiscrete([1, 4]), 500),
        ("default", MIXED, Discrete(1), 500),
        ("default", MIXED, Discrete(3), 0),
        ("default", MIXED, Box(-1, 1, (1,)), 0),
    ],
)
def test_other_agents_and_spaces(name, observations, actions, steps, tmp_path):
    env = waves(observations, actions)
    agent = small_agent(name, env, **{"selective": False} if name == "default" else {})
    if steps:
        ts.train(agent, env, steps, seed=0)
    for suffix in (".c", ".onnx"):
        controller = controller_for(agent, tmp_path / f"policy{suffix}")
        agent.end_episode()
        for _ in range(60):
            observation = observations.sample()
            action = controller(flat(observations, observation)).action
            assert action == pytest.approx(flat(actions, agent.best_action(observation)), abs=1e-5)


def test_a_sensor_too_fine_for_single_precision_is_announced(tmp_path, recwarn):
    space = Dict(pressure=Box(1e5 - 0.5, 1e5 + 0.5, (1,), np.float64))
    env = Bandit(space, Discrete(2), lambda o, action, _: float(action == (o["pressure"][0] > 1e5)))
    agent = small_agent("default", env)
    ts.train(agent, env, 2000, seed=0)
    with pytest.warns(UserWarning, match="single precision .* 'pressure'.* double=True"):
        ts.export(agent, tmp_path / "single.st")
    assert "WARNING: single precision" in (tmp_path / "single.st").read_text()
    readings = 1e5 + np.linspace(-0.1, 0.1, 500)
    wanted = [agent.best_action({"pressure": [reading]}) for reading in readings]
    assert 0 < sum(wanted) < 500
    for suffix in (".c", ".onnx"):
        controller = controller_for(agent, tmp_path / f"double{suffix}", double=True)
        assert [controller([reading]).action[0] for reading in readings] == wanted
    assert not recwarn


def test_a_self_test_notices_a_damaged_table(tmp_path):
    path = tmp_path / "valve.c"
    ts.export(trained("tables")[0], path)
    table = re.search(r"valve_knots\[.*?};", path.read_text(), re.DOTALL)[0]
    path.write_text(path.read_text().replace(table, table.replace("f,", "f + 9,")))
    assert not C(path).passes_its_self_test()


def test_two_policies_link_into_one_program(tmp_path):
    for kind in ("tables", "networks"):
        ts.export(trained(kind)[0], tmp_path / f"{kind}.c")
    (tmp_path / "main.c").write_text(
        '#define TABLES_DECLARATIONS_ONLY\n#include "tables.c"\n#include "networks.c"\n'
        "int main(void) { return tables_self_test() + networks_self_test(); }\n"
    )
    command = [need("gcc"), *STRICT, "main.c", "tables.c", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)
    hasty = subprocess.run([*command, "-ffast-math"], cwd=tmp_path, capture_output=True, text=True)
    assert "-fno-finite-math-only" in hasty.stderr


def test_acrobot_among_useless_sensors_fits_a_microcontroller(tmp_path):
    need("arm-none-eabi-gcc")
    from benchmarks.export import acrobot, footprint

    ts.export(acrobot(20_000)[0], tmp_path / "acrobot.c")
    flash, ram = footprint(tmp_path / "acrobot.c")
    assert 10_000 < flash <= 64_000
    assert 100 < ram <= 1000


def test_what_cannot_be_exported_says_why(tmp_path, monkeypatch):
    env = waves(MIXED, Discrete(2))
    with pytest.raises(ts.TwinsenseError, match=r"cannot be exported.*'default'"):
        ts.export(small_agent("rbf-q", env), tmp_path / "valve.c")
    with pytest.raises(ts.TwinsenseError, match=r"valve\.h: end its name with \.c"):
        ts.export(small_agent("default", env), tmp_path / "valve.h")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "twinsense.exporting.printing.onnx_model", raising=False)
    with pytest.raises(ts.TwinsenseError, match="extra 'onnx'"):
        ts.export(small_agent("default", env), tmp_path / "valve.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_replaces_only_its_own_files(cli, tmp_path):
    agent = trained("tables")[0]
    agent.save("agent.safetensors")
    ts.export(agent, "valve.c")
    (tmp_path / "main.c").write_text("mine")
    direct = (tmp_path / "valve.c").read_text()
    assert "Wrote valve.c" in cli("export", "agent.safetensors", "valve.c")
    assert (tmp_path / "valve.c").read_text() == direct
    assert "--overwrite" in cli("export", "agent.safetensors", "main.c", status=2)
    assert (tmp_path / "main.c").read_text() == "mine"
    cli("export", "agent.safetensors", "main.c", "--overwrite", "--double")
    assert "double *action" in (tmp_path / "main.c").read_text()


def test_a_sensors_name_is_not_taken_by_a_table(tmp_path):
    agent = copy.deepcopy(trained("tables-guide")[0])
    agent.sensor_names = ["Reach", *NAMES[1:]]
    ts.export(agent, tmp_path / "crane.st")
    block = (tmp_path / "crane.st").read_text().partition("END_FUNCTION_BLOCK")[0]
    declared = re.findall(r"^    (\w+) : ", block.lower(), re.M)
    assert "in_reach" in declared
    assert len(declared) == len(set(declared))


def test_what_is_no_agent_is_refused(tmp_path):
    with pytest.raises(ts.TwinsenseError, match="expected an agent from make_agent or load"):
        ts.export("runs/heater", tmp_path / "heater.c")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_network_exports_in_double_precision(tmp_path):
    agent, env, _ = trained("networks")
    controller = controller_for(agent, tmp_path / "double.c", double=True)
    observation, _ = env.reset(seed=0)
    agent.end_episode()
    wanted = flat(SMOOTH, agent.best_action(observation))
    assert controller(flat(SENSORS, observation)).action == pytest.approx(wanted, abs=1e-4)
