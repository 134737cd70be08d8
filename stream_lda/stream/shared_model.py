"""The newest committed snapshot, which is all that the learner and the scorer share."""

import logging
import threading
from collections.abc import Callable

from stream_lda.allocator import return_freed_memory
from stream_lda.clock import Clock
from stream_lda.errors import SnapshotError
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store.errors import ModelMismatch
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Head, Registry
from stream_lda.stories.finder import StoryFinder
from stream_lda.stream.loop import watch_interval
from stream_lda.text import fingerprints

log = logging.getLogger(__name__)


class SharedModel:
    """Follows the snapshot in Redis. `model` is replaced whole and never changed."""

    def __init__(
        self, settings: Settings, registry: Registry, metrics: Metrics, clock: Clock
    ) -> None:
        self.model: TopicModel | None = None
        self.redis_answered = False  # whether Redis has ever answered
        self.damaged: Head | None = None  # the last snapshot that would not open
        self._settings, self._registry, self._metrics = settings, registry, metrics
        self._clock = clock
        self._digest = ""
        self._lock = threading.Lock()  # or we might download what this process has just committed

    @property
    def for_scoring(self) -> TopicModel | None:
        """The model, or None until a first model has learned the backlog that it found."""
        model = self.model
        return None if model is None or model.position.backlog is not None else model

    def step(self) -> float:
        """Refresh the model. Returns the seconds to rest."""
        self.refresh()
        return watch_interval(self.for_scoring is not None)

    def refresh(self) -> Head | None:
        """Load the snapshot in Redis if it is a newer one. Returns Redis's head in any case."""
        with self._lock:
            head = self._registry.head()
            self.redis_answered = True
            if head and self._should_load(head):
                try:
                    if loaded := self._registry.load():
                        model, head = loaded
                        if self.model is None:  # raise if the settings contradict the model
                            model.copy().reconfigure(self._settings.model, self._settings.text)
                        self._use(model, head)
                except SnapshotError as error:
                    log.error("cannot use the snapshot in Redis; waiting for another: %s", error)
                    self.damaged = head
            return head

    def commit(
        self, model: TopicModel, lease: Lease, parent: Head | None, keep: Callable[[bytes], object]
    ) -> Head:
        """Write a snapshot to Redis, pass its bytes to `keep`, and then use a copy of the model."""
        return_freed_memory()  # a snapshot is the daemon's peak of memory
        with self._lock:
            head = self._registry.commit(model, lease, parent, data := model.to_bytes())
            keep(data)
            del data  # before the copy is made
            frozen = model.copy()
            frozen.n_jobs = -1
            self._use(frozen, head)
            return head

    def _should_load(self, head: Head) -> bool:
        if self.model and head.model_id != self.model.model_id:
            prefix = self._settings.redis.prefix
            raise ModelMismatch.for_prefix(prefix, head.model_id, self.model.model_id)
        # After a failover Redis may hold an older one, until the learner notices.
        older = self.model is not None and head.version < self.model.version
        return not (older or head.digest == self._digest or head == self.damaged)

    def _use(self, model: TopicModel, head: Head) -> None:
        if self.model is None:
            log.info("using model %s, version %d", model.model_id, model.version)
        # Whatever is compiled or built on first use must not keep an article waiting.
        bags = model.tokenizer.bags(["news"])
        scores, finder = model.score(bags), StoryFinder(capacity=1)
        finder.assign(["news"], scores.terms, [None], scores.words > 0)
        finder.forget(["news"])
        fingerprints(bags)
        self.model, self._digest = model, head.digest
        self._metrics.show_snapshot(model, self._clock.time())
