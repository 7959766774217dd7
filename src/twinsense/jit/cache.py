"""Where compiled code is kept between processes, and when it goes stale.

Numba notices an edit only in the file of the function that it cached, not in a callee's. So
the folder is named after all of the package's kernel sources, and the type of a user's own
`State` after all of the user's.
"""

import functools
import hashlib
import linecache
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock

PACKAGE = Path(__file__).parent.parent
WITHOUT_KERNELS = {"cli", "experiments"}

_user_sources: set[str] = set()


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
    return hashlib.sha256("".join(sorted(_user_sources)).encode()).hexdigest()[:16]


@functools.cache
def folder() -> Path | None:
    """This version's cache folder, or None on a machine that lets us write none."""
    digest = hashlib.sha256(repr((numba.__version__, numba.config.BOUNDSCHECK)).encode())
    for source in sorted(PACKAGE.rglob("*.py")):
        if source.parent.name not in WITHOUT_KERNELS:
            digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir(PACKAGE.name)
    path = Path(root, digest.hexdigest()[:16])
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError:
        return None
    return path


def keep_on_disk(dispatcher: Any) -> None:
    """Cache what a Numba dispatcher compiles."""
    root = folder()
    if root is None:
        return
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(root)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = usual
    compile_unguarded = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Processes that write one cache at once can corrupt its index.
        with global_compiler_lock, FileLock(root / "lock", is_singleton=True):
            return compile_unguarded(signature)

    dispatcher.compile = compile_alone
