"""Wires the parts of `serve` together, and runs its loops."""

import functools
import logging
import threading
from typing import cast

from stream_lda.client import TopicStore
from stream_lda.clock import SYSTEM_CLOCK, Clock
from stream_lda.errors import SettingsError
from stream_lda.monitor.http import HttpServer, routes
from stream_lda.monitor.metrics import Metrics
from stream_lda.operations.serve.api import Api
from stream_lda.operations.serve.consumer import ReadsConsumer, reads_progress
from stream_lda.operations.serve.metrics import ServeMetrics
from stream_lda.operations.serve.pusher import Pusher
from stream_lda.operations.serve.recorder import Recorder
from stream_lda.operations.serve.watermark import Watermark
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.source import read_source
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.group import GroupReader
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.loop import Loop

log = logging.getLogger(__name__)

DEFAULT_HTTP = "127.0.0.1:9465"  # beside the daemon's
STOP_SECONDS = 4.0  # for each loop


class Service:
    def __init__(self, settings: Settings, clock: Clock = SYSTEM_CLOCK) -> None:
        self.stopping = threading.Event()
        self.metrics = metrics = ServeMetrics()
        kafka, serve = settings.kafka, settings.serve
        self._db = db = Database.from_settings(settings.redis)
        self.store = store = TopicStore(
            db,
            fresh_hours=serve.fresh_hours,
            max_fresh=serve.max_fresh,
            half_life_days=serve.half_life_days,
        )
        outages = cast(Metrics, metrics)  # which is all of them that a loop uses
        loop = functools.partial(Loop, stopping=self.stopping, metrics=outages, clock=clock)
        self._loops = [loop("Redis watch", step=self._watch_redis)]
        self._has_model = False
        self._topics: list[KafkaTopic] = []
        self.consumer: ReadsConsumer | None = None
        self.pusher: Pusher | None = None
        reads_until = clock.time
        if kafka.reads_topic:
            own = {"topic": kafka.reads_topic, "group": f"{kafka.group}-reads"}
            self._topics = articles, reads = [
                KafkaTopic(kafka),
                KafkaTopic(kafka.model_copy(update=own)),
            ]
            reads_until = Watermark(reads, lambda: reads_progress(db, reads), clock).time
            scored_until = Watermark(articles, self._articles_progress, clock).time
            (nobody := Inbox()).want(())  # no other loop takes what it has parsed
            reader = GroupReader(settings.redis.prefix, clock, reads, None, None, nobody)
            recorder = Recorder(store, scored_until, metrics, clock)
            self.consumer = consumer = ReadsConsumer(reader, store, recorder, metrics, clock)
            metrics.reads_lag.set_function(consumer.lag)
            self._loops.append(
                loop("reads consumer", step=consumer.step, rest=reader.idle, close=consumer.close)
            )
        if serve.pushes_per_day:
            self.pusher = Pusher(settings, store, reads_until, metrics, clock)
            self._loops.append(loop("pusher", step=self.pusher.step))
        api = Api(store, serve.read_token(), metrics)
        address = (
            settings.daemon.http if "http" in settings.daemon.model_fields_set else DEFAULT_HTTP
        )
        try:
            self.server = HttpServer(
                address, routes(metrics.registry, self.health, self.readiness, api)
            )
        except OSError as error:
            raise SettingsError(
                f"cannot serve HTTP at {address}: {error.strerror}. Choose another --http."
            ) from None

    def start(self) -> None:
        self.server.start()
        log.info("recommendations are at %s/recommend and metrics at /metrics", self.server.url)
        if not self.consumer:
            log.info("kafka.reads_topic is not set, so reads come only from the Python client")
        for loop in self._loops:
            loop.start()

    def stop(self) -> None:
        """Raises the error that killed a loop."""
        self.stopping.set()
        self.server.stop()
        for loop in self._loops:
            if loop.is_alive():
                loop.join(STOP_SECONDS)
        if not any(loop.is_alive() for loop in self._loops):
            for topic in self._topics:
                topic.close()
            self._db.close()
        for loop in self._loops:
            if loop.error:
                raise loop.error

    def health(self) -> list[str]:
        return [f"the {loop.name} has stopped" for loop in self._loops if loop.stuck or loop.error]

    def readiness(self) -> list[str]:
        """Requests need only Redis, so an outage of Kafka takes no replica out of service."""
        checks = {
            "stopping": not self.stopping.is_set(),
            "waiting for Redis": not self._loops[0].waiting_for,
            "waiting for a model": self._has_model,
            "joining the events' group": not self.pusher or self.pusher.events is not None,
        }
        return self.health() + [problem for problem, fine in checks.items() if not fine]

    def _watch_redis(self) -> float:
        """Also keeps the fresh articles copied, so that no request has to wait for that."""
        if model := self.store.model():
            self.store.recommend("stream-lda serve", 1)
        self._has_model = model is not None
        return 0.5

    def _articles_progress(self) -> Offsets:
        stored = self._db.call("HGETALL", self._db.keys.progress(read_source(self._db).name))
        return {int(partition): int(offset) for partition, offset in stored.items()}
