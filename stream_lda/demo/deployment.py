"""A local broker, Redis and daemon, with the means to send articles and wait for results."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from stream_lda.articles import Article
from stream_lda.articles.decoder import encode_mapped
from stream_lda.client import TopicStore
from stream_lda.demo.brokers import KafkaServer, MockKafka
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.reader import ServeProcess
from stream_lda.demo.redis_servers import local_redis
from stream_lda.errors import StreamLDAError
from stream_lda.settings import KafkaSettings, Settings
from stream_lda.stream.clients import open_producer
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.warm_up.helpers import FOR_SCORING, is_first_start, start_helpers

# The mock broker keeps only the last 5 MB of a partition. So articles are sent in waves, each when
# the daemon shows no lag. The lag may be a second out of date, so the partitions hold 20 waves.
PARTITIONS = 16
WAVE_BYTES = 4 << 20
MAX_RECORD_BYTES = 1 << 30  # the files' reader has already applied the user's limit
PATIENCE_SECONDS = 4.0  # how long the learner may still lack articles after it has read them all

Wave = list[tuple[bytes, bytes | None]]
"""Kafka keys and values."""


def waves(articles: Iterable[Article], sizes: Iterator[int]) -> Iterator[Wave]:
    """Encode the articles, and group them into waves that are each sent at once.

    A wave has as many articles as the next of `sizes`, or fewer if they reach `WAVE_BYTES`.
    """
    wave: Wave = []
    size, n_bytes = next(sizes), 0
    for article in articles:
        wave.append((article.id.encode(), value := encode_mapped(article)))
        n_bytes += len(value or b"")
        if len(wave) == size or n_bytes >= WAVE_BYTES:
            yield wave
            wave, size, n_bytes = [], next(sizes), 0
    if wave:
        yield wave


@dataclass
class Deployment:
    """The running parts of the demo. The `wait_` methods call `meanwhile` each time they poll."""

    daemon: DaemonProcess
    serve: ServeProcess
    store: TopicStore
    topic: KafkaTopic
    producer: Any
    sent: int = 0

    def send(self, wave: Wave) -> None:
        name = self.topic.settings.topic
        receipts = [self.producer.send(name, value, key) for key, value in wave]
        self.producer.flush()
        for receipt in receipts:
            if receipt.failed():
                raise StreamLDAError(f"the broker refused an article: {receipt.exception}")
        self.sent += len(wave)

    def wait_until_read(self, meanwhile: Callable[[], None]) -> None:
        """Wait until neither loop lags. A scorer that awaits a first model is not waited for."""
        for metrics in self._watch(meanwhile):
            learned = metrics["learner_active"] and not metrics["consumer_lag:learner"]
            scored = metrics["articles_published_total"] and not metrics["consumer_lag:scorer"]
            if learned and (scored or metrics["articles_lacking"]):
                return

    def wait_until_scored(self, meanwhile: Callable[[], None]) -> None:
        """Wait until every article is committed. Raise if there are too few for a model."""
        ends = {p: end for p, end in self.topic.refresh().ends.items() if end}
        patience = time.monotonic() + PATIENCE_SECONDS
        for metrics in self._watch(meanwhile):
            # A new broker cannot be asked about a group before someone has joined one.
            commits = self.topic.commits() if metrics["articles_published_total"] else {}
            if ends.items() <= {p: commit.offset for p, commit in commits.items()}.items():
                return
            if metrics["consumer_lag:learner"] or not (lacking := metrics["articles_lacking"]):
                patience = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > patience:
                raise StreamLDAError(
                    f"a first model needs {lacking:.0f} more articles that have words and are not "
                    "repeats. Give more, or ask for fewer with --n-topics."
                )

    def wait_until_learned(self, meanwhile: Callable[[], None]) -> None:
        """Wait until the learner has nothing left to learn, and its latest snapshot is in Redis."""
        settled = 0
        for metrics in self._watch(meanwhile):
            model = self.store.model()
            shared = model and model.articles_learned == metrics["articles_learned_total"]
            pending = metrics["articles_buffered"] or metrics["consumer_lag:learner"]
            settled = settled + 1 if shared and not pending else 0
            if settled == 5:  # a minibatch under way shows in no metric
                return

    def _watch(self, meanwhile: Callable[[], None]) -> Iterator[dict[str, float]]:
        while True:
            meanwhile()
            metrics = self.daemon.metrics()
            if skipped := metrics["records_skipped_total"]:
                raise StreamLDAError(f"the broker dropped {skipped:.0f} records too early")
            yield metrics
            time.sleep(0.1)


@contextlib.contextmanager
def deploy(settings: Settings, say: Callable[[str], None]) -> Iterator[Deployment]:
    """Start the servers, and stop them and remove their files afterwards.

    The caller starts the daemon and `serve`. Of the `settings`, only `model`, `text` and the HTTP
    address are used.
    """
    with contextlib.ExitStack() as stack:
        start_helpers(FOR_SCORING)
        broker = _start_broker(stack, say)
        redis = local_redis()
        stack.enter_context(redis)
        say(f"Started {broker.name} at {broker.address} and {redis.name} at {redis.address}.")
        if is_first_start():
            from stream_lda.warm_up.exercises import exercise_everything

            say("Compiling the kernels, which is needed only the first time.")
            exercise_everything()

        kafka = KafkaSettings(
            brokers=broker.address, client=broker.client_options, reads_topic="reads"
        )
        broker.create_topic(PARTITIONS, kafka.topic)
        broker.create_topic(1, kafka.reads_topic)
        servers = {"kafka": kafka.model_dump(), "redis": {"url": redis.url, "timeout_seconds": 30}}
        serve = ServeProcess(**servers)
        stack.callback(serve.close)
        daemon = DaemonProcess(
            settings.daemon.http if "http" in settings.daemon.model_fields_set else None,
            **servers,
            model=settings.model.model_dump(),
            text=settings.text.model_dump(),
        )
        stack.callback(daemon.close)
        producer = open_producer(kafka, compression_type="lz4", max_request_size=MAX_RECORD_BYTES)
        stack.callback(producer.close, timeout=1)
        store = stack.enter_context(TopicStore(redis.url, socket_timeout=30))
        topic = stack.enter_context(contextlib.closing(KafkaTopic(kafka)))
        yield Deployment(daemon, serve, store, topic, producer)


def _start_broker(
    stack: contextlib.ExitStack, say: Callable[[str], None]
) -> KafkaServer | MockKafka:
    if KafkaServer.available():
        say("Starting Apache Kafka, which Maven fetches the first time.")
        try:
            return stack.enter_context(KafkaServer({"message.max.bytes": MAX_RECORD_BYTES}))
        except StreamLDAError as error:  # no network, say, or too old a Java
            say(f"Using a stand-in, because {str(error).splitlines()[0]}")
    return stack.enter_context(MockKafka())
