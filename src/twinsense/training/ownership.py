"""Which files a command may replace: those that it wrote, as their own content shows.

There is no list of them beside the files, so a kill, a copy or a move cannot put one out of date.
"""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from PIL import Image

from twinsense.errors import TwinsenseError

SIGNATURE = "twinsense"  # a PNG's Software, a GIF's comment, the end of a log's name

# Release 0.1.0 signed no figure. Its figures are Matplotlib's, at this resolution and these widths.
UNSIGNED_DPI, UNSIGNED_WIDTHS = 110, (616, 1232, 1254, 1320, 1848)


def refuse_foreign(paths: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """Raise if any of these files is there and is somebody else's."""
    for path in paths:
        if path.exists() and not (path.is_file() and is_ours(path)):
            raise TwinsenseError(
                f"{path} is in the way, and this command did not write it; move it, or write "
                "somewhere else"
            )


def is_our_picture(path: Path) -> bool:
    """Whether a file is one of our figures or videos."""
    try:
        with Image.open(path) as picture:
            notes, width = picture.info, picture.width
    except (OSError, Image.DecompressionBombError):
        return False
    if notes.get("Software") == SIGNATURE or notes.get("comment") == SIGNATURE.encode():
        return True
    return (
        notes.get("Software", "").startswith("Matplotlib")
        and round(notes.get("dpi", [0])[0]) == UNSIGNED_DPI
        and width in UNSIGNED_WIDTHS
    )


def claim(folder: Path, names: str) -> FileLock:
    """Make a folder, and keep other processes out until the lock that is returned is released.

    Drafts that a kill left of the files that match the pattern `names` are cleared away.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f".{SIGNATURE}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise TwinsenseError(
            f"another process is writing to {folder}; choose another --out"
        ) from None
    for path in folder.glob(".*.part"):
        if re.fullmatch(rf"\.({names})\.[0-9a-f]{{8}}\.part", path.name):
            path.unlink()
    return lock


@contextlib.contextmanager
def unless_held_open() -> Iterator[None]:
    """Warn, and go on, if a file cannot be replaced, as on Windows while it is open."""
    try:
        yield
    except PermissionError as error:
        warnings.warn(
            f"{error.filename} is out of date, because it is open in another program or "
            "read-only. Close it; if this command has ended by then, run it again (train with "
            "--resume).",
            stacklevel=1,
        )
