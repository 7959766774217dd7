"""What `twinsense train` shows while a run goes on, and when it ends."""

import contextlib
import time

import numpy as np

from twinsense.cli.terminal import stop_signals
from twinsense.progress import progress_bar
from twinsense.training.course import Course
from twinsense.training.folder import AGENT, TABLES
from twinsense.training.history import WINDOW, latest_mean
from twinsense.training.run import Run
from twinsense.training.tensorboard import Board


def follow(run: Run, tensorboard: bool) -> int:
    """Carry out an open run. Returns the signal that stopped it, or 0."""
    course, path = run.course, run.folder.path
    if course.steps:
        print(f"Resuming at step {course.steps:,}, after {len(course.returns):,} episodes")
    start, first_step = time.monotonic(), course.steps
    with stop_signals() as signals:
        _show_progress(run, tensorboard, signals)
    seconds = time.monotonic() - start
    print(
        f"{run.trial.agent} on {run.trial.task_label}: {course.steps:,} steps and "
        f"{len(course.returns):,} episodes, in {seconds:.2f} s "
        f"({(course.steps - first_step) / seconds:,.0f} steps/s)"
    )
    if course.returns:
        print(f"Last {min(len(course.returns), WINDOW)} episodes: {_latest(course)}")
    if course.stop_at is not None:
        print(f"{'Reached' if course.solved else 'Did not reach'} {course.stop_at:g}")
    if signals:
        print(f"Stopped, and saved in {path}; add --resume to go on")
        return signals[0]
    from twinsense.experiments.curves import draw  # Matplotlib is slow to import

    windows = {run.trial: np.array(run.windows.rows)}
    pictures = draw(path, {run.trial: course.history()}, {}, windows)
    tables = (name for name in TABLES if (path / name).exists())
    print(f"Saved in {path}: {AGENT}", *tables, *(picture.name for picture in pictures), sep=", ")
    return 0


def _show_progress(run: Run, tensorboard: bool, signals: list[int]) -> None:
    course, windows, by_steps = run.course, run.windows, run.limits.episodes is None
    with contextlib.ExitStack() as stack:
        board = Board(run.folder.path, course) if tensorboard else None
        if board:
            stack.callback(board.close)
        show = stack.enter_context(progress_bar("steps" if by_steps else "episodes"))
        reported = len(windows.rows)
        for _ in stack.enter_context(contextlib.closing(run.slices())):
            if board:
                board.update()
            for end, reward in windows.rows[reported:]:
                print(
                    f"steps {end - windows.length + 1:,} to {end:,}: mean reward {reward:.6g}",
                    flush=True,
                )
            reported = len(windows.rows)
            done = course.steps if by_steps else len(course.returns)
            show(done, run.limits.episodes or run.limits.steps, _latest(course))
            if signals:
                return


def _latest(course: Course) -> str:
    if not course.returns:
        return ""
    mean_return, mean_length = latest_mean(course.returns), latest_mean(course.lengths)
    return f"mean return {mean_return:.6g}, mean length {mean_length:.6g}"
