"""What several commands' arguments have in common."""

import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Parameter

from twinsense.errors import TwinsenseError

Assignments: TypeAlias = Annotated[list[str] | None, Parameter(name="--set", json_list=False)]


def assignment(text: str) -> tuple[str, Any]:
    """key=value, where the value is TOML or a bare word.

    >>> assignment("cyclic=[0,1]"), assignment("rule=sign")
    (('cyclic', [0, 1]), ('rule', 'sign'))
    """
    key, _, value = map(str.strip, text.partition("="))
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if value.replace("-", "_").isidentifier():
            return key, {"True": True, "False": False}.get(value, value)
    raise TwinsenseError(
        f"--set {text!r} is not key=value with a TOML value, such as gamma=0.9 or 'cyclic=[0,1]'"
    )


def allow_local_modules(*tasks: str) -> None:
    """Let a module:EnvID that the user typed name a file in the working folder."""
    if any(":" in task for task in tasks):
        sys.path.append(str(Path.cwd()))
