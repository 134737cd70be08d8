"""The pushes that this process has chosen lately, so that the cap outlasts a flush."""

import secrets
from collections import deque
from itertools import batched
from typing import NamedTuple

from stream_lda.client.readers import reader_digest
from stream_lda.store.connection import Database

KEEP_SECONDS = 2 * 86400  # of publication time, which is longer than any cap looks back
PAGE = 500


class Pushed(NamedTuple):
    """An article, as lua/push.lua lists it for each of these readers."""

    article_hash: int
    story: int
    published_at: int
    readers: list[str]


class PushLog:
    """Not thread-safe. Redis counts this log's entries, and a lower count means lost writes."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._entries: deque[Pushed] = deque()
        self._name, self._count = secrets.token_hex(8), 0

    def add(self, pushed: Pushed) -> None:
        """Note pushes that Redis has just recorded."""
        self._entries.append(pushed)
        while self._entries[0].published_at < pushed.published_at - KEEP_SECONDS:
            self._entries.popleft()
        self._advance()

    def drop(self, reader: str) -> None:
        for pushed in self._entries:
            if reader in pushed.readers:
                pushed.readers.remove(reader)

    def restore(self) -> None:
        """Put back into Redis any of these pushes that it has lost."""
        if not self._count:
            return
        if int(self._db.call("GET", self._db.keys.push_log(self._name)) or 0) == self._count:
            return
        for *article, readers in self._entries:
            for some in batched(readers, PAGE):
                owners = [part for reader in some for part in (reader, reader_digest(reader))]
                self._db.run("restore_pushes", KEEP_SECONDS, *article, *owners)
        self._name, self._count = secrets.token_hex(8), 0  # a forked process gets its own, too
        self._advance()

    def _advance(self) -> None:
        self._count += 1
        self._db.run("count_pushes", self._db.keys.push_log(self._name), KEEP_SECONDS)
