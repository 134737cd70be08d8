"""The names of the Redis keys, and how values are encoded. docs/redis.md is the reference.

A user's id is only ever the end of a key, so no id can name another key. The scripts name the
keys that only they touch, in lua/common.lua.
"""

import re
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stream_lda.errors import SettingsError
from stream_lda.store.errors import WrongPrefix

FORMAT = 1
FLOAT = np.dtype("<f4")
TOP_TOPICS = 5
CALL_BYTES = 256 * 1024  # the payload that one call aims for, so that Redis stays responsive

Floats: TypeAlias = NDArray[np.float32]

# Every other field of an article's hash was passed through from the feed.
ARTICLE_FIELDS = frozenset({
    "vector", "top", "model_id", "model_version", "words", "coverage", "published_at", "title",
    "duplicate_of", "fingerprint",
})  # fmt: skip


class Keys:
    def __init__(self, prefix: str, cluster: bool = False) -> None:
        if not re.fullmatch(r"[\w.:-]+|[\w.:-]*\{[\w.:-]+\}[\w.:-]*", prefix):
            raise SettingsError(
                f"the Redis prefix {prefix!r} may hold only letters, digits, '_', '.', ':', '-' "
                "and one {hash tag}"
            )
        # One hash slot for all keys, so that a script may touch any of them.
        self.prefix = f"{{{prefix}}}" if cluster and "{" not in prefix else prefix
        self.model = f"{self.prefix}:model"
        self.topics = f"{self.prefix}:topics"
        self.names = f"{self.prefix}:names"
        self.events = f"{self.prefix}:events"
        self.articles = f"{self.prefix}:articles"
        self.recent = f"{self.prefix}:recent"
        self.takedowns = f"{self.prefix}:takedowns"
        self.readers = f"{self.prefix}:readers"
        self.activity = f"{self.prefix}:activity"
        self.lease = f"{self.prefix}:lease"

    def article(self, article_id: str) -> str:
        return f"{self.prefix}:article:{article_id}"

    def topic_articles(self, topic: int) -> str:
        return f"{self.prefix}:topic:{topic:d}:articles"

    def reader(self, reader: str) -> str:
        return f"{self.prefix}:reader:{reader}"

    def snapshot(self, name: str) -> str:
        return f"{self.prefix}:snapshot:{name}"

    def progress(self, source: str) -> str:
        return f"{self.prefix}:progress:{source}"


def check_format(stored: bytes | None, prefix: str) -> None:
    """Refuse a prefix whose `format` field is another version's."""
    if stored is not None and stored != b"%d" % FORMAT:
        raise WrongPrefix(
            f"the Redis prefix {prefix!r} is in format {stored[:20].decode(errors='replace')!r}, "
            f"and this release reads format {FORMAT}. Upgrade, or choose another redis.prefix."
        )


def top_topics(vectors: Floats) -> list[list[tuple[int, float]]]:
    """Each row's heaviest (topic, weight) pairs, heaviest first."""
    rest = np.array(vectors, FLOAT)
    rows = np.arange(len(rest))
    top = np.empty((len(rest), min(TOP_TOPICS, rest.shape[1])), [("topic", "i8"), ("weight", "f8")])
    topics, weights = top["topic"], top["weight"]
    for place in range(top.shape[1]):  # a few argmax passes beat a partial sort of every row
        topics[:, place] = best = rest.argmax(1)
        weights[:, place] = rest[rows, best]
        rest[rows, best] = -1
    weights.round(4, out=weights)
    pairs: list[list[tuple[int, float]]] = top.tolist()
    return pairs
