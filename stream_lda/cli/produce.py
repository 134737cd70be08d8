"""`stream-lda produce`: files to Kafka."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream_lda.cli.files import Files, files_argument, reading, say
from stream_lda.cli.options import with_settings
from stream_lda.errors import SettingsError, StreamLDAError

if TYPE_CHECKING:
    from stream_lda.settings import KafkaSettings, Settings

IN_FLIGHT_BYTES = 16 * 2**20  # kafka-python's own buffer has no bound
_RECORD_OVERHEAD = 1024  # what it keeps for a record besides the value

Record = tuple[str, bytes | None]  # a key and a value


@click.command()
@files_argument()
@click.option(
    "--rate", type=click.FloatRange(0, min_open=True), help="At most this many articles a second."
)
@click.option(
    "--create-topic",
    "partitions",
    type=click.IntRange(1),
    metavar="PARTITIONS",
    help="Create the topic if it is missing.",
)
@click.option("--reads", is_flag=True, help="The files hold reads, for kafka.reads_topic.")
@with_settings
def produce(
    settings: Settings,
    files: tuple[Path, ...],
    rate: float | None,
    partitions: int | None,
    reads: bool,
) -> None:
    """Send files of articles to Kafka, keyed by id, for a daemon with the same settings."""
    from kafka.errors import KafkaError

    from stream_lda.stream.clients import open_producer

    kafka, what = settings.kafka, "records" if reads else "articles"
    if reads:
        if not kafka.reads_topic:
            raise SettingsError("--reads needs kafka.reads_topic, or STREAM_LDA_KAFKA__READS_TOPIC")
        kafka = kafka.model_copy(update={"topic": kafka.reads_topic})
    _check_kafka_topic(kafka, partitions)
    producer = open_producer(kafka)
    deliveries = _Deliveries(producer, kafka.topic)
    try:
        with reading(files, settings, "Producing", progress=not reads) as found:
            _send_all(_reads(found) if reads else _articles(found), found, deliveries, rate)
            say(f"Sent {deliveries.confirmed:,} {what} to {kafka.topic}.")
    except KafkaError as error:
        raise StreamLDAError(
            f"Kafka at {kafka.brokers} confirmed {deliveries.confirmed:,} {what} and then "
            f"failed: {error}. It is safe to send the files again."
        ) from None
    finally:
        producer.close(timeout=0)


def _check_kafka_topic(kafka: KafkaSettings, partitions: int | None) -> None:
    """Make sure that the Kafka topic exists, and create it if `partitions` is given.

    Otherwise a broker might create one under a misspelt name, and the articles would go there.
    """
    from kafka.errors import KafkaError

    from stream_lda.stream.clients import open_admin

    try:
        with closing(open_admin(kafka)) as admin:
            if kafka.topic in admin.list_topics():
                return
            if not partitions:
                raise StreamLDAError(
                    f"there is no topic {kafka.topic!r} at {kafka.brokers}, or none that this "
                    "user may see. Check its name, or add --create-topic PARTITIONS."
                )
            layout = {"num_partitions": partitions}
            admin.create_topics({kafka.topic: layout}, wait_for_metadata=True)
    except KafkaError as error:
        raise StreamLDAError(f"cannot use the topic {kafka.topic!r}: {error}") from None


class _Deliveries:
    """Sends records, with few enough unconfirmed to bound the memory. Raises KafkaError."""

    def __init__(self, producer: Any, kafka_topic: str) -> None:
        from kafka.errors import MessageSizeTooLargeError

        self.confirmed = 0
        self._too_large: type[Exception] = MessageSizeTooLargeError
        self._producer, self._kafka_topic = producer, kafka_topic
        self._in_flight: deque[tuple[Any, int]] = deque()
        self._bytes = 0

    def send(self, key: str, value: bytes | None) -> bool:
        """Queue one record. Returns False if it is too large to be sent."""
        try:
            # No timestamp: with an archive's own, retention would delete the articles at once.
            future = self._producer.send(self._kafka_topic, value, key.encode())
        except self._too_large:
            return False
        self._in_flight.append((future, size := len(value or b"") + _RECORD_OVERHEAD))
        self._bytes += size
        while self._in_flight and (self._bytes > IN_FLIGHT_BYTES or self._in_flight[0][0].is_done):
            self._confirm_oldest()
        return True

    def finish(self) -> None:
        while self._in_flight:
            self._confirm_oldest()

    def _confirm_oldest(self) -> None:
        future, size = self._in_flight.popleft()
        future.get()  # the producer gives up by itself, after its delivery_timeout_ms
        self._bytes -= size
        self.confirmed += 1


def _articles(files: Files) -> Iterator[Record]:
    return ((article.id, value) for article, value in files.reader.records(files.paths))


def _reads(files: Files) -> Iterator[Record]:
    import msgspec

    from stream_lda.articles.reads import reads_in

    return ((str(r.reader), msgspec.json.encode(r)) for r in reads_in(files.paths, files.reject))


def _send_all(
    records: Iterator[Record], files: Files, deliveries: _Deliveries, rate: float | None
) -> None:
    due = time.monotonic()
    for key, value in records:
        if rate:
            time.sleep(max(0.0, due - time.monotonic()))
            due = max(due, time.monotonic() - 0.05) + 1 / rate  # no burst after a pause
        if not deliveries.send(key, value):
            files.reject(
                "too_large",
                f"article {key!r} is larger than Kafka takes. Raise the topic's "
                "max.message.bytes, then kafka.client.max_request_size",
            )
    deliveries.finish()
