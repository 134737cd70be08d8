"""Turns a scored batch into the arguments of lua/publish.lua."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_lda.settings.feed import RESERVED_FIELDS
from stream_lda.store.holds import Hold
from stream_lda.store.layout import pack_terms, top_json
from stream_lda.store.scored import ArticleSummary, ScoredBatch
from stream_lda.text import report_fingerprints

INDEX_WEIGHT = 0.2  # an article is listed under its main topic, and any other this heavy

Columns = dict[str, list[Any]]

_encode = msgspec.json.Encoder().encode


def columns_of(batch: ScoredBatch, now: float) -> Columns:
    """The batch as lists of JSON values. Numbers go as text, since Lua would round them."""
    articles, scores = batch.articles, batch.scores
    fields = [article.fields and _passed_through(article.fields) for article in articles]
    columns: Columns = {
        "id": [article.id for article in articles],
        "retracted": [article.retracted for article in articles],
        "title": [article.title for article in articles],
        "fields": [flat or False for flat in fields],
        "digest": [article.digest for article in articles],
        "dated": [article.published_at is not None for article in articles],
        "published_at": _texts(
            [now if a.published_at is None else a.published_at for a in articles]
        ),
        "top": top_json(scores.vectors),
        "terms": pack_terms(*scores.terms),
        "keywords": scores.keywords_json,
        "topics": _listed_topics(scores.vectors),
        "words": _texts(scores.words.tolist()),
        "coverage": _texts(scores.coverage.astype(float).round(4).tolist()),
    }
    if batch.places:
        partitions, offsets, times = map(_texts, zip(*batch.places, strict=True))
        columns |= {"partition": partitions, "offset": offsets, "time": times}
    optional: Columns = {
        "epoch": [a.leader_epoch is not None and str(a.leader_epoch) for a in articles],
        "key": [article.record_key or False for article in articles],
        "embargo": [article.held_until or False for article in articles],
        "muted": [not article.announce for article in articles],
        "news_at": [a.updated_at is not None and _news_at(a, now) for a in articles],
        "handled": _handled(batch),
    }
    return columns | {name: column for name, column in optional.items() if any(column)}


def holds_of(batch: ScoredBatch, now: float, news_since: float | None) -> list[bytes]:
    """For each row that the script may hold, what it would keep. Empty if there is none.

    With `news_since` None, as in a rescore, that is only an embargo that is still ahead.
    """
    if batch.places is None or batch.bags is None:
        return []
    holds = [b""] * len(batch.articles)
    for row, (article, handled) in enumerate(zip(batch.articles, _handled(batch), strict=True)):
        if article.held_until is None and not (handled or batch.refilling):
            continue
        place, ahead = batch.places[row], (article.held_until or 0) > now
        if news_since is None or article.retracted:
            wanted = ahead
        else:
            recent = max(_news_at(article, now), place[2] / 1000) >= news_since
            wanted = recent or article.held_until is not None
        if wanted:
            holds[row] = Hold.encode(article, place, handled and not ahead, batch.bags.take([row]))
    return holds if any(holds) else []


def _handled(batch: ScoredBatch) -> list[bool]:
    """Whether each record has been read before."""
    before = {partition: span.handled for partition, span in batch.spans.items()}
    if not batch.places:
        return [False] * len(batch.articles)
    return [offset < before.get(partition, 0) for partition, offset, _ in batch.places]


def _news_at(article: ArticleSummary, now: float) -> float:
    """The time from which an article that is seen for the first time counts as news."""
    published_at = now if article.published_at is None else article.published_at
    return max(published_at, article.updated_at or published_at)


def fingerprints_of(batch: ScoredBatch, recent: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Signatures and bands as Redis stores them. Articles from before `recent` have bands of 0."""
    is_recent = [_news_at(article, recent) >= recent for article in batch.articles]
    found = any(is_recent) and (
        batch.fingerprints or (batch.bags and report_fingerprints(batch.bags))
    )
    if not found:
        return np.empty(0), np.empty(0)
    signatures, bands = found
    bands = bands * np.array(is_recent)[:, None]
    # Six bits of each MinHash value, as one printable character, tell agreement well enough.
    return (signatures & 63).astype(np.uint8) + ord("0"), np.asarray(bands, "<u8")


def _listed_topics(vectors: NDArray[Any]) -> list[str]:
    """The topics that list each article, as "3,17"."""
    listed = vectors >= INDEX_WEIGHT
    listed[np.arange(len(vectors)), vectors.argmax(1)] = True
    topics = iter(_texts(listed.nonzero()[1].tolist()))
    return [",".join(islice(topics, count)) for count in listed.sum(1).tolist()]


def _texts(numbers: Sequence[float]) -> list[str]:
    return _encode(numbers)[1:-1].decode().split(",")


def _passed_through(fields: Mapping[str, str]) -> list[str]:
    return [part for item in fields.items() if item[0] not in RESERVED_FIELDS for part in item]
