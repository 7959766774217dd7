"""What a checkpoint means, whatever the learners' code does: plain data, and NumPy alone.

docs/checkpoints.md is the specification.
"""

from numpy.typing import ArrayLike

from twinsense.errors import CheckpointError
from twinsense.formats import dense, guidance, papers, tables  # noqa: F401  # for their records
from twinsense.formats.migrations import read_checkpoint
from twinsense.formats.policy import Answers, StoredPolicy
from twinsense.formats.spaces import Bounds
from twinsense.storage import PathLike

__all__ = ["Answers", "StoredPolicy", "compute_policy", "read_checkpoint", "read_policy"]


def read_policy(path: PathLike) -> StoredPolicy:
    """The policy in an agent's file, without the rest of the agent."""
    header, arrays = read_checkpoint(path)
    if not header.get("policy"):
        raise CheckpointError(
            f"{path} does not describe its policy. Only a built-in agent's file does; if it is "
            "one from release 0.1.0, load it and save it again"
        )
    return StoredPolicy.rebuild(header["policy"], arrays)


def compute_policy(
    path: PathLike,
    observations: ArrayLike,
    mask: ArrayLike = True,
    *,
    bounds: Bounds | None = None,
    guide: ArrayLike | None = None,
    episode_start: ArrayLike = True,
    applied: ArrayLike | None = None,
) -> Answers:
    """What the agent in a file makes of flat observations, (rows, sensors).

    `mask` has a flag for each option. `bounds` is (low, high) for the elements of a `Box` action,
    and `guide` is a flat action. Each can be for all rows, or for each.

    A row whose `episode_start` is False is the step after the row before it, in which the action
    was that row's of `applied`, or else the most likely.
    """
    return read_policy(path).answer(observations, mask, bounds, guide, episode_start, applied)
