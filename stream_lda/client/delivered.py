"""The keys of the events that a consumer group has dealt with."""

import time
from collections import OrderedDict
from itertools import batched

import xxhash

from stream_lda.store.connection import Database
from stream_lda.store.sentinel import Copies

MAX_KEYS = 100_000  # as many as the event stream holds by default
KEEP_SECONDS = 7 * 86400
PAGE = 2000


def digest(key: str) -> bytes:
    """What is kept of a key, so that memory does not depend on the length of articles' ids."""
    return xxhash.xxh3_128_digest(key.encode())[:12]


class Delivered:
    """One reader's copy of its group's keys, which are also kept in Redis. Not thread-safe.

    Redis's copy outlasts a restart of the readers. Each reader's copy outlasts a flush or a
    failover, after which the reader puts it back.
    """

    def __init__(self, db: Database, group: str, consumer: str) -> None:
        self._db = db
        self._member = group, consumer
        self._stamps: OrderedDict[bytes, int] = OrderedDict()  # by digest, the oldest first
        self._copied_last = b"", 0

    def __contains__(self, key: str) -> bool:
        return digest(key) in self._stamps

    def acknowledge(self, entry_id: bytes, key: str) -> None:
        """Mark an event as dealt with. This process remembers it even if Redis is away."""
        self._stamps[digest(key)] = time.time_ns() // 1000
        self._exchange(entry_id, digest(key))

    def refresh(self) -> None:
        """Copy what the group's other readers have added, and put back what Redis has lost."""
        self._exchange()

    def _exchange(self, *acknowledged: bytes) -> None:
        while True:
            self._trim()
            arguments = *self._member, MAX_KEYS, KEEP_SECONDS, PAGE, *self._copied_last
            copies = Copies.LINKED if acknowledged else None
            reply = self._db.run("delivered", *arguments, *acknowledged, copies=copies)
            if not reply:
                self._restore()
                continue
            (flat,), acknowledged = reply, ()
            for name, stamp in zip(flat[::2], flat[1::2], strict=True):
                self._copied_last = name, int(float(stamp))
                self._stamps[name] = self._copied_last[1]
                self._stamps.move_to_end(name)
            if len(flat) < 2 * PAGE:
                return

    def _restore(self) -> None:
        for some in batched(self._stamps.items(), PAGE):
            pairs = [part for name, stamp in some for part in (stamp, name)]
            self._db.run("restore_delivered", *self._member, KEEP_SECONDS, *pairs)
        self._copied_last = b"", 0

    def _trim(self) -> None:
        stamps, expired = self._stamps, (time.time() - KEEP_SECONDS) * 1e6
        while stamps and (len(stamps) > MAX_KEYS or next(iter(stamps.values())) < expired):
            stamps.popitem(last=False)
