"""Telling the owner of an environment in Gym's old form what to change."""

import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from twinsense.errors import TwinsenseError

REMEDY = (
    "the environment has Gym's old form. Make reset(self, *, seed=None, options=None) return "
    "(observation, info), and step return (observation, reward, terminated, truncated, info)"
)
VALUES = {"reset": 2, "step": 5}
# What Python says when a wrapper or a vector trips over the old form before we can see it.
STUMBLES = re.compile(r"unpack|keyword argument '(seed|options)'|has no attribute 'items'")


def in_new_form(method: str, call: Callable[[], Any]) -> Any:
    """The result of `call`, which goes to an environment's `reset` or `step`."""
    try:
        result = call()
    except (TypeError, ValueError, AttributeError) as error:
        if _is_its_own(error) or not STUMBLES.search(str(error)):
            raise
        raise TwinsenseError(f"{method} failed ({error}): {REMEDY}") from error
    if not isinstance(result, tuple | list) or not result or not isinstance(result[-1], Mapping):
        raise TwinsenseError(f"{method} returned no info: {REMEDY}")
    if len(result) != VALUES[method]:
        raise TwinsenseError(f"{method} returned {len(result)} values: {REMEDY}")
    return result


def _is_its_own(error: Exception) -> bool:
    """Whether it arose within the environment itself, under all of its wrappers."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(isinstance(owner, gym.Env) and owner is owner.unwrapped for owner in owners)
