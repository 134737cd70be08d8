"""A deployment in miniature, whose model has whatever vectors a test gives it."""

import time
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import msgspec
import numpy as np
import redis

from stream_lda.articles.article import Article
from stream_lda.client import TopicStore
from stream_lda.model import Topic
from stream_lda.model.terms import MAX_TERMS, WEIGHT_STEPS, Terms
from stream_lda.settings import RedisSettings
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.publisher import Publisher
from stream_lda.store.registry import Registry
from stream_lda.store.scored import ArticleSummary, ScoredBatch, Span
from stream_lda.text.hashing import word_keys

N_TOPICS = 8


@dataclass
class PlainModel:
    """What the store reads of a TopicModel."""

    model_id: str = "model-a"
    version: int = 1
    n_topics: int = N_TOPICS
    articles_learned: int = 100
    since_versions: list = field(default_factory=lambda: [0] * N_TOPICS)
    padding: bytes = b""

    @property
    def mean_vector(self):
        weights = np.arange(self.n_topics, 0, -1) + 8.0
        return weights / weights.sum()

    def topics(self, n_words):
        return [
            Topic(k, f"topic {k}", [f"w{k}"], [1.0], share, 0, None, False, False)
            for k, share in enumerate(self.mean_vector)
        ]

    def to_bytes(self):
        return f"{self.model_id} {self.version}".encode() + self.padding


def mix(*topics):
    """A vector that is nearly all `topics`, the first a little ahead."""
    vector = np.full(N_TOPICS, 0.005, np.float32)
    vector[list(topics)] = np.linspace(1, 0.8, len(topics))
    return vector / vector.sum()


def print_of(story, changed=0):
    """A story's fingerprint, with `changed` of the 128 signature values and one band altered."""
    random = np.random.default_rng(story)
    signature = random.integers(0, 256, 128, np.uint8)
    bands = random.integers(1, 2**63, 12, np.uint64)
    signature[:changed] += 1
    bands[0] += np.uint64(changed)
    return signature, bands


NO_PRINT = np.zeros(128, np.uint8), np.zeros(12, np.uint64)


class Site:
    def __init__(self, url, **settings):
        self.url = url
        self.settings = RedisSettings(url=url, **settings)
        self.db = Database.from_settings(self.settings)
        self.model = PlainModel()
        self.lease = Lease(self.db, seconds=600)
        self.registry = Registry(self.db)
        self.publisher = self.new_publisher()
        self.store = TopicStore(self.db)
        self._offsets = Counter()
        self._clock = 1_800_000_000_000

    def new_publisher(self, **settings):
        return Publisher(self.db, self.settings.model_copy(update=settings), "articles")

    def commit(self):
        assert self.lease.acquire()
        return self.registry.commit(self.model, self.lease, self.registry.head())

    def replace_topic(self, topic):
        self.model.version += 1
        self.model.since_versions[topic] = self.model.version
        self.commit()

    def record(
        self, id, *topics, partition=0, at=None, age=0, words=50, print=NO_PRINT, terms=None,
        keywords=(), **article,
    ):  # fmt: skip
        """The next record of a partition. With no topics it is a retraction.

        `terms` is a text whose words weigh the same. By default the article shares no word.
        """
        self._clock += 1
        self._offsets[partition] += 1
        article = {"title": f"About {topics}", "published_at": time.time() - age} | article
        return SimpleNamespace(
            article=Article(id, retracted=not topics, **article),
            vector=mix(*topics or [0]),
            words=words,
            print=print,
            keywords=list(keywords),
            terms=[id] if terms is None else terms.split(),
            place=(partition, self._offsets[partition] - 1, at or self._clock),
        )

    def send(self, id, *topics, **details):
        record = self.record(id, *topics, **details)
        self.publish(record)
        return record

    def publish(self, *records, **options):
        return self.publisher.publish(self.model, batch(records, **options))

    def rescore(self, *records, from_file=False):
        return self.publisher.rescore(self.model, batch(records, from_file=from_file))

    def stored(self, id):
        return {k.decode(): v for k, v in self.db.call("HGETALL", self.db.keys.article(id)).items()}

    def listed(self, topic):
        ids = self.db.call("ZRANGE", self.db.keys.topic_articles(topic), 0, -1)
        return [id.decode() for id in ids]

    def raw_events(self):
        entries = self.db.call("XRANGE", self.db.keys.events, "-", "+")
        return [{k.decode(): v.decode() for k, v in fields.items()} for _, fields in entries]

    def events(self):
        return [(event["type"], event["id"]) for event in self.raw_events()]

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushdb()


def terms_from(articles):
    shape = len(articles), MAX_TERMS
    terms = Terms(np.zeros(shape, np.uint32), np.zeros(shape, np.uint16))
    for row, words in enumerate(articles):
        terms.hashes[row, : len(words)] = word_keys(words)
        terms.weights[row, : len(words)] = WEIGHT_STEPS / max(len(words), 1) ** 0.5
    return terms


def batch(records, spans=None, from_file=False):
    scores = SimpleNamespace(
        vectors=np.array([record.vector for record in records]),
        words=np.array([record.words for record in records]),
        coverage=np.full(len(records), 0.9, np.float32),
        keywords_json=[msgspec.json.encode(record.keywords).decode() for record in records],
        is_text=np.array([record.article.tokens is None for record in records]),
        terms=terms_from([record.terms for record in records]),
    )
    return ScoredBatch(
        [ArticleSummary.of(record.article) for record in records],
        scores,
        tuple(np.array([record.print[part] for record in records]) for part in (0, 1)),
        None if from_file else [record.place for record in records],
        {partition: Span(*span) for partition, span in (spans or {}).items()},
    )
