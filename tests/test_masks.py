"""Masks, wherever an environment puts them and in either form."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import small_agent

import twinsense as ts

SPACES = {Discrete: [4], MultiDiscrete: [3, 2], MultiBinary: [2, 2, 2]}


class Guarded(gym.Env):
    """Closes a random option of each head at each step, and fails if one is taken."""

    def __init__(self, kind, source):
        self.sizes, self.source = SPACES[kind], source
        self.action_space = kind({Discrete: 4, MultiBinary: 3}.get(kind, self.sizes))
        self.observation_space = Dict(time=Discrete(8))
        if source == "observation":
            self.observation_space["action_mask"] = MultiBinary(sum(self.sizes))
        if source == "method":
            self.action_masks = lambda: np.concatenate(self.open).tolist()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show()

    def step(self, action):
        assert all(flags[k] for flags, k in zip(self.open, np.ravel(action), strict=True))
        self.time += 1
        observation, info = self.show()
        return observation, 1.0, self.np_random.random() < 0.2, self.time == 7, info

    def show(self):
        self.open = [np.arange(size) != self.np_random.integers(size) for size in self.sizes]
        flat = {"action_mask": np.concatenate(self.open).astype(np.int8)}
        nested = {"action_mask": tuple(flags.astype(np.int8) for flags in self.open)}
        observation = {"time": self.time} | (flat if self.source == "observation" else {})
        return observation, {"info": flat, "nested": nested}.get(self.source, {})


CASES = [(kind, source) for kind in SPACES for source in ("info", "method", "observation")]
CASES.append((MultiDiscrete, "nested"))


@pytest.mark.parametrize(("kind", "source"), CASES)
@pytest.mark.parametrize("wrap", [gym.Wrapper, lambda env: ts.AddNoise(env, 2)])
def test_train_and_evaluate_take_no_forbidden_action(kind, source, wrap):
    env = wrap(Guarded(kind, source))
    agent = small_agent("twin-net", env)
    assert ts.train(agent, env, 200, seed=0).steps == 200
    assert len(ts.evaluate(agent, env, 10, seed=1).returns) == 10


@pytest.mark.parametrize(("kind", "source"), CASES)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_nor_in_a_vector_environment(kind, source, mode):
    envs = SyncVectorEnv([lambda: gym.Wrapper(Guarded(kind, source))] * 3, autoreset_mode=mode)
    agent = small_agent("twin-net", envs.envs[0])
    assert ts.train(agent, envs, 200, seed=0).steps == 200
    assert len(ts.evaluate(agent, envs, 10, seed=1).returns) == 10


@pytest.mark.parametrize("mode", AutoresetMode)
def test_nor_where_the_infos_come_as_a_list(mode):
    envs = SyncVectorEnv([lambda: Guarded(Discrete, "info")] * 3, autoreset_mode=mode)
    listed = gym.wrappers.vector.DictInfoToList(envs)
    assert ts.train(small_agent("twin-net", envs.envs[0]), listed, 200, seed=0).steps == 200


@pytest.mark.parametrize("wrap", [gym.Wrapper, lambda env: ts.AddNoise(env, 2)])
def test_an_info_that_allows_more_does_not_lift_the_observations_mask(wrap):
    inner = Guarded(Discrete, "observation")
    show = inner.show
    inner.show = lambda: (show()[0], {"action_mask": np.ones(4, np.int8)})
    env = wrap(inner)
    assert ts.train(small_agent("twin-net", env), env, 200, seed=0).steps == 200


def test_a_wrapper_that_hides_the_mask_is_reported():
    def plain():
        return Guarded(Discrete, "observation")

    def flat():
        return gym.wrappers.FlattenObservation(plain())

    flattened_together = gym.wrappers.vector.FlattenObservation(SyncVectorEnv([plain] * 2))
    for env in (flat(), SyncVectorEnv([flat] * 2), flattened_together):
        with pytest.warns(UserWarning, match="hides"), pytest.raises(AssertionError):
            ts.train(small_agent("twin-net", flat()), env, 200, seed=0)


def test_an_observations_mask_holds_in_every_call():
    sensors = Dict(action_mask=MultiBinary(3))
    agent = ts.make_agent("rbf-q", sensors, Discrete(3), seed=0, step_size=1, gamma=0.5)
    shut = {"action_mask": [0, 1, 1]}
    for action, reward in [(0, 8.0), (1, 2.0), (2, 1.0)]:
        agent.act(shut)
        agent.observe(shut, reward, True, False, applied=action)
    assert (agent.best_action(shut), agent.best_action(shut, mask=[1, 0, 1])) == (1, 2)
    assert (agent.value(shut), agent.probabilities(shut).tolist()) == (2, [0, 1, 0])
    batch = {"action_mask": [[0, 1, 1], [0, 0, 1], [1, 0, 0]]}
    assert agent.predict(batch)[0].tolist() == [1, 2, 0]
    assert agent.act({"action_mask": [0, 0, 1]}) == 2
    agent.observe(shut, 0.0, False, False)
    assert agent.value({"action_mask": [0, 0, 1]}) == 0.5 * 2


def test_an_observations_mask_can_nest():
    sensors = Dict(action_mask=Dict(a=MultiBinary(2), b=MultiBinary(3)))
    agent = ts.make_agent("twin-net", sensors, Dict(a=Discrete(2), b=Discrete(3)))
    actions, _ = agent.predict({"action_mask": {"a": [[0, 1], [1, 0]], "b": np.eye(3)[[2, 1]]}})
    assert (actions["a"].tolist(), actions["b"].tolist()) == ([1, 0], [2, 1])


@pytest.mark.parametrize(
    ("actions", "masks", "expected"),
    [
        (Discrete(2), [[0, 1], [1, 0]], [1, 0]),
        (Discrete(2), np.asfortranarray([[0, 1], [0, 1], [1, 0]]), [1, 1, 0]),
        (Discrete(2), [0, 1], [1, 1]),
        (MultiBinary(2), np.array([[0, 1], [1, 1]]), [[0, 1], [1, 1]]),
        (MultiBinary(2), np.array([[1, 0, 0, 1], [0, 1, 0, 1]], bool), [[0, 1], [1, 1]]),
        (MultiDiscrete([2, 2]), ([0, 1], [1, 0]), [[1, 0], [1, 0]]),
        (MultiDiscrete([2, 2]), [([0, 1], [0, 1]), ([1, 0], [0, 1])], [[1, 1], [0, 1]]),
        (MultiDiscrete([2, 2]), ([0, 1, 0, 1], [1, 0, 0, 1]), [[1, 1], [0, 1]]),
    ],
)
def test_a_batch_takes_one_mask_or_one_for_each_row(actions, masks, expected):
    agent, batch = ts.make_agent("twin-net", Discrete(2), actions), [0] * len(expected)
    assert agent.predict(batch, mask=masks)[0].tolist() == expected
    assert set(agent.probabilities(batch, masks).ravel()) == {0, 1}
    with pytest.raises(ts.DataError, match="mask"):
        agent.predict([0] * 5, mask=[masks] * 4)


def test_a_boolean_for_each_switch_is_refused():
    agent = ts.make_agent("twin-net", Discrete(2), MultiBinary(2))
    with pytest.raises(ts.DataError, match=r"would force every one.* 2 \(free\)"):
        agent.act(0, mask=[True, False])
    with pytest.raises(ts.TwinsenseError, match="would force every one"):
        ts.make_agent("twin-net", Dict(action_mask=MultiBinary(2)), MultiBinary(2))
    env = Guarded(MultiBinary, "method")
    env.action_masks = lambda: [1, 1, 0]
    with pytest.raises(ts.DataError, match=r"action_masks\(\) has shape .* for a switch two"):
        ts.train(small_agent("twin-net", env), env, 5)
