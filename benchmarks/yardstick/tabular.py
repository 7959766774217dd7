"""Problems with few enough states to list, solved by dynamic programming."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium.spaces import Box
from scipy import sparse
from scipy.sparse.linalg import spsolve

from benchmarks.yardstick.problems import Problem, Rules
from twinsense.jit import Floats, Ints, kernel
from twinsense.random import Random
from twinsense.spaces.actions import Actions

END = None
"""The next state of an outcome that terminates."""
GAMMA = 0.99
LEAST_DISCOUNTED_SCORE, MOST_CONSTANT_SCORE = 0.98, 0.7  # of a fair problem


class Table(Rules):
    """A Markov decision process. Pair number state * actions + action has a run of outcomes."""

    sizes: Ints  # (heads,)
    first: Ints  # (pairs + 1,), where each pair's outcomes begin
    chances: Floats  # (outcomes,)
    successors: Ints  # (outcomes,), -1 to terminate
    rewards: Floats  # (outcomes,)
    regrets: Floats  # (horizon or 1, states, actions)
    shown: Floats  # (states, sensors)
    blur: Floats  # (sensors,), the width of uniform noise on each
    starts: int  # an episode begins in one of the first this many states
    smooth: bool = False  # whether actions are continuous
    state: int = 0
    clock: int = 0

    @kernel
    def reset(self, random: Random) -> None:
        self.clock = 0
        self.enter(random.below(self.starts), random)

    @kernel
    def step(self, action: Floats, random: Random) -> tuple[float, bool]:
        joint = 0
        for head in range(len(self.sizes)):
            size, level = self.sizes[head], action[head]
            if self.smooth:
                level = min(max(size * level - 0.5 + random.fraction(), 0.0), size - 1.0)
            joint = joint * size + int(level)
        self.regret = self.regrets[self.clock, self.state, joint]
        self.clock = min(self.clock + 1, len(self.regrets) - 1)
        pair = self.state * self.regrets.shape[2] + joint
        outcome, luck = self.first[pair], random.fraction()
        while luck >= self.chances[outcome] and outcome + 1 < self.first[pair + 1]:
            luck -= self.chances[outcome]
            outcome += 1
        terminated = self.successors[outcome] < 0
        if not terminated:
            self.enter(self.successors[outcome], random)
        return self.rewards[outcome], terminated

    @kernel
    def enter(self, state: int, random: Random) -> None:
        self.state = state
        for sensor in range(len(self.readings)):
            self.readings[sensor] = (
                self.shown[state, sensor] + self.blur[sensor] * random.fraction()
            )


@dataclass(frozen=True)
class Model:
    """The same process as matrices."""

    moves: sparse.csr_array  # (pairs, states); a row lacks its chance of terminating
    pay: Floats  # (states, actions), the mean reward
    starts: int
    horizon: int | None

    def backup(self, values):
        """Q(s, a), given the next states' values."""
        return self.pay + (self.moves @ values).reshape(self.pay.shape)

    def optimum(self):
        """The best policy's figure, and the regrets at each step of an episode."""
        values, regrets = np.zeros(len(self.pay)), []
        if self.horizon:
            for _ in range(self.horizon):
                worth = self.backup(values)
                values = worth.max(axis=1)
                regrets.append(values[:, None] - worth)
            return values[: self.starts].mean(), np.array(regrets[::-1])
        for _ in range(100_000):  # relative value iteration, in half steps so that cycles settle
            worth = self.backup(values)
            gains = worth.max(axis=1) - values
            if np.ptp(gains) < 1e-7:
                return gains.mean(), (worth.max(axis=1, keepdims=True) - worth)[None]
            values += (gains - gains[0]) / 2
        raise ValueError("a problem that never ends needs a way from each state to every other")

    def discounted_choices(self):
        """The best action in each state at a discount of `GAMMA`."""
        values = np.zeros(len(self.pay))
        for _ in range(round(8 / (1 - GAMMA))):
            values = self.backup(GAMMA * values).max(axis=1)
        return self.backup(GAMMA * values).argmax(axis=1)

    def figure(self, policy):
        """What a policy earns. It gives the chance of each action, for each state or for all."""
        policy = np.broadcast_to(policy, self.pay.shape)
        states, actions = np.nonzero(policy)
        pairs = states * self.pay.shape[1] + actions
        mixing = sparse.csr_array(
            (policy[states, actions], (states, pairs)), self.moves.shape[::-1]
        )
        moves, pay = mixing @ self.moves, (policy * self.pay).sum(axis=1)
        if self.horizon:
            values = np.zeros(len(pay))
            for _ in range(self.horizon):
                values = pay + moves @ values
        else:  # the long-run mean is the limit of (1 - discount) V
            leak = 1e-8
            values = leak * spsolve(sparse.eye_array(len(pay)).tocsr() - (1 - leak) * moves, pay)
        return values[: self.starts].mean()


def tabulate(starts, actions, outcomes, *, horizon=None, categories=None, show=tuple, blur=0.0):
    """The problem of all states that can be reached from `starts`.

    `outcomes(state, *choices)` yields each (chance, next state or `END`, reward), and
    `show(state)` gives the readings. A `blur` of up to 1 makes whole numbers look continuous.
    """
    sizes, states = Actions(actions).sizes, list(starts)
    numbers = {END: -1} | {state: number for number, state in enumerate(states)}
    first, rows, beginnings, choices = [0], [], len(states), list(np.ndindex(*sizes))
    for state in states:  # which grows as new ones are found
        for choice in choices:
            for chance, successor, reward in outcomes(state, *choice):
                if chance > 0:
                    if successor not in numbers:
                        numbers[successor] = len(states)
                        states.append(successor)
                    rows.append((chance, numbers[successor], reward))
            first.append(len(rows))
    chances, successors, rewards = map(np.array, zip(*rows, strict=True))
    if not np.allclose(np.add.reduceat(chances, first[:-1]), 1):
        raise ValueError("the chances of an action's outcomes must add up to 1")

    moves = sparse.csr_array(
        (chances * (successors >= 0), successors.clip(0), first), (len(first) - 1, len(states))
    )
    pay = np.add.reduceat(chances * rewards, first[:-1]).reshape(len(states), -1)
    model, certain = Model(moves, pay, beginnings, horizon), np.eye(len(choices))
    (best, regrets), random = model.optimum(), model.figure(1 / len(choices))
    discounted = model.figure(certain[model.discounted_choices()])
    fair = discounted - random > LEAST_DISCOUNTED_SCORE * (best - random) and max(
        map(model.figure, certain)
    ) - random < MOST_CONSTANT_SCORE * (best - random)

    shown = np.array([show(state) for state in states], float)
    table = Table(
        readings=np.zeros(shown.shape[1]),
        sizes=sizes,
        first=np.array(first),
        chances=chances.astype(float),
        successors=successors,
        rewards=rewards.astype(float),
        regrets=regrets,
        shown=shown,
        blur=np.full(shown.shape[1], blur, float),
        starts=beginnings,
    )
    return Problem(table, actions, best, random, horizon, categories, fair)


def smoothed(problem):
    """Make its actions continuous: a value between two levels takes one of them by chance.

    A uniform value takes each level equally often, so the best and random figures stay.
    """
    problem.rules.smooth = True
    return replace(problem, actions=Box(0, 1, problem.rules.sizes.shape))


def either(chance):
    """The chances of an event's happening (1) or not (0)."""
    return (chance, 1), (1 - chance, 0)


def rounded(value):
    """The chances of the whole numbers either side of a value, such that it is their mean."""
    below, part = divmod(value, 1)
    return (1 - part, int(below)), (part, int(below) + 1)


def clip(value, low, high):
    return min(max(value, low), high)
