"""Continuous actions, which an agent meets in arbitrary units and directions."""

from dataclasses import dataclass

import numpy as np
from gymnasium import Space, spaces

from twinsense.envs.base import CompiledEnv
from twinsense.jit import Floats, bind


def is_continuous(space):
    """Whether any part of an action is a float."""
    return any(part.dtype.kind == "f" for part in _parts(space))


@dataclass(frozen=True, eq=False)
class Actuators:
    """The rules get (value - zero) / span for each element of an action in `space`."""

    space: Space
    zeros: Floats
    spans: Floats

    @classmethod
    def drawn(cls, rng, space):
        parts, zeros, spans = [], [], []
        for part in _parts(space):
            count = int(np.prod(part.shape))
            zero, span = np.zeros(count), np.ones(count)
            if is_continuous(part):
                span = rng.choice([-1, 1], count) * 10 ** rng.uniform(-2, 3, count)
                zero = span * rng.choice([-0.5, 0.0, 4.0], count)
                part = spaces.Box(*np.sort([zero, zero + span], axis=0).astype(np.float32))
            parts.append(part)
            zeros.extend(zero)
            spans.extend(span)
        if isinstance(space, spaces.Dict):
            parts = [spaces.Dict(list(zip(space, parts, strict=True)))]
        return cls(parts[0], np.array(zeros), np.array(spans))


class ActuatedEnv(CompiledEnv):
    """It passes on an action's own values, so the agent alone decides how fine they are."""

    def __init__(self, dynamics, observations, actuators):
        super().__init__(dynamics, observations, actuators.space, None)
        self.actuators, self._action = actuators, dynamics.action
        self._advance = bind(dynamics.advance)

    def step(self, action):
        if isinstance(action, dict):
            action = np.concatenate([action[key] for key in self.action_space], axis=None)
        np.divide(action - self.actuators.zeros, self.actuators.spans, self._action)
        reward, terminated = self._advance()
        return self._observation(), reward, terminated, False, {}


def _parts(space):
    return space.values() if isinstance(space, spaces.Dict) else [space]
