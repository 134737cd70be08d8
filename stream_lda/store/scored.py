"""What is handed to the publisher: articles without their text, and their scores."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from stream_lda.articles import Article
from stream_lda.model import Scores
from stream_lda.text import Bags

Place = tuple[int, int, int]
"""Where a record was in Kafka: partition, offset, and timestamp in milliseconds."""

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class ArticleSummary(msgspec.Struct, frozen=True, gc=False):
    """What is kept of an `Article` once it has been tokenized. A digest replaces its content."""

    id: str
    title: str
    published_at: float | None
    fields: dict[str, str]
    retracted: bool
    learn: bool
    digest: str
    """Tells an edit from a repeat: 16 characters for the title with the body or tokens, and 16
    more if there are pass-through fields. Redis stores it, so the formula must not change."""
    announce: bool = True
    updated_at: float | None = None
    held_until: float | None = None
    """The end of the embargo that the article was sent under. It may have passed since."""
    record_key: str | None = None
    """A digest of the Kafka key: a tombstone's, or an article's that is not its id."""
    leader_epoch: int | None = None
    """Of the Kafka record. It tells apart the records that a truncated log gives one offset."""

    @classmethod
    def of(
        cls,
        article: Article,
        sent_at: float | None = None,
        record_key: str | None = None,
        leader_epoch: int | None = None,
    ) -> Self:
        """`sent_at` is when the feed sent the article, by default now."""
        title, fields, published_at = article.title, article.fields, article.published_at
        held_until = None if article.retracted else article.held_until(sent_at or time.time())
        if (embargo := article.embargoed_until) is not None:
            published_at = max(embargo, published_at or embargo)
        if article.tokens is None:
            content = f"{title}\n{xxh3_64_hexdigest(article.body.encode())}".encode()
        else:
            content = _encode_sorted((title, article.tokens))
        digest = xxh3_64_hexdigest(content)
        if fields:
            digest += xxh3_64_hexdigest(_encode_sorted(fields))
        return cls(
            article.id,
            title,
            published_at,
            fields,
            article.retracted,
            article.learn,
            digest,
            article.announce,
            article.updated_at,
            held_until,
            record_key,
            leader_epoch,
        )


class Span(NamedTuple):
    """The offsets of one partition that a batch covers, those of rejected records included."""

    start: int
    """The progress that Redis must have for the partition. With less, it has lost writes."""
    end: int
    """The offset to read next, which becomes Redis's progress."""
    handled: int = 0
    """Records before this offset have been read before. If Redis lacks them, it has lost them."""


@dataclass(frozen=True)
class ScoredBatch:
    """Articles in the order read, each with its row in every array. A retraction's is ignored."""

    articles: Sequence[ArticleSummary]
    scores: Scores
    fingerprints: tuple[NDArray[Any], NDArray[np.uint64]] | None = None
    """By default they are made from `bags`, if an article is recent enough to need them."""
    places: Sequence[Place] | None = None  # None for articles from files
    spans: Mapping[int, Span] = field(default_factory=dict)  # by partition
    bags: Bags | None = None  # what is kept of an article while it is held
    refilling: bool = False
    """Whether lost news is waiting to return. Later news, which may repeat it, waits behind it."""
