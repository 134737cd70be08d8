"""When and how the learner's model is saved to Redis and to the state directory."""

import logging
from collections.abc import Callable

from stream_lda.clock import Clock, Timer
from stream_lda.errors import SettingsError
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store.choices import WaitingChoices
from stream_lda.store.connection import Database
from stream_lda.store.errors import Conflict, StateDirError, Unavailable
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Head, Registry
from stream_lda.store.state_dir import StateDir
from stream_lda.store.takedowns import Takedowns
from stream_lda.stream.learner import StreamLearner
from stream_lda.stream.shared_model import SharedModel

log = logging.getLogger(__name__)

GROWTH = 1.5  # a model that has learned this many times as much as its snapshot is saved at once
# A replaced topic is saved at once too, but no sooner than this after the last snapshot. On a
# backlog nearly every minibatch may replace one.
REPLACED_TOPIC_SECONDS = 30.0


class SnapshotWriter:
    """Writes the snapshots of the lease holder. A Conflict means that it must stop learning.

    A snapshot goes to Redis first and to the disk second, so the disk never holds one that lost
    to another learner's.
    """

    def __init__(
        self,
        settings: Settings,
        db: Database,
        directory: StateDir,
        lease: Lease,
        shared: SharedModel,
        metrics: Metrics,
        clock: Clock,
    ) -> None:
        self.takedowns = Takedowns(db, directory)
        self._directory, self._lease = directory, lease
        self._shared, self._metrics = shared, metrics
        self._registry, self._choices = Registry(db), WaitingChoices(db)
        self._parent: Head | None = None  # the snapshot in Redis that the next one must replace
        interval = min(settings.daemon.snapshot_seconds, settings.model.max_wait_seconds)
        self._timer = Timer(clock, interval)
        self._replaced_topic_timer = Timer(clock, REPLACED_TOPIC_SECONDS)
        self._last_logged: dict[str, str] = {}

    def begin(self, head: Head | None) -> None:
        """Start a term as the learner, during which `head` is the first parent."""
        self._parent, self._last_logged = head, {}
        self._timer.start()
        self._write_to_disk(self.takedowns.sync)

    def complete(self, model: TopicModel, on_disk: bool) -> None:
        """Put the model that a term starts from in whichever place lacks it."""
        self._report_seeds(model)
        if self._changed(model) or not self._in_redis(self._parent):
            self.commit(model)
        elif not on_disk:
            self._write_to_disk(lambda: self._directory.save(model))

    def reconcile(self, learner: StreamLearner) -> None:
        """Put back what Redis has lost, and save the choices that editors have left there."""
        head, parent = self._registry.head(), self._parent
        if head and head != parent and (parent is None or head.version >= parent.version):
            raise Conflict("Redis has a newer snapshot")
        self._write_to_disk(self.takedowns.sync)
        if self._shared.model is None:
            return
        for choice in (choices := self._choices.read()):
            try:
                learner.apply(choice)
            except SettingsError as error:
                log.warning("cannot %s %r: %s", choice.kind, choice.subject, error)
        if lost := not self._in_redis(head):
            log.warning("Redis has lost the newest snapshot; publishing it again")
        if lost or choices:
            self._parent = head
            self.commit(learner.idle_model())
        self._choices.clear(choices)

    def due(self, model: TopicModel) -> bool:
        """Whether the model has changed, and either the interval is over or scorers need it."""
        if not self._changed(model):
            return False
        if model.position.backlog is None:
            in_use = self._shared.for_scoring
            if in_use is None or model.articles_learned >= GROWTH * in_use.articles_learned:
                return True
            if model.since_versions.max() > in_use.version and self._replaced_topic_timer.due:
                return True
        return self._timer.due

    def commit_if_changed(self, model: TopicModel) -> None:
        if self._changed(model):
            self.commit(model)

    def commit(self, model: TopicModel) -> None:
        def keep(data: bytes) -> None:
            self._write_to_disk(lambda: self._directory.save(model, data))

        try:
            self._parent = self._shared.commit(model, self._lease, self._parent, keep)
        except Conflict, Unavailable:
            self._metrics.snapshot_failures.labels("redis").inc()
            raise
        self._timer.start()
        self._replaced_topic_timer.start()
        self._metrics.snapshots.inc()
        self._report_seeds(model)

    def _changed(self, model: TopicModel) -> bool:
        saved = self._shared.model
        if saved is None:
            return model.articles_learned > 0
        return (model.version, model.position) != (saved.version, saved.position)

    def _in_redis(self, head: Head | None) -> bool:
        """Whether `head` is an intact copy of the newest snapshot that this process knows."""
        shared = self._shared
        if not (head and shared.model and head.version == shared.model.version):
            return False
        return head != shared.damaged and self._registry.intact(head)

    def _write_to_disk(self, write: Callable[[], object]) -> None:
        """Log and count a failure. A full disk does not stop learning, since Redis has a copy."""
        try:
            write()
        except StateDirError as error:
            self._metrics.snapshot_failures.labels("disk").inc()
            self._log_once("disk", str(error), logging.ERROR)

    def _report_seeds(self, model: TopicModel) -> None:
        unmatched = model.unmatched_seeds()
        self._metrics.unmatched_seeds.set(len(unmatched))
        if unmatched:
            listed = "; ".join(f"{word!r} ({reason})" for word, reason in unmatched.items())
            self._log_once("seeds", f"seed words without effect: {listed}", logging.WARNING)

    def _log_once(self, subject: str, message: str, level: int) -> None:
        """Log the message, unless it was also the last one on this subject."""
        if self._last_logged.get(subject) != message:
            self._last_logged[subject] = message
            log.log(level, "%s", message)
