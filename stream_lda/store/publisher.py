"""Writes scored articles to Redis. lua/rules.lua decides what each record changes."""

import itertools
import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from stream_lda.clock import SYSTEM_CLOCK, Clock
from stream_lda.model import TopicModel
from stream_lda.settings import RedisSettings
from stream_lda.store import holds
from stream_lda.store.columns import Columns, columns_of, fingerprints_of, holds_of
from stream_lda.store.connection import Database
from stream_lda.store.errors import Behind, ModelMismatch, ScriptError
from stream_lda.store.layout import CALL_ARTICLES, CALL_BYTES, FLOAT, check_format
from stream_lda.store.scored import ScoredBatch
from stream_lda.store.source import read_source
from stream_lda.store.story_mirror import StoryMirror
from stream_lda.store.takedowns import Takedowns
from stream_lda.stories.finder import REMEMBERED_ARTICLES
from stream_lda.text import MIN_AGREEMENT

log = logging.getLogger(__name__)

# For an article's text as JSON, with its hold. The limits of decoder and tokenizer keep it below.
MAX_ARTICLE_BYTES = 3 * CALL_BYTES
# A call whose stories other scorers have overtaken this often is written regardless, so that no
# scorer starves. An event may then get two stories.
MAX_PROPOSALS = 16

Mode = Literal["publish", "rescore", "refresh", "release"]

_encode = msgspec.json.Encoder().encode


class Refusal(NamedTuple):
    """A row of a batch that could not be written, and never will be."""

    row: int
    reason: str
    detail: str


@dataclass
class Published:
    """What became of a batch. Each record is written, retracted, held, skipped or refused."""

    written: int = 0
    retracted: int = 0
    skipped: int = 0  # replayed, overtaken by a later edit or a retraction, or taken down
    held: int = 0
    new: int = 0  # `new` events
    missed: int = 0  # news when Kafka got it, and too old by now
    duplicates: int = 0
    rising: int = 0  # `story_rising` events, the first time that their records are read
    refused: list[Refusal] = field(default_factory=list)
    fates: Counter[str] = field(default_factory=Counter, compare=False)  # see docs/metrics.md

    def add(self, n_records: int, reply: list[Any]) -> None:
        """Count one reply of the script."""
        written, retracted, held, new, missed, duplicates, rising, fates, dropped = reply
        self.written += written
        self.retracted += retracted
        self.held += held
        self.skipped += n_records - written - retracted - held
        self.new += new
        self.missed += missed
        self.duplicates += duplicates
        self.rising += rising
        for fate, count in zip(fates[::2], fates[1::2], strict=True):
            self.fates[fate.decode()] += count
        for article_id in dropped:
            self.fates["dropped"] += 1
            log.error("too much is held: dropped %r, whose embargo ends last", article_id.decode())


class Publisher:
    """Writes batches of scored articles, with their indexes and events.

    Every write may be repeated: after Unavailable, send the same batch again.
    `source` names the Kafka topic whose progress is kept. Each thread needs its own instance.
    """

    def __init__(
        self, db: Database, settings: RedisSettings, source: str = "", clock: Clock = SYSTEM_CLOCK
    ) -> None:
        self._db, self._clock = db, clock
        self.source = source
        self._duplicate_seconds = settings.duplicate_within_seconds
        self._new_seconds = settings.new_within_seconds
        self.takedowns = Takedowns(db)
        self._stories = StoryMirror(db)
        self._limits = _encode(
            {
                "keep_seconds": max(1, round(settings.keep_days * 86400)),
                "max_articles": settings.max_articles,
                "max_events": settings.max_events,
                "max_topic_articles": settings.max_topic_articles,
                "new_seconds": settings.new_within_seconds,
                "duplicate_seconds": settings.duplicate_within_seconds,
                "max_fingerprints": settings.max_fingerprints,
                "min_agreement": MIN_AGREEMENT,
                "max_held_bytes": holds.MAX_HELD_BYTES,
                "remembered_articles": REMEMBERED_ARTICLES,
            }
        )

    def publish(self, model: TopicModel, batch: ScoredBatch) -> Published:
        """Write vectors, indexes, events and progress. The batch may hold spans alone.

        Raises Behind if Redis no longer has what came before a span, and ModelMismatch if the
        prefix is another model's. An unused prefix is claimed for `model`.
        """
        return self._write(model, batch, "publish", self.source)

    def release(
        self, model: TopicModel, batch: ScoredBatch, ended_at: list[float], handled: list[bool]
    ) -> Published:
        """Publish held articles, except those that are held no longer or have been edited since.

        For each, `ended_at` is when its hold ended, and `handled` is its Hold's.
        """
        columns: Columns = {"news_at": ended_at, "handled": handled}
        columns["embargo"] = columns["key"] = [False] * len(ended_at)
        return self._write(model, batch, "release", self.source, columns)

    def rescore(self, model: TopicModel, batch: ScoredBatch) -> Published:
        """Refresh vectors, with no `new` event. Later edits and retractions are left as they are.

        An article from a file replaces one from Kafka only if its text is the same. No held
        article is released.
        """
        return self._write(model, batch, "rescore", self.source or read_source(self._db).name)

    def refresh(self, model: TopicModel, batch: ScoredBatch) -> Published:
        """Rescore the articles that Redis shows with the same content now, and write no other."""
        unused = {name: [False] * len(batch.articles) for name in ("dated", "embargo", "key")}
        return self._write(model, replace(batch, places=None), "refresh", self.source, unused)

    def progress(self) -> dict[int, int]:
        """For each partition, the offset before which Redis has every record.

        Poll this while idle: after a flush, nothing else tells a scorer to seek back. It also
        refreshes this publisher's copy of the take-downs.
        """
        if self._db.call("SCARD", self._db.keys.takedowns) != len(self.takedowns.ids):
            self.takedowns.sync()
        stored = self._db.call("HGETALL", self._db.keys.progress(self.source))
        return {int(partition): int(offset) for partition, offset in stored.items()}

    def reset_progress(self) -> None:
        """Forget the offsets, as when the Kafka topic has been recreated."""
        self._db.call("UNLINK", self._db.keys.progress(self.source))

    def _write(
        self,
        model: TopicModel,
        batch: ScoredBatch,
        mode: Mode,
        source: str,
        overrides: Columns | None = None,
    ) -> Published:
        """Write the batch in calls of a bounded size.

        A call that is too large, or that fails in an unforeseen way, is halved until the one row
        that causes it is found. That row is refused.
        """
        total = len(batch.articles)
        vectors = np.asarray(batch.scores.vectors if total else (), FLOAT)
        if len(vectors) != total or not np.isfinite(vectors).all():
            raise ValueError("a batch needs one finite vector for each article")
        now = self._clock.time()
        columns = columns_of(batch, now) | (overrides or {}) if total else {}
        signatures, bands = fingerprints_of(batch, now - self._duplicate_seconds)
        news_since = now - self._new_seconds if mode == "publish" else None
        held = [] if mode == "release" else holds_of(batch, now, news_since)
        request = {
            "model_id": model.model_id,
            "version": str(model.version),
            "mode": mode,
            "now": now,
            "progress": self._db.keys.progress(source),
        }
        step = min(CALL_ARTICLES, max(1, CALL_BYTES // (FLOAT.itemsize * model.n_topics)))
        reached = {partition: span.start for partition, span in batch.spans.items()}
        published, start, size = Published(), 0, step
        while True:
            stop = min(start + size, total)
            # Progress moves with every call, so a flush between two calls is noticed too.
            if stop == total:
                ends = {partition: span.end for partition, span in batch.spans.items()}
            else:
                ends = reached | {
                    p: offset + 1 for p, offset, _ in (batch.places or ())[start:stop]
                }
            request["spans"] = [(str(p), reached[p], str(ends[p])) for p in batch.spans]
            rows = _encode({name: column[start:stop] for name, column in columns.items()})
            refusal = None
            n_bytes = len(rows) + sum(map(len, held[start:stop]))
            if n_bytes > (2 * CALL_BYTES if stop - start > 1 else MAX_ARTICLE_BYTES):
                refusal = Refusal(start, "too_large", f"it would take {n_bytes:,} bytes in Redis")
            else:
                arrays = signatures[start:stop], bands[start:stop], vectors[start:stop]
                blobs = [array.tobytes() for array in arrays] + held[start:stop]
                try:
                    reply = self._call_with_stories(request, rows, blobs, batch, slice(start, stop))
                    published.add(stop - start, reply)
                except ScriptError as error:
                    refusal = Refusal(start, "internal_error", str(error))
            if refusal and stop - start > 1:
                size = (stop - start) // 2
                continue
            if refusal:
                self._call(request, b"{}", [b""] * 3)  # raises if the row is not the cause
                published.refused += [refusal] * (stop - start)
            if stop == total:
                return published
            start, size, reached = stop, min(2 * size, step), ends

    def _call_with_stories(
        self, request: dict[str, Any], rows: bytes, blobs: list[bytes],
        batch: ScoredBatch, part: slice,
    ) -> list[Any]:  # fmt: skip
        """Propose a story for each row, and again while other scorers have written meanwhile."""
        if not batch.articles:
            return self._call(request, rows, blobs)[1:]
        now, releasing = request["now"], request["mode"] == "release"
        for attempt in itertools.count(1):
            stories, rising = self._stories.propose(batch, part, now, releasing)
            proposal: dict[str, Any] = {"stories": [s or False for s in stories], "rising": rising}
            if attempt < MAX_PROPOSALS:
                proposal["story_log_position"] = self._stories.position
            if reply := self._call(request | proposal, rows, blobs):
                break
            self._stories.refused()
        self._stories.confirm(*reply[0])
        return reply[1:]

    def _call(self, request: dict[str, Any], rows: bytes, blobs: list[bytes]) -> list[Any]:
        """The script's reply, which is empty if it has refused the stories."""
        while True:
            call = _encode(request | {"takedowns": len(self.takedowns.ids)})
            outcome, *details = self._db.run("publish", self._limits, call, rows, *blobs)
            if outcome in (b"ok", b"stories"):
                return list(details)
            if outcome == b"behind":
                raise Behind(f"Redis has lost writes of partition {int(details[0])}")
            if outcome == b"foreign":
                prefix, owner = self._db.keys.prefix, details[1].decode(errors="replace")
                check_format(details[0], prefix)
                raise ModelMismatch.for_prefix(prefix, owner, request["model_id"])
            self.takedowns.sync()  # Redis's list and ours differ
