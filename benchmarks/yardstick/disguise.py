"""What should not matter to a learner: units, offsets, order, noise and useless sensors."""

import copy
import math
from dataclasses import dataclass

import numpy as np
from gymnasium import Space, spaces

from benchmarks.yardstick.actuators import ActuatedEnv, Actuators, is_continuous
from benchmarks.yardstick.problems import Rules
from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.jit import Floats, Ints, kernel
from twinsense.random import Random

MOST_USELESS = 20
DRIFTING = 0.98  # the correlation of a drifting sensor's successive readings


class Disguised(Dynamics):
    """A problem's rules as an agent meets them. It logs the regret of each step."""

    rules: Rules
    random: Random
    action: Floats  # (heads,), as the rules take it
    useless: Floats  # (useless,), each N(0, 1)
    correlations: Floats  # (useless,)
    sources: Ints  # (sensors,), counting the real ones and then the useless
    units: Floats  # (sensors,)
    zeros: Floats  # (sensors,)
    categories: Ints  # (sensors,), 0 for a quantity
    scale: float
    offset: float
    noise: float
    density: float
    regrets: Floats  # (steps,), a ring
    steps: int = 0

    @kernel
    def reset(self, random: Random) -> None:
        self.rules.reset(random)
        self.read()

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        for head in range(len(choices)):
            self.action[head] = choices[head]
        return self.advance()

    @kernel
    def advance(self) -> tuple[float, bool]:
        reward, terminated = self.rules.step(self.action, self.random)
        self.regrets[self.steps % len(self.regrets)] = self.rules.regret
        self.steps += 1
        self.read()
        reward = reward / self.density if self.random.fraction() < self.density else 0.0
        reward += self.offset + self.noise * self.random.normal_pair()[0]
        return self.scale * reward, terminated

    @kernel
    def read(self) -> None:
        shocks = (0.0, 0.0)
        for index in range(len(self.useless)):
            if index % 2 == 0:
                shocks = self.random.normal_pair()
            kept = self.correlations[index]
            shock = math.sqrt(1.0 - kept * kept) * shocks[index % 2]
            self.useless[index] = kept * self.useless[index] + shock
        real = self.rules.readings
        for sensor in range(len(self.readings)):
            source = self.sources[sensor]
            value = real[source] if source < len(real) else self.useless[source - len(real)]
            reading = self.zeros[sensor] + self.units[sensor] * value
            if self.categories[sensor]:
                reading = min(max(np.floor(reading), 0.0), self.categories[sensor] - 1.0)
            self.readings[sensor] = reading


@dataclass(frozen=True, eq=False)
class Disguise:
    """The agent is paid scale * (reward + offset + noise * N(0, 1)).

    The problem's reward is kept with a chance of `density`, and divided by that to keep its mean.
    """

    observations: Space
    correlations: Floats
    sources: Ints
    units: Floats
    zeros: Floats
    categories: Ints
    scale: float
    offset: float
    noise: float
    density: float
    actuators: Actuators

    @classmethod
    def drawn(cls, rng, problem, may_thin):
        """Useless sensors are of the real ones' kind. A `Discrete` space has no room for any."""
        real, space = len(problem.rules.readings), problem.categories
        useless = 0 if isinstance(space, spaces.Discrete) else int(rng.integers(MOST_USELESS + 1))
        count = real + useless
        sources = rng.permutation(count)
        if space is None:
            observations = spaces.Box(-np.inf, np.inf, (count,), np.float64)
            categories, units = np.zeros(count, np.int64), _signed_decades(rng, -3, 3, count)
            zeros = units * _signed_decades(rng, -1, 2.5, count)
        else:
            observations, categories = _widened(rng, space, sources)
            units = np.where(sources < real, 1.0, categories / 4)
            zeros = np.where(sources < real, 0.0, categories / 2)
        stake = problem.gap / (problem.horizon or 1)  # what a step can gain
        return cls(
            observations=observations,
            correlations=DRIFTING * (rng.random(useless) < 0.5),
            sources=sources,
            units=units,
            zeros=zeros,
            categories=categories,
            scale=10 ** rng.uniform(-4, 4),
            offset=0.0 if problem.horizon else stake * _signed_decades(rng, -0.5, 2),
            noise=stake * rng.choice([0.0, 0.1, 0.3, 1.0]),
            density=rng.choice([1.0, 0.5, 0.25]) if may_thin else 1.0,
            actuators=Actuators.drawn(rng, problem.actions),
        )

    def env(self, problem, logged_steps):
        """A new environment, with no time limit. Seeding its reset seeds all of it."""
        fields = dict(vars(self))
        observations, actuators = fields.pop("observations"), fields.pop("actuators")
        dynamics = Disguised(
            readings=np.zeros(len(self.sources)),
            rules=copy.deepcopy(problem.rules),
            random=Random.drawn_from(np.random.default_rng()),
            action=np.zeros(len(actuators.zeros)),
            useless=np.zeros(len(self.correlations)),
            regrets=np.zeros(logged_steps),
            **fields,
        )
        if is_continuous(problem.actions):
            env = ActuatedEnv(dynamics, observations, actuators)
        else:
            env = CompiledEnv(dynamics, observations, problem.actions, None)
        env.random = dynamics.random
        return env


def _signed_decades(rng, low, high, count=None):
    return rng.choice([-1, 1], count) * 10 ** rng.uniform(low, high, count)


def _widened(rng, space, sources):
    """A categorical space with useless sensors mixed in, and each sensor's count of categories."""
    if isinstance(space, spaces.Discrete):
        return space, np.array([space.n])
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(len(sources)), np.full(len(sources), 2)
    counts = np.append(space.nvec, rng.integers(2, 7, len(sources) - len(space.nvec)))[sources]
    return spaces.MultiDiscrete(counts), counts
