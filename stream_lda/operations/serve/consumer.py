"""Consumes the reads topic. Its progress is kept in Redis, so what Redis loses is read again."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from kafka import KafkaProducer

from stream_lda.articles.reads import MAX_READ_BYTES, ReadRecord, parse_read
from stream_lda.client import StoredModel, TopicStore
from stream_lda.clock import Clock, Timer
from stream_lda.operations.serve.metrics import ServeMetrics
from stream_lda.operations.serve.recorder import Logged, Recorder
from stream_lda.store.connection import Database
from stream_lda.store.sentinel import Copies
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.clients import open_producer
from stream_lda.stream.group import GroupReader
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.parsing import RawRange
from stream_lda.stream.records import RejectedRecord

log = logging.getLogger(__name__)

CHORE_SECONDS = 1.0
COMPLAINT_SECONDS = 10.0


def reads_progress(db: Database, topic: KafkaTopic) -> Offsets:
    """For each partition, the offset before which Redis has every record."""
    partitions = list(topic.extent.ends)
    fields = [_field(topic, partition) for partition in partitions]
    stored = db.call("HMGET", db.keys.reads_progress, *fields) if fields else []
    return {p: int(offset) for p, offset in zip(partitions, stored, strict=True) if offset}


def _field(topic: KafkaTopic, partition: int) -> str:
    return f"{topic.extent.identity} {partition}"


def _parse(topic: KafkaTopic, raw: RawRange) -> Iterator[Logged | RejectedRecord]:
    now, partition = time.time(), _field(topic, raw.partition)
    for record in raw.records:
        sent_at = min(max(record.timestamp, 0) / 1000 or now, now)
        try:
            yield Logged(parse_read(record.value), sent_at, (partition, record.offset))
        except ValueError as error:
            yield RejectedRecord(record, "bad_read", str(error))
    yield from raw.unreadable_rejects()


class ReadsConsumer:
    """Applies the partitions that the consumer group gives it."""

    def __init__(
        self,
        reader: GroupReader,
        store: TopicStore,
        recorder: Recorder,
        metrics: ServeMetrics,
        clock: Clock,
    ) -> None:
        self._reader, self._topic, self._recorder = reader, reader.kafka_topic, recorder
        self._store, self._db, self._metrics = store, store.db, metrics
        self._saved: Offsets | None = None  # Redis's progress, or None if it must be asked again
        self._producer: KafkaProducer | None = None
        self._chore_timer = Timer(clock, CHORE_SECONDS)
        self._complaint_timer = Timer(clock, COMPLAINT_SECONDS)

    def lag(self) -> int:
        positions = self._reader.positions
        return sum(
            max(0, end - positions.get(p, end)) for p, end in self._topic.extent.ends.items()
        )

    def step(self) -> float:
        """Apply what arrives within a second. Returns the seconds to rest."""
        reader, model = self._reader, self._store.model()
        if do_chores := self._chore_timer.due:
            self._topic.refresh()
            self._log_forgetting()
            self._chore_timer.start()
        if not reader.joined:
            reader.join()
            return 0
        saved, self._saved = self._saved, None
        if saved is None or reader.positions.keys() != reader.assigned:
            saved = self._resume()
        if not model:
            return 0.5
        is_full = self._recorder.is_full
        more_waiting = (do_chores or is_full) and self._retry(model)
        if not is_full:
            self._apply(model, reader.read_raw(reader.assigned, MAX_READ_BYTES))
        self._save(saved)
        return 0.2 if is_full and not more_waiting else 0

    def close(self) -> None:
        self._reader.close()
        if self._producer:
            self._producer.close(timeout=1)

    def _retry(self, model: StoredModel) -> bool:
        """Try waiting records again, for at most a fifth of the time between chores."""
        deadline = time.monotonic() + CHORE_SECONDS / 5
        while (more := self._recorder.retry(model)) and time.monotonic() < deadline:
            pass
        return more

    def _resume(self) -> Offsets:
        for partition in self._reader.assigned:  # so that a flush shows, even before any progress
            self._db.call("HSETNX", self._db.keys.reads_progress, _field(self._topic, partition), 0)
        stored = reads_progress(self._db, self._topic)
        saved = {partition: stored.get(partition, 0) for partition in self._reader.assigned}
        self._reader.seek({partition: offset or None for partition, offset in saved.items()})
        return saved

    def _apply(self, model: StoredModel, ranges: list[RawRange]) -> None:
        parsed = [item for raw in ranges for item in _parse(self._topic, raw)]
        self._recorder.record(model, [item for item in parsed if isinstance(item, Logged)])
        if rejects := [item for item in parsed if not isinstance(item, Logged)]:
            self._metrics.reads.labels("rejected").inc(len(rejects))
            if self._complaint_timer.due:
                log.warning("rejected %d on the reads topic, such as %s", len(rejects), rejects[0])
                self._complaint_timer.start()

    def _save(self, saved: Offsets) -> None:
        positions = self._reader.positions
        if positions.keys() != saved.keys():  # the group has rebalanced
            return
        moves = [x for p in saved for x in (_field(self._topic, p), saved[p], positions[p])]
        if self._db.run("save_reads_progress", *moves, copies=Copies.LINKED):
            self._saved = positions
        else:
            log.warning("Redis has lost reads: reading them again from Kafka")
            self._metrics.rebuilds.inc()

    def _log_forgetting(self) -> None:
        """Send a record for each reader whom `TopicStore.forget` has forgotten."""
        name = self._topic.settings.topic
        if not (flat := self._db.run("unlogged_readers")):
            return
        producer = self._producer = self._producer or open_producer(self._topic.settings)
        receipts: list[Any] = []
        for reader, at in zip(flat[::2], flat[1::2], strict=True):
            # Dated just before the call, so that it counts as done unless Redis has lost that.
            record = ReadRecord(reader.decode(), type="forget", at=float(at) - 0.001)
            receipts.append(producer.send(name, msgspec.json.encode(record), reader))
        for receipt in receipts:
            receipt.get()
        self._db.run("unlogged_readers", *flat)
