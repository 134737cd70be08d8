"""Reads chunks from the topic, at offsets that its owner chooses."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import LogTruncationError, OffsetOutOfRangeError
from prometheus_client import Counter

from stream_lda.errors import StreamLDAError
from stream_lda.stream.chunk import Chunk, Parser
from stream_lda.stream.clients import open_consumer
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.topic import KafkaTopic, Offsets

log = logging.getLogger(__name__)

POLL_MS = 1000


class TopicChanged(StreamLDAError):
    """Stored offsets mean nothing in the topic as it is now."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}. If the topic was deleted and created again, or you mean to move to another, "
            "start once with `stream-lda run --new-topic`, which keeps the model and reads the "
            "topic from its beginning. Otherwise check --brokers and --kafka-topic."
        )


class Reader:
    """For one thread. `positions` is the truth, and the consumer is steered to follow it.

    Chunks that another loop has left in `inbox` are used in place of Kafka's, and those read
    from Kafka are left in `outbox` in turn. `skipped` counts offsets lost to retention.
    """

    def __init__(
        self,
        topic: KafkaTopic,
        skipped: Counter | None = None,
        inbox: Inbox | None = None,
        outbox: Inbox | None = None,
    ) -> None:
        self.topic = topic
        self.positions: Offsets = {}
        self.inbox = inbox or Inbox()
        self._outbox = outbox
        self._skipped = skipped
        self._gaps: Offsets = {}  # how far losses to retention have been reported
        self._identity = ""
        self._consumer: KafkaConsumer | None = None
        self._fetch_from: Offsets = {}  # where the consumer is, for partitions it is fetching

    def seek(self, offsets: Mapping[int, int | None]) -> None:
        """Set the positions of these partitions; None is the oldest record there is."""
        identity, ends = self.topic.look()
        starts = self.topic.starts()
        self._identity = self._identity or identity
        self._check_identity()
        for partition, offset in offsets.items():
            if partition not in ends or (offset or 0) > ends[partition]:
                raise TopicChanged(
                    f"offset {offset} of partition {partition} is past the end of the topic"
                )
            start = starts[partition]
            if offset is not None and (lost := max(offset, self._gaps.get(partition, 0))) < start:
                self._gaps[partition] = start
                log.warning(
                    "Kafka has deleted offsets %d to %d of partition %d unread; skipping them",
                    *(lost, start - 1, partition),
                )
                if self._skipped:
                    self._skipped.inc(start - lost)
            self.positions = self.positions | {partition: max(offset or 0, start)}

    def behind(self, ends: Offsets) -> set[int]:
        """The partitions that have not been read as far as `ends`."""
        return {p for p, position in self.positions.items() if position < ends.get(p, 0)}

    def read(self, parser: Parser, partitions: Collection[int]) -> list[Chunk]:
        """The next chunks of these partitions, in order. Waits up to POLL_MS for some."""
        self._check_identity()
        wanted = {partition: self.positions[partition] for partition in partitions}
        chunks = self.inbox.take(wanted, parser.tokenizer) or self._fetch(parser, wanted)
        self.positions = self.positions | {chunk.partition: chunk.end for chunk in chunks}
        return chunks

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close(timeout_ms=1000)
        self._consumer, self._fetch_from = None, {}

    def _fetch(self, parser: Parser, wanted: Offsets) -> list[Chunk]:
        consumer = self._steer(wanted)
        try:
            found = self._poll(POLL_MS)
            if found is None:
                return []
            chunks = []
            for partition, start in wanted.items():
                records = found.get((self.topic.settings.topic, partition), ())
                end = records[-1].offset + 1 if records else start
                if end < self.topic.extent.ends.get(partition, 0):
                    # Only the consumer knows what it has passed over, such as a transaction's end.
                    end = consumer.position(self.topic.partition(partition), timeout_ms=0) or end
                if end > start:
                    chunks.append(parser.parse(partition, start, end, records))
        except Exception as error:
            self._fetch_from = dict.fromkeys(self._fetch_from, -1)  # seek before the next fetch
            if not isinstance(error, OffsetOutOfRangeError | LogTruncationError):
                raise
            self._relocate(error)
            return []
        for chunk in chunks:
            self._fetch_from[chunk.partition] = chunk.end
            if self._outbox:
                self._outbox.put(chunk, parser.tokenizer)
        return chunks

    def _relocate(self, error: OffsetOutOfRangeError | LogTruncationError) -> None:
        if isinstance(error, OffsetOutOfRangeError):
            self.seek({tp.partition: self.positions[tp.partition] for tp in error.args[0]})
            return
        # An unclean leader election has lost records, and others now have their offsets.
        log.warning("Kafka has truncated the topic; reading on from where it diverged: %s", error)
        self.seek({tp.partition: at and at.offset for tp, at in error.divergent_offsets.items()})

    def _steer(self, wanted: Offsets) -> KafkaConsumer:
        """Have the consumer fetch these partitions from these offsets, and no others."""
        consumer = self._assigned_consumer()
        if wanted != self._fetch_from:
            consumer.pause(*map(self.topic.partition, self._fetch_from.keys() - wanted.keys()))
            for partition, offset in wanted.items() - self._fetch_from.items():
                consumer.seek(self.topic.partition(partition), offset)
                consumer.resume(self.topic.partition(partition))
            self._fetch_from = dict(wanted)
        return consumer

    def _assigned_consumer(self) -> KafkaConsumer:
        """A consumer that has been assigned every partition in `positions`."""
        if self._consumer is None:
            # Only partitions known to hold records are fetched, so there is nothing to wait for.
            self._consumer = open_consumer(self.topic.settings, fetch_max_wait_ms=50)
        if len(self._consumer.assignment()) != len(self.positions):
            self._consumer.assign(list(map(self.topic.partition, self.positions)))
            self._park(self._consumer)
        return self._consumer

    def _park(self, consumer: KafkaConsumer) -> None:
        """Pause newly assigned partitions. A poll wants even those to have some position."""
        for partition in consumer.assignment():
            consumer.seek(partition, 0)
            consumer.pause(partition)
        self._fetch_from = {}

    def _poll(self, timeout_ms: int) -> dict[Any, list[ConsumerRecord]] | None:
        """Records by partition, or None if the assignment changed under the poll."""
        found: dict[Any, list[ConsumerRecord]] = self._assigned_consumer().poll(timeout_ms)
        return found

    def _check_identity(self) -> None:
        if self._identity and self.topic.extent.identity != self._identity:
            raise TopicChanged(f"the topic {self.topic.settings.topic!r} has a new id in Kafka")
