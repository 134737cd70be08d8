"""The scorer: read, infer, write to Redis, and only then commit."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from stream_lda.articles import Decoder
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.errors import Behind
from stream_lda.store.publisher import Batch, Published, Publisher, Span
from stream_lda.stream.chunk import Chunk, Parser
from stream_lda.stream.group import GroupReader, Signature
from stream_lda.stream.rejects import DeadLetters, RejectGuard, report
from stream_lda.stream.shared_model import SharedModel
from stream_lda.stream.topic import Offsets
from stream_lda.text import Bags, fingerprints

log = logging.getLogger(__name__)

REVIEW_SECONDS = 1.0  # between commits, and between checks that Redis still has our writes
BACKLOG_ARTICLES = 256  # a batch this large is written while the next is being read
PACE_SECONDS = 0.004  # between polls, each of which costs as much as several articles


def score(model: TopicModel, chunks: Sequence[Chunk]) -> Batch:
    bags = Bags.concatenate([chunk.bags for chunk in chunks])
    return Batch(
        [article for chunk in chunks for article in chunk.articles],
        model.score(bags),
        fingerprints(bags),
        places=[place for chunk in chunks for place in chunk.places],
    )


class Scorer:
    """After a rebalance or any failure it asks Kafka and Redis afresh where to read from."""

    def __init__(
        self,
        settings: Settings,
        reader: GroupReader,
        db: Database,
        shared: SharedModel,
        metrics: Metrics,
        new_topic: bool = False,
    ) -> None:
        self._settings, self._reader, self._db = settings, reader, db
        self._shared, self._metrics, self._new_topic = shared, metrics, new_topic
        self._decoder = Decoder(settings.feed)
        self._guard = RejectGuard(settings.daemon.max_rejected_share)
        self._dead_letters = DeadLetters(settings.kafka, metrics)
        self._writer = ThreadPoolExecutor(1, "writer")
        self._writing: Future[None] | None = None
        self._publisher: Publisher | None = None
        self._placed = False
        self._read_at = self._reviewed_at = 0.0
        self._reached: Offsets = {}  # all before these has been dealt with
        self._stored: Offsets = {}  # Redis's own record of that, as we last left it
        self._done: Offsets = {}  # the furthest ever reached, even if Redis has lost it since

    @property
    def ready(self) -> bool:
        return self._reader.joined and self._placed

    def lag(self) -> int:
        ends, reached = self._reader.topic.extent.ends, self._reached
        return sum(max(0, ends.get(p, 0) - reached.get(p, 0)) for p in self._reader.assigned)

    def step(self) -> float:
        """Score what arrives within a second. Returns the seconds to rest."""
        if not (self._shared.heard and self._reader.topic.extent.ends):
            return 0.1  # a scorer that cannot reach Redis must not take others' partitions
        if not self._reader.joined:
            self._reader.join()
            return 0
        if (model := self._shared.for_scoring) is None:
            return 0.1
        try:
            self._advance(model)
        except Exception as error:
            self._placed = False
            if not isinstance(error, Behind):
                raise
            log.warning("%s: reading them again from Kafka", error)
            self._metrics.rewinds.inc()
        return 0

    def rest(self, seconds: float) -> None:
        self._reader.idle(seconds)

    def finish(self) -> None:
        """Commit what has been written."""
        self._await_write()
        if (model := self._shared.for_scoring) and self._reader.joined:
            self._commit(model, wait=True)

    def close(self) -> None:
        self._writer.shutdown(wait=False)
        self._reader.close()
        self._dead_letters.close()

    def _advance(self, model: TopicModel) -> None:
        reader = self._reader
        if self._publisher is None:
            self._publisher = Publisher(
                self._db, self._settings.redis, reader.topic.extent.identity
            )
        if not self._placed or reader.positions.keys() != reader.assigned:
            self._await_write()
            self._place(model, self._publisher)

        time.sleep(max(0.0, self._read_at + PACE_SECONDS - time.monotonic()))
        self._read_at = time.monotonic()
        chunks = reader.read(Parser(self._decoder, model.tokenizer), reader.assigned)
        batch = score(model, chunks) if chunks else None
        self._await_write()
        if time.monotonic() > self._reviewed_at + REVIEW_SECONDS and reader.positions:
            self._review(model, self._publisher)
        if batch and len(batch.articles) < BACKLOG_ARTICLES:
            self._write(self._publisher, model, chunks, batch)
        elif batch:
            self._writing = self._writer.submit(self._write, self._publisher, model, chunks, batch)

    def _place(self, model: TopicModel, publisher: Publisher) -> None:
        """Go to the first record that Kafka's commit and Redis do not both vouch for."""
        reader = self._reader
        progress, commits = publisher.progress(), reader.topic.commits()
        done = {p: offset for p, offset in self._done.items() if p in reader.assigned}
        for partition in reader.assigned & commits.keys():
            signature = Signature.of(commits[partition])
            # What another model or prefix has scored is still to do.
            if signature is None or signature.model_id == model.model_id:
                done[partition] = max(commits[partition].offset, done.get(partition, 0))
        if self._new_topic and not reader.topic.look().holds(progress):
            publisher.reset_progress()
            progress, done = {}, dict.fromkeys(reader.assigned, 0)
        known = done.keys() & progress.keys()
        reader.seek({p: min(done[p], progress[p]) if p in known else None for p in reader.assigned})
        self._reached, self._done = reader.positions, done
        self._stored = {p: min(progress.get(p, 0), reader.positions[p]) for p in reader.assigned}
        self._placed = True

    def _write(
        self, publisher: Publisher, model: TopicModel, chunks: list[Chunk], batch: Batch
    ) -> None:
        """Vectors, then dead letters, then the offsets that a commit may use."""
        ends = {chunk.partition: chunk.end for chunk in chunks}
        done = {partition: self._done.get(partition, 0) for partition in ends}
        unseen = [c.since(done[c.partition]) for c in chunks if c.end > done[c.partition]]
        self._guard.watch(unseen)
        spans = {p: Span(self._stored[p], end, done[p]) for p, end in ends.items()}
        published = Published()
        # Rejects alone may be articles under a wrong mapping, which are still owed their push.
        if batch.articles or not self._guard.suspicious:
            published = publisher.publish(model, replace(batch, spans=spans))
            self._stored = self._stored | ends
        self._metrics.articles_published.inc(published.written)
        self._metrics.articles_retracted.inc(published.retracted)
        self._dead_letters.send([reject for chunk in unseen for reject in chunk.rejects])
        self._count(unseen, batch)
        self._reached = self._reached | ends
        self._done = self._done | {p: max(end, done[p]) for p, end in ends.items()}

    def _count(self, chunks: list[Chunk], batch: Batch) -> None:
        metrics = self._metrics
        stamps = [stamp for chunk in chunks for _, _, stamp in chunk.places if stamp]
        metrics.publish_latency.observe(np.maximum(time.time() - np.array(stamps) / 1000, 0))
        for chunk in chunks:
            report(chunk.rejects, metrics)
        metrics.bad_dates.inc(sum(chunk.bad_dates for chunk in chunks))
        metrics.articles_truncated.inc(sum(c.bags.truncated.tolist().count(True) for c in chunks))
        wordless = np.flatnonzero(batch.scores.words == 0).tolist()
        metrics.articles_empty.inc(sum(not batch.articles[row].retracted for row in wordless))

    def _await_write(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _review(self, model: TopicModel, publisher: Publisher) -> None:
        self._reviewed_at = time.monotonic()
        self._commit(model)
        progress = publisher.progress()
        for partition, offset in self._stored.items():
            if progress.get(partition, 0) < offset:
                raise Behind(f"Redis has lost writes of partition {partition}")

    def _commit(self, model: TopicModel, wait: bool = False) -> None:
        done = {p: offset for p, offset in self._done.items() if p in self._reader.positions}
        if not self._guard.suspicious:
            signature = Signature(self._settings.redis.prefix, model.model_id, model.version)
            self._reader.commit(done, signature, wait)
