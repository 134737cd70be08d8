"""Files, folders and pipes as streams of bytes, decompressed."""

import io
import json
import lzma
import re
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib
from xopen import xopen

from stream_lda.articles.limits import MAX_WHOLE_FILE_BYTES
from stream_lda.errors import BadArticle

STDIN = Path("-")
# What reading a damaged or unreadable file can raise.
READ_ERRORS: Any = (OSError, EOFError, UnicodeError, isal_zlib.error, lzma.LZMAError, ZstdError)

_BUFFER = 2**20
_HIDDEN = re.compile(r"\.|(__pycache__|__MACOSX|node_modules)$")
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}


@dataclass
class Source:
    """An open file or pipe. `stream` gives its bytes, decompressed."""

    path: Path
    stream: io.BufferedReader
    encoding: str

    @property
    def suffix(self) -> str:
        """The ending that tells the format: ".csv" for "a.CSV.gz"."""
        name = Path(self.path.name.lower())
        return (Path(name.stem) if name.suffix in _COMPRESSED else name).suffix

    def head(self) -> str:
        """Peek at the start of the text. From a pipe, this is only what has arrived so far."""
        return self.stream.peek()[:65536].decode(self.encoding, "replace").lstrip("\ufeff")

    def text(self) -> IO[str]:
        """The stream as text. Undecodable bytes become escapes, to be reported with their line."""
        return io.TextIOWrapper(self.stream, self.encoding, "surrogateescape")

    def whole(self) -> bytes:
        """All of the bytes, for a format that cannot be read piece by piece."""
        pieces = iter(lambda: self.stream.read(_BUFFER), b"")
        content = b"".join(islice(pieces, MAX_WHOLE_FILE_BYTES // _BUFFER + 1))
        if len(content) > MAX_WHOLE_FILE_BYTES:
            cause = f"a file in this format may have {MAX_WHOLE_FILE_BYTES:,} bytes"
            raise BadArticle("too_large", f"{cause}: split it, or save it as CSV or JSON Lines")
        return content

    def lines(self, limit: int) -> Iterator[bytes]:
        """Lines in UTF-8; one longer than `limit` comes in pieces."""
        if self.encoding == "utf-8":
            return iter(partial(self.stream.readline, limit), b"")
        text = self.text()
        return map(to_utf8, iter(lambda: text.readline(limit), ""))


def to_utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def list_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Yield each path, or for a folder the files under it that are not hidden, in sorted order."""
    for path in map(Path, paths):
        if path != STDIN and path.is_dir():
            yield from _walk(path)
        else:
            yield path


def total_size(paths: Iterable[str | Path]) -> int | None:
    """The bytes on disk, or None if a pipe is among the paths."""
    total = 0
    for path in list_files(paths):
        if path == STDIN or not path.is_file():
            return None
        total += path.stat().st_size
    return total


def _walk(folder: Path) -> Iterator[Path]:
    try:
        children = sorted(path for path in folder.iterdir() if not _HIDDEN.match(path.name))
    except OSError:
        yield folder  # opening it reports the cause
        return
    for child in children:
        if child.is_file() or not child.exists():  # a broken link is reported on opening
            yield child
        elif child.is_dir() and not (
            child.is_symlink() and folder.resolve().is_relative_to(child.resolve())
        ):
            yield from _walk(child)


class _ProgressStream(io.RawIOBase):
    """Tells how much was read, and when a pipe has nothing more for now."""

    def __init__(
        self, raw: Any, on_progress: Callable[[int], None], on_wait: Callable[[], None]
    ) -> None:
        self._raw, self._on_progress, self._on_wait = raw, on_progress, on_wait
        self._is_pipe = not raw.seekable()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._is_pipe and not select.select([self._raw], [], [], 0.002)[0]:
            self._on_wait()
        count: int = self._raw.readinto(buffer)
        self._on_progress(count)
        return count


@contextmanager
def open_source(
    path: Path,
    encoding: str | None,
    on_progress: Callable[[int], None],
    on_wait: Callable[[], None],
) -> Iterator[Source]:
    """Open a file, or standard input for "-". A byte-order mark overrides `encoding`."""
    with ExitStack() as stack:
        if path == STDIN:
            raw = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        else:
            raw = stack.enter_context(path.open("rb", buffering=0))
        stream: io.BufferedReader = io.BufferedReader(
            _ProgressStream(raw, on_progress, on_wait), _BUFFER
        )
        # The stream has no name, so xopen goes by its first bytes. It starts no thread or process.
        opened = stack.enter_context(xopen(stream, "rb", threads=0))
        if opened is not stream:
            stream = io.BufferedReader(_Decompressed(opened), _BUFFER)
        marked = json.detect_encoding(stream.peek()[:4])  # by a byte-order mark, else UTF-8
        yield Source(path, stream, encoding if encoding and marked == "utf-8" else marked)


class _Decompressed(io.RawIOBase):
    """Passes on data as soon as it is decompressed, so that all before any damage is read."""

    def __init__(self, decompressed: Any) -> None:
        # xopen puts a buffer around zstd, which would wait until it is full.
        self._decompressed = getattr(decompressed, "raw", decompressed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._decompressed.readinto1(buffer)
        return count
