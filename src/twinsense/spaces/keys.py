"""The keys of a `Dict` space as plain JSON values."""

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinsense.errors import TwinsenseError


@dataclass(frozen=True, eq=False)
class Member:
    """Stands in for a member of an enum, which loading must not import, as a key of any dict."""

    enum: str
    name: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, enum.Enum | Member) and describe_key(other) == describe_key(self)

    def __hash__(self) -> int:
        return hash(self.name)  # as the member's own is

    def __repr__(self) -> str:
        return f"{self.enum}.{self.name}"


def describe_key(key: Any) -> Any:
    """What `rebuild_key` needs to make an equal key."""
    if isinstance(key, Member):
        return {"enum": key.enum, "name": key.name}
    if isinstance(key, enum.Enum):
        is_its_value = key == key.value  # as in an IntEnum
        return describe_key(key.value if is_its_value else Member(type(key).__name__, key.name))
    if isinstance(key, np.generic):
        return describe_key(key.item())
    if isinstance(key, tuple):
        return [describe_key(part) for part in key]
    if key is None or isinstance(key, str | int | float):
        return key
    raise TwinsenseError(
        f"the Dict key {key!r} cannot be saved; use strings, numbers, enums or tuples of them"
    )


def rebuild_key(description: Any) -> Any:
    """A key that equals the one that `describe_key` was given."""
    if isinstance(description, list):
        return tuple(map(rebuild_key, description))
    return Member(**description) if isinstance(description, dict) else description
