"""The scorer: it reads articles, infers their vectors, writes them to Redis, and then commits."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from stream_lda.articles import Decoder
from stream_lda.clock import Clock, Timer
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store import source
from stream_lda.store.connection import Database
from stream_lda.store.errors import Behind
from stream_lda.store.publisher import Publisher
from stream_lda.store.scored import ScoredBatch
from stream_lda.stream.checkpoint import Checkpoint, Offsets
from stream_lda.stream.claims import claim
from stream_lda.stream.group import CommitMetadata, GroupReader
from stream_lda.stream.kafka_topic import Extent
from stream_lda.stream.merging import Merger
from stream_lda.stream.parsing import Parser
from stream_lda.stream.records import RecordRange, RejectedRecord
from stream_lda.stream.refresher import Refresher
from stream_lda.stream.rejects import DeadLetters, RejectGuard, report
from stream_lda.stream.releases import Releaser
from stream_lda.stream.scoring import score
from stream_lda.stream.shared_model import SharedModel

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0  # between commits, and between checks that Redis still has our writes
BACKLOG_ARTICLES = 256  # a batch this large is written while the next is being read
PACE_SECONDS = 0.004  # between polls, each of which costs as much as several articles


class Scorer:
    """Scores the partitions that the consumer group gives it. A Checkpoint keeps its offsets.

    After a rebalance or any failure, it asks Kafka and Redis again where to read from.
    """

    def __init__(
        self,
        settings: Settings,
        reader: GroupReader,
        db: Database,
        shared: SharedModel,
        metrics: Metrics,
        clock: Clock,
        new_kafka_topic: bool = False,
    ) -> None:
        self._settings, self._reader, self._db, self._shared = settings, reader, db, shared
        self._metrics, self._clock, self._new_kafka_topic = metrics, clock, new_kafka_topic
        self._decoder = Decoder(settings.feed)
        self._guard = RejectGuard.of(settings)
        self._dead_letters = DeadLetters(settings.kafka, metrics)
        self._writer = ThreadPoolExecutor(1, "writer")
        self._writing: Future[None] | None = None
        self._publisher = Publisher(db, settings.redis, clock=clock)
        self._releaser = Releaser(db, reader.kafka_topic, metrics, clock)
        self._refresher = Refresher(settings.redis.keep_days, clock)
        self._merger, self._checkpoint = Merger(), Checkpoint()
        self._epochs: dict[int, int] = {}  # the leader epochs that its offsets belong to
        self._resumed = False
        self._refilling = False  # until what was read again has been released
        self._poll_timer = Timer(clock, PACE_SECONDS)
        self._commit_timer = Timer(clock, COMMIT_SECONDS)

    @property
    def ready(self) -> bool:
        return self._reader.joined and self._resumed

    def lag(self) -> int:
        return self._checkpoint.lag(self._reader.assigned, self._reader.kafka_topic.extent.ends)

    def step(self) -> float:
        """Score what arrives within a second. Returns the seconds to rest."""
        if not (self._shared.redis_answered and self._reader.kafka_topic.extent.ends):
            return 0.1  # a scorer that cannot reach Redis must not take others' partitions
        if not self._reader.joined:
            self._reader.join()
            return 0
        if (model := self._shared.for_scoring) is None:
            return 0.1
        try:
            self._advance(model)
        except Exception as error:
            self._resumed = False
            if not isinstance(error, Behind):
                raise
            log.warning("%s: reading them again from Kafka", error)
            self._metrics.rewinds.inc()
        return 0

    def finish(self) -> None:
        """Commit what has been written."""
        self._await_write()
        if (model := self._shared.for_scoring) and self._reader.joined:
            self._commit(model, wait=True)

    def close(self) -> None:
        self._writer.shutdown(wait=False)
        self._reader.close()
        self._dead_letters.close()

    def _advance(self, model: TopicModel) -> None:
        reader = self._reader
        if not self._resumed or reader.positions.keys() != reader.assigned:
            self._await_write()
            self._resume(model)

        self._clock.sleep(self._poll_timer.remaining)
        self._poll_timer.start()
        read = reader.read(Parser(self._decoder, model.tokenizer), reader.assigned)
        if not reader.positions:  # a rebalance: what waits may be another scorer's by now
            self._merger = Merger()
        behind = reader.behind(reader.kafka_topic.extent.ends)
        ranges, batch = self._merger.take(read, behind, self._clock.time()), None
        if ranges:
            ranges, batch = score(model, ranges)
            for line in self._decoder.survey.news():
                is_summary = line == self._decoder.survey.summary()
                log.log(logging.INFO if is_summary else logging.WARNING, "%s", line)
        self._await_write()
        if self._commit_timer.due and reader.positions:
            self._commit_timer.start()
            self._commit(model)
            self._check_redis()
        if reader.log_changed or not self._resumed:
            self._resumed = False
            return
        is_backlog = batch is not None and len(batch.articles) >= BACKLOG_ARTICLES
        if batch and not is_backlog:
            self._write(model, ranges, batch)
        if self._releaser.step(model, self._publisher) and not self._checkpoint.rereading:
            self._refilling = False
        self._refresher.keep(model, ranges)
        self._refresher.step(model, self._publisher)
        if batch and is_backlog:
            self._writing = self._writer.submit(self._write, model, ranges, batch)

    def _check_redis(self) -> None:
        """Raises Behind if Redis has lost writes. Has the scorer resume if its claim is gone."""
        if lost := self._checkpoint.lost(self._publisher.progress()):
            raise Behind(f"Redis has lost writes of partition {lost[0]}")
        stored, reader = source.read_source(self._db), self._reader
        same_epochs = all(stored.epochs.get(p) == reader.epochs[p] for p in reader.positions)
        if stored.name != self._publisher.source or not same_epochs:
            self._resumed = False

    def _resume(self, model: TopicModel) -> None:
        """Seek to the first record that Kafka's commit or Redis's progress does not cover."""
        reader, publisher = self._reader, self._publisher
        extent = reader.kafka_topic.refresh()
        # Only a process's first claim may take the prefix, or two would take it in turns.
        take_over = self._new_kafka_topic and not publisher.source
        learned_from = None if publisher.source else model.position.topic
        claimed = claim(self._db, extent.identity, learned_from, take_over)
        publisher.source = claimed.name

        progress, commits = publisher.progress(), {}
        for partition, commit in reader.kafka_topic.commits().items():
            metadata = CommitMetadata.of(commit)
            # Records that another model has scored still need vectors from this one.
            if metadata is None or metadata.model_id == model.model_id:
                epoch = metadata.epoch if metadata else -1
                commits[partition] = reader.kafka_topic.surviving(partition, commit.offset, epoch)
        extent, epochs = reader.kafka_topic.refresh(), reader.kafka_topic.leader_epochs
        if self._new_kafka_topic and not extent.holds(progress):
            publisher.reset_progress()
            self._checkpoint, progress = Checkpoint(), {}
            commits = dict.fromkeys(reader.assigned, 0)
        cuts = self._truncations(progress, claimed.epochs, extent)
        source.resume(self._db, publisher.source, {p: epochs[p] for p in reader.assigned}, cuts)
        if extent.has_id or cuts:
            kept = extent.ends | cuts
            self._checkpoint.cut(kept)
            commits = {p: min(offset, kept[p]) for p, offset in commits.items()}
        reader.seek(self._checkpoint.resume(reader.assigned, progress | cuts, commits), epochs)
        self._epochs, reader.log_changed = epochs, False
        self._checkpoint.start(reader.positions)
        self._refilling |= self._checkpoint.rereading
        self._merger = Merger()
        self._releaser.reset()
        self._resumed = True

    def _truncations(self, progress: Offsets, epochs: dict[int, int], extent: Extent) -> Offsets:
        """Where to read from in the partitions that no longer have all that Redis has applied."""
        kafka_topic, cuts = self._reader.kafka_topic, {}
        for p in self._reader.assigned & progress.keys():
            kept = kafka_topic.surviving(p, progress[p], epochs.get(p, -1))
            if kept > extent.ends[p] and extent.has_id:
                # No epoch tells where it was cut, and records may have been added since.
                kept, cuts[p] = extent.ends[p], kafka_topic.starts()[p]
            elif kept < progress[p]:
                cuts[p] = kept
            else:
                continue
            log.warning("Kafka has lost offsets %d to %d of partition %d", kept, progress[p] - 1, p)
            self._metrics.records_truncated.inc(progress[p] - kept)
        return cuts

    def _write(self, model: TopicModel, ranges: list[RecordRange], batch: ScoredBatch) -> None:
        """Write the vectors, then the dead letters. Only then may the offsets be committed."""
        ends = {records.partition: records.end for records in ranges}
        spans = self._checkpoint.spans(ends)
        unseen = [
            records.since(handled)
            for records in ranges
            if records.end > (handled := spans[records.partition].handled)
        ]
        self._guard.watch(unseen)
        rejects = [reject for records in unseen for reject in records.rejects]
        # A long run of rejects may be articles under a wrong mapping. Redis's progress stays
        # before them, so that they get their events once the mapping has been corrected.
        if batch.articles or not self._guard.suspicious:
            rejects += self._publish(model, replace(batch, spans=spans, refilling=self._refilling))
            self._checkpoint.mark_written(ends)
        else:
            source.pass_over(self._db, ends)
        self._dead_letters.send(rejects)
        report(rejects, self._metrics)
        if rejects:
            self._metrics.article_fates.labels("rejected").inc(len(rejects))
        self._count(unseen, batch)
        self._checkpoint.mark_handled(ends)

    def _publish(self, model: TopicModel, batch: ScoredBatch) -> list[RejectedRecord]:
        """Returns the records that Redis refused, unless they have been reported before."""
        published = self._publisher.publish(model, batch)
        self._metrics.count_published(published)
        places = batch.places or ()
        refused = [
            RejectedRecord.at(places[row], reason, detail)
            for row, reason, detail in published.refused
            if places[row][1] >= batch.spans[places[row][0]].handled
        ]
        self._guard.amend(refused)
        return refused

    def _count(self, ranges: list[RecordRange], batch: ScoredBatch) -> None:
        metrics = self._metrics
        stamps = np.array([stamp for records in ranges for _, _, stamp in records.places if stamp])
        metrics.publish_latency.observe(np.maximum(self._clock.time() - stamps / 1000, 0))
        metrics.bad_dates.inc(sum(records.bad_dates for records in ranges))
        metrics.articles_truncated.inc(sum(r.bags.truncated.tolist().count(True) for r in ranges))
        wordless = np.flatnonzero(batch.scores.words == 0).tolist()
        metrics.articles_empty.inc(sum(not batch.articles[row].retracted for row in wordless))

    def _await_write(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _commit(self, model: TopicModel, wait: bool = False) -> None:
        offsets = self._checkpoint.uncommitted(self._reader.positions)
        if offsets and not self._guard.suspicious:
            used = self._settings.redis.prefix, model.model_id, model.version

            def metadata(partition: int) -> CommitMetadata:
                return CommitMetadata(*used, self._epochs.get(partition, -1))

            self._reader.commit(offsets, metadata, self._checkpoint.mark_committed, wait)
