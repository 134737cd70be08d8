"""An article as a reader's profile knows it: hashed words, tags, story and identity.

A profile counts features in a table of `SLOTS` slots, of which each kind has a range. A feature is
a 32-bit number: its slot in the high half, and in the low half a fingerprint that tells it from
the others of that slot. Profiles in Redis depend on all of this.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from stream_lda.client.records import StoredArticle, StoredModel
from stream_lda.store.layout import Floats

type Hashes = NDArray[np.uint32]

SLOTS = 512
WORDS, FIELDS, STORIES, ARTICLES = slice(0, 352), slice(352, 416), slice(416, 448), slice(448, 512)
MAX_TAGS = 8
MAX_TAG_LENGTH = 64  # a longer value is a summary or the like, which no other article shares


def hashed(text: str) -> int:
    """Never 0, which stands for none."""
    return xxh32_intdigest(text.encode(errors="surrogatepass")) or 1


def feature(kind: slice, hashes: Any) -> Any:
    """The feature of each hash, or of one."""
    return (kind.start + (hashes >> 16) % (kind.stop - kind.start)) << 16 | hashes & 0xFFFF


def story_subject(story: str) -> int:
    """What a reader follows or mutes. The low two bits are left for `Profile.choose`."""
    return hashed(story) & ~3


def topic_subject(model: StoredModel, topic: int) -> int:
    """A topic that is replaced becomes another subject, so choices do not pass to its heir."""
    return hashed(f"{topic} {model.since_versions[topic]}") & ~3 | 2


def subject(model: StoredModel, story: str | None, topic: int | None) -> int:
    if story and topic is None:
        return story_subject(str(story))
    if story is not None or topic is None:
        raise ValueError("give either a story or a topic")
    if not (isinstance(topic, int | np.integer) and 0 <= topic < model.n_topics):
        raise ValueError(f"there is no topic {topic!r}: they run from 0 to {model.n_topics - 1}")
    return topic_subject(model, topic)


def field_values(fields: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each pass-through field's name and value, or one pair for each item of a list."""
    for name, value in fields.items():
        items = [value]
        if value.startswith("["):
            with contextlib.suppress(ValueError, RecursionError):
                items = json.loads(value)
        for item in items:
            yield name, as_stored(item)


def as_stored(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class Features(NamedTuple):
    key: int
    """The hash of its original's id, which near-duplicates share."""
    story: int
    """Its story as a subject. An article that has none is a story of its own."""
    topic: int
    """Its main topic, or -1 if that has been replaced."""
    words: Hashes
    shares: Floats
    """How a read is split among the words. They sum to 1."""
    tags: Hashes
    """The short values of its pass-through fields."""

    @classmethod
    def of(cls, article: StoredArticle) -> Self:
        story = story_subject(article.story or article.original)
        fields = {
            feature(FIELDS, hashed(f"{name}={value}")): None
            for name, value in sorted(field_values(article.fields))
            if len(value) <= MAX_TAG_LENGTH and "://" not in value
        }
        tags = np.array(list(fields)[:MAX_TAGS], np.uint32)
        topic = int(article.vector.argmax())
        if article.vector[topic] <= 1 - article.vector.sum():
            topic = -1
        words, shares = feature(WORDS, article.terms.hashes), article.terms.weights**2
        return cls(hashed(article.original), story, topic, words, shares, tags)

    def counts(self) -> tuple[Hashes, Floats]:
        """The features that a read counts, and by how much."""
        own = feature(STORIES, self.story), feature(ARTICLES, self.key)
        others = np.append(self.tags, np.array(own, np.uint32))
        ones = np.ones(len(others), np.float32)
        return np.concatenate([self.words, others]), np.concatenate([self.shares, ones])
