"""Files that are either whole or absent, and the checkpoint container (docs/checkpoints.md)."""

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from twinsense.errors import CheckpointError

PathLike: TypeAlias = str | os.PathLike[str]
Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT, VERSION = "twinsense", 2


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole."""
    with replacing(path) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """As `write_atomically`, for content that is written a piece at a time."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_checkpoint(path: PathLike, header: Header, arrays: Arrays) -> None:
    """Store a JSON header and named arrays, with a checksum over both."""
    text = json.dumps(header, allow_nan=False)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "header": text,
        "sha256": _checksum(text, arrays),
    }
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read_as_written(path: PathLike) -> tuple[int, Header, Arrays]:
    """What `write_checkpoint` stored, in this release or an earlier one, and in which format."""
    Path(path).open("rb").close()  # a missing file is an OSError, not bad content
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise CheckpointError(
            f"{path} is cut short, damaged or not a safetensors file ({error}); use another copy"
        ) from None
    text = metadata.get("header", "")
    if metadata.get("sha256") != _checksum(text, arrays):
        raise CheckpointError(f"{path} is corrupted: its checksum is wrong; use another copy")
    return int(metadata["version"]), json.loads(text), arrays


def _check_format(path: PathLike, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise CheckpointError(
            f"{path} is not a twinsense checkpoint; load a file that Agent.save wrote"
        )
    if metadata.get("version") not in [str(version + 1) for version in range(VERSION)]:
        raise CheckpointError(
            f"{path} has format version {metadata.get('version')}, newer than the {VERSION} that "
            "this release reads; upgrade twinsense"
        )


def _checksum(header: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.data)
    return digest.hexdigest()
