"""A random generator whose whole state is an array, so that it saves with everything else."""

import math
from typing import Self

import numpy as np

from twinsense.errors import TwinsenseError
from twinsense.jit import State, Words, kernel


def check_seed(seed: int | None) -> int | None:
    """`seed` as a plain integer, or None."""
    if seed is None:
        return None
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise TwinsenseError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return int(seed)


def generator(seed: int | None, purpose: str) -> np.random.Generator:
    """A stream that is independent of those that other purposes draw from the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode())))


class Random(State):
    """SplitMix64 (Steele, Lea and Flood, 2014)."""

    counter: Words  # (1,)

    @classmethod
    def drawn_from(cls, source: np.random.Generator) -> Self:
        """A generator seeded by a NumPy one."""
        return cls(counter=source.integers(2**64, size=1, dtype=np.uint64))

    def reseed(self, source: np.random.Generator) -> None:
        """Start afresh from a NumPy generator."""
        self.counter[:] = self.drawn_from(source).counter

    @kernel
    def fraction(self) -> float:
        """Uniform in [0, 1)."""
        bits = self.counter[0] + np.uint64(0x9E3779B97F4A7C15)
        self.counter[0] = bits
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        return float(np.int64(bits >> np.uint64(11))) / 2.0**53

    @kernel
    def uniform(self, low: float, high: float) -> float:
        """Uniform in [low, high)."""
        return low + (high - low) * self.fraction()

    @kernel
    def below(self, count: int) -> int:
        """Uniform over 0 .. count - 1."""
        return int(self.fraction() * count)

    @kernel
    def normal_pair(self) -> tuple[float, float]:
        """Two independent standard normal values, by Marsaglia's polar method."""
        while True:
            x, y = self.uniform(-1.0, 1.0), self.uniform(-1.0, 1.0)
            radius = x * x + y * y
            if 0.0 < radius < 1.0:
                stretch = math.sqrt(-2.0 * math.log(radius) / radius)
                return x * stretch, y * stretch
