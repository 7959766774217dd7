"""Sutton's acrobot: two links of 1 m and 1 kg, with a motor at the elbow only."""

import math

import gymnasium as gym
import numpy as np

from twinsense.envs.base import symmetric_box
from twinsense.envs.canvas import BODY, GOAL, INK, Canvas
from twinsense.envs.classic import ClassicDynamics, ClassicEnv
from twinsense.jit import Floats, Ints, kernel
from twinsense.random import Random

GRAVITY = 9.8
SHOULDER_LIMIT, ELBOW_LIMIT = 4 * math.pi, 9 * math.pi  # rad/s

Motion = tuple[float, float, float, float]


@kernel
def rates(motion: Motion, slope: Motion, seconds: float, torque: float) -> Motion:
    """The equations of motion (Sutton and Barto, 1998, 11.3), at motion + slope * seconds."""
    shoulder, elbow = motion[0] + slope[0] * seconds, motion[1] + slope[1] * seconds
    shoulder_speed, elbow_speed = motion[2] + slope[2] * seconds, motion[3] + slope[3] * seconds
    sine, cosine = math.sin(elbow), math.cos(elbow)
    inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
    outer_weight = 0.5 * GRAVITY * math.sin(shoulder + elbow)
    load = (
        1.5 * GRAVITY * math.sin(shoulder)
        + outer_weight
        - sine * elbow_speed * (0.5 * elbow_speed + shoulder_speed)
    )
    elbow_acceleration = (
        torque + coupling / inertia * load - 0.5 * sine * shoulder_speed**2 - outer_weight
    ) / (1.25 - coupling**2 / inertia)
    shoulder_acceleration = -(coupling * elbow_acceleration + load) / inertia
    return shoulder_speed, elbow_speed, shoulder_acceleration, elbow_acceleration


@kernel
def swing(motion: Floats, torque: float, seconds: float) -> bool:
    """One Runge-Kutta step. Returns whether the tip is more than a link above the pivot."""
    now = (motion[0], motion[1], motion[2], motion[3])
    k1 = rates(now, now, 0.0, torque)
    k2 = rates(now, k1, seconds / 2, torque)
    k3 = rates(now, k2, seconds / 2, torque)
    k4 = rates(now, k3, seconds, torque)
    for index in range(4):
        motion[index] += seconds / 6 * (k1[index] + 2 * k2[index] + 2 * k3[index] + k4[index])
    for angle in range(2):
        motion[angle] -= math.tau * math.floor(motion[angle] / math.tau + 0.5)
    motion[2] = min(max(motion[2], -SHOULDER_LIMIT), SHOULDER_LIMIT)
    motion[3] = min(max(motion[3], -ELBOW_LIMIT), ELBOW_LIMIT)
    return -math.cos(motion[0]) - math.cos(motion[0] + motion[1]) > 1.0


def draw_links(canvas: Canvas, motion: Floats) -> None:
    """Both links, and the height that the tip must pass."""
    link = 0.45
    directions = np.cumsum(motion[:2])
    elbow, tip = zip(
        np.cumsum(link * np.sin(directions)), np.cumsum(-link * np.cos(directions)), strict=True
    )
    canvas.line([(-1.5, link), (1.5, link)], GOAL)
    canvas.line([(0, 0), elbow, tip], BODY, width=0.07)
    for joint in ((0, 0), elbow):
        canvas.disc(joint, 0.05, INK)


class AcrobotDynamics(ClassicDynamics):
    """Torque -1, 0 or 1 every 0.2 s, and -1 for each step before the goal."""

    motion: Floats  # shoulder angle, elbow angle, then their speeds
    low: float = -0.1
    high: float = 0.1

    @kernel
    def start(self, random: Random, low: float, high: float) -> None:
        for index in range(4):
            self.motion[index] = np.float32(random.uniform(low, high))
        self.measure()

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        arrived = swing(self.motion, choices[0] - 1.0, 0.2)
        self.measure()
        return (0.0 if arrived else -1.0), arrived

    @kernel
    def measure(self) -> None:
        for joint in range(2):
            self.readings[2 * joint] = np.float32(math.cos(self.motion[joint]))
            self.readings[2 * joint + 1] = np.float32(math.sin(self.motion[joint]))
            self.readings[4 + joint] = np.float32(self.motion[2 + joint])


class Acrobot(ClassicEnv):
    """The same task as Gymnasium's Acrobot-v1."""

    dynamics: AcrobotDynamics

    def __init__(self, render_mode: str | None = None) -> None:
        dynamics = AcrobotDynamics(readings=np.zeros(6), motion=np.zeros(4))
        observations = symmetric_box(1, 1, 1, 1, SHOULDER_LIMIT, ELBOW_LIMIT)
        super().__init__(dynamics, observations, gym.spaces.Discrete(3), render_mode)

    def draw(self, canvas: Canvas) -> None:
        draw_links(canvas, self.dynamics.motion)
