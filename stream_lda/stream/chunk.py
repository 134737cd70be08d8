"""From Kafka's records to articles and their words."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kafka.consumer.fetcher import ConsumerRecord
from xxhash import xxh3_64_hexdigest

from stream_lda.articles import Article, Decoder
from stream_lda.errors import BadArticle
from stream_lda.store.publisher import Place
from stream_lda.text import Bags, Tokenizer


class Reject(NamedTuple):
    record: ConsumerRecord
    reason: str
    detail: str

    def __str__(self) -> str:
        place = f"partition {self.record.partition}, offset {self.record.offset}"
        return f"{place}: {self.reason}: {self.detail}"


@dataclass(frozen=True, slots=True)
class Chunk:
    """All that one partition holds from offset `start` up to `end`. Nobody changes a chunk.

    Offsets have gaps, so a chunk may cover many and hold nothing. Each article has its row in
    `places` and `bags`, and has been through `tokenize`.
    """

    partition: int
    start: int
    end: int
    articles: list[Article]
    places: list[Place]
    bags: Bags
    rejects: list[Reject]
    bad_dates: int

    def since(self, offset: int) -> "Chunk":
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
        )


def tokenize(articles: Sequence[Article], tokenizer: Tokenizer) -> Bags:
    """Their words. Each body then gives way to its hash, which is enough to tell an edit."""
    bags = tokenizer.bags([article.document for article in articles])
    for article in articles:
        article.body = xxh3_64_hexdigest(article.body.encode())
    return bags


class Parser(NamedTuple):
    """For one thread."""

    decoder: Decoder
    tokenizer: Tokenizer

    def parse(
        self, partition: int, start: int, end: int, records: Sequence[ConsumerRecord]
    ) -> Chunk:
        articles, places, rejects = [], [], []
        decode, bad_dates = self.decoder.decode, self.decoder.bad_dates
        for record in records:
            stamp = max(record.timestamp or 0, 0)  # a producer may leave it out
            try:
                articles.append(decode(record.value, record.key, stamp / 1000 or None))
            except BadArticle as error:
                rejects.append(Reject(record, error.reason, str(error)))
            else:
                places.append((partition, record.offset, stamp))
        bags = tokenize(articles, self.tokenizer)
        bad_dates = self.decoder.bad_dates - bad_dates
        return Chunk(partition, start, end, articles, places, bags, rejects, bad_dates)
