"""What the rewards are like: which to believe, what they usually come to, and how far to look."""

import math
from typing import Self

from twinsense.agents.default.memory import Memory
from twinsense.agents.default.tuning import Tuning
from twinsense.jit import State, Unsaved, kernel

LONG_RUN = 100_000  # steps; no mean looks further back, so that a plant can still change
OCCASION = 64  # steps; extremes that lie closer together than this may be one fault


class Extreme(State):
    """The highest value of a series, and the highest that it has reached on two occasions."""

    once: float = -math.inf
    at: int = -OCCASION
    twice: float = -math.inf

    @kernel
    def note(self, value: float, step: int) -> None:
        if step - self.at >= OCCASION:
            self.twice = max(self.twice, min(value, self.once))
            if value > self.once:
                self.at = step
        self.once = max(self.once, value)

    @kernel
    def admit(self, value: float) -> None:
        """Believe in a value at once."""
        self.once, self.twice = max(self.once, value), max(self.twice, value)


class Rewards(State):
    """Once may be a fault, but twice is real.

    Memory keeps rewards as they came, so one that recurs then counts in full both times.
    """

    highest: Extreme
    lowest: Extreme  # of the negated rewards
    prize: float = -math.inf  # the reward of the only termination so far
    has_ended: bool = False
    low: float = 0.0  # the range that is believed
    high: float = 0.0
    # Running means:
    count: int = 0
    mean: float = 0.0
    ending: float = 0.0  # the share of steps that terminate
    distance: float = 0.0  # from the reward of an unrelated step
    jump: float = 0.0  # from the reward of the step before
    changing: float = 0.0  # the share of those jumps that are not 0
    smoothness: float = 0.0  # near 1 if they change at every step, and only a little
    discount: float = 0.0
    gamma: Unsaved[float]
    growing_horizon: Unsaved[bool]
    tuning: Unsaved[Tuning]

    @classmethod
    def of(cls, gamma: float, growing_horizon: bool, tuning: Tuning) -> Self:
        """Before any."""
        return cls(
            highest=Extreme(),
            lowest=Extreme(),
            gamma=gamma,
            growing_horizon=growing_horizon,
            tuning=tuning,
        )

    def is_sound(self) -> bool:
        return self.count >= 0

    @kernel
    def judge(self, reward: float, terminated: bool, step: int) -> None:
        """What follows a termination is as good as rewards of 0.

        The first one's own reward has no other to be judged by. If it is high, it is believed
        until the next: otherwise nothing would lead the agent back to see.
        """
        highest, lowest = self.highest, self.lowest
        highest.note(reward, step)
        lowest.note(-reward, step)
        if terminated:
            highest.admit(0.0)
            lowest.admit(0.0)
            self.prize, self.has_ended = -math.inf if self.has_ended else reward, True
        self.revise()

    @kernel
    def revise(self) -> None:
        """Believe in rewards a little beyond those that have come twice."""
        highest, lowest = self.highest, self.lowest
        self.low, self.high = -lowest.once, highest.once
        leap = self.tuning.leap * (highest.twice + lowest.twice)
        if leap > 0:  # with no spread to judge by, the first other reward is taken on trust
            self.low = max(self.low, -lowest.twice - leap)
            self.high = min(self.high, max(highest.twice + leap, self.prize))
        if self.mean != self.believed(self.mean):  # it was a wild reward's
            self.mean = min(max(self.mean, -lowest.twice), highest.twice)

    @kernel
    def differ(self) -> bool:
        """Whether any two rewards have differed."""
        return self.high > self.low

    @kernel
    def believed(self, reward: float) -> float:
        return min(max(reward, self.low), self.high)

    @kernel
    def possible_luck(self, reward: float, terminated: bool) -> float:
        """How far a reward lies from the mean, less what an ending accounts for.

        A prize at a rare ending is a goal. It is rare because the way there has yet to be
        learned, so small steps would keep it rare. An ending itself is as good as a reward of 0.
        """
        deviation = self.believed(reward) - self.mean
        is_goal = terminated and reward > max(self.mean, 0.0)
        return deviation * self.ending if is_goal else deviation

    @kernel
    def window(self) -> float:
        """The steps that a mean should span, if it is to get both steadier and more timely."""
        count = min(self.count, LONG_RUN)
        return min(count, math.sqrt(self.tuning.lately * count))

    @kernel
    def average(self, memory: Memory, row: int) -> None:
        """Take a remembered step into the running means."""
        self.count += 1
        count, reward = min(self.count, LONG_RUN), self.believed(memory.rewards[row])
        rate = 1 / self.window()
        self.mean = reward if count == 1 else self.mean + rate * (reward - self.mean)
        self.ending += rate * (memory.terminated[row] - self.ending)
        if memory.is_recent(memory.follows[row]) and not memory.terminated[row]:
            jump = abs(reward - self.believed(memory.rewards[memory.follows[row] % memory.ring]))
            distant = memory.spread_row(self.count)
            if not memory.terminated[distant]:
                distance = abs(reward - self.believed(memory.rewards[distant]))
                self.distance += (distance - self.distance) / count
                self.jump += (jump - self.jump) / count
                self.changing += ((jump > 0) - self.changing) / count

    @kernel
    def lengthen_horizon(self, first: float) -> None:
        """Rewards that follow the state smoothly already say where to go.

        A long horizon would at first bury that in the errors of V, so for them it grows slowly.
        Rewards that are constant, rare or mere noise say nothing nearby, and get all of gamma.
        """
        self.smoothness = 0.0
        if self.distance > self.jump:
            changing = min(self.changing / (1 - self.ending + 1e-9), 1.0)
            self.smoothness = (1 - (self.jump / self.distance) ** 2) * changing
        horizon = first + self.count / self.tuning.youth**self.smoothness
        growing = (1 - 1 / horizon) / (1 - self.ending + 1e-9)  # short episodes need no shortening
        self.discount = min(growing, self.gamma) if self.growing_horizon else self.gamma

    @kernel
    def level(self) -> float:
        """The value of a state, were they all alike."""
        return self.mean / max(1 - self.discount * (1 - self.ending), 1 / self.count)

    @kernel
    def excess(self, value: float) -> float:
        """How far a value lies beyond any that these rewards can add up to."""
        steps = 1 / max(1 - self.discount, 1 / self.count)
        return value - min(max(value, self.low * steps), self.high * steps)
