"""The fresh articles, which recommendations are drawn from."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import Any

import numpy as np

from stream_lda.client import score
from stream_lda.client.catalogue import Catalogue
from stream_lda.client.features import Features, hashed
from stream_lda.client.profile import Profile, Taste
from stream_lda.client.records import StoredArticle, StoredModel, parse_article, read_hashes
from stream_lda.client.selection import select
from stream_lda.client.tallies import read_tallies
from stream_lda.store.connection import Database
from stream_lda.store.layout import Floats

PAGE = 2000
GONE, HIDDEN = -1, 0  # verdicts of lua/offerable.lua

Ranking = list[tuple[str, float]]


class FreshArticles:
    """The latest `limit` articles, back to `max_age` seconds before the newest of them.

    They are copied into this process. Each ranking first copies what has changed, and then checks
    the articles that it chose against Redis, so its result is never stale. Thread-safe.
    """

    def __init__(self, db: Database, max_age: float, limit: int) -> None:
        self._db = db
        self._max_age = max_age
        self._limit = limit
        self._catalogue: Catalogue | None = None
        self._article_stamp = self._tally_stamp = b"0"  # how far Redis's changes have been copied
        self._lock = threading.Lock()

    @contextmanager
    def catalogue(self, model: StoredModel, also: Sequence[str] = ()) -> Iterator[Catalogue]:
        """The catalogue as of now, and for this while with the articles `also`, fresh or not."""
        with self._lock:
            catalogue = self._update(model)
            guests = list({name: None for name in also if name not in catalogue.rows.of})
            try:
                self._copy(catalogue, guests)
                yield catalogue
            finally:
                catalogue.drop(guests)

    def recommend(
        self,
        model: StoredModel,
        profile: Profile,
        n: int,
        among: Sequence[str] | None,
        where: Mapping[str, object],
    ) -> Ranking:
        while True:
            with self.catalogue(model, among or ()) as catalogue:
                scores = catalogue.parts(profile).product() * ~catalogue.read_by(profile)
                allowed = catalogue.matching(where)
                if among is None:
                    allowed &= scores > 0
                    shares = score.topic_shares(model, profile.topics)
                    variety = [catalogue["key"], catalogue["story"]], catalogue["topic"], shares
                    ranking = self._best(catalogue, np.where(allowed, scores, -1), n, *variety)
                else:
                    given = np.zeros_like(allowed)
                    given[[row for row in map(catalogue.rows.of.get, among) if row is not None]] = 1
                    ranking = self._best(catalogue, np.where(allowed & given, scores, -1), n)
                if self._catalogue:
                    return ranking

    def similar(self, model: StoredModel, article: StoredArticle, n: int) -> Ranking:
        """The interest of a reader of this article alone, as a share of that in the article."""
        described = Features.of(article)
        taste = Taste(
            article.vector, described.words, described.shares, 1, len(described.words) > 0
        )
        while True:
            with self.catalogue(model, [article.id]) as catalogue:
                if (row := catalogue.rows.of.get(article.id)) is None:
                    return []
                scores = score.interest(catalogue.content(taste, catalogue.overlaps(row)), 1)
                allowed = catalogue["live"] & (catalogue["key"] != described.key)
                scores = np.where(allowed, scores / scores[catalogue["live"]].max(), -1)
                ranking = self._best(catalogue, scores, n, [catalogue["key"]])
                if self._catalogue:
                    return ranking

    def _best(self, catalogue: Catalogue, scores: Floats, n: int, *variety: Any) -> Ranking:
        """Select until Redis agrees. Discards the catalogue if a new one might give more."""
        any_gone = False
        while True:
            rows, final = select(scores, catalogue["time"], n, *variety)
            ids, topics = [catalogue.rows.ids[row] for row in rows], catalogue["topic"][rows]
            pairs = [part for pair in zip(ids, topics.tolist(), strict=True) for part in pair]
            replies = (self._db.run("offerable", *some) for some in batched(pairs, 1000))
            verdicts = np.array([verdict for reply in replies for verdict in reply])
            if (verdicts > HIDDEN).all():
                # Those that are gone may have crowded out others, which matters if few are left.
                if any_gone and len(ids) < n and len(catalogue.rows) < PAGE:
                    self._catalogue = None
                return list(zip(ids, final.tolist(), strict=True))
            scores[np.isin(catalogue["topic"], topics[verdicts == HIDDEN])] = -1
            scores[gone := rows[verdicts == GONE]] = -1
            catalogue.drop([catalogue.rows.ids[row] for row in gone])
            any_gone |= len(gone) > 0

    def _update(self, model: StoredModel) -> Catalogue:
        keys, catalogue = self._db.keys, self._catalogue
        if catalogue is not None and catalogue.follow(model):
            for _ in range(1 + self._limit // PAGE):  # beyond that, starting over is less work
                (_, article_stamp, articles), (_, tally_stamp, tallied) = self._db.run(
                    "changes",
                    PAGE,
                    keys.articles,
                    self._article_stamp,
                    keys.tallies,
                    self._tally_stamp,
                )
                self._copy(catalogue, [name.decode() for name in articles])
                self._copy_tallies(catalogue, [*map(int, tallied)])
                self._article_stamp, self._tally_stamp = article_stamp, tally_stamp
                if articles:
                    self._trim(catalogue)
                if max(len(articles), len(tallied)) < PAGE:
                    return catalogue
        self._catalogue, catalogue = None, Catalogue(model)
        ends = self._db.run("changes", 1, keys.articles, "1e18", keys.tallies, "1e18")
        self._article_stamp, self._tally_stamp = (stamp for _, stamp, _ in ends)
        newest = self._db.call("ZREVRANGE", keys.recent, 0, 0, "WITHSCORES")
        oldest = self._cutoff(float(newest[1])) if newest else "-inf"
        latest = self._db.call(
            "ZREVRANGEBYSCORE", keys.recent, "+inf", oldest, "LIMIT", 0, self._limit
        )
        self._copy(catalogue, [name.decode() for name in latest])
        self._catalogue = catalogue
        return catalogue

    def _cutoff(self, newest: float) -> float:
        return min(newest, time.time()) - self._max_age

    def _copy(self, catalogue: Catalogue, ids: list[str]) -> None:
        model = catalogue.model
        for some in batched(ids, PAGE):
            articles = [
                parse_article(name, stored, model)
                for name, stored in zip(
                    some, read_hashes(self._db, some, model.n_topics), strict=True
                )
                if stored and stored[b"model_id"].decode() == model.model_id
            ]
            tallies, _ = read_tallies(self._db, [hashed(article.original) for article in articles])
            catalogue.drop(some)
            catalogue.put(articles, tallies)

    def _copy_tallies(self, catalogue: Catalogue, keys: list[int]) -> None:
        if keys := [key for key in keys if key in catalogue.rows_of_key]:
            for key, tally in zip(keys, read_tallies(self._db, keys)[0], strict=True):
                for row in catalogue.rows_of_key[key]:
                    catalogue.set_tally(row, tally)

    def _trim(self, catalogue: Catalogue) -> None:
        if len(rows := np.flatnonzero(catalogue["live"])):
            times = catalogue["time"][rows]
            stale = times < self._cutoff(times.max())
            if (excess := len(rows) - self._limit) > 0:
                stale[np.argpartition(times, excess)[:excess]] = True
            catalogue.drop([catalogue.rows.ids[row] for row in rows[stale]])
