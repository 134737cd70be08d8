"""Every metric that the daemon exports."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

if TYPE_CHECKING:
    from stream_lda.model import TopicModel
    from stream_lda.store.publisher import Published

PREFIX = "stream_lda_"
LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, math.inf)
FATES = (
    "announced", "held", "too_old", "duplicate", "unreadable", "not_for_announcing", "edited",
    "unchanged", "retracted", "not_found", "superseded", "taken_down", "rejected", "dropped",
    "replayed", "announced_again",
)  # fmt: skip


class BatchHistogram:
    """A histogram that takes a whole array at once, where prometheus_client's takes one value."""

    def __init__(self, name: str, documentation: str, bounds: tuple[float, ...]) -> None:
        self._name, self._documentation, self._bounds = name, documentation, np.array(bounds)
        self._state = (np.zeros(len(bounds), np.int64), 0.0)  # replaced whole, for scrapes

    def observe(self, values: NDArray[np.float64]) -> None:
        counts, total = self._state
        added = np.bincount(self._bounds.searchsorted(values), minlength=len(counts))
        self._state = (counts + added, total + float(values.sum()))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._state
        buckets = zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True)
        yield HistogramMetricFamily(self._name, self._documentation, list(buckets), total)


class Metrics:
    """Counters count what this process did. Gauges of the model are NaN until it has one."""

    def __init__(self, reasons: Iterable[str] = ()) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter, gauge = self._counter, self._gauge

        # Scoring
        self.articles_published = counter("articles_published", "Vectors written to Redis.")
        self.article_fates = counter("article_fates", "What became of each record.", "fate")
        self.articles_missed = counter(
            "articles_missed",
            "Articles that were news in Kafka, and too old when they were scored.",
        )
        self.articles_held = gauge(
            "articles_held", "Articles that wait in Redis for their release."
        )
        self.release_delay = gauge(
            "release_delay_seconds", "How long the most overdue of them has been due, or 0."
        )
        self.stories_rising = counter("stories_rising", "Stories announced as rising.")
        self.articles_retracted = counter("articles_retracted", "Retractions applied.")
        self.articles_rejected = counter(
            "articles_rejected", "Records that were not articles, by cause.", "reason"
        )
        self.articles_empty = counter("articles_empty", "Articles in which the model knew no word.")
        self.articles_truncated = counter(
            "articles_truncated", "Articles longer than the limit, of which the start was read."
        )
        self.bad_dates = counter(
            "bad_dates", "Unreadable or far-future dates, replaced by the record's time."
        )
        self.dead_letters = counter("dead_letters", "Records sent to the dead-letter topic.")
        self.rewinds = counter("rewinds", "Times that Redis had lost writes and was refilled.")
        self.publish_latency = BatchHistogram(
            PREFIX + "publish_latency_seconds",
            "Time from a record's timestamp until its vector is in Redis.",
            LATENCY_BOUNDS,
        )
        self.registry.register(self.publish_latency)

        # Learning
        self.articles_learned = counter("articles_learned", "Articles the model learned from.")
        self.articles_repeated = counter(
            "articles_repeated", "Edits and near-duplicates, scored but not learned again."
        )
        self.topics_replaced = counter("topics_replaced", "Topics given over to a new subject.")
        self.snapshots = counter("snapshots", "Snapshots committed to Redis.")
        self.snapshot_failures = counter(
            "snapshot_failures", "Snapshots that Redis refused or the disk did not take.", "store"
        )
        self.learner_active = gauge("learner_active", "1 while this process holds the lease.")
        self.articles_buffered = gauge("articles_buffered", "Articles waiting for a minibatch.")
        self.articles_lacking = gauge(
            "articles_lacking", "Articles still needed for a first model."
        )
        self.unmatched_seeds = gauge(
            "unmatched_seeds", "Seed words that the tokenizer drops or that have not occurred."
        )

        # The model
        self.model_info = gauge("model_info", "1, labelled with the model in use.", "model_id")
        self.model_version = gauge("model_version", "The version of the snapshot in use.")
        self.model_timestamp = gauge(
            "model_timestamp_seconds", "When this process took up its snapshot."
        )
        self.model_articles = gauge("model_articles", "Articles learned in the model's life.")
        self.vocabulary_size = gauge("vocabulary_size", "Words that the model knows.")
        self.heldout_perplexity = gauge(
            "heldout_perplexity",
            "Document completion on articles not yet learned; lower is better.",
        )
        self.unigram_perplexity = gauge(
            "unigram_perplexity", "The same for word frequencies alone: the baseline to beat."
        )
        self.topic_change = gauge(
            "topic_change",
            "The share of the topics' probability that has moved over the last 2,048 articles or "
            "so, whatever the size of the minibatches.",
        )
        self.step_size = gauge(
            "step_size",
            "The weight that the model gives to the next 2,048 articles, whatever the size of the "
            "minibatches.",
        )
        self.coherence = gauge("coherence", "Mean NPMI of the topics' top words; higher is better.")
        self.unknown_word_ratio = gauge(
            "unknown_word_ratio", "The share of arriving words that the model does not know."
        )

        # Kafka and Redis
        self.consumer_lag = gauge("consumer_lag", "Records that a loop has yet to read.", "loop")
        self.last_record_timestamp = gauge(
            "last_record_timestamp_seconds",
            "When this process last saw the topic grow, or else when it started.",
        )
        self.records_skipped = counter(
            "records_skipped", "Offsets that retention deleted before a loop read them.", "loop"
        )
        self.records_awaiting_transaction = gauge(
            "records_awaiting_transaction",
            "Records that cannot be read until a producer ends its open transaction.",
        )
        self.records_truncated = counter(
            "records_truncated", "Offsets that were scored, and that Kafka has lost since."
        )
        self.outages = counter("outages", "Steps that failed and will be retried.", "service")
        self.service_up = gauge("service_up", "1 while Kafka or Redis does as asked.", "service")

        # Prometheus sees no rise in a series' first sample, so each starts at zero.
        for metric, labels in (
            (self.articles_rejected, (*reasons, "internal_error")),
            (self.article_fates, FATES),
            (self.snapshot_failures, ("redis", "disk")),
            (self.records_skipped, ("scorer", "learner")),
            (self.outages, ("kafka", "redis")),
        ):
            for label in labels:
                metric.labels(label)
        for unknown in (
            self.model_timestamp, self.heldout_perplexity, self.unigram_perplexity,
            self.topic_change, self.step_size, self.coherence, self.unknown_word_ratio,
        ):  # fmt: skip
            unknown.set(math.nan)
        self.last_record_timestamp.set_to_current_time()

    def count_published(self, published: Published) -> None:
        self.articles_published.inc(published.written)
        self.articles_retracted.inc(published.retracted)
        self.articles_missed.inc(published.missed)
        self.stories_rising.inc(published.rising)
        for fate, count in published.fates.items():
            self.article_fates.labels(fate).inc(count)

    def show_learning(self, model: TopicModel) -> None:
        """Set the gauges that every minibatch moves."""
        convergence = model.convergence
        self.model_articles.set(model.articles_learned)
        self.vocabulary_size.set(model.vocabulary_size)
        self.heldout_perplexity.set(convergence.heldout_perplexity)
        self.unigram_perplexity.set(convergence.unigram_perplexity)
        self.topic_change.set(convergence.topic_change)
        self.step_size.set(convergence.step_size)
        self.unknown_word_ratio.set(convergence.unknown_word_ratio)

    def show_snapshot(self, model: TopicModel, committed_at: float) -> None:
        """Set the model's gauges from the snapshot now in use. `model` must not change later."""
        self.show_learning(model)
        self.model_info.labels(model.model_id).set(1)
        self.model_version.set(model.version)
        self.model_timestamp.set(committed_at)
        self.coherence.set_function(model.coherence)  # paid for only if someone scrapes

    def _counter(self, name: str, documentation: str, *labels: str) -> Counter:
        return Counter(PREFIX + name, documentation, labels, registry=self.registry)

    def _gauge(self, name: str, documentation: str, *labels: str) -> Gauge:
        return Gauge(PREFIX + name, documentation, labels, registry=self.registry)


def value(metric: Counter | Gauge) -> float:
    """The present value of a metric without labels, or of one labelled series."""
    return next(iter(metric.collect())).samples[0].value
