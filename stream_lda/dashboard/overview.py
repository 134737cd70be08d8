"""Everything the page shows about one version of a model, as plain data."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from stream_lda.dashboard.articles import hidden_topics, spread
from stream_lda.dashboard.topic_map import TopicMap
from stream_lda.dashboard.trends import Shares, rounded, timelines

if TYPE_CHECKING:
    from stream_lda.model import TopicModel

N_WORDS = 20
CONVERGENCE_POINTS = 120
COOLDOWN_FACTOR = 200  # after a build, wait this many times its CPU time: half a percent of a core
MAX_COOLDOWN_SECONDS = 120


def describe(model: TopicModel, topic_map: TopicMap, rows: Shares | None = None) -> dict[str, Any]:
    """Return the data of `/api/model`.

    The timelines are drawn from `rows` if given, and otherwise from the model's own history.
    """
    topics = model.topics(N_WORDS)
    neighbours = topic_map.update(topics, model.history.correlation)
    hidden = hidden_topics(model)
    blank = {"name": "", "words": [], "weights": []}
    topics = [topic._replace(**blank) if topic.id in hidden else topic for topic in topics]  # type: ignore[arg-type]
    return {
        "model_id": model.model_id,
        "version": model.version,
        "articles_learned": model.articles_learned,
        "vocabulary_size": model.vocabulary_size,
        "topics": [
            {
                "id": topic.id,
                "name": topic.name,
                "named": topic.named,
                "seeded": topic.seeded,
                "hidden": topic.id in hidden,
                "filler": topic.filler,
                "twin": topic.twin,
                "words": topic.words,
                "weights": rounded(topic.weights, 5),
                "share": rounded(topic.share, 5),
                "since_version": topic.since_version,
                "since_time": topic.since_time,
                **near,
            }
            for topic, near in zip(topics, neighbours, strict=True)
        ],
        "timelines": timelines(rows or learned_shares(model)),
        "convergence": {
            name: rounded(spread(values.tolist(), CONVERGENCE_POINTS), 6)
            for name, values in model.history.convergence.items()
        },
    }


def learned_shares(model: TopicModel) -> Shares:
    """Return the model's history of shares, less the rows zeroed when all topics were restarted."""
    rows = Shares(**model.history.shares)
    return Shares(*(column[rows.shares.any(axis=1)] for column in rows))


class Overview(NamedTuple):
    model_id: str
    version: int
    json: bytes


class OverviewCache:
    """Builds one overview for all viewers, with a cooldown that limits the CPU time it takes."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._map = TopicMap()
        self._last: Overview | None = None
        self._cooldown_ends = 0.0

    def get(self, model: TopicModel) -> Overview:
        """Return the model's overview. During a cooldown, it may be of an earlier version."""
        with self._lock:
            if not self._last or self._last.model_id != model.model_id:
                self._map = TopicMap()
            elif self._last.version == model.version or self._clock() < self._cooldown_ends:
                return self._last
            started = time.thread_time()
            json = msgspec.json.encode(describe(model, self._map))
            self._last = Overview(model.model_id, model.version, json)
            cost = time.thread_time() - started
            self._cooldown_ends = self._clock() + min(COOLDOWN_FACTOR * cost, MAX_COOLDOWN_SECONDS)
            return self._last
