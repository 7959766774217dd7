"""Telling the owner of an environment in Gym's old form what to change."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any
from unittest import mock

from twinsense.errors import TwinsenseError
from twinsense.training.drivers.environments import Env

REMEDY = (
    "the environment has Gym's old form. Make reset(self, *, seed=None, options=None) return "
    "(observation, info), and step return (observation, reward, terminated, truncated, info)"
)


def first_call(env: Env, method: str, call: Callable[[], Any]) -> Any:
    """The result of `call`, which is the first to reach the environment's `reset` or `step`.

    Wrappers trip over the old form, each in its own way, so this watches beneath them. A wrapper
    may also translate it, so nothing is refused unless the call goes wrong.
    """
    inner, faults = env.unwrapped, []
    original = getattr(inner, method)

    @functools.wraps(original)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        try:
            inspect.signature(original).bind(*arguments, **keywords)
        except TypeError as error:
            faults.append(str(error))
        result = original(*arguments, **keywords)
        faults.extend(_faults(method, result))
        return result

    try:
        with mock.patch.object(inner, method, watched):
            result = call()
    except Exception as error:
        if faults:
            raise TwinsenseError(f"{method} {faults[0]}: {REMEDY}") from error
        raise
    if faults := _faults(method, result):
        raise TwinsenseError(f"{method} {faults[0]}: {REMEDY}")
    return result


def _faults(method: str, result: Any) -> list[str]:
    wanted = 2 if method == "reset" else 5
    if not isinstance(result, tuple | list) or not result or not isinstance(result[-1], Mapping):
        return ["returned no info"]
    return [] if len(result) == wanted else [f"returned {len(result)} values"]
