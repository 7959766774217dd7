"""What every agent must do: learn known values, respect masks, and keep questions apart."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from helpers import assert_same_state, drive, small_agent, state_of
from plants import Bandit, Chain

import twinsense as ts
from twinsense.training.drivers import CompiledDriver

FINE = {"sdnn-q": {"value_range": [-3, 3], "epsilon": 0.3}, "rbf-q": {"epsilon": 0.3}}


def trained(name, env, steps=3000, **settings):
    agent = small_agent(name, env, **FINE.get(name, {}) | settings)
    ts.train(agent, env, steps, seed=0)
    return agent


@pytest.mark.parametrize(("ending", "value"), [("terminated", 1), ("both", 1), ("truncated", 2)])
def test_only_truncation_bootstraps(name, ending, value):
    env = Bandit(Discrete(2), Discrete(2), lambda *_: 1.0, ending=ending)
    assert trained(name, env, gamma=0.5).value([0, 1]) == pytest.approx([value] * 2, abs=0.11)


def test_values_are_discounted(name):
    agent = trained(name, Chain(), gamma=0.5)
    assert agent.value([0, 1, 2]) == pytest.approx([0.25, 0.5, 1], abs=0.11)


@pytest.mark.parametrize("actions", [Discrete(2), MultiBinary(2), MultiDiscrete([2, 3])], ids=str)
def test_learns_an_action_for_each_observation(name, actions):
    env = Bandit(
        Discrete(2), actions, lambda observation, action, _: np.mean(action == observation)
    )
    # At beta = 1, Yoshida's actors settle on one action before they can tell states apart.
    warm = {"beta": 0.1, "actor_step": 0.05} if name in ("twin-net", "energy-ac", "cacla") else {}
    agent = trained(name, env, 8000, **warm)
    assert ts.evaluate(agent, env, 20, seed=1).returns.tolist() == [1] * 20


@pytest.mark.parametrize(("task", "noise"), [("MountainCar-v0", (2, 0.9)), ("MazeBits-v0", None)])
def test_both_drivers_give_the_same_episodes_and_weights(name, task, noise):
    def run(wrap):
        env = gym.make(f"twinsense/{task}", max_episode_steps=70)
        env = wrap(ts.AddNoise(env, *noise) if noise else env)
        agent = small_agent(name, env)
        histories = [ts.train(agent, env, 1500, seed=3), ts.train(agent, env, episodes=2)]
        histories.append(ts.evaluate(agent, env, 2, seed=4))
        episodes = [(each.returns.tolist(), each.lengths.tolist()) for each in histories]
        return CompiledDriver.serves(env), episodes, agent

    compiled, python = run(lambda env: env), run(gym.Wrapper)
    assert (compiled[0], python[0]) == (True, False)
    assert compiled[1] == python[1]
    assert_same_state(compiled[2], python[2])


def test_train_is_the_callers_own_loop(name):
    env = gym.make("MountainCar-v0")
    by_train, by_hand, other = (small_agent(name, env, seed) for seed in (0, 0, 1))
    ts.train(by_train, env, 500, seed=0)
    actions = drive(by_hand, env, 500)
    by_hand.end_episode()
    assert_same_state(by_train, by_hand)
    assert drive(other, env, 500) != actions


def test_questions_never_change_training(name):
    env = gym.make("twinsense/MountainCar-v0")
    asked, left_alone = small_agent(name, env), small_agent(name, env)
    batch = np.array([env.observation_space.sample() for _ in range(5)])
    for seed in range(4):
        for agent in (asked, left_alone):
            drive(agent, env, 250, seed)
            agent.act(batch[0])
        for question in (asked.predict, asked.value, asked.action_values, asked.probabilities):
            question(batch)
        getattr(asked, "relevance", None)
        ts.evaluate(asked, env, 1)
        for agent in (asked, left_alone):
            agent.observe(batch[1], -1, False, True)
    assert_same_state(asked, left_alone)


def test_a_batch_is_answered_as_its_rows_are(name):
    env = Bandit(Box(0, 1, (2,)), MultiBinary(2), lambda o, a, _: float(a[0] == (o[0] > 0.5)))
    agent, batch = trained(name, env, 600), np.random.default_rng(0).random((7, 2))
    actions, state = agent.predict(batch, deterministic=True)
    assert (actions.shape, state) == ((7, 2), None)
    np.testing.assert_array_equal(
        actions, [agent.predict(row, deterministic=True)[0] for row in batch]
    )
    np.testing.assert_array_equal(agent.value(batch), [agent.value(row) for row in batch])
    heads = 1 if name.endswith("-q") else 2
    np.testing.assert_allclose(agent.probabilities(batch).sum(axis=1), heads)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))]
)
def test_a_copy_goes_its_own_way_from_the_same_place(name, duplicate):
    env = gym.make("twinsense/MountainCar-v0")
    agent = small_agent(name, env)
    drive(agent, env, 300)
    twin, before = duplicate(agent), state_of(agent)
    actions = drive(twin, env, 300)
    assert_same_state(agent, before)
    assert drive(agent, env, 300) == actions
    assert repr(twin).startswith(f"<Agent {name!r}")
    assert "600 steps" in repr(twin)


def test_masks_force_switches_and_forbid_options(name):
    switches = small_agent(name, Bandit(Discrete(2), MultiBinary(3), None), **FINE.get(name, {}))
    dials = small_agent(
        name, Bandit(Discrete(2), MultiDiscrete([2, 3]), None), **FINE.get(name, {})
    )
    for agent, mask, allowed in [
        (switches, np.array([1, 0, 2], np.int8), {(1, 0, 0), (1, 0, 1)}),
        (dials, ([0, 1], [1, 0, 1]), {(1, 0), (1, 2)}),
    ]:
        seen = set()
        for _ in range(200):
            seen.add(tuple(agent.act(0, mask=mask)))
            agent.observe(1, 0.0, True, False)
        assert seen == allowed


def test_train_and_evaluate_honour_taxis_masks(name):
    class Strict(gym.Wrapper):
        def step(self, action):
            assert self.unwrapped.action_mask(self.unwrapped.s)[action]
            return super().step(action)

    env = Strict(gym.make(next(task for task in gym.registry if task.startswith("Taxi"))))
    agent = small_agent(name, env)
    assert ts.train(agent, env, 600, seed=0).steps == 600
    assert len(ts.evaluate(agent, env, 2, seed=1).returns) == 2


def test_q_learning_masks_its_targets_and_updates_the_applied_action():
    agent = ts.make_agent("rbf-q", Discrete(2), Discrete(2), seed=0, step_size=1, gamma=0.5)
    for action, reward in [(0, 8.0), (1, 2.0)]:
        agent.act(1)
        agent.observe(1, reward, True, False, applied=action)
    agent.act(0)
    agent.observe(1, 0.0, False, False, applied=1, next_mask=[0, 1])
    assert agent.action_values([0, 1]).tolist() == [[0, 1], [8, 2]]


@pytest.mark.parametrize("name", ["twin-net", "energy-ac", "cacla"])
def test_an_actor_critic_credits_its_own_proposal(name):
    told, untold = (ts.make_agent(name, Discrete(2), Discrete(3), seed=0) for _ in "ab")
    for step in range(300):
        action = told.act(step % 2)
        untold.act(step % 2)
        told.observe(0, action, True, False, applied=2 - action)
        untold.observe(0, action, True, False)
    assert_same_state(told, untold)
