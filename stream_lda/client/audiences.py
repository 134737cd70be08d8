"""The readers for an article: all who might like it, and those to push it to."""

import math
import threading
import time
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_lda.client.features import hashed
from stream_lda.client.mirror import ranked
from stream_lda.client.profile import TASTE, topics_type
from stream_lda.client.push_log import Pushed, PushLog
from stream_lda.client.reader_table import Query, ReaderTable
from stream_lda.client.readers import Readers
from stream_lda.client.records import StoredModel
from stream_lda.store.connection import Database
from stream_lda.store.layout import Floats
from stream_lda.store.sentinel import Copies

PAGE = 250
GONE, CHOSEN = -1, 1  # verdicts on a reader, of lua/eligible.lua and lua/push.lua

MIN_PUSH_INTEREST = 7.5  # 7.3: 6% more pushes, and precision -.01 to -.02
# Articles clear a reader's bar at this share of the cap's rate, which leaves room for a better one
# later in the day. 1: precision -.01 on reuters21578, for as many pushes.
CLEARING_SHARE = 0.5
BAR_STEP = 0.05  # how far a reader's bar rises, as a logarithm, with each article that clears it
DAY = 86400


class _Rule(NamedTuple):
    per_day: int
    fall: float  # of a reader's bar, each second
    is_repeat: bool  # whether the article has been offered to everyone before
    key: str


class Audiences:
    """Keeps a copy of every profile. Each call first copies what has changed, and checks the
    readers that it chose against Redis. Thread-safe.
    """

    def __init__(self, db: Database, readers: Readers) -> None:
        self._db, self._readers = db, readers
        self._table: ReaderTable | None = None
        self._stamp = b"0"  # how far Redis's changes have been copied
        self._log = PushLog(db)
        self._lock = threading.Lock()

    def best(self, query: Query, n: int) -> list[tuple[str, float]]:
        with self._lock:
            table = self._update(query.model)
            scores = table.interest(query, time.time()) * query.for_all
            chosen: list[tuple[str, float]] = []
            for rows in ranked(scores, table["time"], n):
                readers = [table.rows.ids[row] for row in rows if scores[row] > 0]
                verdicts = self._db.run("eligible", *_about(query), *readers)
                if not verdicts:
                    break
                judged = list(zip(readers, scores[rows].tolist(), verdicts, strict=False))
                chosen += [
                    (reader, value) for reader, value, verdict in judged if verdict == CHOSEN
                ]
                table.drop(reader for reader, _, verdict in judged if verdict == GONE)
                if len(chosen) >= n:
                    break
            return chosen[:n]

    def push(self, query: Query, per_day: int, key: str) -> list[tuple[str, float]]:
        """Choose readers by lua/push.lua. With an event's `key`, also write to `lda:pushes`."""
        article, offered = query.article, self._db.keys.offered(query.article.original)
        with self._lock:
            self._log.restore()
            if (repeat := self._db.call("GET", offered)) not in (None, article.id.encode()):
                return []  # a near-duplicate has had its turn
            table, first = self._update(query.model), 0
            chosen: list[tuple[str, float]] = []
            rule = _Rule(per_day, BAR_STEP * CLEARING_SHARE * per_day / DAY, bool(repeat), key)
            with closing(table.interest_in_chunks(query, time.time(), for_push=True)) as chunks:
                for interest in chunks:
                    if (some := self._offer(table, first, interest, query, rule)) is None:
                        return []
                    chosen += some
                    first += len(interest)
            self._db.call("SET", offered, article.id, "EX", 7 * DAY)
            return sorted(chosen, key=itemgetter(1), reverse=True)

    def _offer(
        self, table: ReaderTable, first: int, interest: Floats, query: Query, rule: _Rule
    ) -> list[tuple[str, float]] | None:
        """Offer the article to the readers from row `first`. None if it may not be offered."""
        at, places = query.article.published_at, np.flatnonzero(interest > MIN_PUSH_INTEREST)
        rows, heights = first + places, np.log(interest[places] / MIN_PUSH_INTEREST, dtype=float)
        if not rule.is_repeat:  # a bar in Redis is at least as high as the table knows it to be
            fallen = rule.fall * np.maximum(at - table["bar_time"][rows], 0)
            hopeful = heights > table["bar"][rows] - fallen
            rows, heights = rows[hopeful], heights[hopeful]
        readers = [table.rows.ids[row] for row in rows.tolist()]
        scores = interest[rows - first].tolist()
        columns, replies = (readers, np.round(scores, 3).tolist(), heights.round(4).tolist()), []
        arguments = (
            *(*_about(query), query.features.story, at, rule.per_day, BAR_STEP, rule.fall),
            *(self._readers.keep_seconds, int(rule.is_repeat), rule.key),
        )
        for start in range(0, len(readers), PAGE):
            candidates = msgspec.json.encode([part[start : start + PAGE] for part in columns])
            if not (
                reply := self._db.run("push", *arguments, candidates, copies=Copies.PROMOTABLE)
            ):
                return None
            replies += reply
        verdicts, bars = np.array(replies).reshape(-1, 2).T
        table["bar"][rows], table["bar_time"][rows] = bars / 1e4, at
        table.drop(readers[i] for i in np.flatnonzero(verdicts == GONE))
        chosen = [(readers[i], scores[i]) for i in np.flatnonzero(verdicts == CHOSEN).tolist()]
        if chosen and not rule.is_repeat:
            article = hashed(query.article.id), query.features.story, math.floor(at)
            self._log.add(Pushed(*article, [reader for reader, _ in chosen]))
        return chosen

    def restore_pushes(self) -> None:
        """Put back this process's pushes if Redis has lost them, for other processes to see."""
        with self._lock:
            self._log.restore()

    def drop(self, reader: str) -> None:
        with self._lock:
            self._log.drop(reader)
            if self._table is not None:
                self._table.drop([reader])

    def _update(self, model: StoredModel) -> ReaderTable:
        if self._table is None or not self._table.follow(model):
            self._table, self._stamp = ReaderTable(model, self._readers.half_life), b"0"
        while True:
            ((total, stamp, changed),) = self._db.run(
                "changes", PAGE, self._db.keys.readers, self._stamp
            )
            if len(self._table.rows) > 2 * total + PAGE:  # most are of readers who have gone
                self._table, self._stamp = ReaderTable(model, self._readers.half_life), b"0"
                continue
            if changed:
                self._copy(self._table, [name.decode() for name in changed])
            self._stamp = stamp
            if len(changed) < PAGE:
                return self._table

    def _copy(self, table: ReaderTable, readers: list[str]) -> None:
        keys, layout, owner = self._db.keys, topics_type(table.model), table.model.model_id.encode()
        names = [name for r in readers for name in (keys.reader(r), keys.taste(r))]
        stored, size = self._db.call("MGET", *names), TASTE.itemsize
        found = [
            (reader, topics, taste[:size] if taste else bytes(size))
            for reader, topics, taste in zip(readers, stored[::2], stored[1::2], strict=True)
            if topics and len(topics) == layout.itemsize and topics.endswith(owner)
        ]
        if found:
            ids, topics, tastes = zip(*found, strict=True)
            table.put(
                ids, np.frombuffer(b"".join(topics), layout), np.frombuffer(b"".join(tastes), TASTE)
            )


def _about(query: Query) -> list[Any]:
    """The arguments that lua/offers.lua's `article_in` takes."""
    article = query.article
    topic, key = query.features.topic, query.features.key.to_bytes(4, "little")
    return [article.id, article.original, topic, hashed(article.id), key, TASTE.itemsize]
