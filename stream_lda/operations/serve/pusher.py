"""Turns `new` events into entries of `lda:pushes`."""

import os
import socket
from collections.abc import Callable

from stream_lda.client import Event, EventReader, TopicStore
from stream_lda.clock import Clock
from stream_lda.operations.serve.metrics import ServeMetrics
from stream_lda.settings import Settings

GROUP = "stream-lda-serve"
MAX_READS_DELAY = 300.0  # seconds


class Pusher:
    """`reads_until` gives a time before which the reads topic has been applied."""

    def __init__(
        self,
        settings: Settings,
        store: TopicStore,
        reads_until: Callable[[], float],
        metrics: ServeMetrics,
        clock: Clock,
    ) -> None:
        self._settings, self._store, self._reads_until = settings, store, reads_until
        self._metrics, self._clock = metrics, clock
        self.events: EventReader | None = None  # once it has joined the group

    def step(self) -> float:
        """Deal with the events that come within half a second. Returns the seconds to rest."""
        if self.events is None:
            consumer = f"{socket.gethostname()}-{os.getpid()}-{id(self):x}"
            self.events = self._store.events(GROUP, consumer, timeout=0.5)
        self._store.audiences.restore_pushes()
        if self._is_rebuilding():
            return 0.2
        deadline = self._clock.monotonic() + 0.5
        for event in self.events:
            if event.type == "new":
                if self._is_rebuilding():
                    break  # unacknowledged, so it comes again
                self._push(event)
            if self._clock.monotonic() > deadline:
                self.events.ack()
                break
        return 0

    def _is_rebuilding(self) -> bool:
        """Half-built profiles lack the latest reads, mutes and requests to be forgotten."""
        return self._reads_until() < self._clock.time() - MAX_READS_DELAY

    def _push(self, event: Event) -> None:
        db, per_day = self._store.db, self._settings.serve.pushes_per_day
        written_at = float(db.call("ZSCORE", db.keys.articles, event.id) or 0) / 1e6
        if self._clock.time() - written_at <= self._settings.redis.new_within_seconds:
            pushes = self._store.push_audience(event.id, per_day, stream_key=event.key)
            self._metrics.pushes.inc(len(pushes))
