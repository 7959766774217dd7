"""A Minari dataset's episodes, end to end."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from twinsense.errors import DataError, missing_extra
from twinsense.logs.columns import Columns
from twinsense.spaces.leaves import Space, join, leaves, split


def open_dataset(dataset: Any) -> Any:
    """A dataset, given either that or the ID of one that is on this computer."""
    try:
        import minari
    except ImportError:
        raise missing_extra("reading a Minari dataset", "minari") from None
    if isinstance(dataset, str):
        return minari.load_dataset(dataset)
    if not isinstance(dataset, minari.MinariDataset):
        raise DataError(f"expected a dataset from minari.load_dataset, not {dataset!r:.80}")
    return dataset


def read_dataset(dataset: Any) -> dict[str, Any]:
    """The arguments of a `Log`. Minari keeps the last observation of an episode, too."""
    sensing, acting = dataset.observation_space, dataset.action_space
    for space, role in ((sensing, "observation"), (acting, "action")):
        list(leaves(space, role))  # refuses text and the like, before anything is read
    if not (episodes := list(dataset.iterate_episodes())):
        raise DataError("the dataset has no episodes")
    observations = [episode.observations for episode in episodes]
    is_last = [np.arange(len(episode)) == len(episode) - 1 for episode in episodes]
    return {
        "observations": _joined(sensing, observations, slice(-1), "observations"),
        "next_observations": _joined(sensing, observations, slice(1, None), "observations"),
        "actions": _joined(acting, (each.actions for each in episodes), slice(None), "actions"),
        "rewards": np.concatenate([episode.rewards for episode in episodes]),
        "terminated": np.concatenate([episode.terminations for episode in episodes]),
        "truncated": np.concatenate(is_last),
    }


def _joined(space: Space, episodes: Iterable[Any], rows: slice, field: str) -> Columns:
    parts = ([part[rows] for _, part in split(space, episode, field)] for episode in episodes)
    arrays = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    return Columns.of(join(space, iter(arrays)), field, len(arrays[0]))
