"""The names of the Redis keys, and how values are encoded. docs/redis.md is the reference.

A user's id is only ever the end of a key, so no id can name another key. The scripts name the
keys that only they touch, in lua/common.lua.
"""

import base64
import functools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.errors import SettingsError
from stream_lda.store.errors import WrongPrefix

FORMAT = 1
FLOAT = np.dtype("<f4")
TERM = np.dtype([("hash", "<u4"), ("weight", "<u2")])  # a weight of 65,535 is 1
TOP_TOPICS = 5
WEIGHT_STEPS = 10_000  # a weight in `top` has four decimals
CALL_ARTICLES = 128
CALL_BYTES = 256 * 1024  # the payload that one call aims for, so that Redis stays responsive

type Floats = NDArray[np.float32]


class StoredTerms(NamedTuple):
    """An article's words of highest TF-IDF weight, as a sparse vector of length 1."""

    hashes: NDArray[np.uint32]
    weights: Floats


class Keys:
    def __init__(self, prefix: str) -> None:
        if not re.fullmatch(r"[\w.:-]+|[\w.:-]*\{[\w.:-]+\}[\w.:-]*", prefix):
            raise SettingsError(
                f"the Redis prefix {prefix!r} may hold only letters, digits, '_', '.', ':', '-' "
                "and one {hash tag}"
            )
        self.prefix = prefix
        self.model = f"{self.prefix}:model"
        self.topics = f"{self.prefix}:topics"
        self.names = f"{self.prefix}:names"
        self.events = f"{self.prefix}:events"
        self.articles = f"{self.prefix}:articles"
        self.recent = f"{self.prefix}:recent"
        self.rising_stories = f"{self.prefix}:stories:rising"
        self.takedowns = f"{self.prefix}:takedowns"
        self.readers = f"{self.prefix}:readers"
        self.tallies = f"{self.prefix}:tallies"
        self.reads_progress = f"{self.prefix}:reads:progress"
        self.reads_waiting = f"{self.prefix}:reads:waiting"
        self.activity = f"{self.prefix}:activity"
        self.lease = f"{self.prefix}:lease"
        self.source = f"{self.prefix}:source"

    def article(self, article_id: str) -> str:
        return f"{self.prefix}:article:{article_id}"

    def topic_articles(self, topic: int) -> str:
        return f"{self.prefix}:topic:{topic:d}:articles"

    def story(self, story_id: str) -> str:
        return f"{self.prefix}:story:{story_id}"

    def reader(self, reader: str) -> str:
        return f"{self.prefix}:reader:{reader}"

    def taste(self, reader: str) -> str:
        return f"{self.prefix}:taste:{reader}"

    def tally(self, article_key: int) -> str:
        return f"{self.prefix}:tally:{article_key:d}"

    def offered(self, article_id: str) -> str:
        return f"{self.prefix}:offered:{article_id}"

    def push_log(self, name: str) -> str:
        return f"{self.prefix}:push_log:{name}"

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


def pack_terms(hashes: NDArray[Any], weights: NDArray[Any]) -> list[str]:
    """Each row as base64, without the weights of 0 at its end. A term takes eight characters."""
    terms = np.empty(hashes.shape, TERM)
    terms["hash"], terms["weight"] = hashes, weights
    text, width = base64.b64encode(terms.tobytes()).decode(), 8 * hashes.shape[1]
    lengths = 8 * np.count_nonzero(weights, axis=1)
    return [text[row * width : row * width + n] for row, n in enumerate(lengths.tolist())]


def unpack_terms(packed: bytes) -> StoredTerms:
    terms = np.frombuffer(base64.b64decode(packed), TERM)
    return StoredTerms(terms["hash"].copy(), terms["weight"] / np.float32(65_535))


def unpack_term_rows(packed: Iterable[bytes], width: int) -> NDArray[Any]:
    """The terms of many articles, as rows of TERM that are padded with zeros."""
    text = b"".join([terms.ljust(8 * width, b"A") for terms in packed])
    return np.frombuffer(base64.b64decode(text), TERM).reshape(-1, width)


def top_topics(vectors: Floats) -> list[list[tuple[int, float]]]:
    """Each row's heaviest (topic, weight) pairs, heaviest first."""
    topics, weights = _heaviest(vectors)
    rows = zip(topics.tolist(), (weights / WEIGHT_STEPS).tolist(), strict=True)
    return [list(zip(*row, strict=True)) for row in rows]


def top_json(vectors: Floats) -> list[str]:
    """`top_topics` as JSON, pieced together from tables so that no number becomes an object."""
    topics, weights = _heaviest(vectors)
    pair = np.empty(
        topics.shape, [("open", "S1"), ("topic", "S6"), ("weight", "S7"), ("end", "S2")]
    )
    pair["open"], pair["end"] = b"", b","
    pair["topic"] = _topic_texts(vectors.shape[1])[topics]
    pair["weight"] = _weight_texts()[weights]
    pair["open"][:, 0], pair["end"][:, -1] = b"[", b"]\n"
    return pair.tobytes().translate(None, b"\0").decode().splitlines()


@functools.cache
def _topic_texts(n_topics: int) -> NDArray[np.bytes_]:
    return np.array([f"[{topic}," for topic in range(n_topics)], "S6")


@functools.cache
def _weight_texts() -> NDArray[np.bytes_]:
    return np.array([f"{step / WEIGHT_STEPS}]" for step in range(WEIGHT_STEPS + 1)], "S7")


def _heaviest(vectors: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The top topics of each row, and their weights in WEIGHT_STEPS."""
    rest = np.array(vectors, FLOAT)
    rows = np.arange(len(rest))
    topics = np.empty((len(rest), min(TOP_TOPICS, rest.shape[1])), np.intp)
    for place in range(topics.shape[1]):  # a few argmax passes beat a partial sort of every row
        topics[:, place] = best = rest.argmax(1)
        rest[rows, best] = -1
    return topics, (vectors[rows[:, None], topics] * WEIGHT_STEPS + 0.5).astype(np.intp)
