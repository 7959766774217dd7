"""Progress through a long call: slices of work, and a bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator

SLICE = 0.1  # seconds; Ctrl-C and progress reports wait for a slice to end
FIRST_SLICE = 16  # steps


def next_slice(size: int, done: int, seconds: float) -> int:
    """The steps that would fill a slice, if `done` took this long. It grows from `size` gently."""
    return 1 + int(min(SLICE * done / (seconds + 1e-9), 4 * size))


@contextlib.contextmanager
def progress_bar(unit: str, wanted: bool = True) -> Iterator[Callable[..., None]]:
    """On a terminal, a bar. Gives a function of the amount done, the total and a remark."""
    from rich import console, progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TextColumn(f"{{task.completed:,}} {unit}"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (wanted and sys.stderr.isatty()),
    )
    task = bar.add_task("", total=None)

    def show(done: int, total: int | None, remark: str = "") -> None:
        bar.update(task, completed=done, total=total, description=remark)

    with bar:
        yield show
