"""The learner's directory: its snapshots, and the list of articles taken down."""

import contextlib
import hashlib
import logging
import re
import secrets
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from stream_lda.errors import SnapshotError
from stream_lda.store.errors import StateDirError

if TYPE_CHECKING:
    from stream_lda.model import TopicModel

log = logging.getLogger(__name__)

KEEP_RECENT = 5
KEEP_HOURS = 6
KEEP_DAYS = 7
SNAPSHOT_NAME = re.compile(r"model-(\d+)-v(\d+)\.snapshot")


@dataclass(frozen=True)
class Saved:
    """A snapshot on disk."""

    path: Path
    sequence: int  # rises with every save, whatever the clock or the model does
    version: int
    time: float


class StateDir:
    """Any process may read here and add a take-down. Only the lock's holder saves snapshots."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path / "lock", thread_local=False)
        self._takedowns: dict[str, str] = {}

    def lock(self) -> bool:
        """Take the directory unless someone else has it. Returns at once. A crash unlocks it."""
        if self._lock.is_locked:
            return True
        with self._writing():
            try:
                self._lock.acquire(blocking=False)
            except filelock.Timeout:
                return False
            for leftover in self.path.glob(".model-*.tmp"):  # of a crash in mid-write
                leftover.unlink(missing_ok=True)
        return True

    def unlock(self) -> None:
        self._lock.release(force=True)

    @property
    def token(self) -> str:
        """A lease token for whoever holds the lock. A copy of the directory has another."""
        file = self.path / "token"
        if not file.exists():
            self._write(file, secrets.token_hex(16).encode())
        place = f"{socket.gethostname()} {self.path.resolve()} {file.stat().st_ino}"
        return hashlib.sha256(file.read_bytes() + place.encode(errors="replace")).hexdigest()[:32]

    def snapshots(self) -> list[Saved]:
        """The snapshots in the directory, the newest first."""
        found = []
        for path in self.path.glob("model-*.snapshot"):
            if name := SNAPSHOT_NAME.fullmatch(path.name):
                with contextlib.suppress(FileNotFoundError):  # the learner has just pruned it
                    found.append(Saved(path, int(name[1]), int(name[2]), path.stat().st_mtime))
        return sorted(found, key=lambda saved: saved.sequence, reverse=True)

    def load(self) -> TopicModel | None:
        """The newest snapshot that opens, or None if there are no snapshots at all."""
        from stream_lda.model import TopicModel

        snapshots = self.snapshots()
        for saved in snapshots:
            try:
                return TopicModel.load(saved.path)
            except (SnapshotError, OSError) as error:
                log.warning("skipping the snapshot %s: %s", saved.path, error)
        if snapshots:
            raise SnapshotError(
                f"none of the {len(snapshots)} snapshots in {self.path} can be read. Restore one "
                "from a backup, or move them away to carry on from Redis or start a new model."
            )
        return None

    def save(self, model: TopicModel, data: bytes | None = None) -> Saved:
        """Write a snapshot, and only then thin out the old ones. Takes the lock if need be.

        `data` is `model.to_bytes()`, if at hand. Raises StateDirError on a full disk.
        """
        if not self.lock():
            raise StateDirError(f"another process is using the state directory {self.path}")
        older = self.snapshots()
        sequence = older[0].sequence + 1 if older else 1
        path = self.path / f"model-{sequence:08d}-v{model.version}.snapshot"
        self._write(path, model.to_bytes() if data is None else data)
        saved = Saved(path, sequence, model.version, time.time())
        with self._writing():
            for spare in _spare([saved, *older]):
                spare.path.unlink(missing_ok=True)
        return saved

    def add_takedown(self, article_id: str) -> None:
        """Record a take-down in a file of its own, so that `retract` needs no lock."""
        name = hashlib.sha256(article_id.encode()).hexdigest()
        self._write(self.path / "takedowns" / f"{name}.id", article_id.encode())

    def takedowns(self) -> set[str]:
        self._takedowns = {
            file.name: self._takedowns.get(file.name) or file.read_bytes().decode()
            for file in self.path.glob("takedowns/*.id")
        }
        return set(self._takedowns.values())

    def _write(self, path: Path, data: bytes) -> None:
        from stream_lda.files import write_atomically

        with self._writing():
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, data)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            cause = error.strerror or error
            raise StateDirError(
                f"cannot write to the state directory {self.path}: {cause}"
            ) from None


def _spare(snapshots: list[Saved]) -> set[Saved]:
    """The snapshots to delete. The latest stay, and so does the first of each recent hour and day.

    Hours and days without a snapshot are not counted.
    """
    keep = set(snapshots[:KEEP_RECENT])
    for seconds, count in ((3600, KEEP_HOURS), (86400, KEEP_DAYS)):
        firsts = {saved.time // seconds: saved for saved in snapshots}
        keep.update(list(firsts.values())[:count])
    return set(snapshots) - keep
