"""A task with 2^40 actions, after Sallans and Hinton (2004)."""

import gymnasium as gym
import numpy as np

from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.jit import Ints, kernel
from twinsense.random import Random

KEYS, KEY_BITS, ACTION_BITS = 13, 12, 40


class KeyMatchDynamics(Dynamics):
    """One step: earn 1 for each bit that matches the answer of the nearest key."""

    keys: Ints  # (KEYS, KEY_BITS)
    answers: Ints  # (KEYS, ACTION_BITS)

    @kernel
    def reset(self, random: Random) -> None:
        for bit in range(KEY_BITS):
            self.readings[bit] = random.below(2)

    @kernel
    def step(self, choices: Ints) -> tuple[float, bool]:
        nearest, shortest = 0, KEY_BITS + 1
        for key in range(KEYS):
            distance = 0
            for bit in range(KEY_BITS):
                distance += self.keys[key, bit] != self.readings[bit]
            if distance < shortest:
                nearest, shortest = key, distance
        matches = 0
        for bit in range(ACTION_BITS):
            matches += self.answers[nearest, bit] == choices[bit]
        return float(matches), True


class KeyMatch(CompiledEnv):
    """Observes 12 random bits. Guessing scores 20, and the best policy 40."""

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        source = np.random.default_rng(0)
        dynamics = KeyMatchDynamics(
            readings=np.zeros(KEY_BITS),
            keys=source.integers(0, 2, (KEYS, KEY_BITS)),
            answers=source.integers(0, 2, (KEYS, ACTION_BITS)),
        )
        bits = gym.spaces.MultiBinary
        super().__init__(dynamics, bits(KEY_BITS), bits(ACTION_BITS), render_mode)
