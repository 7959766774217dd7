"""Where compiled code is kept between processes, and when it goes stale.

Numba notices an edit only in the file of the function that it cached, not in a callee's. So
the folder is named after all of the package's kernel sources, and the type of a user's own
`State` after all of the user's.
"""

import contextlib
import functools
import hashlib
import linecache
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

PACKAGE = Path(__file__).parent.parent
WITHOUT_KERNELS = {"cli", "experiments", "exporting"}
CHECKSUM_BYTES = hashlib.sha256().digest_size

_user_sources: set[str] = set()


def fingerprint(*parts: object) -> str:
    """A short hash of how the parts print."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def is_ours(definition: Any) -> bool:
    """Whether a function or class belongs to this package."""
    return bool(definition.__module__.partition(".")[0] == PACKAGE.name)


def note_user_kernel(function: Callable[..., Any]) -> None:
    """Make `user_fingerprint` depend on this function and on the file around it."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    _user_sources.add(source or repr((code.co_code, code.co_consts, code.co_names)))


def user_fingerprint() -> str:
    """A hash of every kernel source from outside the package."""
    return fingerprint(*sorted(_user_sources))


@functools.cache
def folder() -> Path:
    """This version's cache folder. It may not exist."""
    compiler = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    sources = (
        path
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] not in WITHOUT_KERNELS
    )
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir(PACKAGE.name)
    return Path(root, fingerprint(compiler, *map(Path.read_bytes, sorted(sources))))


class DiskCache(NullCache):
    """A dispatcher's cache: one file for each signature, which starts with its own checksum.

    A file that is damaged, half written or being written by two processes fails the check, and is
    compiled again. So there is no index to keep whole, and no lock.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """What was compiled for these argument types, or None."""
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(content).digest():
            return None
        context.refresh()  # defines the symbols that the code links to
        try:
            return CompileResult._rebuild(context, *pickle.loads(content))
        except ImportError:  # its module has no name to be imported by, as under runpy
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep it if the disk allows. If not, the next process compiles for itself."""
        if result.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        path, content = self._path(signature, result.codegen), serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(content).digest() + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        return folder() / f"{self._name}-{fingerprint(signature, codegen.magic_tuple())}"
