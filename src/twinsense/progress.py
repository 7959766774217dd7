"""A progress bar, for commands and for the library's long calls."""

import contextlib
import sys
from collections.abc import Callable, Iterator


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
