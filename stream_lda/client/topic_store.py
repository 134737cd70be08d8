"""The recommender's view of Redis."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from stream_lda.client import score
from stream_lda.client.audiences import Audiences
from stream_lda.client.events import EventReader
from stream_lda.client.explanation import Explanation, explain
from stream_lda.client.features import subject
from stream_lda.client.fresh import FreshArticles, Ranking
from stream_lda.client.profile import Read
from stream_lda.client.reader_table import Query
from stream_lda.client.readers import Action, ActionType, Readers, reader_id
from stream_lda.client.records import (
    StoredArticle,
    StoredModel,
    StoredTopic,
    parse_article,
    read_hashes,
    read_model,
    read_topics,
)
from stream_lda.client.stories import Story, read_stories, read_story
from stream_lda.client.tallies import read_tallies
from stream_lda.store.connection import Database
from stream_lda.store.errors import Unavailable
from stream_lda.store.layout import Floats

MAX_PER_DAY = 100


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
        self.readers = Readers(self.db, half_life_days * 86400)
        self.audiences = Audiences(self.db, self.readers)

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
        return self._articles(self.model(), _ids(article_ids))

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

    def stories(self, n: int = 10) -> list[Story]:
        """The biggest stories now, each with its label and headlines."""
        return read_stories(self.db, n)

    def story(self, story_id: str) -> Story | None:
        return read_story(self.db, story_id)

    def similar(self, article_id: str, n: int = 10) -> Ranking:
        """The fresh articles most like this one, from 0 to 1, without its near-duplicates."""
        _check_count(n)
        model, article = self._model_and(article_id)
        return self._fresh.similar(model, article, n) if model and article and n else []

    def record_read(self, reader: str, article_id: str, at: float | None = None) -> bool:
        """Learn from a read, made now or at the epoch time `at`.

        Returns False, and learns nothing, if the article has no vector or the reader has read it
        or a near-duplicate before. So it is safe to repeat, as after Unavailable.
        """
        reader = reader_id(reader)
        if at is not None and not math.isfinite(at):
            raise ValueError("`at` must be a time in epoch seconds")
        model, article = self._model_and(article_id)
        if not (model and article):
            return False
        read = Action(reader, "read", time.time() if at is None else at, article.id)
        return bool(self.readers.apply(model, [read], {article.id: Read.of(article)}))

    def record_shown(self, reader: str, article_ids: Iterable[str]) -> None:
        """Note that these articles were offered to the reader, whether they are read or not."""
        reader, model, now = reader_id(reader), self.model(), time.time()
        found = {a.id: Read.of(a) for a in self._articles(model, _ids(article_ids)) if a}
        if model:
            self.readers.apply(model, [Action(reader, "shown", now, name) for name in found], found)

    def follow(
        self, reader: str, *, story: str | None = None, topic: int | None = None, undo: bool = False
    ) -> None:
        """Put a story, or the articles whose main topic this is, well ahead for the reader."""
        self._choose(reader, "follow", story, topic, undo)

    def mute(
        self, reader: str, *, story: str | None = None, topic: int | None = None, undo: bool = False
    ) -> None:
        """Neither recommend nor push a story, or the articles whose main topic this is."""
        self._choose(reader, "mute", story, topic, undo)

    def preferences(self, reader: str) -> Floats | None:
        """How much the reader likes each topic; about 1 is average."""
        reader, model = reader_id(reader), self.model()
        return (
            score.preference(model, self.readers.profile(model, reader).topics) if model else None
        )

    def recommend(
        self,
        reader: str,
        n: int | None = None,
        *,
        among: Iterable[str] | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Ranking:
        """Ten fresh, unread articles, or `n`: best first, one of each story, and varied in topic.

        `among` ranks all the given articles instead, fresh or not; those read or muted score 0.
        `where` gives pass-through fields that must have a value, or one of a list of values.
        """
        among = None if among is None else _ids(among)
        n = (10 if among is None else len(among)) if n is None else n
        _check_count(n)
        reader, model = reader_id(reader), self.model()
        if not (model and n):
            return []
        profile = self.readers.profile(model, reader)
        return self._fresh.recommend(model, profile, n, among, where or {})

    def explain(self, reader: str, article_id: str) -> Explanation | None:
        """The factors, reads, topics and keywords behind a score; None for an unknown article."""
        reader, (model, article) = reader_id(reader), self._model_and(article_id)
        if not (model and article):
            return None
        profile = self.readers.profile(model, reader)
        _, ids = read_tallies(self.db, profile.reads.tolist())
        reads = [read for read in self._articles(model, list(filter(None, ids))) if read]
        with self._fresh.catalogue(model, [article.id]) as catalogue:
            known = article.id in catalogue.rows.of
            return explain(catalogue, profile, article, reads) if known else None

    def audience(self, article_id: str, n: int = 1000) -> Ranking:
        """Readers who have read neither the article nor a near-duplicate, best first.

        The first call copies every profile into this process; later ones copy what has changed.
        """
        _check_count(n)
        query = self._query(article_id)
        return self.audiences.best(query, n) if query and n else []

    def push_audience(self, article_id: str, per_day: int = 3, *, stream_key: str = "") -> Ranking:
        """The readers to push an article to, best first. The choice is remembered in Redis.

        Nobody gets over `per_day` in a day (UTC) of publication time. A repeated call, from any
        process, names the same readers and charges them nothing more. With `stream_key`, each push
        is also written once to `lda:pushes`, under a key that starts with it.
        """
        if not (isinstance(per_day, int | np.integer) and 0 <= per_day <= MAX_PER_DAY):
            raise ValueError(f"per_day is a whole number from 0 to {MAX_PER_DAY}")
        query = self._query(article_id)
        return self.audiences.push(query, int(per_day), stream_key) if query and per_day else []

    def forget(self, reader: str) -> bool:
        """Delete all that is kept about a reader. Returns whether there was anything.

        After Unavailable, call it again: a failover could still bring the profile back.
        """
        existed = self.readers.forget(reader := reader_id(reader))
        self.audiences.drop(reader)
        return existed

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

    def _model_and(self, article_id: str) -> tuple[StoredModel | None, StoredArticle | None]:
        model = self.model()
        return model, self._articles(model, [article_id])[0]

    def _query(self, article_id: str) -> Query | None:
        model, article = self._model_and(article_id)
        if not (model and article):
            return None
        with self._fresh.catalogue(model, [article.id]) as catalogue:
            return Query.of(article, catalogue) if article.id in catalogue.rows.of else None

    def _choose(
        self, reader: str, kind: ActionType, story: str | None, topic: int | None, undo: bool
    ) -> None:
        reader, model = reader_id(reader), self.model()
        if not model:
            raise Unavailable(f"Redis at {self.db.address} has no model yet, so nothing to {kind}")
        choice = Action(reader, kind, time.time(), subject=subject(model, story, topic), undo=undo)
        self.readers.apply(model, [choice], {})


def _ids(article_ids: Iterable[str]) -> list[str]:
    if isinstance(article_ids, str):
        raise TypeError("expected a list of article ids, not one id")
    return [str(name) for name in article_ids]


def _check_count(n: int) -> None:
    if n < 0:
        raise ValueError("n cannot be negative")
