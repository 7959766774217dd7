"""The cart and pole of Barto, Sutton and Anderson (1983)."""

import math

import gymnasium as gym
import numpy as np

from twinsense.envs.base import symmetric_box
from twinsense.envs.canvas import BODY, GOAL, INK, Canvas
from twinsense.envs.classic import ClassicDynamics, ClassicEnv
from twinsense.jit import Floats, Ints, kernel
from twinsense.random import Random

GRAVITY, FORCE, SECONDS_A_STEP = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_POLE = 0.1, 1.1, 0.5
TRACK_LIMIT, TILT_LIMIT = 2.4, math.radians(12)


class CartPoleDynamics(ClassicDynamics):
    """Push left or right, and earn 1 a step until the pole tilts or the cart strays too far."""

    motion: Floats  # position, speed, tilt, tilt speed
    low: float = -0.05
    high: float = 0.05

    @kernel
    def start(self, random: Random, low: float, high: float) -> None:
        for index in range(4):
            self.motion[index] = random.uniform(low, high)
            self.readings[index] = np.float32(self.motion[index])

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        motion = self.motion
        speed, tilt, tilt_speed = motion[1], motion[2], motion[3]
        sine, cosine = math.sin(tilt), math.cos(tilt)
        lever = POLE_MASS * HALF_POLE / TOTAL_MASS
        push = (FORCE if choices[0] else -FORCE) / TOTAL_MASS + lever * tilt_speed**2 * sine
        tipping = (GRAVITY * sine - cosine * push) / (4 / 3 * HALF_POLE - lever * cosine**2)
        rates = (speed, push - lever * tipping * cosine, tilt_speed, tipping)
        for index in range(4):
            motion[index] += SECONDS_A_STEP * rates[index]
            self.readings[index] = np.float32(motion[index])
        return 1.0, abs(motion[0]) > TRACK_LIMIT or abs(motion[2]) > TILT_LIMIT


class CartPole(ClassicEnv):
    """The same task as Gymnasium's CartPole-v1."""

    metadata = ClassicEnv.metadata | {"render_fps": 50}
    dynamics: CartPoleDynamics

    def __init__(self, render_mode: str | None = None) -> None:
        dynamics = CartPoleDynamics(readings=np.zeros(4), motion=np.zeros(4))
        observations = symmetric_box(2 * TRACK_LIMIT, math.inf, 2 * TILT_LIMIT, math.inf)
        super().__init__(dynamics, observations, gym.spaces.Discrete(2), render_mode)

    def draw(self, canvas: Canvas) -> None:
        position, _, tilt, _ = self.dynamics.motion
        x, y = 1.3 * position / TRACK_LIMIT, -0.4
        canvas.line([(-1.5, y), (1.5, y)], INK)
        canvas.box((x, y), 0.36, 0.18, BODY)
        canvas.line([(x, y), (x + 0.8 * math.sin(tilt), y + 0.8 * math.cos(tilt))], GOAL, 0.05)
        canvas.disc((x, y), 0.035, INK)
