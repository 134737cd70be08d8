"""The model, topics and articles as Redis holds them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from stream_lda.store.connection import Database
from stream_lda.store.errors import ModelMismatch
from stream_lda.store.layout import (
    CALL_BYTES,
    FLOAT,
    Floats,
    StoredTerms,
    check_format,
    unpack_terms,
)

Fields = dict[bytes, bytes]


@dataclass(frozen=True, eq=False)
class StoredModel:
    model_id: str
    version: int
    n_topics: int
    articles_learned: int
    mean_vector: Floats
    since_versions: NDArray[np.int64]
    """The version from which each topic has had its present meaning."""

    def current(self, vector: Floats, version: int) -> Floats:
        """A copy of a vector written at `version`, with zeros for the topics replaced since."""
        return np.where(self.since_versions > version, np.float32(0), vector)

    def check(self, what: str, model_id: bytes) -> None:
        if model_id != self.model_id.encode():
            raise ModelMismatch(
                f"{what} comes from model {model_id.decode(errors='replace')!r}, but the prefix "
                f"holds model {self.model_id!r}, and their vectors do not compare. Give each model "
                "its own prefix."
            )


@dataclass(frozen=True)
class StoredTopic:
    id: int
    name: str
    words: list[str]
    weights: list[float]
    share: float
    since_version: int
    phrases: Sequence[str] = ()
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class StoredArticle:
    id: str
    title: str
    published_at: float
    vector: Floats
    top: list[tuple[int, float]]
    words: int
    coverage: float
    model_id: str
    model_version: int
    duplicate_of: str | None
    fields: dict[str, str]
    """Passed through from the feed."""
    story: str | None
    """The id of its story. Like `keywords` and `terms`, it is missing if version 0.1 stored it."""
    keywords: list[tuple[str, float]]
    terms: StoredTerms

    @property
    def original(self) -> str:
        """The id that an article shares with its near-duplicates."""
        return self.duplicate_of or self.id


def read_model(db: Database) -> StoredModel | None:
    """The shared model's description, or None until a learner has shared one."""
    stored_format, model_id, version, learned, mean, since = db.call(
        "HMGET", db.keys.model,
        "format", "model_id", "version", "articles_learned", "mean_vector", "since_versions",
    )  # fmt: skip
    check_format(stored_format, db.keys.prefix)
    if not (model_id and mean and since):
        return None
    mean_vector = np.frombuffer(mean, FLOAT)
    since_versions = np.array(json.loads(since), np.int64)
    return StoredModel(
        model_id.decode(), int(version), len(mean_vector), int(learned), mean_vector, since_versions
    )


def read_topics(db: Database) -> list[StoredTopic]:
    topics = map(json.loads, db.call("HVALS", db.keys.topics))
    known = StoredTopic.__annotations__
    stored = (StoredTopic(**{name: t[name] for name in known if name in t}) for t in topics)
    return sorted(stored, key=lambda topic: topic.id)


def read_hashes(db: Database, ids: Sequence[str], n_topics: int) -> Iterator[Fields | None]:
    """Each article's hash, or None if it is missing or has no known words."""
    step = max(1, CALL_BYTES // (1024 + FLOAT.itemsize * n_topics))
    for some in batched(ids, step):
        for flat in db.run("get_articles", *some):
            stored = dict(zip(flat[::2], flat[1::2], strict=True))
            yield stored if stored.get(b"words", b"0") != b"0" else None


def parse_top(top: bytes, version: int, model: StoredModel | None) -> list[tuple[int, float]]:
    """A stored `top`, without the topics replaced since `version`."""
    return [(k, w) for k, w in json.loads(top) if not model or model.since_versions[k] <= version]


def parse_article(article_id: str, stored: Fields, model: StoredModel | None) -> StoredArticle:
    """Decode an article's hash, and check it against `model`, which is None after a flush."""
    version = int(stored[b"model_version"])
    vector = np.frombuffer(stored[b"vector"], FLOAT)
    if model:
        model.check(f"the article {article_id!r}", stored[b"model_id"])
    text = {name.decode(): value.decode() for name, value in stored.items() if name != b"vector"}
    for name in ("top", "model_version", "fingerprint"):
        text.pop(name, None)
    # Version 0.1 wrote no terms, and let a feed pass fields named `story` and `keywords` through.
    added = text if "packed_terms" in text else {}
    return StoredArticle(
        id=article_id,
        title=text.pop("title"),
        published_at=float(text.pop("published_at")),
        vector=model.current(vector, version) if model else vector.copy(),
        top=parse_top(stored[b"top"], version, model),
        words=int(text.pop("words")),
        coverage=float(text.pop("coverage")),
        model_id=text.pop("model_id"),
        model_version=version,
        duplicate_of=text.pop("duplicate_of", None),
        story=added.pop("story", None),
        keywords=[(phrase, weight) for phrase, weight in json.loads(added.pop("keywords", "[]"))],
        terms=unpack_terms(added.pop("packed_terms", "").encode()),
        fields=text,  # what is left was passed through from the feed
    )
