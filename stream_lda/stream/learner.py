"""The learner: it reads every partition from the model's offsets, and learns minibatches."""

import logging
from collections import deque
from collections.abc import Container
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from stream_lda.articles import Decoder
from stream_lda.clock import Clock, Timer
from stream_lda.model import StreamPosition, TopicModel
from stream_lda.model.choices import Choice
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store.scored import ArticleSummary
from stream_lda.stream import holding
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.kafka_topic import Extent, fuller_identity, same_topic
from stream_lda.stream.minibatches import BUFFER_BYTES, Buffer
from stream_lda.stream.parsing import Parser
from stream_lda.stream.reader import KafkaTopicChanged, PartitionReader
from stream_lda.stream.records import coalesced
from stream_lda.stream.rejects import RejectGuard, report
from stream_lda.stream.rows import Rows

log = logging.getLogger(__name__)

REMINDER_SECONDS = 10.0  # between warnings that a first model lacks articles


class StartOptions(NamedTuple):
    """What the operator has said about where to read."""

    at: float | None = None  # learn nothing from before this time
    new_kafka_topic: bool = False  # drop offsets that are for another Kafka topic


class StreamLearner:
    """Feeds a model from Kafka, and keeps the model's position in step with what it has learned.

    A worker thread may be changing `model` at any time. Call `idle_model` before changing,
    copying or saving it.
    """

    def __init__(
        self,
        settings: Settings,
        model: TopicModel,
        reader: PartitionReader,
        metrics: Metrics,
        clock: Clock,
        start: StartOptions,
        taken_down: Container[str] = (),
    ) -> None:
        self.model = model
        self._settings, self._reader, self._metrics, self._clock = settings, reader, metrics, clock
        self._parser = Parser(Decoder(settings.feed), model.tokenizer)
        self._guard = RejectGuard.of(settings)
        self._buffer = Buffer()
        self._wait_timer = Timer(clock, settings.model.max_wait_seconds)
        self._minibatches: deque[Rows] = deque()
        # The next minibatch is read while this one is learned, on another core if there is one.
        self._worker = ThreadPoolExecutor(1, "learn")
        self._learning: Future[None] | None = None
        self._cores = model.n_jobs
        self._has_time = False  # whether the minibatches that are queued came of a slow feed
        self._lacking = 0
        self._reminder_timer = Timer(clock, REMINDER_SECONDS)
        self._taken_down = taken_down
        self._published_since = float("-inf")
        self._resume(start)

    def lag(self) -> int:
        ends, positions = self._reader.kafka_topic.extent.ends, self._reader.positions
        return sum(max(0, end - positions.get(p, 0)) for p, end in ends.items())

    def step(self) -> bool:
        """Learn one minibatch or read some more. Returns False if there was nothing to do."""
        if self._minibatches:
            self._start_next()
            return True
        reader, ends = self._reader, self._reader.kafka_topic.extent.ends
        if added := ends.keys() - reader.positions.keys():
            reader.seek(dict.fromkeys(added))
        if self.model.position.backlog is not None and self._finish_backlog():
            return True
        if unread := reader.behind(ends):
            self._read(self._buffer.to_read(unread))
        self._queue(self._buffer.full_minibatches(self._batch_size, reader.behind(ends)))
        if not (self._minibatches or reader.behind(ends)) and self._overdue():
            self._queue(self._buffer.everything(self._batch_size), has_time=True)
        self._metrics.articles_buffered.set(len(self._buffer))
        if unread or self._minibatches:
            return True
        return self.model.position.backlog is None and self._release_when_caught_up()

    def drain(self, seconds: float) -> None:
        """Learn all that the Kafka topic holds, if that can be done in time.

        If not, no short minibatch is learned, so a restart goes on as an unbroken run would.
        """
        timer = Timer(self._clock, seconds)
        timer.start()
        self._reader.kafka_topic.refresh()
        while self.step():
            if timer.due:
                return
        if self.idle_model().position.backlog is None:
            self._learn_buffer()

    def idle_model(self) -> TopicModel:
        """Wait until the minibatch under way has been learned, and return the model."""
        learning, self._learning = self._learning, None
        if learning:
            learning.result()
        return self.model

    def apply(self, choice: Choice) -> None:
        """Make an editor's change to the model. Raises SettingsError if it cannot take it."""
        if choice.kind == "stop":  # or the articles that wait would teach the word again
            self._learn_buffer()
        choice.apply(model := self.idle_model())
        self._parser = self._parser._replace(tokenizer=model.tokenizer)

    def close(self) -> None:
        self._worker.shutdown(wait=False)
        self._reader.close()

    @property
    def _batch_size(self) -> int:
        return self._settings.model.batch_size

    def _resume(self, start: StartOptions) -> None:
        """Seek to the model's offsets, or further if told to. A new model is given a backlog."""
        kafka_topic, stored = self._reader.kafka_topic, self.model.position
        identity, ends = extent = kafka_topic.refresh()
        try:
            offsets, backlog = stored_offsets(self.model, extent), stored.backlog
            held, epochs = stored.held, stored.epochs
            offsets = {
                p: kafka_topic.surviving(p, at, epochs.get(p, -1)) for p, at in offsets.items()
            }
        except KafkaTopicChanged:
            if not start.new_kafka_topic:
                raise
            offsets, backlog, held = {}, ends, ()
        if skip_before := max(start.at or 0, stored.skip_before):
            for partition, offset in kafka_topic.offsets_at(skip_before).items():
                if offset > offsets.get(partition, 0):
                    # What is skipped may retract a held article, or move its embargo.
                    offsets[partition], held = offset, ()
        if start.at and kafka_topic.offsets_at(start.at) == kafka_topic.starts():
            # All was written later, as in the replay of an archive: only its dates can tell.
            self._published_since = start.at
        self._reader.seek({p: offsets.get(p) for p in kafka_topic.extent.ends})
        offsets, epochs = dict(self._reader.positions), dict(self._reader.epochs)
        identity = fuller_identity(stored.topic, identity)
        position = StreamPosition(identity, offsets, held=held, epochs=epochs)
        if stored.backlog is not None or not self.model.articles_learned:
            position = replace(position, backlog=_within(backlog or ends, ends))
        self.model.position = position

    def _read(self, partitions: list[int]) -> None:
        has_room = self._buffer.bytes < BUFFER_BYTES
        read = self._reader.read if has_room else self._reader.read_sparingly
        ranges = coalesced(read(self._parser, partitions))
        self._guard.watch(ranges)
        if self._buffer.is_empty:
            self._wait_timer.start()
        for records in ranges:
            self._buffer.add(records, self._learnable)
            if self._settings.daemon.role == "learner":  # else the scorer reports them
                report(records.rejects, self._metrics)

    def _learnable(self, article: ArticleSummary) -> bool:
        if article.retracted or not article.learn or article.id in self._taken_down:
            return False
        return article.published_at is None or article.published_at >= self._published_since

    def _queue(self, minibatches: list[Rows], has_time: bool = False) -> None:
        if minibatches:
            self._has_time = has_time
            self._minibatches.extend(minibatches)
            self._wait_timer.start()

    def _overdue(self) -> bool:
        """Whether to learn from a minibatch that is not full. A young model does not wait."""
        if self.model.position.backlog is not None:
            return False
        plenty = max(self.model.articles_to_start, self.idle_model().articles_learned // 2)
        return self._wait_timer.due or len(self._buffer) >= plenty

    def _finish_backlog(self) -> bool:
        """Release a new model to the scorers once its backlog is read and holds enough articles.

        Returns False if it has to wait for more.
        """
        if self._reader.behind(self.model.position.backlog or {}):
            return False
        model = self.idle_model()
        # Repeats are dropped during learning, so half as many count as enough.
        enough = model.articles_learned * 2 >= (wanted := model.articles_to_start)
        lacking = 0 if enough else wanted - model.articles_learned - self._waiting()
        self._show_lacking(max(0, lacking))
        if lacking > 0:
            return False
        self._learn_buffer()
        while self._release_when_caught_up():
            self.idle_model()
        if model.articles_learned * 2 >= wanted:
            model.position = replace(model.position, backlog=None)
        return model.position.backlog is None

    def _waiting(self) -> int:
        """The articles that have been read, and could be learned now."""
        now, held = self._clock.time(), self.model.position.held
        releases = [one.until for one in held] + [note.held_until for note in self._buffer.notes()]
        return len(self._buffer) + sum(until is not None and until <= now for until in releases)

    def _show_lacking(self, lacking: int) -> None:
        self._metrics.articles_lacking.set(lacking)
        if lacking not in (0, self._lacking) and self._reminder_timer.due:
            self._lacking = lacking
            self._reminder_timer.start()
            rejected = self._guard.last
            log.warning(
                "waiting for %d more articles before a first model can be made. To start at "
                "once, stop and learn an archive with `stream-lda train FILES`.%s",
                lacking,
                f" Records are being rejected, the last at {rejected}" if rejected else "",
            )

    def _topic_identity(self) -> str | None:
        """That of the model's offsets, with the id that the topic may have gained since."""
        stored, found = self.model.position.topic, self._reader.kafka_topic.extent.identity
        return fuller_identity(stored, found) if stored and same_topic(stored, found) else stored

    def _learn_buffer(self) -> None:
        self._queue(self._buffer.everything(self._batch_size))
        while self._minibatches:
            self._start_next()
        self.idle_model()

    def _start_next(self) -> None:
        """Start on the next minibatch, or on the articles that were released before it was sent."""
        rows, position = self._minibatches[0], self.idle_model().position
        if position.held and self._release(holding.first_sent_at(rows)):
            return
        held = holding.after(position.held, rows, self._clock.time())
        offsets, epochs = position.offsets | rows.ends(), position.epochs | rows.last_epochs()
        self._start([rows.to_learn()], replace(position, offsets=offsets, epochs=epochs, held=held))
        self._minibatches.popleft()

    def _release_when_caught_up(self) -> bool:
        """Start on the articles whose time has come, if no record that may concern them waits."""
        reader, now = self._reader, self._clock.time()
        if not (self._buffer.is_empty and holding.due(self.idle_model().position.held, now, now)):
            return False
        ends = reader.kafka_topic.refresh().ends
        caught_up = ends.keys() <= reader.positions.keys() and not reader.behind(ends)
        return caught_up and self._release(now)

    def _release(self, reached: float) -> bool:
        position = self.model.position
        if released := holding.due(position.held, reached, self._clock.time()):
            read = holding.read_released(released, self._reader, self._parser, self._learnable)
            parts, done = read
            held = tuple(one for one in position.held if one not in done)
            self._start(parts, replace(position, held=held))
        return bool(released)

    def _start(self, parts: list[Rows], position: StreamPosition) -> None:
        """Have the worker learn these rows as a minibatch, and then give the model `position`."""
        model = self.model
        position = replace(position, topic=self._topic_identity())
        # Once caught up there is no hurry, and the scorer should find a core free.
        model.n_jobs = self._cores if self.lag() > self._batch_size else max(1, self._cores - 1)
        self._learning = self._worker.submit(self._learn, parts, position, self._has_time)

    def _learn(self, parts: list[Rows], position: StreamPosition, relearn: bool) -> None:
        model, metrics = self.model, self._metrics
        if not parts:
            model.position = position
            return
        rows = Rows.concatenate(parts)
        update = model.learn(rows.bags, rows.ids, rows.times, relearn=relearn)
        model.position = position
        metrics.articles_learned.inc(update.learned)
        metrics.articles_repeated.inc(update.repeats)
        metrics.topics_replaced.inc(len(update.replaced))
        metrics.show_learning(model)
        for topic in update.replaced:
            log.info("topic %d has been given to a new subject", topic, extra={"topic": topic})


def _within(offsets: Offsets, ends: Offsets) -> Offsets:
    return {p: min(offset, ends.get(p, offset)) for p, offset in offsets.items()}


def stored_offsets(model: TopicModel, extent: Extent) -> Offsets:
    """The model's offsets. Raises KafkaTopicChanged if they are not for this Kafka topic."""
    identity, offsets = model.position.topic, dict(model.position.offsets)
    if identity is not None and not same_topic(identity, extent.identity):
        raise KafkaTopicChanged(
            f"the model's offsets are for the topic {identity}, not {extent.identity}"
        )
    if extent.has_id and identity == extent.identity:  # its log may have been truncated
        offsets = _within(offsets, extent.ends)
    if not extent.holds(offsets):
        raise KafkaTopicChanged(f"the model's offsets are past the end of the topic {identity}")
    return offsets
