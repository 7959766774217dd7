"""Telling the owner of an environment in Gym's old form what to change."""

import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from twinsense.errors import TwinsenseError
from twinsense.training.drivers.environments import Env

REMEDY = (
    "the environment has Gym's old form. Make reset(self, *, seed=None, options=None) return "
    "(observation, info), and step return (observation, reward, terminated, truncated, info)"
)
VALUES = {"reset": 2, "step": 5}
# What Python says when a wrapper trips over the old form before we can see it.
STUMBLES = re.compile(r"unpack|keyword argument '(seed|options)'")


def first_call(env: Env, method: str, call: Callable[[], Any]) -> Any:
    """The result of `call`, which is the first to reach the environment's `reset` or `step`."""
    try:
        result = call()
    except (TypeError, ValueError) as error:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        its_own = any(frame.f_locals.get("self") is env.unwrapped for frame in frames)
        if its_own or not STUMBLES.search(str(error)):
            raise
        raise TwinsenseError(f"{method} failed ({error}): {REMEDY}") from error
    if not isinstance(result, tuple | list) or not result or not isinstance(result[-1], Mapping):
        raise TwinsenseError(f"{method} returned no info: {REMEDY}")
    if len(result) != VALUES[method]:
        raise TwinsenseError(f"{method} returned {len(result)} values: {REMEDY}")
    return result
