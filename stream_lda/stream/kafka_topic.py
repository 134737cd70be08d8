"""Asks the brokers about the Kafka topic, on a connection that no fetch can hold up."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    IncompatibleBrokerVersion,
    KafkaError,
    UnknownTopicOrPartitionError,
    UnsupportedVersionError,
    for_code,
)
from kafka.structs import OffsetAndMetadata

from stream_lda.settings import KafkaSettings
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.clients import CONSUMER, KafkaUnavailable, open_admin
from stream_lda.stream.kafka_internals import epoch_end


def same_topic(one: str, other: str) -> bool:
    """Whether two identities are of one Kafka topic. Old brokers give a topic no id."""
    (name, first), (other_name, second) = _name_and_id(one), _name_and_id(other)
    return name == other_name and (first == second or not first or not second)


def fuller_identity(one: str | None, other: str) -> str:
    """`other`, unless it is the same topic as `one` and lacks the id."""
    return one if one and same_topic(one, other) and not _name_and_id(other)[1] else other


def _name_and_id(identity: str) -> tuple[str, str]:
    name, _, topic_id = identity.partition("/")
    return name, topic_id if topic_id.strip("0-") else ""  # Kafka's id for none is all zeros


class Extent(NamedTuple):
    """Which Kafka topic this is, and how far its partitions reach."""

    identity: str  # the name and Kafka's id: a recreated Kafka topic has another
    ends: Offsets  # as far as a consumer may read

    @property
    def has_id(self) -> bool:
        """Without an id, a truncated Kafka topic cannot be told from a recreated one."""
        return not self.identity.endswith("/")

    def holds(self, offsets: Offsets) -> bool:
        return all(offset <= self.ends.get(p, -1) for p, offset in offsets.items())


class KafkaTopic:
    """The offsets of the configured Kafka topic, and of the scorers' group. Thread-safe.

    Methods block for a few seconds at most, and raise KafkaUnavailable.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.extent = Extent("", {})  # as of the last refresh
        self.answering = False  # whether the last refresh succeeded
        self.leader_epochs: dict[int, int] = {}  # the latest known, or -1 if Kafka gives none
        self._isolation = (CONSUMER | settings.client)["isolation_level"]
        self._lock = threading.RLock()
        self._admin: KafkaAdminClient | None = None

    def refresh(self) -> Extent:
        """Ask the brokers for the extent, and keep it in `extent`."""
        try:
            with self._asking() as admin:
                identity, partitions = self._describe(admin)
                ends = self._offsets(partitions, OffsetSpec.LATEST)
                self.extent = Extent(fuller_identity(self.extent.identity, identity), ends)
                self.answering = True
                return self.extent
        except KafkaUnavailable:
            self.answering = False
            raise

    def awaiting_transaction(self) -> dict[int, range]:
        """The offsets from the last stable one to the high watermark, where there are any."""
        # In this order, records that are written in between cannot pass for waiting ones.
        written = self._offsets(self.extent.ends, OffsetSpec.LATEST, "read_uncommitted")
        stable = self._offsets(written, OffsetSpec.LATEST)
        return {p: range(stable[p], end) for p, end in written.items() if stable[p] < end}

    def starts(self) -> Offsets:
        """The offset of the oldest record in each partition."""
        return self._offsets(self.extent.ends, OffsetSpec.EARLIEST)

    def offsets_at(self, moment: float) -> Offsets:
        """The first records stamped at or after `moment`, or the end where there is none."""
        ends = self.refresh().ends
        found = self._offsets(ends, max(0, round(moment * 1000)))
        return {p: ends[p] if offset < 0 else offset for p, offset in found.items()}

    def note_epochs(self, epochs: dict[int, int]) -> None:
        """Raise `leader_epochs` to these. Records may tell of a leader before the metadata does."""
        with self._lock:
            known = self.leader_epochs
            self.leader_epochs = known | {p: max(e, known.get(p, -1)) for p, e in epochs.items()}

    def surviving(self, partition: int, offset: int, epoch: int) -> int:
        """How far the records before `offset`, as read in a leader epoch, are still the same.

        That is less than `offset` if a later leader has truncated the log.
        """
        if not 0 <= epoch < self.leader_epochs.get(partition, -1):
            return offset
        with self._asking() as admin:
            try:
                end = epoch_end(admin, self.partition(partition), epoch)
            except IncompatibleBrokerVersion, UnsupportedVersionError:
                return offset
        return offset if end < 0 else min(offset, end)

    def commits(self) -> dict[int, OffsetAndMetadata]:
        """What the scorers' group has committed."""
        group = self.settings.group
        wanted = {group: list(map(self.partition, self.extent.ends))}
        with self._asking() as admin:
            for attempts_left in reversed(range(20)):
                try:
                    found = admin.list_group_offsets(wanted)
                    break
                except CoordinatorNotAvailableError, CoordinatorLoadInProgressError:
                    if not attempts_left:
                        raise
                    time.sleep(0.1)  # a new cluster sets up its groups when first asked
        return {tp.partition: commit for tp, commit in found[group].items() if commit.offset >= 0}

    def partition(self, number: int) -> TopicPartition:
        return TopicPartition(self.settings.topic, number)

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin is not None:
            admin.close()

    def _describe(self, admin: KafkaAdminClient) -> tuple[str, list[int]]:
        """The topic's identity and its partitions."""
        name = self.settings.topic
        (found,) = admin.describe_topics([name])
        if found["error_code"] == UnknownTopicOrPartitionError.errno:
            raise KafkaUnavailable(f"Kafka has no topic {name!r}: create it, or correct its name")
        if found["error_code"]:
            raise for_code(found["error_code"])(name)
        self.note_epochs(
            {one["partition_index"]: one.get("leader_epoch", -1) for one in found["partitions"]}
        )
        identity = "/".join(_name_and_id(f"{name}/{found.get('topic_id') or ''}"))
        return identity, sorted(entry["partition_index"] for entry in found["partitions"])

    def _offsets(self, partitions: Iterable[int], spec: int, isolation: str = "") -> Offsets:
        with self._asking() as admin:
            wanted = {self.partition(number): spec for number in partitions}
            found = admin.list_partition_offsets(wanted, isolation or self._isolation)
        return {tp.partition: result.offset for tp, result in found.items()}

    @contextmanager
    def _asking(self) -> Iterator[KafkaAdminClient]:
        with self._lock:
            admin = self._admin = self._admin or open_admin(self.settings)
            try:
                yield admin
            except KafkaError as error:
                self.close()  # bootstrap again, in case the brokers have moved
                raise KafkaUnavailable(f"Kafka at {self.settings.brokers}: {error}") from None
