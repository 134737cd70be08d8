"""A scorer's membership of Kafka's consumer group."""

import logging
from collections.abc import Callable, Collection
from typing import Any

import msgspec
from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import FencedInstanceIdError, InconsistentGroupProtocolError, KafkaError
from kafka.structs import OffsetAndMetadata

from stream_lda.clock import Clock, Timer
from stream_lda.errors import StreamLDAError
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.clients import KafkaUnavailable, open_consumer
from stream_lda.stream.fetches import Fetch
from stream_lda.stream.kafka_internals import request_rejoin
from stream_lda.stream.reader import PartitionReader

log = logging.getLogger(__name__)

JOIN_POLL_MS = 500
JOIN_SECONDS = 1.0  # the longest that one call of `join` goes on polling
IDLE_POLL_SECONDS = 2.0  # the longest without a poll, which is how a rebalance is noticed


class CommitMetadata(msgspec.Struct):
    """Goes with each commit, so that Kafka remembers the model when Redis has forgotten it."""

    prefix: str
    model_id: str
    version: int
    epoch: int = -1  # the leader epoch that the offset belongs to

    @staticmethod
    def of(commit: OffsetAndMetadata) -> CommitMetadata | None:
        try:
            return msgspec.json.decode(commit.metadata or "", type=CommitMetadata)
        except msgspec.DecodeError:  # set by an operator's tool
            return None


class GroupReader(PartitionReader):
    """Reads the partitions that the group assigns.

    After a rebalance `assigned` is new and `positions` is empty, until the owner seeks.
    """

    def __init__(self, prefix: str, clock: Clock, *args: Any) -> None:
        super().__init__(*args)
        self.assigned: frozenset[int] = frozenset()
        self._prefix, self._clock = prefix, clock
        self._listener = _Listener()
        self._rebalances_seen = 0
        self._poll_timer = Timer(clock, IDLE_POLL_SECONDS)

    @property
    def joined(self) -> bool:
        return not self._listener.joining and self._listener.count == self._rebalances_seen

    def join(self) -> None:
        """Poll for a while, or until assigned.

        kafka-python 3.0.13 drops a join that completes between two polls and starts another, so
        these follow each other with nothing in between.
        """
        self._fetch_only({})
        timer = Timer(self._clock, JOIN_SECONDS)
        timer.start()
        while self._poll(JOIN_POLL_MS) is None and not self.joined and not timer.due:
            pass

    def idle(self, seconds: float) -> None:
        """Stay in the group, reading nothing, for about this long."""
        if self._consumer is None:
            self._clock.sleep(seconds)
        else:
            self._fetch_only({})
            self._poll(round(seconds * 1000))

    def commit(
        self,
        offsets: Offsets,
        metadata: Callable[[int], CommitMetadata],
        confirmed: Callable[[Offsets], None],
        wait: bool = False,
    ) -> None:
        """Commit each partition's offset and metadata, and call `confirmed` once Kafka has them.

        A failure is not raised, since at worst it causes some records to be read again.
        """

        def on_reply(_: object, outcome: object) -> None:
            if not isinstance(outcome, Exception):
                confirmed(offsets)

        texts = {p: msgspec.json.encode(metadata(p)).decode() for p in offsets}
        commits = {
            self.kafka_topic.partition(p): OffsetAndMetadata(offset, texts[p], -1)
            for p, offset in offsets.items()
        }
        try:
            if wait:
                self._assigned_consumer().commit(commits, timeout_ms=2000)
                confirmed(offsets)
            else:
                self._assigned_consumer().commit_async(commits, on_reply)
        except KafkaError as error:  # RebalanceInProgressError, for one
            log.info("offsets were not committed: %s", error)

    def _wanted(self, partitions: Collection[int]) -> Offsets | None:
        if self._poll_timer.due:  # the inbox has been supplying everything
            self.idle(0)
        unchanged = self.joined and self.positions.keys() == set(partitions)
        return super()._wanted(partitions) if unchanged else None

    def _assigned_consumer(self) -> KafkaConsumer:
        if self._consumer is None:
            settings = self.kafka_topic.settings
            # Kafka admits only members that agree on the assignor's name. Two prefixes in one
            # group would each get half of the articles.
            assignor = type("Range", (RangePartitionAssignor,), {"name": f"range:{self._prefix}"})
            self._consumer = open_consumer(
                settings, group_id=settings.group, partition_assignment_strategy=[assignor]
            )
            self._listener.consumer = self._consumer
            self._consumer.subscribe([settings.topic], listener=self._listener)
            # Learn of the partitions now, or the first join would deal out none of them.
            self._consumer.end_offsets([self.kafka_topic.partition(0)], timeout_ms=3000)
        return self._consumer

    def _poll(self, timeout_ms: int) -> dict[Any, list[Fetch]] | None:
        consumer, found = self._assigned_consumer(), None
        try:
            found = consumer.poll(timeout_ms)
        except InconsistentGroupProtocolError:
            raise KafkaUnavailable(
                f"the consumer group {self.kafka_topic.settings.group!r} is in use for another "
                "Redis prefix or by another program: give this deployment its own --group"
            ) from None
        except FencedInstanceIdError:
            raise StreamLDAError(
                "another process has joined the consumer group with the same "
                "kafka.client.group_instance_id: give each replica its own"
            ) from None
        except KafkaError:
            # Right after a rebalance the consumer tries offsets that are not the ones we want.
            if self._listener.count == self._rebalances_seen:
                raise
        self._poll_timer.start()
        if self.joined:
            return found
        self.positions, self._consumer_offsets = {}, {}
        if not self._listener.joining:
            self._rebalances_seen = self._listener.count
            self.assigned = frozenset(tp.partition for tp in consumer.assignment())
            self.inbox.want(self.assigned)
            self._pause_all(consumer)
            log.info("reading partitions %s", sorted(self.assigned))
        return None


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Called on the client's I/O thread, where most of the consumer may not be used."""

    joining = True
    count = 0
    consumer: KafkaConsumer

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.joining = True
        # When the cause is a change of partitions, kafka-python 3.0.13 forgets midway that it is
        # joining. A poll that ends just then would leave it outside the group for good.
        request_rejoin(self.consumer)

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.count += 1
        self.joining = False
