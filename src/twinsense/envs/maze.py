"""Sutton's maze, with Yoshida's two kinds of action (GW and GW-BV)."""

import gymnasium as gym
import numpy as np

from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.envs.canvas import BODY, FAINT, GOAL, INK, Canvas, Point
from twinsense.jit import Ints, kernel
from twinsense.random import Random
from twinsense.spaces.leaves import Space

PLAN = (
    ".......#G",
    "..#....#.",
    "S.#....#.",
    "..#......",
    ".....#...",
    ".........",
)
SHORTEST_PATH = 14
CELLS = [(y, x) for y, row in enumerate(PLAN) for x, mark in enumerate(row) if mark != "#"]
START, FINISH = CELLS.index((2, 0)), CELLS.index((0, 8))
NORTH, SOUTH, EAST, WEST, STAY = (-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)


class MazeDynamics(Dynamics):
    """Moves by table. The choices, read as binary digits, number the action."""

    destination: Ints  # (cells, actions)
    step_reward: float
    goal_reward: float

    @kernel
    def reset(self, random: Random) -> None:
        self.readings[0] = START

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        action = 0
        for choice in choices:
            action = 2 * action + choice
        cell = self.destination[int(self.readings[0]), action]
        self.readings[0] = cell
        return (self.goal_reward if cell == FINISH else self.step_reward), cell == FINISH


class _Grid(CompiledEnv):
    def __init__(
        self,
        actions: Space,
        moves: list[tuple[int, int]],
        rewards: tuple[float, float],
        render_mode: str | None,
    ) -> None:
        number = {cell: index for index, cell in enumerate(CELLS)}
        destination = [
            [number.get((y + down, x + right), here) for down, right in moves]
            for here, (y, x) in enumerate(CELLS)
        ]
        dynamics = MazeDynamics(
            readings=np.zeros(1),
            destination=np.array(destination),
            step_reward=rewards[0],
            goal_reward=rewards[1],
        )
        super().__init__(dynamics, gym.spaces.Discrete(len(CELLS)), actions, render_mode)

    def draw(self, canvas: Canvas) -> None:
        def centre(y: int, x: int) -> Point:
            return 0.32 * (x - 4), 0.32 * (2.5 - y)

        for y, row in enumerate(PLAN):
            for x, mark in enumerate(row):
                canvas.box(centre(y, x), 0.3, 0.3, {"#": INK, "G": GOAL}.get(mark, FAINT))
        canvas.disc(centre(*CELLS[int(self.dynamics.readings[0])]), 0.11, BODY)


class Maze(_Grid):
    """North, south, east or west, and +1 at the goal."""

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(gym.spaces.Discrete(4), [NORTH, SOUTH, EAST, WEST], (0, 1), render_mode)


class MazeBits(_Grid):
    """Four switches, of whose 16 settings only four move, and -1 a step."""

    def __init__(self, render_mode: str | None = None) -> None:
        codes = {0b1100: NORTH, 0b0011: SOUTH, 0b1010: EAST, 0b0101: WEST}
        moves = [codes.get(code, STAY) for code in range(16)]
        super().__init__(gym.spaces.MultiBinary(4), moves, (-1, -1), render_mode)
