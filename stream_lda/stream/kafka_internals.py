"""Everything that leans on private names of kafka-python 3.0. Check it when upgrading."""

import ssl
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import CompletedFetch, Fetcher
from kafka.errors import CorruptRecordError, KafkaConnectionError, for_code
from kafka.net.compat import KafkaNetClient
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.consumer import OffsetForLeaderEpochRequest

from stream_lda.stream.batches import Batch, split
from stream_lda.stream.fetches import Fetch

_NO_HIGH_WATERMARK = 2**63
_RECEIVE_BYTES = 1 << 20


def network_client(**config: Any) -> KafkaNetClient:
    """kafka-python 3.0.13 accepts `allow_auto_create_topics` and does not pass it on."""
    KafkaTCPTransport._sock_recv = KafkaSSLTransport._sock_recv = _receive
    client = KafkaNetClient(**config)
    creates = config.get("allow_auto_create_topics", False)
    client.cluster.config["allow_auto_create_topics"] = creates
    return client


def _receive(transport: KafkaTCPTransport) -> tuple[bytes, KafkaConnectionError | None]:
    """All that has arrived. kafka-python reads 4 KB at a time, and waits for the GIL after each."""
    pieces = []
    try:
        while piece := transport._sock.recv(_RECEIVE_BYTES):
            pieces.append(piece)
    except BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError:
        return b"".join(pieces), None
    except Exception as error:
        return b"", KafkaConnectionError(error)
    return b"", KafkaConnectionError("socket disconnected")


def tls_context(options: dict[str, Any]) -> ssl.SSLContext:
    """The context that kafka-python would build from its `ssl_` options at each connection."""
    context: ssl.SSLContext = KafkaSSLTransport._build_ssl_context(
        KafkaSSLTransport.DEFAULT_CONFIG | options
    )
    return context


def request_rejoin(consumer: KafkaConsumer) -> None:
    consumer._coordinator.request_rejoin()


def epoch_end(admin: KafkaAdminClient, partition: TopicPartition, epoch: int) -> int:
    """The offset at which a leader epoch ends in the present leader's log, or -1 if unknown."""
    asked = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition(
        partition=partition.partition, current_leader_epoch=-1, leader_epoch=epoch
    )
    request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[(partition.topic, [asked])])

    async def ask() -> Any:
        (leader,) = await admin._async_get_leader_for_partitions({partition})
        return await admin._manager.send(request, node_id=leader)

    reply = admin._manager.run(ask).topics[0].partitions[0]
    if reply.error_code:
        raise for_code(reply.error_code)(partition)
    return int(reply.end_offset)


def leave_fetches_packed(consumer: KafkaConsumer) -> None:
    """Have the consumer's `poll` return a list of `Fetch` for each partition, and no records."""
    fetcher = consumer._fetcher
    parse = fetcher._parse_fetched_data
    damaged_at: dict[TopicPartition, int] = {}

    def parse_packed(completed: CompletedFetch) -> _PackedRecords | None:
        source, offset = completed.topic_partition, completed.fetched_offset
        reply = completed.partition_data
        batches = split(reply.records or b"")
        if reply.error_code == CorruptRecordError.errno:  # the broker cannot read its own log
            reply.error_code, reply.records = 0, b""
            batches = iter([Batch(memoryview(b""), False, offset, offset + 1)])
        packed: _PackedRecords | None = parse(completed)
        if packed is not None:
            limit = reply.high_watermark if reply.high_watermark >= 0 else _NO_HIGH_WATERMARK
            aborted = [(t.first_offset, t.producer_id) for t in reply.aborted_transactions or ()]
            fetch = Fetch(source, offset, batches, limit, aborted)
            if fetch.damaged and damaged_at.get(source) != offset:
                damaged_at[source] = offset  # it may have been damaged on its way: ask once more
            elif fetch.end > offset:
                packed.fetch = fetch
        return packed

    fetcher._parse_fetched_data = parse_packed
    fetcher.PartitionRecords = _PackedRecords


class _PackedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """Hands over a whole fetch as if it were one record, and moves the consumer past it."""

    fetch: Fetch | None = None

    def _maybe_skip_record(self, record: object) -> bool:
        return False

    def _unpack_records(self, *_: object) -> Iterator[Fetch]:
        if fetch := self.fetch:
            self.next_fetch_offset, self.leader_epoch = fetch.end, fetch.leader_epoch
            yield fetch
        self.drain()
