"""The articles and stories of a period, read from Redis at a bounded cost."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from stream_lda.client.records import StoredArticle, parse_article, read_hashes
from stream_lda.client.stories import story_member
from stream_lda.dashboard.articles import headline, hidden_topics, main_topic, spread, tell
from stream_lda.dashboard.search import Query
from stream_lda.stories.summary import SAMPLED_ARTICLES

if TYPE_CHECKING:
    from stream_lda.client import TopicStore
    from stream_lda.model import TopicModel

SAMPLE = 1500  # articles from one index
N_BIGGEST, N_RISING = 16, 8
MAX_MATCHES = 200
KEPT_REPLIES = 16
KEEP_FACTOR, MAX_KEEP_SECONDS = 200, 30  # a reply is kept for this many times its CPU time


class Period:
    """Reads what was published from `start` up to `end`, and leaves out what is hidden."""

    def __init__(
        self, store: TopicStore, model: TopicModel, start: float = -math.inf, end: float = math.inf
    ) -> None:
        self._store, self._db, self._model = store, store.db, model
        self._start, self._end = start, end
        self._stored_model, self._hidden = store.model(), hidden_topics(model)

    def news(self) -> dict[str, Any]:
        """Return a sample of the articles, the biggest stories, and the latest to rise."""
        ids = self._ids(self._db.keys.recent)
        sample = spread(ids, SAMPLE)
        articles = self._shown(sample)
        stories = [*_commonest(articles), *self._ids(self._db.keys.rising_stories)[-N_RISING:]]
        if self._end == math.inf:  # a sample of a long period says little about its last day
            stories += [story.id for story in self._store.stories(N_BIGGEST)]
        return self._reply(articles, stories) | {"step": len(ids) / len(sample) if ids else 1}

    def search(self, text: str) -> dict[str, Any]:
        """Look among a sample of all articles, and a sample of each of the words' topics."""
        query, keys = Query(text, self._model), self._db.keys
        indexes = [keys.recent, *map(keys.topic_articles, query.topics)]
        ids = {name for key in indexes for name in spread(self._ids(key), SAMPLE)}
        found = [article for article in self._shown(sorted(ids)) if query.matches(article)]
        found.sort(key=lambda article: article.published_at)
        return self._reply(found[-MAX_MATCHES:], _commonest(found)) | {"topics": query.topics}

    def story(self, story_id: str) -> dict[str, Any] | None:
        """Tell a story from its articles in the period."""
        flat = self._db.call("ZRANGE", self._db.keys.story(story_id), 0, -1, "WITHSCORES")
        times = list(map(float, flat[1::2]))
        dated = zip(flat[::2], times, strict=True)
        ids = [name.decode() for name, at in dated if self._start <= at < self._end]
        members = list(map(story_member, self._read(spread(ids, SAMPLED_ARTICLES))))
        rising_at = self._db.call("ZSCORE", self._db.keys.rising_stories, story_id)
        return tell(story_id, members, times, rising_at and float(rising_at), self._hidden)

    def _reply(self, articles: list[StoredArticle], stories: Iterable[str]) -> dict[str, Any]:
        told = filter(None, map(self.story, dict.fromkeys(stories)))
        return {
            "articles": [headline(article) for article in reversed(articles)],
            "stories": [story for story in told if story["size"] > 1],
        }

    def _ids(self, key: str) -> list[str]:
        found = self._db.call("ZRANGEBYSCORE", key, self._start, f"({self._end}")
        return [name.decode() for name in found]

    def _shown(self, ids: Sequence[str]) -> list[StoredArticle]:
        return [article for article in self._read(ids) if main_topic(article) not in self._hidden]

    def _read(self, ids: Sequence[str]) -> list[StoredArticle]:
        hashes = zip(ids, read_hashes(self._db, ids, self._model.n_topics), strict=True)
        return [parse_article(name, found, self._stored_model) for name, found in hashes if found]


def _commonest(articles: list[StoredArticle]) -> list[str]:
    """Return the stories that most of the articles have, and of equals the latest."""
    counts = Counter(article.story for article in reversed(articles) if article.story)
    return [story for story, _ in counts.most_common(N_BIGGEST)]


class NewsCache:
    """Builds one reply at a time, and gives it for a while to all who ask for the same."""

    def __init__(self, store: TopicStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._replies: dict[object, tuple[float, bytes]] = {}

    def get(self, model: TopicModel, start: float, end: float, query: str | None) -> bytes:
        key = model.model_id, frozenset(hidden_topics(model)), start, end, query
        with self._lock:
            until, json = self._replies.pop(key, (0.0, b""))
            if time.monotonic() >= until:
                started, period = time.thread_time(), Period(self._store, model, start, end)
                json = msgspec.json.encode(period.news() if query is None else period.search(query))
                cost = time.thread_time() - started
                until = time.monotonic() + min(KEEP_FACTOR * cost, MAX_KEEP_SECONDS)
            self._replies[key] = until, json
            if len(self._replies) > KEPT_REPLIES:
                del self._replies[next(iter(self._replies))]
            return json
