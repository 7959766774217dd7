"""Bringing a file of any earlier format up to today's, one version at a time."""

from collections.abc import Callable

from twinsense import storage
from twinsense.errors import CheckpointError
from twinsense.formats import format_1
from twinsense.storage import Arrays, Header, PathLike

# From each version to the next. Stored results share the container, and pass through these too.
MIGRATIONS: dict[int, Callable[[Header, Arrays], tuple[Header, Arrays]]] = {1: format_1.to_format_2}


def read_checkpoint(path: PathLike) -> tuple[Header, Arrays]:
    """A file's header and arrays, as today's format has them. The file is left as it is."""
    written, header, arrays = storage.read_as_written(path)
    for version in range(written, storage.VERSION):
        try:
            header, arrays = MIGRATIONS[version](header, arrays)
        except (LookupError, TypeError, ValueError) as error:
            raise CheckpointError(f"{path} does not fit format {version}: {error}") from None
    return header, arrays
