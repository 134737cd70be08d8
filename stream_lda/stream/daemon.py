"""One process: its loops, wired together, and its HTTP server."""

import contextlib
import errno
import functools
import logging
import threading
from collections.abc import Callable
from wsgiref.types import WSGIApplication

from stream_lda.articles import REASONS
from stream_lda.client import TopicStore
from stream_lda.clock import SYSTEM_CLOCK, Clock
from stream_lda.dashboard import Dashboard
from stream_lda.errors import SettingsError
from stream_lda.monitor.http import HttpServer, routes
from stream_lda.monitor.metrics import Metrics, value
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.eviction import EvictionWatch
from stream_lda.store.registry import Registry
from stream_lda.stream.clients import client_options
from stream_lda.stream.group import GroupReader
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.leadership import Leadership
from stream_lda.stream.learner import StartOptions
from stream_lda.stream.loop import Loop, watch_interval
from stream_lda.stream.reader import PartitionReader
from stream_lda.stream.scorer import Scorer
from stream_lda.stream.shared_model import SharedModel
from stream_lda.stream.spill import Spill
from stream_lda.stream.transactions import TransactionWatch

log = logging.getLogger(__name__)

STOP_SECONDS = 7.0


class Daemon:
    """Runs the loops of the configured role, each on a thread.

    Call `start`, then `wait` until someone sets `stopping` or a loop dies, and then `stop`.
    """

    def __init__(
        self, settings: Settings, start: StartOptions | None = None, clock: Clock = SYSTEM_CLOCK
    ) -> None:
        client_options(settings.kafka)  # wrong settings are refused before anything runs
        start = start or StartOptions()
        self.stopping = threading.Event()
        self.metrics = metrics = Metrics(REASONS)
        self._db = db = Database.from_settings(settings.redis)
        self._kafka_topic = kafka_topic = KafkaTopic(settings.kafka)
        self._shared = shared = SharedModel(settings, Registry(db), metrics, clock)
        self._eviction = EvictionWatch(db, settings.redis)
        self._transactions = TransactionWatch(
            kafka_topic, metrics.records_awaiting_transaction, clock
        )
        self._scorer: Scorer | None = None
        self._cleanup = contextlib.ExitStack()

        loop = functools.partial(Loop, stopping=self.stopping, metrics=metrics, clock=clock)
        self._loops = [
            loop("Kafka watch", step=self._watch_kafka),
            loop("snapshot watch", step=shared.step),
            loop("eviction watch", step=self._watch_eviction),
        ]
        role, skipped = settings.daemon.role, metrics.records_skipped.labels
        to_scorer, to_learner = (
            Inbox(spill=Spill(settings.daemon.state_dir)) if role == "both" else None
            for _ in range(2)
        )
        if role != "learner":
            group = GroupReader(
                settings.redis.prefix, clock, kafka_topic, skipped("scorer"), to_scorer, to_learner
            )
            self._scorer = scorer = Scorer(
                settings, group, db, shared, metrics, clock, start.new_kafka_topic
            )
            metrics.consumer_lag.labels("scorer").set_function(scorer.lag)
            self._loops.append(
                loop(
                    "scorer",
                    step=self._once_admitted(scorer.step),
                    rest=group.idle,
                    finish=scorer.finish,
                    close=scorer.close,
                )
            )
        self._leader: Leadership | None = None
        if role != "scorer":
            reader = PartitionReader(kafka_topic, skipped("learner"), to_learner, to_scorer)
            self._leader = leader = Leadership(settings, reader, db, shared, metrics, clock, start)
            metrics.consumer_lag.labels("learner").set_function(leader.lag)
            self._loops.append(
                loop(
                    "learner",
                    step=self._once_admitted(leader.step),
                    finish=leader.finish,
                    close=leader.close,
                )
            )
        for service in ("kafka", "redis"):
            metrics.service_up.labels(service).set_function(functools.partial(self._is_up, service))
        self._settings = settings
        self.url = ""  # of the HTTP server, once started

    def start(self) -> None:
        dashboard = Dashboard(lambda: self._shared.model, TopicStore(self._db), self._status)
        self._cleanup.callback(dashboard.close)
        server = self._bind(routes(self.metrics.registry, self.health, self.readiness, dashboard))
        server.start()
        self._cleanup.callback(server.stop)
        self.url = server.url
        log.info("the dashboard is at %s/ and metrics at %s/metrics", self.url, self.url)
        if self._leader:
            self._cleanup.enter_context(self._leader.lease.renewing())
        for loop in self._loops:
            loop.start()

    def wait(self, seconds: float | None = None) -> bool:
        return self.stopping.wait(seconds)

    def stop(self) -> None:
        """Let the loops finish, for STOP_SECONDS at most. Raises the error that killed one."""
        self.stopping.set()
        closing = threading.Thread(target=self._close, name="closing", daemon=True)
        closing.start()
        closing.join(STOP_SECONDS)
        if closing.is_alive():
            log.warning(
                "stopping without waiting further; unsaved work is repeated at the next start"
            )
        for loop in self._loops:
            if loop.error:
                raise loop.error

    def health(self) -> list[str]:
        return [
            f"the {loop.name} is {'stuck' if loop.stuck else 'dead'}"
            for loop in self._loops
            if loop.stuck or loop.error
        ]

    def readiness(self) -> list[str]:
        checks = {
            "stopping": not self.stopping.is_set(),
            "waiting for Kafka": self._is_up("kafka"),
            "waiting for Redis": self._is_up("redis"),
            "Redis has evicted vectors": not self._eviction.evicting,
            "waiting for a model": self._shared.for_scoring is not None,
            "joining the consumer group": self._scorer is None or self._scorer.ready,
        }
        return self.health() + [problem for problem, fine in checks.items() if not fine]

    def _watch_kafka(self) -> float:
        before = self._kafka_topic.extent.ends
        interval = watch_interval(self._shared.for_scoring is not None)
        ends = self._kafka_topic.refresh().ends
        self._transactions.step()
        if ends == before:
            return 2 * interval
        self.metrics.last_record_timestamp.set_to_current_time()
        return interval

    def _watch_eviction(self) -> float:
        if source := self._kafka_topic.extent.identity:
            self._eviction.look(source)
        return watch_interval(started=True)

    def _once_admitted(self, step: Callable[[], float]) -> Callable[[], float]:
        """Keep a loop from writing until Redis is known to be fit for use."""

        def guarded() -> float:
            self._eviction.admit()
            return step()

        return guarded

    def _is_up(self, service: str) -> bool:
        heard = (
            self._shared.redis_answered
            if service == "redis"
            else bool(self._kafka_topic.extent.ends)
        )
        return heard and all(loop.waiting_for != service for loop in self._loops)

    def _status(self) -> dict[str, float]:
        return {
            "articles_published": value(self.metrics.articles_published),
            "articles_lacking": value(self.metrics.articles_lacking),
            "kafka_up": self._is_up("kafka"),
            "scoring": self._scorer is not None,
            "consumer_lag": self._scorer.lag() if self._scorer else 0,
        }

    def _bind(self, app: WSGIApplication) -> HttpServer:
        daemon = self._settings.daemon
        try:
            return HttpServer(daemon.http, app)
        except OSError as error:
            if error.errno == errno.EADDRINUSE and "http" not in daemon.model_fields_set:
                log.warning("%s is taken, perhaps by another replica", daemon.http)
                return HttpServer("127.0.0.1:0", app)
            raise SettingsError(
                f"cannot serve HTTP at {daemon.http}: {error.strerror}. Choose another --http."
            ) from None

    def _close(self) -> None:
        for loop in self._loops:
            if loop.is_alive():
                loop.join()
        self._cleanup.close()
        self._kafka_topic.close()
        self._db.close()
