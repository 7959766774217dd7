"""Moore's mountain car: too weak to climb the hill without a run-up."""

import math

import gymnasium as gym
import numpy as np

from twinsense.envs.canvas import BODY, GOAL, INK, Canvas, Point
from twinsense.envs.classic import ClassicDynamics, ClassicEnv
from twinsense.jit import Ints, kernel
from twinsense.random import Random

WALL, SUMMIT, EDGE, SPEED_LIMIT = -1.2, 0.5, 0.6, 0.07
FORCE, GRAVITY = 0.001, 0.0025


class MountainCarDynamics(ClassicDynamics):
    """Push left, coast or push right, at -1 a step."""

    position: float = 0.0
    speed: float = 0.0
    low: float = -0.6
    high: float = -0.4

    @kernel
    def start(self, random: Random, low: float, high: float) -> None:
        self.place(random.uniform(low, high), 0.0)

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        speed = self.speed + (FORCE * (choices[0] - 1) - GRAVITY * math.cos(3 * self.position))
        speed = min(max(speed, -SPEED_LIMIT), SPEED_LIMIT)
        position = min(max(self.position + speed, WALL), EDGE)
        self.place(position, max(speed, 0.0) if position == WALL else speed)
        return -1.0, position >= SUMMIT and speed >= 0

    @kernel
    def place(self, position: float, speed: float) -> None:
        self.position, self.speed = position, speed
        self.readings[0], self.readings[1] = np.float32(position), np.float32(speed)


class MountainCar(ClassicEnv):
    """The same task as Gymnasium's MountainCar-v0."""

    metadata = ClassicEnv.metadata | {"render_fps": 30}
    dynamics: MountainCarDynamics

    def __init__(self, render_mode: str | None = None) -> None:
        low, high = np.array([[WALL, -SPEED_LIMIT], [EDGE, SPEED_LIMIT]], np.float32)
        dynamics = MountainCarDynamics(readings=np.zeros(2))
        super().__init__(dynamics, gym.spaces.Box(low, high), gym.spaces.Discrete(3), render_mode)

    def draw(self, canvas: Canvas) -> None:
        def above(position: float, height: float = 0.0) -> Point:
            return (position + 0.3) * 1.6, 0.6 * math.sin(3 * position) - 0.1 + height

        canvas.line([above(position) for position in np.linspace(WALL, EDGE, 60)], INK)
        canvas.line([above(SUMMIT), above(SUMMIT, 0.3)], GOAL, 0.03)
        canvas.disc(above(self.dynamics.position, 0.09), 0.07, BODY)
