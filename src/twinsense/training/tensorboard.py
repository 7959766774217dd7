"""Training curves for TensorBoard, under the names that Stable-Baselines3 gives them."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from twinsense.errors import missing_extra
from twinsense.training.course import Course
from twinsense.training.ownership import SIGNATURE

LOGS = "tensorboard"  # the folder, within a run's
EPISODES_A_MEAN = 100
POINTS_A_SLICE = 50


def writer_class() -> Any:
    """What writes the logs. Raises if its extra is not installed."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        raise missing_extra("--tensorboard", "tensorboard") from None
    return SummaryWriter


def is_our_log(path: Path, beside_a_run: bool) -> bool:
    """Whether a `Board` wrote a file of events.

    Release 0.1.0 did not sign their names. Its logs state their version twice, as one that purges
    earlier steps does, or are empty after a kill.
    """
    if path.suffix == f".{SIGNATURE}":
        return True
    content = path.read_bytes()
    return beside_a_run and (not content or content.count(b"brain.Event:") == 2)


class Board:
    """Follows a course from where it stands."""

    def __init__(self, folder: Path, course: Course) -> None:
        self._writer = writer_class()(
            str(folder / LOGS),
            purge_step=course.steps + 1,
            flush_secs=5,
            filename_suffix=f".{SIGNATURE}",
        )
        self._course, self._episodes = course, len(course.returns)
        self._start = self._reported = time.monotonic()
        self._first_step = course.steps

    def update(self) -> None:
        """Write what the last slice added."""
        course, add, now = self._course, self._writer.add_scalar, time.monotonic()
        new = range(len(course.returns), self._episodes, -1)
        for end in reversed(new[:: 1 + len(new) // POINTS_A_SLICE]):
            step = course.ends[end - 1]
            latest = slice(max(end - EPISODES_A_MEAN, 0), end)
            add("rollout/ep_rew_mean", np.mean(course.returns[latest]), step)
            add("rollout/ep_len_mean", np.mean(course.lengths[latest]), step)
        self._episodes = len(course.returns)
        if new or now > self._reported + 1 or course.over:
            add("time/fps", (course.steps - self._first_step) / (now - self._start), course.steps)
            self._reported = now

    def close(self) -> None:
        """Flush everything."""
        self._writer.close()
