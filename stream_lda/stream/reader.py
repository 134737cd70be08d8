"""Reads the Kafka topic, at offsets that the caller chooses."""

import logging
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer
from kafka.errors import LogTruncationError, OffsetOutOfRangeError
from prometheus_client import Counter

from stream_lda.errors import StreamLDAError
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.clients import open_consumer
from stream_lda.stream.fetches import Fetch
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.kafka_topic import KafkaTopic, fuller_identity, same_topic
from stream_lda.stream.parsing import Parser, RawRange
from stream_lda.stream.records import FEW_RECORDS, RecordRange

log = logging.getLogger(__name__)

POLL_MS = 1000
READ_BYTES = 8 << 20  # of decompressed records, after which a read ends
# A record this far over `feed.max_record_bytes` is not even unpacked for its dead letter.
OVERSIZE_BYTES = 12 << 20
MAX_OPEN_FETCHES = 4
LATEST_RECORDS = 20  # that are sampled from the end of a partition


class KafkaTopicChanged(StreamLDAError):
    """The stored offsets belong to another Kafka topic, or to one that was since recreated."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what}. If the topic was deleted and created again, or you mean to move to another, "
            "start once with `stream-lda run --new-topic`, which keeps the model and reads the "
            "topic from its beginning. Otherwise check --brokers and --kafka-topic."
        )


class PartitionReader:
    """A cursor over some partitions, for use by one thread.

    `positions` holds the next offset to read in each. kafka-python's consumer is moved there
    before a fetch, because records may also come from `inbox`, where another loop has left them.
    Those fetched from Kafka are left in `outbox` in turn. `skipped` counts the offsets that
    retention deleted before they were read.

    A position belongs to the leader epoch in `epochs`. A new leader may have a shorter log, with
    other records at offsets that were read, and the position then moves back to the first of them.
    """

    def __init__(
        self,
        kafka_topic: KafkaTopic,
        skipped: Counter | None = None,
        inbox: Inbox | None = None,
        outbox: Inbox | None = None,
    ) -> None:
        self.kafka_topic = kafka_topic
        self.positions: Offsets = {}
        self.epochs: dict[int, int] = {}
        self.log_changed = False  # set when a leader has changed, or a log has become shorter
        self.inbox = inbox or Inbox()
        self._outbox = outbox or Inbox(max_bytes=0)
        self._skipped = skipped
        self._gaps: Offsets = {}  # how far losses to retention have been reported
        self._identity = ""
        self._consumer: KafkaConsumer | None = None
        self._consumer_offsets: Offsets = {}  # cached, so that only a change needs a seek
        self._fetches: dict[int, Fetch] = {}  # not yet unpacked in full, the next in turn first

    def seek(
        self, offsets: Mapping[int, int | None], epochs: Mapping[int, int] | None = None
    ) -> None:
        """Set the positions of these partitions; None is the oldest record there is.

        `epochs` are the leader epochs that the offsets are from, by default the present ones.
        """
        ends = self.kafka_topic.refresh().ends
        starts = self.kafka_topic.starts()
        self._check_identity()
        for partition, offset in offsets.items():
            past_end = (offset or 0) > ends.get(partition, -1)
            if past_end and partition in ends and self.kafka_topic.extent.has_id:
                self._note_truncation(partition, offset := ends[partition])
            elif past_end:
                raise KafkaTopicChanged(
                    f"offset {offset} of partition {partition} is past the end of the topic"
                )
            start = starts[partition]
            self.epochs[partition] = (epochs or self.kafka_topic.leader_epochs)[partition]
            self._fetches.pop(partition, None)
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

    def read(self, parser: Parser, partitions: Collection[int]) -> list[RecordRange]:
        """The next ranges of these partitions, in order. Waits up to POLL_MS for some."""
        if (wanted := self._wanted(partitions)) is None:
            return []
        return self._accept(self._take(parser, wanted) or self._fetch(parser, wanted, READ_BYTES))

    def read_sparingly(self, parser: Parser, partitions: Collection[int]) -> list[RecordRange]:
        """Like `read`, but a call for each partition of the topic adds up to one full read."""
        if (wanted := self._wanted(partitions)) is None:
            return []
        return self._accept(self._fetch(parser, wanted, READ_BYTES // len(self.positions)))

    def read_raw(self, partitions: Collection[int], max_record_bytes: int) -> list[RawRange]:
        """Like `read`, for records that are not articles."""
        if (wanted := self._wanted(partitions)) is None:
            return []
        return self._accept(self._unpack(self._fetches_at(wanted), READ_BYTES, max_record_bytes)[0])

    def read_again(self, parser: Parser, partition: int, offset: int) -> RecordRange | None:
        """The record at an earlier offset, or else the next that Kafka still has.

        No position moves. Returns None if nothing came within POLL_MS.
        """
        fetches = self._fetches_at({partition: offset})
        raw, _ = self._unpack(fetches, 1, parser.decoder.settings.max_record_bytes)
        return parser.parse(raw)[0] if raw else None

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close(timeout_ms=1000)
        self._consumer, self._consumer_offsets, self._fetches = None, {}, {}

    def _wanted(self, partitions: Collection[int]) -> Offsets | None:
        """Where to read these partitions from, or None if they may not be read now."""
        self._check_identity()
        return {partition: self.positions[partition] for partition in partitions}

    def _accept[Range: (RawRange, RecordRange)](self, ranges: list[Range]) -> list[Range]:
        """Move past the ranges. If a leader has changed, drop them and check the positions."""
        for records in ranges:
            if records.leader_epoch > self.epochs[records.partition] >= 0:
                self.kafka_topic.note_epochs({records.partition: records.leader_epoch})
        latest = self.kafka_topic.leader_epochs
        if not (changed := [p for p in self.positions if latest[p] > self.epochs[p]]):
            self.positions = self.positions | {records.partition: records.end for records in ranges}
            return ranges
        offsets = {p: self._surviving(p) for p in changed}
        self._consumer_offsets = dict.fromkeys(self._consumer_offsets, -1)
        self.seek(offsets, latest)
        self.log_changed = True
        return []

    def _surviving(self, partition: int) -> int:
        """The position, or the earlier offset at which a new leader has truncated the log."""
        position = self.positions[partition]
        offset = self.kafka_topic.surviving(partition, position, self.epochs[partition])
        if offset < position:
            self._note_truncation(partition, offset)
        return offset

    def _note_truncation(self, partition: int, offset: int) -> None:
        log.warning("Kafka has truncated partition %d; reading on from %d", partition, offset)
        self.log_changed = True

    def _take(self, parser: Parser, wanted: Offsets) -> list[RecordRange]:
        """Ranges from the inbox, unless the other loop may have read them before a truncation."""
        ranges = self.inbox.take(wanted, parser.tokenizer)
        return [] if any(r.leader_epoch < self.epochs[r.partition] for r in ranges) else ranges

    def _fetch(self, parser: Parser, wanted: Offsets, room: int) -> list[RecordRange]:
        ranges, is_full_read = list[RecordRange](), room == READ_BYTES
        for fetches in _parsed_together(self._fetches_at(wanted)):
            starts = {partition: fetch.position for partition, fetch in fetches.items()}
            if is_full_read:  # two loops that are level would otherwise both parse every record
                self.inbox.wait_for(starts)
                if taken := self._take(parser, starts):
                    return ranges + taken
            with self._outbox.expecting(starts):
                raw, room = self._unpack(fetches, room, parser.decoder.settings.max_record_bytes)
                for records in parser.parse(raw):
                    ranges.append(records)
                    self._outbox.put(records, parser.tokenizer)
            if room <= 0:
                break
        return ranges

    def _fetches_at(self, wanted: Offsets) -> dict[int, Fetch]:
        """Fetches that go on from these offsets. Kafka is asked only if none is left over."""
        for partition, offset in wanted.items():
            if (fetch := self._fetches.get(partition)) and fetch.position <= offset < fetch.end:
                fetch.position = offset
            else:
                self._fetches.pop(partition, None)
        if self._fetches.keys().isdisjoint(wanted):
            self._ask_kafka(wanted)
        return {p: fetch for p, fetch in self._fetches.items() if p in wanted}

    def _ask_kafka(self, wanted: Offsets) -> None:
        self._fetch_only(wanted)
        try:
            found = self._poll(POLL_MS) or {}
        except Exception as error:
            # The consumer may have moved, so have the next fetch seek first.
            self._consumer_offsets = dict.fromkeys(self._consumer_offsets, -1)
            if not isinstance(error, OffsetOutOfRangeError | LogTruncationError):
                raise
            self._relocate(error)
            return
        for (_, partition), fetches in found.items():
            self._fetches[partition] = fetches[0]
            self._consumer_offsets[partition] = fetches[-1].end

    def _unpack(
        self, fetches: dict[int, Fetch], room: int, max_record_bytes: int
    ) -> tuple[list[RawRange], int]:
        """Unpack the fetches until they fill `room` bytes. Returns the ranges and the room left."""
        ranges = []
        for partition, fetch in fetches.items():
            start, epoch = fetch.position, max(fetch.leader_epoch, self.epochs[partition])
            records, unreadable, used = fetch.take(room, max_record_bytes + OVERSIZE_BYTES)
            ranges.append(RawRange(partition, start, fetch.position, records, unreadable, epoch))
            if fetch.position == fetch.end:
                del self._fetches[partition]
            others = [one for one in self._fetches.values() if one.is_open and one is not fetch]
            for other in others[MAX_OPEN_FETCHES - 1 :]:
                other.close()
            if (room := room - used) <= 0:
                break
        return ranges, room

    def _relocate(self, error: OffsetOutOfRangeError | LogTruncationError) -> None:
        """Move the positions that Kafka no longer has to the nearest records that it does."""
        if isinstance(error, OffsetOutOfRangeError):
            self.kafka_topic.refresh()
            self.seek({p: self._surviving(p) for _, p in error.args[0]}, self.epochs)
            return
        for (_, partition), diverged in error.divergent_offsets.items():
            self._note_truncation(partition, diverged.offset if diverged else 0)
            self.seek({partition: diverged and diverged.offset}, self.epochs)

    def _fetch_only(self, wanted: Offsets) -> None:
        """Have the consumer fetch these partitions from these offsets, and no others."""
        consumer = self._assigned_consumer()
        if wanted != self._consumer_offsets:
            consumer.pause(
                *map(self.kafka_topic.partition, self._consumer_offsets.keys() - wanted.keys())
            )
            for partition, offset in wanted.items() - self._consumer_offsets.items():
                consumer.seek(self.kafka_topic.partition(partition), offset)
                consumer.resume(self.kafka_topic.partition(partition))
            self._consumer_offsets = dict(wanted)

    def _assigned_consumer(self) -> KafkaConsumer:
        """A consumer that has been assigned every partition in `positions`."""
        if self._consumer is None:
            # Only partitions known to hold records are fetched, so there is nothing to wait for.
            self._consumer = open_consumer(self.kafka_topic.settings, fetch_max_wait_ms=50)
        if len(self._consumer.assignment()) != len(self.positions):
            self._consumer.assign(list(map(self.kafka_topic.partition, self.positions)))
            self._pause_all(self._consumer)
        return self._consumer

    def _pause_all(self, consumer: KafkaConsumer) -> None:
        """Pause newly assigned partitions. They get an offset too, or a poll would fail."""
        for partition in consumer.assignment():
            consumer.seek(partition, 0)
            consumer.pause(partition)
        self._consumer_offsets, self._fetches = {}, {}

    def _poll(self, timeout_ms: int) -> dict[Any, list[Fetch]] | None:
        """Fetches by partition, or None if the assignment changed under the poll."""
        found: dict[Any, list[Fetch]] = self._assigned_consumer().poll(timeout_ms)
        return found

    def _check_identity(self) -> None:
        identity = self.kafka_topic.extent.identity
        if identity == self._identity:
            return
        if self._identity and not same_topic(self._identity, identity):
            name = self.kafka_topic.settings.topic
            raise KafkaTopicChanged(f"the topic {name!r} has a new id in Kafka")
        self._identity = fuller_identity(self._identity, identity)


def _parsed_together(fetches: dict[int, Fetch]) -> list[dict[int, Fetch]]:
    """The few records of a live feed are parsed in one go, and a backlog a partition at a time."""
    n_records = sum(fetch.end - fetch.position for fetch in fetches.values())
    if 0 < n_records < FEW_RECORDS * len(fetches):
        return [fetches]
    return [{partition: fetch} for partition, fetch in fetches.items()]


def latest_ranges(
    kafka_topic: KafkaTopic, parser: Parser, ends: Offsets, count: int = LATEST_RECORDS
) -> list[RecordRange]:
    """The last `count` records before each of these offsets."""
    ranges = list[RecordRange]()
    with closing(PartitionReader(kafka_topic)) as reader:
        starts = kafka_topic.starts()
        reader.seek({p: max(starts[p], end - count) for p, end in ends.items()})
        for _ in range(count * len(ends)):
            if unread := reader.behind(ends):
                ranges += reader.read(parser, unread)
    return [records.before(ends[records.partition]) for records in ranges]
