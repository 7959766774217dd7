"""The acrobot task of Shimbo et al."""

import math

import gymnasium as gym
import numpy as np

from twinsense.envs.acrobot import ELBOW_LIMIT, SHOULDER_LIMIT, draw_links, swing
from twinsense.envs.base import CompiledEnv, Dynamics, symmetric_box
from twinsense.envs.canvas import Canvas
from twinsense.jit import Floats, Ints, kernel
from twinsense.random import Random

SECONDS_A_STEP = 0.1
GOAL_REWARD, HANGING_PENALTY = 10.0, -5.0
HANGING = math.radians(1)


class SwingUpDynamics(Dynamics):
    """From rest, torque -1 or +1, with a penalty while the first link hangs straight down."""

    motion: Floats  # shoulder angle, elbow angle, then their speeds

    @kernel
    def reset(self, random: Random) -> None:
        self.motion[:] = 0.0
        self.readings[:] = 0.0

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        arrived = swing(self.motion, 2.0 * choices[0] - 1.0, SECONDS_A_STEP)
        for index in range(4):
            self.readings[index] = np.float32(self.motion[index])
        if arrived:
            return GOAL_REWARD, True
        return (HANGING_PENALTY if abs(self.motion[0]) < HANGING else 0.0), False


class SwingUp(CompiledEnv):
    """Observes the two angles and their speeds."""

    dynamics: SwingUpDynamics

    def __init__(self, render_mode: str | None = None) -> None:
        dynamics = SwingUpDynamics(readings=np.zeros(4), motion=np.zeros(4))
        observations = symmetric_box(math.pi, math.pi, SHOULDER_LIMIT, ELBOW_LIMIT)
        super().__init__(dynamics, observations, gym.spaces.Discrete(2), render_mode)

    def draw(self, canvas: Canvas) -> None:
        draw_links(canvas, self.dynamics.motion)
