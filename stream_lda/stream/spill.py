"""A temporary file for what an inbox has no memory for."""

import logging
import os
import pickle
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any, NamedTuple

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 30
FREE_SHARE = 0.25  # of the disk's free space, so that snapshots still find room


class Spilled(NamedTuple):
    """Where an object is in the file."""

    start: int
    size: int


class Spill:
    """Objects in a file that has no name, and so ends with the process. Not thread-safe.

    The file only grows, until every object in it has been discarded. Whatever goes wrong with the
    disk only means that an object is not taken, or not given back.
    """

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._file: IO[bytes] | None = None
        self._end = self._limit = self._count = 0

    def put(self, item: object) -> Spilled | None:
        try:
            if self._file is None:
                free = shutil.disk_usage(self._folder).free
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                self._end, self._limit = 0, min(self._max_bytes, int(FREE_SHARE * free))
            if self._end >= self._limit:
                return None
            data = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
            if os.pwrite(self._file.fileno(), data, self._end) < len(data):
                return None
        except OSError as error:
            log.debug("cannot write a temporary file in %s: %s", self._folder, error)
            return None
        self._end, self._count = self._end + len(data), self._count + 1
        return Spilled(self._end - len(data), len(data))

    def get(self, place: Spilled) -> Any:
        """The object, or None if it cannot be read."""
        assert self._file
        try:
            return pickle.loads(os.pread(self._file.fileno(), place.size, place.start))
        except OSError as error:
            log.debug("cannot read a temporary file in %s: %s", self._folder, error)
            return None

    def discard(self) -> None:
        """Note that one of the objects is not needed any more."""
        self._count -= 1
        if self._file and not self._count:
            self._file.close()
            self._file = None
