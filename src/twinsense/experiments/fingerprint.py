"""A hash of the code behind a run, so that a stored result is not taken for a new one's.

Code of the user's is followed from import to import. An installed package counts as a whole.
"""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.util
import io
import site
import sys
import types
import uuid
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

ALWAYS = ("twinsense", "gymnasium", "numba", "numpy")

# For each module in use: its spec, which a reload replaces, and its source when we first met that.
_first_seen: dict[str, tuple[object, bytes]] = {}


def fingerprint(*things: object) -> str:
    """A hash of these values, and of the source of every module, class and function among them."""
    pickled = io.BytesIO()
    pickler = _Pickler(pickled)
    try:
        pickler.dump(things)
    except Exception:  # each kind of object refuses in its own way
        return uuid.uuid4().hex  # what cannot be compared is never reused
    sources: dict[str, bytes] = {}
    for module in (*ALWAYS, *pickler.modules):
        _gather(module, sources)
    return hashlib.sha256(repr((pickled.getvalue(), sorted(sources.items()))).encode()).hexdigest()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules that it meets. A class with no file, as in a notebook, goes by value."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self._opened: set[type] = set()

    def persistent_id(self, thing: Any) -> object:
        if type(thing) in (set, frozenset):  # whose order differs from process to process
            return type(thing).__name__, sorted(thing, key=repr)
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | types.FunctionType) and _file_of(thing.__module__ or ""):
            self.modules.add(thing.__module__)
            if isinstance(thing, type):
                return thing.__module__, thing.__qualname__, self._contents(thing)
        return None

    def _contents(self, kind: type) -> dict[str, Any]:
        """A script's class can depend on its arguments, through its attributes or any global."""
        if kind.__module__ != "__main__" or kind in self._opened:
            return {}
        self._opened.add(kind)
        return {
            name: value
            for name, value in vars(kind).items()
            if isinstance(value, types.FunctionType) or not name.startswith(("__", "_abc_"))
        }


def _gather(module: str, sources: dict[str, bytes]) -> None:
    """Add the hash of a module, and of all that it imports."""
    package = module.partition(".")[0]
    if module in sources or package in sys.stdlib_module_names or not (file := _file_of(module)):
        return
    if package in ALWAYS or any(map(file.is_relative_to, _libraries())):
        sources[package] = _installed(_file_of(package) or file)
        return
    source = file.read_bytes()
    sources[module] = hashlib.sha256(_as_loaded(module, source)).digest()
    if file.suffix == ".py":
        parent = module if file.stem == "__init__" else module.rpartition(".")[0]
        for imported in _imports(source, parent):
            _gather(imported, sources)


def _as_loaded(module: str, source: bytes) -> bytes:
    """A file edited under a running program stands for neither its old nor its new code."""
    if module not in sys.modules:
        return source
    spec = sys.modules[module].__spec__
    if module not in _first_seen or _first_seen[module][0] is not spec:
        _first_seen[module] = spec, source
    loaded = _first_seen[module][1]
    if loaded == source or module == "__main__":  # workers get a script's code from this process
        return loaded
    warnings.warn(
        f"{module} has been edited since it was imported; reload it, or restart Python",
        stacklevel=1,
    )
    return loaded + source


def _imports(source: bytes, parent: str) -> Iterator[str]:
    """Every name that might be a module that this source imports, within functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = parent.rsplit(".", node.level - 1)[0] if node.level else ""
            yield (base := f"{above}.{node.module or ''}".strip("."))
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _file_of(module: str) -> Path | None:
    """Found without importing anything."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
    else:
        file = spec.origin if (spec := _find(module)) else None
    return Path(file) if file and Path(file).is_file() else None


def _find(module: str) -> importlib.machinery.ModuleSpec | None:
    parent, _, name = module.rpartition(".")
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    if not parent:
        return importlib.util.find_spec(name) if name else None
    folders = spec.submodule_search_locations if (spec := _find(parent)) else None
    return importlib.machinery.PathFinder.find_spec(name, list(folders)) if folders else None


def _libraries() -> list[str]:
    """The folders that packages are installed in."""
    named = (folder for folder in sys.path if Path(folder).name.endswith("-packages"))
    return [*named, site.getusersitepackages()]


@functools.cache
def _installed(file: Path) -> bytes:
    """The hash of a lone module, or of all the Python files of the package that a file opens."""
    digest = hashlib.sha256()
    for source in sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]:
        digest.update(source.read_bytes())
    return digest.digest()
