"""Starting from what a plant already has: its present controller as a guide, or a log."""

from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import twinsense as ts
from benchmarks import tasks
from benchmarks.plants.heater import PI, Heater, loaded_heater
from benchmarks.plants.held_out import Compressors, Mixer, PressureSwitches, TwoLoops
from benchmarks.plants.running import controller_cost, frozen_cost, recorded
from benchmarks.targets import Row, as_table, at_least, at_most, new_agent, updated
from twinsense.training.history import WINDOW

FIRST_STEPS, LIVE_STEPS, LOGGED_STEPS = 3000, 27_000, 18_000
MOST_LANDER_STEPS = 150_000
LOG_SEED = 1000  # added to a run's, so that its log met other disturbances


class Meter(gym.RewardWrapper):
    """Keeps the reward of each step."""

    def __init__(self, env):
        super().__init__(env)
        self.rewards = []

    def reward(self, reward):
        self.rewards.append(reward)
        return reward


def taught(env, controller, steps, seed, make_agent):
    """A new agent that has learned from a log of this controller."""
    agent = new_agent(env, seed, make_agent)
    agent.learn_from(ts.Log(**recorded(env, controller, steps, LOG_SEED + seed)))
    return agent


def live(agent, plant, controller, seed, *, guided):
    """Its first costs and then its frozen ones, as multiples of the controller's."""
    env = Meter(plant())
    ts.train(agent, env, LIVE_STEPS, seed=seed, guide=controller() if guided else None)
    first = -np.mean(env.rewards[:FIRST_STEPS])
    frozen = frozen_cost(plant(), agent, guide=controller() if guided else None)
    return (
        first / controller_cost(plant(), controller(), FIRST_STEPS, seed),
        frozen / controller_cost(plant(), controller()),
    )


def with_guide(plant, controller, seed, make_agent):
    return live(new_agent(plant(), seed, make_agent), plant, controller, seed, guided=True)


def with_load(seed, make_agent):
    """Also the load's place by relevance, among itself and the junk. A tie counts against it."""
    agent = new_agent(loaded_heater(), seed, make_agent)
    costs = live(agent, loaded_heater, PI, seed, guided=True)
    _, _, load, *junk = agent.relevance
    return *costs, 1 + np.sum(junk >= load)


def with_log(plant, controller, seed, make_agent):
    agent = taught(plant(), controller(), LOGGED_STEPS, seed, make_agent)
    return live(agent, plant, controller, seed, guided=False)


def lander(seed, make_agent):
    """A new agent that never solves it counts with the steps that it had, which flatters it."""
    env, goal = tasks.LANDER.trial().make_env(), tasks.LANDER.threshold
    started = taught(env, partial(heuristic, env), 10_000, seed, make_agent)
    ours, new = (
        ts.train(agent, env, MOST_LANDER_STEPS, stop_at=goal, seed=seed)
        for agent in (started, new_agent(env, seed, make_agent))
    )
    return ours.returns[:WINDOW].mean(), ours.steps_to(goal) / new.steps


def cart_pole(seed, make_agent):
    env = tasks.CART_POLE.trial().make_env()
    env.action_space.seed(seed)
    agent = taught(env, lambda _: env.action_space.sample(), 20_000, seed, make_agent)
    return ts.evaluate(agent, env, seed=seed).returns.mean()


def costs(first, frozen):
    return {"first": at_most(first), "frozen": at_most(frozen)}


def guided(task, plant, controller, frozen=1.0):
    return Row(task, partial(with_guide, plant, controller), costs(1.1, frozen))


def logged(task, plant, controller):
    return Row(task, partial(with_log, plant, controller), costs(1.25, 1.1))


ROWS = {
    "guide": guided("Heater, guided by the tuned PI", Heater, PI),
    "slow-guide": guided("Heater, guided by a slow PI", Heater, partial(PI, slow=4), 0.7),
    "load": Row(
        "Heater with a load among 40 junk sensors, guided by the tuned PI",
        with_load,
        costs(1.1, 0.6) | {"the load's rank": at_most(1)},
    ),
    "log": logged("Heater, from a log of the tuned PI", Heater, PI),
    "lander-log": Row(
        "LunarLander-v3, from 10,000 steps of Gymnasium's heuristic",
        lander,
        {"first 20 returns": at_least(150), "steps to 200 / a new agent's": at_most(1 / 3)},
    ),
    "cart-pole-log": Row(
        "CartPole-v1, from 20,000 random steps",
        cart_pole,
        {"return with no live step": at_least(400)},
    ),
    "mixer-guide": guided("Held out: mixer, guided by two PI loops", Mixer, TwoLoops),
    "mixer-log": logged("Held out: mixer, from their log", Mixer, TwoLoops),
    "compressors-guide": guided(
        "Held out: compressors, guided by pressure switches", Compressors, PressureSwitches
    ),
    "compressors-log": logged(
        "Held out: compressors, from their log", Compressors, PressureSwitches
    ),
}


def report(only=(), seeds=None):
    return as_table(updated("starts", ROWS, only, seeds))
