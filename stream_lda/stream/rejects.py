"""Records that are not articles: reporting them, keeping them, and stopping when all are."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from operator import itemgetter

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError, RecordListTooLargeError
from msgspec.structs import replace

from stream_lda.articles import Decoder
from stream_lda.errors import StreamLDAError
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import KafkaSettings, Settings
from stream_lda.store.scored import Place
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.clients import KafkaUnavailable, open_producer
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.parsing import Parser
from stream_lda.stream.reader import LATEST_RECORDS, latest_ranges
from stream_lda.stream.records import RecordRange, RejectedRecord
from stream_lda.text import get_tokenizer

log = logging.getLogger(__name__)

WINDOW = 1000  # records over which the share of rejects is taken
ENOUGH = 100  # the fewest that can stop the daemon
SUSPICIOUS = 20  # the fewest that hold back a commit
PAST_LIMITS = ("too_large", "too_deep", "corrupt")
JUNK = ("not_utf8", "not_json", "not_object")  # no mapping of fields would read these
SEND_MS = 5000


class TooManyRejects(StreamLDAError):
    """Nearly all records are rejected, so the settings or the whole feed must be wrong."""


Sampler = Callable[[Offsets | None, int], list[RecordRange]]
"""Reads so many records of each partition before some offsets, or before its end for None."""


class RejectGuard:
    """Keeps a wrong mapping from passing over a whole feed, by the share of recent rejects.

    Junk raises that share too, so before stopping it samples the topic. A run of rejects is passed
    over if an article follows it. If articles come before it, and it is not even JSON, the mapping
    is right and the guard waits for the next article, staying `suspicious`.
    """

    def __init__(self, max_share: float, sample: Sampler = lambda *_: []) -> None:
        self.last: RejectedRecord | None = None
        self._max_share, self._sample = max_share, sample
        self._watched: Offsets = {}
        self._run_starts: Offsets = {}  # after each partition's last article, as far as is known
        self._follows_articles = False  # whether junk has been found to follow a good feed
        self._rejected: deque[bool] = deque(maxlen=WINDOW)

    @classmethod
    def of(cls, settings: Settings) -> RejectGuard:
        return cls(settings.daemon.max_rejected_share, partial(_sample, settings))

    @property
    def suspicious(self) -> bool:
        """Whether the latest records were rejects, which a commit should not yet pass."""
        return sum(islice(reversed(self._rejected), SUSPICIOUS)) > self._max_share * SUSPICIOUS

    def watch(self, ranges: Iterable[RecordRange]) -> None:
        """Count these records, each once. Raises TooManyRejects if the share is too high."""
        last = None
        for whole in ranges:
            watched = self._watched.get(whole.partition, 0)  # an outage makes us read again
            self._watched[whole.partition] = max(watched, whole.end)
            records = whole.since(watched)
            self.last = records.rejects[-1] if records.rejects else self.last
            outcomes = _evidence(records)
            self._rejected.extend([reject is not None for _, reject in outcomes[-WINDOW:]])
            if records.rejects:
                last = next((reject for _, reject in reversed(outcomes) if reject), last)
            read = (offset + 1 for (_, offset, _), reject in reversed(outcomes) if not reject)
            known = self._run_starts.get(whole.partition, whole.start)
            self._run_starts[whole.partition] = next(read, known)
        if last is None or not self._is_too_high():
            return
        if last.reason in JUNK and self._follows_articles:
            return
        # An article that can be decoded shows nothing about a failure in scoring it.
        if last.reason != "internal_error" and (ends := self._ends_after_article()):
            log.warning("passing over a run of rejects, because the newest record is an article")
            self._watched |= ends
            self._rejected.clear()
        elif last.reason in JUNK and self._was_good_before_run():
            log.error("the feed has turned to junk, such as at %s; waiting for an article", last)
            self._follows_articles = True
        else:
            raise self._error(last)

    def amend(self, rejects: Sequence[RejectedRecord]) -> None:
        """Count as rejects some records that were watched as articles. Raises as `watch` does."""
        for reject in rejects:
            self.last = reject
            if False in self._rejected:
                self._rejected.reverse()
                self._rejected.remove(False)
                self._rejected.reverse()
            self._rejected.append(True)
        if rejects and self._is_too_high():
            raise self._error(rejects[-1])

    def _is_too_high(self) -> bool:
        seen = len(self._rejected)
        return seen >= ENOUGH and sum(self._rejected) > self._max_share * seen

    def _ends_after_article(self) -> Offsets:
        """The ends of the Kafka topic if its newest record is an article, and otherwise none."""
        ranges = self._sample(None, LATEST_RECORDS)
        lasts = {place[0]: (place[2], bad) for part in ranges for place, bad in _evidence(part)}
        _, reject = max(lasts.values(), key=itemgetter(0), default=(0, True))
        return {} if reject else {records.partition: records.end for records in ranges}

    def _was_good_before_run(self) -> bool:
        ranges = self._sample(self._run_starts, ENOUGH)
        rejected = [reject is not None for records in ranges for _, reject in _evidence(records)]
        return sum(rejected) < self._max_share * len(rejected)

    def _error(self, last: RejectedRecord) -> TooManyRejects:
        return TooManyRejects(
            f"{sum(self._rejected)} of the last {len(self._rejected)} records were rejected, the "
            f"last at {last}. Stopping, with their offsets not committed. Compare the [feed] field "
            "mapping with the records: `stream-lda check` shows how they are read. To pass over "
            "them instead, set daemon.max_rejected_share = 1."
        )


def _evidence(records: RecordRange) -> list[tuple[Place, RejectedRecord | None]]:
    """The records that tell whether the mapping is right, in order, each with its reject if any.

    A retraction is read under any mapping, and no mapping mends a record that is past a limit.
    """
    outcomes: list[tuple[Place, RejectedRecord | None]] = [
        (place, None)
        for place, article in zip(records.places, records.articles, strict=True)
        if not article.retracted
    ]
    if rejects := [reject for reject in records.rejects if reject.reason not in PAST_LIMITS]:
        outcomes += [(reject.place, reject) for reject in rejects]
        outcomes.sort(key=itemgetter(0))
    return outcomes


def _sample(settings: Settings, ends: Offsets | None, count: int) -> list[RecordRange]:
    parser = Parser(Decoder(settings.feed), get_tokenizer(settings.text))
    with closing(KafkaTopic(settings.kafka)) as kafka_topic:
        extent = kafka_topic.refresh()
        return latest_ranges(kafka_topic, parser, ends or extent.ends, count)


def report(rejects: Iterable[RejectedRecord], metrics: Metrics) -> None:
    """Log and count each rejected record."""
    for reject in rejects:
        record = reject.record
        place = {"partition": record.partition, "offset": record.offset, "reason": reject.reason}
        log.warning("rejected the record at %s", reject, extra=place)
        metrics.articles_rejected.labels(reject.reason).inc()


class DeadLetters:
    """Copies rejects to `kafka.dead_letter_topic`, with the headers that Kafka Connect adds."""

    def __init__(self, settings: KafkaSettings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._producer: KafkaProducer | None = None

    def send(self, rejects: Sequence[RejectedRecord]) -> None:
        """Send the rejects, and wait until Kafka has them all. Raises KafkaUnavailable."""
        if not (rejects and self._settings.dead_letter_topic):
            return
        try:
            if refused := self._send(rejects, whole=True):
                # Retrying would never help, and the headers still say where the original is.
                log.warning("%d dead letters were too large, and went empty", len(refused))
                self._send(refused, whole=False)
        except KafkaError as error:
            self.close()
            topic = self._settings.dead_letter_topic
            raise KafkaUnavailable(
                f"cannot write to the dead-letter topic {topic!r}: {error}"
            ) from None
        self._metrics.dead_letters.inc(len(rejects))

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.close(timeout=0)

    def _send(self, rejects: Sequence[RejectedRecord], whole: bool) -> list[RejectedRecord]:
        """Send the rejects, with their values if `whole`. Returns those that were too large."""
        producer = self._producer = self._producer or open_producer(
            self._settings,
            max_block_ms=SEND_MS,
            max_request_size=100 << 20,
            # So that a record which is too large fails alone, and the producer goes on.
            batch_size=0,
            enable_idempotence=False,
        )
        sent = []
        for reject in rejects:
            record = reject.record if whole else replace(reject.record, value=b"", headers=())
            # kafka-python writes no null header, and no record whose key and value are both null.
            headers = [(name, data or b"") for name, data in record.headers] + self._headers(reject)
            key, value = record.key, b"" if record.key is record.value is None else record.value
            sent.append(producer.send(self._settings.dead_letter_topic, value, key, headers))
        refused = []
        for reject, future in zip(rejects, sent, strict=True):
            try:
                future.get(SEND_MS / 1000)
            except MessageSizeTooLargeError, RecordListTooLargeError:
                if not whole:
                    raise
                refused.append(reject)
        return refused

    def _headers(self, reject: RejectedRecord) -> list[tuple[str, bytes]]:
        context = {
            "topic": self._settings.topic,
            "partition": reject.record.partition,
            "offset": reject.record.offset,
            "connector.name": self._settings.group,
            "stage": "VALUE_CONVERTER",
            "exception.class.name": reject.reason,
            "exception.message": reject.detail,
        }
        return [
            (f"__connect.errors.{name}", str(value).encode(errors="replace"))
            for name, value in context.items()
        ]
