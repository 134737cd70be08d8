"""The recommender's view of Redis."""

import math
import time
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from stream_lda.client import preferences
from stream_lda.client.events import EventReader
from stream_lda.client.fresh import FreshArticles
from stream_lda.client.readers import Readers
from stream_lda.client.records import (
    StoredArticle,
    StoredModel,
    StoredTopic,
    parse_article,
    read_hashes,
    read_model,
    read_topics,
)
from stream_lda.store.connection import Database
from stream_lda.store.layout import Floats

MAX_READER_LENGTH = 512


class TopicStore:
    """Vectors, topics, events and recommendations. Thread-safe; keep one for the process.

    Retracted and empty articles are never returned, topics replaced since a vector was written
    are zero in it, and data of another model raises ModelMismatch. While Redis is away, calls
    wait for up to `wait_seconds`, and then raise Unavailable.

    `recommend` and `similar` draw on the latest `max_fresh` articles, back to `fresh_hours` before
    the newest. A read counts half after `half_life_days`. `options` go to redis-py, such as
    `password` or `ssl_ca_certs`.
    """

    def __init__(
        self,
        url: str | Database = "redis://localhost",
        prefix: str = "lda",
        *,
        fresh_hours: float = 48.0,
        max_fresh: int = 20_000,
        half_life_days: float = 14.0,
        wait_seconds: float = 0.0,
        **options: Any,
    ) -> None:
        if not (fresh_hours > 0 and max_fresh > 0 and 0 < half_life_days < math.inf):
            raise ValueError("fresh_hours, max_fresh and half_life_days must be positive")
        if not wait_seconds >= 0:
            raise ValueError("wait_seconds cannot be negative")
        db = url if isinstance(url, Database) else Database(url, prefix, **options)
        self.db = db.waiting(wait_seconds) if wait_seconds else db
        self._fresh = FreshArticles(self.db, fresh_hours * 3600, max_fresh)
        self._readers = Readers(self.db, half_life_days * 86400)

    def model(self) -> StoredModel | None:
        """The shared model's id, version and mean vector; None before the first."""
        return read_model(self.db)

    def topics(self) -> list[StoredTopic]:
        return read_topics(self.db) if self.model() else []

    def vector(self, article_id: str) -> Floats | None:
        """The article's topic weights, or None if it is unknown, retracted or empty."""
        return self.vectors([article_id])[0]

    def vectors(self, article_ids: Iterable[str]) -> list[Floats | None]:
        return [article.vector if article else None for article in self.articles(article_ids)]

    def article(self, article_id: str) -> StoredArticle | None:
        return self.articles([article_id])[0]

    def articles(self, article_ids: Iterable[str]) -> list[StoredArticle | None]:
        if isinstance(article_ids, str):
            raise TypeError("expected a list of article ids, not one id")
        return self._articles(self.model(), list(article_ids))

    def latest(self, topic: int | None = None, n: int = 10) -> list[StoredArticle]:
        """The newest articles of a topic, or of all topics."""
        _check_count(n)
        key = self.db.keys.recent if topic is None else self.db.keys.topic_articles(topic)
        model, start = self.model(), 0
        found: dict[str, StoredArticle] = {}
        while len(found) < n and (ids := self.db.call("ZREVRANGE", key, start, start + n - 1)):
            articles = self._articles(model, [name.decode() for name in ids])
            found |= {article.id: article for article in articles if article}
            start += n
        return list(found.values())[:n]

    def similar(self, article_id: str, n: int = 10) -> list[tuple[str, float]]:
        """Fresh articles by cosine to this one, without its own near-duplicates."""
        _check_count(n)
        model = self.model()
        (article,) = self._articles(model, [article_id])
        if not (model and article and n):
            return []

        def cosines(vectors: Floats) -> Floats:
            lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.linalg.norm(
                article.vector
            )
            result: Floats = vectors @ article.vector / np.maximum(lengths, 1e-12)
            return result

        return self._fresh.best(model, cosines, n, except_story=article.original)

    def record_read(self, reader: str, article_id: str, at: float | None = None) -> bool:
        """Learn from a read, made now or at the epoch time `at`.

        Returns False, and learns nothing, if the article has no vector or the reader has read it
        or a near-duplicate before. So it is safe to repeat, as after Unavailable.
        """
        reader = _reader_id(reader)
        if at is not None and not math.isfinite(at):
            raise ValueError("`at` must be a time in epoch seconds")
        model = self.model()
        (article,) = self._articles(model, [article_id])
        if not (model and article):
            return False
        return self._readers.record(model, reader, article, time.time() if at is None else at)

    def preferences(self, reader: str) -> Floats | None:
        """How much the reader likes each topic; about 1 is average."""
        reader, model = _reader_id(reader), self.model()
        return preferences.preference(model, self._readers.counts(model, reader)) if model else None

    def recommend(self, reader: str, n: int = 10) -> list[tuple[str, float]]:
        """Fresh, unread articles, best first, one of each story."""
        _check_count(n)
        reader, model = _reader_id(reader), self.model()
        if not (model and n):
            return []
        score = partial(preferences.article_scores, model, self._readers.counts(model, reader))
        return self._fresh.best(model, score, n, reader)

    def audience(self, article_id: str, n: int = 1000) -> list[tuple[str, float]]:
        """Readers who have not read the story, best first, with the scores `recommend` gives.

        The first call copies every profile into this process; later ones copy what has changed.
        """
        _check_count(n)
        model = self.model()
        (article,) = self._articles(model, [article_id])
        return self._readers.audience(model, article, n) if model and article and n else []

    def forget(self, reader: str) -> bool:
        """Delete a reader's profile and reads. Returns whether there were any.

        After Unavailable, call it again: a failover could still bring the profile back.
        """
        return self._readers.forget(_reader_id(reader))

    def events(
        self,
        group: str,
        consumer: str = "main",
        *,
        from_start: bool = False,
        timeout: float | None = None,
    ) -> EventReader:
        """Events for a consumer group, from where it left off; consumers share them out.

        A new group starts now, or with `from_start` at the oldest event kept. Iteration ends after
        `timeout` seconds without an event. It waits as long for a Redis that is away.
        """
        return EventReader(self.db, group, consumer, from_start, timeout)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _articles(self, model: StoredModel | None, ids: list[str]) -> list[StoredArticle | None]:
        ids = [str(name) for name in ids]
        hashes = read_hashes(self.db, ids, model.n_topics if model else 100)
        return [
            parse_article(name, stored, model) if stored else None
            for name, stored in zip(ids, hashes, strict=True)
        ]


def _reader_id(reader: str) -> str:
    if not isinstance(reader, str | int | np.integer):  # None would pool all anonymous readers
        raise TypeError(f"a reader's id is a string, not {type(reader).__name__}")
    if not 0 < len(text := str(reader)) <= MAX_READER_LENGTH:
        raise ValueError(f"a reader's id has 1 to {MAX_READER_LENGTH} characters")
    return text


def _check_count(n: int) -> None:
    if n < 0:
        raise ValueError("n cannot be negative")
