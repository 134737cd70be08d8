"""Decodes and tokenizes Kafka's records."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from stream_lda.articles import Article, Decoder
from stream_lda.articles.keys import retracted_id
from stream_lda.articles.limits import CLOCK_ERROR_SECONDS
from stream_lda.errors import BadArticle
from stream_lda.store.publisher import Refusal
from stream_lda.store.scored import ArticleSummary, Place
from stream_lda.stream.batches import KafkaRecord
from stream_lda.text import Bags, Tokenizer


class RejectedRecord(NamedTuple):
    record: KafkaRecord
    reason: str
    detail: str

    @classmethod
    def at(cls, place: Place, reason: str, detail: str) -> "RejectedRecord":
        """A reject that is found once the record has been freed, and only its place is known."""
        return cls(KafkaRecord(*place), reason, detail)

    @property
    def place(self) -> Place:
        return self.record.partition, self.record.offset, self.record.timestamp

    def __str__(self) -> str:
        place = f"partition {self.record.partition}, offset {self.record.offset}"
        return f"{place}: {self.reason}: {self.detail}"


@dataclass(frozen=True, slots=True)
class RecordRange:
    """The parsed records of one partition, from offset `start` up to `end`.

    Offsets have gaps, so a range may cover many and hold nothing. Each article has its row in
    `places` and `bags`. The scorer and the learner share ranges, so neither may change one.
    """

    partition: int
    start: int
    end: int
    articles: list[ArticleSummary]
    places: list[Place]
    bags: Bags
    rejects: list[RejectedRecord]
    bad_date_offsets: list[int]
    leader_epoch: int = -1  # the log is known to have had these records in this epoch

    @property
    def bad_dates(self) -> int:
        return len(self.bad_date_offsets)

    def since(self, offset: int) -> "RecordRange":
        """The part of this range from `offset` on."""
        if offset <= self.start:
            return self
        first = bisect_left(self.places, (self.partition, offset))
        return replace(
            self,
            start=offset,
            articles=self.articles[first:],
            places=self.places[first:],
            bags=self.bags.take(slice(first, None)),
            rejects=[reject for reject in self.rejects if reject.record.offset >= offset],
            bad_date_offsets=[at for at in self.bad_date_offsets if at >= offset],
        )

    def before(self, offset: int) -> "RecordRange":
        """The part of this range up to `offset`."""
        if offset >= self.end:
            return self
        rows = slice(bisect_left(self.places, (self.partition, offset)))
        return replace(
            self,
            end=offset,
            articles=self.articles[rows],
            places=self.places[rows],
            bags=self.bags.take(rows),
            rejects=[reject for reject in self.rejects if reject.record.offset < offset],
            bad_date_offsets=[at for at in self.bad_date_offsets if at < offset],
        )

    def without(self, refusals: Sequence[Refusal]) -> "RecordRange":
        """This range, with the articles in some rows turned into rejects."""
        kept = sorted(set(range(len(self.articles))) - {refusal.row for refusal in refusals})
        rejects = [RejectedRecord.at(self.places[row], *cause) for row, *cause in refusals]
        return replace(
            self,
            articles=[self.articles[row] for row in kept],
            places=[self.places[row] for row in kept],
            bags=self.bags.take(kept),
            rejects=sorted(self.rejects + rejects, key=lambda reject: reject.record.offset),
        )


def failing_rows(n_rows: int, attempt: Callable[[int], object]) -> list[Refusal]:
    """Try each row of a batch that has failed by itself, and return those that fail again."""
    refusals = []
    for row in range(n_rows):
        try:
            attempt(row)
        except Exception as error:
            refusals.append(Refusal(row, *_cause(error)))
    return refusals


def tokenize(
    articles: Sequence[Article], tokenizer: Tokenizer
) -> tuple[list[ArticleSummary], Bags]:
    """Reduce articles to their summaries and word counts, so that their text can be freed."""
    bags = tokenizer.bags([article.document for article in articles])
    return list(map(ArticleSummary.of, articles)), bags


class Parser(NamedTuple):
    """Turns fetched records into a RecordRange. Each thread needs its own."""

    decoder: Decoder
    tokenizer: Tokenizer

    def parse(
        self, partition: int, start: int, end: int, records: Sequence[KafkaRecord]
    ) -> RecordRange:
        """Each record becomes an article or a reject, whatever goes wrong with it."""
        bad_dates, now = self.decoder.bad_dates, time.time()
        read, summaries, documents, rejects, misdated = [], [], [], [], []
        for record in records:
            try:
                summary, article = self._decode(record, now)
            except Exception as error:
                rejects.append(RejectedRecord(record, *_cause(error)))
            else:
                read.append(record)
                summaries.append(summary)
                documents.append(article.document)
            if self.decoder.bad_dates > bad_dates:
                bad_dates = self.decoder.bad_dates
                misdated.append(record.offset)
        try:
            bags = self.tokenizer.bags(documents)
        except Exception:
            self.tokenizer.bags(["news"])  # raises if no record is the cause
            failures = failing_rows(len(read), lambda row: self.tokenizer.bags([documents[row]]))
            for row, reason, detail in reversed(failures):
                rejects.append(RejectedRecord(read[row], reason, detail))
                del read[row], summaries[row], documents[row]
            rejects.sort(key=lambda reject: reject.record.offset)
            bags = self.tokenizer.bags(documents)
        places = [(partition, record.offset, max(record.timestamp, 0)) for record in read]
        return RecordRange(partition, start, end, summaries, places, bags, rejects, misdated)

    def _decode(self, record: KafkaRecord, now: float) -> tuple[ArticleSummary, Article]:
        stamp = max(record.timestamp, 0) / 1000 or None  # a producer may leave it out
        article = self.decoder.decode(record.value, record.key, stamp)
        is_ahead = stamp is not None and stamp > now + CLOCK_ERROR_SECONDS
        if is_ahead and now <= (article.published_at or 0) <= time.time():
            article.published_at = None  # dated by our clock, so a date that Redis has stands
        epoch = record.leader_epoch if record.leader_epoch >= 0 else None
        sent_at = min(stamp or now, now)
        return ArticleSummary.of(article, sent_at, _key_digest(record, article), epoch), article


def _key_digest(record: KafkaRecord, article: Article) -> str | None:
    """Names the key of an article whose id is another, or of a retraction that has only a key."""
    key = record.key
    if key and (
        article.id == retracted_id(key) if article.retracted else key != article.id.encode()
    ):
        return xxh3_64_hexdigest(key)
    return None


def _cause(error: Exception) -> tuple[str, str]:
    """The reason and the detail for rejecting the record that has raised this."""
    if isinstance(error, BadArticle):
        return error.reason, str(error)
    return "internal_error", f"{error!r:.300}"
