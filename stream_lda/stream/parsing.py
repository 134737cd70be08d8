"""Decodes and tokenizes Kafka's records."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from stream_lda.articles import Article, Decoder
from stream_lda.articles.keys import retracted_id
from stream_lda.articles.limits import CLOCK_ERROR_SECONDS
from stream_lda.errors import BadArticle
from stream_lda.store.publisher import Refusal
from stream_lda.store.scored import ArticleSummary
from stream_lda.stream.batches import KafkaRecord, Unreadable
from stream_lda.stream.footprint import alone
from stream_lda.stream.records import RecordRange, RejectedRecord
from stream_lda.text import Bags, Document, Tokenizer


class RawRange(NamedTuple):
    """The records of one partition from offset `start` up to `end`, as they were unpacked."""

    partition: int
    start: int
    end: int
    records: Sequence[KafkaRecord]
    unreadable: Sequence[Unreadable] = ()
    leader_epoch: int = -1

    def unreadable_rejects(self) -> list[RejectedRecord]:
        return [
            RejectedRecord.at((self.partition, one.offset, 0), one.reason, one.detail)
            for one in self.unreadable
        ]


class _Decoded(NamedTuple):
    """The first three lists have a row for each article."""

    records: list[KafkaRecord]
    summaries: list[ArticleSummary]
    documents: list[Document]
    rejects: list[RejectedRecord]
    bad_date_offsets: list[int]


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
    """Turns fetched records into RecordRanges. Each thread needs its own."""

    decoder: Decoder
    tokenizer: Tokenizer

    def parse(self, ranges: Sequence[RawRange]) -> list[RecordRange]:
        """Each record becomes an article or a reject, whatever goes wrong with it.

        The ranges are tokenized together, which for short ones takes no longer than one alone.
        """
        decoded = list(map(self._decode_all, ranges))
        try:
            bags = self._bags(decoded)
        except Exception:
            self.tokenizer.bags(["news"])  # raises if no record is the cause
            for part in decoded:
                self._reject_failing(part)
            bags = self._bags(decoded)
        return list(map(_parsed, ranges, decoded, bags, strict=True))

    def _bags(self, parts: Sequence[_Decoded]) -> list[Bags]:
        bags = self.tokenizer.bags([document for part in parts for document in part.documents])
        if len(parts) == 1:
            return [bags]
        bounds = [0, *accumulate(len(part.documents) for part in parts)]
        shares = map(bags.take, starmap(slice, pairwise(bounds)))
        return [alone(share) if share.tokens else share for share in shares]

    def _reject_failing(self, part: _Decoded) -> None:
        records, summaries, documents, rejects, _ = part
        failures = failing_rows(len(records), lambda row: self.tokenizer.bags([documents[row]]))
        for row, reason, detail in reversed(failures):
            rejects.append(RejectedRecord(records[row], reason, detail))
            del records[row], summaries[row], documents[row]

    def _decode_all(self, raw: RawRange) -> _Decoded:
        decoded = _Decoded([], [], [], raw.unreadable_rejects(), [])
        records, summaries, documents, rejects, bad_date_offsets = decoded
        decoder, bad_dates, now = self.decoder, self.decoder.bad_dates, time.time()
        for record in raw.records:
            try:
                summary, article = self._decode(record, now)
            except Exception as error:
                rejects.append(RejectedRecord(record, *_cause(error)))
            else:
                records.append(record)
                summaries.append(summary)
                documents.append(article.document)
            if bad_dates < (bad_dates := decoder.bad_dates):
                bad_date_offsets.append(record.offset)
        return decoded

    def _decode(self, record: KafkaRecord, now: float) -> tuple[ArticleSummary, Article]:
        stamp = record.timestamp / 1000 if record.timestamp > 0 else None  # it may be left out
        article = self.decoder.decode(record.value, record.key, stamp)
        is_ahead = stamp is not None and stamp > now + CLOCK_ERROR_SECONDS
        if is_ahead and now <= (article.published_at or 0) <= time.time():
            article.published_at = None  # dated by our clock, so a date that Redis has stands
        epoch = record.leader_epoch if record.leader_epoch >= 0 else None
        sent_at = stamp if stamp and stamp < now else now
        return ArticleSummary.of(article, sent_at, _key_digest(record, article), epoch), article


def _parsed(raw: RawRange, decoded: _Decoded, bags: Bags) -> RecordRange:
    partition = raw.partition
    return RecordRange(
        partition,
        raw.start,
        raw.end,
        decoded.summaries,
        [(partition, record.offset, max(record.timestamp, 0)) for record in decoded.records],
        bags,
        sorted(decoded.rejects, key=lambda reject: reject.record.offset),
        decoded.bad_date_offsets,
        raw.leader_epoch,
    )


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
