"""What counts as a reward, and as an end-of-episode flag."""

from typing import Any

from twinsense.errors import DataError
from twinsense.jit import kernel
from twinsense.spaces.leaves import numbers

LARGEST_REWARD = 1e30
"""Beyond this, sums of rewards would overflow single precision."""


def scalar(value: Any, field: str) -> float:
    """A Python or NumPy number, or an array that holds exactly one, as a float."""
    if isinstance(value, float | int):
        return float(value)
    array = numbers(value, field)
    if array.size != 1:
        raise DataError(f"{field} has shape {array.shape}, but must be a single number")
    return float(array.item())


def flag(value: Any, field: str) -> bool:
    """`terminated` or `truncated` as a bool."""
    if value is True or value is False:
        return value
    number = scalar(value, field)
    if number not in (0, 1):
        raise DataError(f"{field} is {value!r}, but must be True or False")
    return bool(number)


@kernel
def check_reward(reward: float) -> None:
    """Refuse a reward from within a kernel. `complaint` has the full message."""
    if not abs(reward) <= LARGEST_REWARD:
        raise DataError("a reward is not finite")


def complaint(reward: float) -> DataError | None:
    """What is wrong with a reward, if anything."""
    if abs(reward) <= LARGEST_REWARD:
        return None
    return DataError(
        f"reward is {reward}, but must be finite and within +-{LARGEST_REWARD:g}. Nothing was "
        "changed: call again with good data, or drop the step with end_episode()"
    )
