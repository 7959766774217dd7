"""What Gymnasium's classic control tasks share: a random start, whose range a reset may set."""

import math
from typing import Any

from gymnasium.envs.classic_control.utils import maybe_parse_reset_bounds

from twinsense.envs.base import CompiledEnv, Dynamics
from twinsense.errors import TwinsenseError
from twinsense.jit import kernel
from twinsense.random import Random


class ClassicDynamics(Dynamics):
    """Subclasses implement `start` as a kernel, and give `low` and `high` their defaults."""

    low: float
    high: float

    @kernel
    def reset(self, random: Random) -> None:
        self.start(random, self.low, self.high)

    def start(self, random: Random, low: float, high: float) -> None:
        """Start an episode from a state that is uniform in this range."""
        raise NotImplementedError


class ClassicEnv(CompiledEnv):
    """`reset(options={"low": ..., "high": ...})` sets the range of that one start."""

    dynamics: ClassicDynamics

    def _start(self, options: dict[str, Any] | None) -> None:
        low, high = maybe_parse_reset_bounds(options, self.dynamics.low, self.dynamics.high)
        if not math.isfinite(high - low):
            raise TwinsenseError(f"the options low and high must be finite, not {low} and {high}")
        self.dynamics.start(self.random, low, high)
