"""Keeps compiled kernels on disk, under a name that changes with any source that feeds them.

numba notices only a change to the kernel's own file. But the helpers, operations and constants
that a kernel takes from other files are part of its machine code too. So its cache files are named
by a digest of its own file and of every file of this package that it imports, directly or not.
"""

import ast
import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core import event

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parent.parent


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first start is slow. numba tells it only of what is not in the cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        source = Path(compiling.data["dispatcher"].py_func.__code__.co_filename)
        if not self.given and source.is_relative_to(_PACKAGE):
            self.given = True
            log.info("compiling the numerical code: up to a minute, and only after an install")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def enable_caching(dispatcher: Any) -> None:
    """Cache a function that `numba.njit` returned. Does nothing if no folder is writable."""
    function = dispatcher.py_func
    source = Path(function.__code__.co_filename)
    name = function.__qualname__
    with suppress(OSError, RuntimeError):  # no source file, or nowhere to write
        mode = "checked" if config.BOUNDSCHECK else "unchecked"
        # numba names the cache files after the function.
        function.__qualname__ = f"{name}-{_digest(source)}-{mode}"
        dispatcher.enable_caching()
        _delete_stale_files(Path(dispatcher.stats.cache_path), source)
    function.__qualname__ = name


def is_newly_cached(kernel: Any) -> bool:
    """Whether this process has had to compile the kernel, and has a cache to leave it in."""
    return bool(kernel.stats.cache_misses and kernel.stats.cache_path)


def feeding_files(source: Path) -> set[Path]:
    """The file itself, and the package's files that it imports directly or through others."""
    found, waiting = set(), [source]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported_files(file)
    return found


@cache
def _digest(source: Path) -> str:
    contents = sorted(map(_contents, feeding_files(source)))
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


@cache
def _contents(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _imported_files(file: Path) -> list[Path]:
    paths = [_PACKAGE.parent.joinpath(*name.split(".")) for name in _imported_names(file)]
    return [
        candidate
        for path in paths
        if path.is_relative_to(_PACKAGE)
        for candidate in (path.with_suffix(".py"), path / "__init__.py")
        if candidate.is_file()
    ]


def _imported_names(file: Path) -> Iterator[str]:
    """Every imported name that may be a module. The package uses no relative imports.

    Only the file's head is parsed, which saves time at every start. It ends at the two blank lines
    before the first definition, and ruff keeps all imports that a kernel can use above that.
    """
    for node in ast.parse(_contents(file).partition(b"\n\n\n")[0]).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names))


@cache
def _delete_stale_files(folder: Path, source: Path) -> None:
    """Delete what was compiled from other versions of `source`, or from files that are gone.

    numba keeps a folder for each source folder, and starts a file's name with its module's.
    """
    for file in folder.glob("*.nb[ic]"):
        module = source.with_stem(file.name.partition(".")[0])
        if _digest(source) not in file.name if module == source else not module.exists():
            file.unlink(missing_ok=True)
