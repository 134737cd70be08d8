"""Articles in memory, laid out so that a reader can be scored against all of them at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.client import score
from stream_lda.client.features import (
    ARTICLES,
    MAX_TAGS,
    WORDS,
    Features,
    Hashes,
    as_stored,
    feature,
    field_values,
    hashed,
    topic_subject,
)
from stream_lda.client.mirror import Rows, grown, replaced_topics
from stream_lda.client.postings import Postings
from stream_lda.client.profile import Profile, Taste
from stream_lda.client.records import StoredArticle, StoredModel
from stream_lda.client.tallies import PANEL
from stream_lda.store.layout import FLOAT, Floats

Mask = NDArray[np.bool_]

COLUMNS = {
    "live": "?", "time": "f8", "version": "i8", "terms": "u1", "usual": "f4", "topic": "i4",
    "key": "u4", "own_key": "u4", "identity": "u4", "story": "u4",
    "reads": "f4", "shown": "f4", "clicks": "f4",
}  # fmt: skip
OFFER_COUNTERS = (1 << 20) - 3  # a prime. Features that share a counter are few
CO_READ_ARTICLES = 32


class Parts(NamedTuple):
    """The factors of one reader's scores, each with a value for every row."""

    content: score.Lifts
    tags: Floats
    chosen: Floats
    appeal: Floats
    newness: Floats
    passed_over: Floats

    def product(self) -> Floats:
        others = self.chosen * self.appeal * self.newness * self.passed_over
        scores: Floats = score.interest(self.content, self.tags) * others
        return scores


class Catalogue:
    """Articles of one model. `catalogue[name]` is one of COLUMNS. Not thread-safe."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model
        self.rows = Rows()
        self.rows_of_key: defaultdict[int, set[int]] = defaultdict(set)
        self._columns = {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}
        self._topics = np.zeros((0, model.n_topics), FLOAT)
        self._tags = np.zeros((0, MAX_TAGS), np.uint32)
        self._panels = np.zeros((0, PANEL), np.uint32)
        self._words, self._readers = Postings(), Postings()
        self._offered = np.zeros(OFFER_COUNTERS, np.int32)  # how many articles have a feature
        self._rows_with: defaultdict[int, set[int]] = defaultdict(set)  # by a field's value
        self._indexed: dict[int, tuple[NDArray[Any], set[int]]] = {}  # a row's part in those two
        self._most_tags = 0

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self.rows.ids)]

    def follow(self, model: StoredModel) -> bool:
        """Zero the topics that `model` has replaced. Returns False if a fresh copy is needed."""
        if (replaced := replaced_topics(self.model, model)) is None:
            return False
        for topic in replaced:
            older = np.flatnonzero(self["version"] < model.since_versions[topic])
            self._topics[older, topic] = 0
            self["topic"][older[self["topic"][older] == topic]] = -1
        if replaced or model.version != self.model.version:
            self._columns["usual"] = score.usual_lift(model, self._topics)
        self.model = model
        return True

    def put(self, articles: Sequence[StoredArticle], tallies: NDArray[Any]) -> None:
        """Add articles that are not here."""
        rows = [self.rows.add(article.id) for article in articles]
        size = len(self.rows.ids)
        self._columns = {name: grown(column, size) for name, column in self._columns.items()}
        self._topics, self._tags = grown(self._topics, size), grown(self._tags, size)
        self._panels = grown(self._panels, size)
        for row, article, tally in zip(rows, articles, tallies, strict=True):
            self._put(row, article)
            self.set_tally(row, tally)
        self._topics[rows] = score.topic_factors(self._topics[rows])
        self["usual"][rows] = score.usual_lift(self.model, self._topics[rows])

    def drop(self, ids: Iterable[str]) -> None:
        for name in ids:
            if (row := self.rows.drop(name)) is None:
                continue
            counters, values = self._indexed.pop(row)
            self._offered[counters] -= 1
            for value in values:
                _discard(self._rows_with, value, row)
            _discard(self.rows_of_key, int(self["key"][row]), row)
            for column in self._columns.values():
                column[row] = 0
            self._tags[row] = self._panels[row] = 0
            self._words.drop(row)
            self._readers.drop(row)

    def set_tally(self, row: int, tally: Any) -> None:
        for name in ("reads", "shown", "clicks"):
            self._columns[name][row] = tally[name]
        if tally["reads"] and (self._panels[row] != tally["panel"]).any():
            self._panels[row] = tally["panel"]
            readers = self._panels[row][self._panels[row] > 0]
            self._readers.put(
                row, readers, np.full(len(readers), max(len(readers), 1) ** -0.5, FLOAT)
            )

    def matching(self, where: Mapping[str, object]) -> Mask:
        """The articles that have, in each named field, the value or one of a list of values."""
        mask = self["live"].copy()
        for name, wanted in where.items():
            found = np.zeros_like(mask)
            for value in wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]:
                rows = self._rows_with.get(hash((name, as_stored(value))), ())
                found[np.fromiter(rows, np.intp, len(rows))] = True
            mask &= found
        return mask

    def read_by(self, profile: Profile) -> Mask:
        return _among(self["key"], profile.reads) | _among(self["own_key"], profile.reads)

    def articles_with(self, features: Hashes) -> NDArray[np.int32]:
        return self._offered.take(features % OFFER_COUNTERS)

    def word_discount(self, words: Hashes) -> Floats:
        discount: Floats = score.word_discount(self.articles_with(words), len(self.rows))
        return discount

    def parts(self, profile: Profile) -> Parts:
        taste, size = profile.taste(), len(self.rows.ids)
        tags = np.ones(size, FLOAT)
        for column in np.ascontiguousarray(self._tags[:size, : self._most_tags].T):
            counts, offered = _counts_of(taste, column), self.articles_with(column)
            tags *= score.tag_lift(counts, taste.reads, offered, len(self.rows))
        read = np.sqrt(_counts_of(taste, self["identity"]))
        rows = np.flatnonzero(read > 0)
        content = self.content(taste, self._overlaps(rows, read[rows]))
        passed_over = np.ones(size, FLOAT)
        for key in profile.shown.tolist():
            for row in self.rows_of_key.get(key, ()):
                passed_over[row] *= score.PASSED_OVER
        chosen = self._chosen(profile.choices)
        return Parts(content, tags, chosen, self.appeal(), self.newness(), passed_over)

    def content(self, taste: Taste, co_reads: Floats) -> score.Lifts:
        is_word = (taste.features >> 16 < WORDS.stop) & (taste.counts > 0)
        words, counts = taste.features[is_word], taste.counts[is_word]
        size = len(self.rows.ids)
        return score.lifts(
            self._words.dot(words, counts**score.WORD_POWER * self.word_discount(words), size),
            self._topics[:size] @ (np.sqrt(taste.topics) * score.topic_discount(self.model)),
            co_reads,
            self["usual"],
            (self["terms"] > 0).astype(FLOAT),
            score.Sizes(
                np.float32(taste.reads),
                np.float32(taste.reads_with_words),
                counts.sum(),
                taste.topics.sum(),
            ),
        )

    def overlaps(self, row: int) -> Floats:
        """How far each other article has the same readers as this one."""
        return self._overlaps(np.array([row]), np.ones(1, FLOAT))

    def co_read(self, row: int) -> tuple[Hashes, Floats]:
        """The features of the articles with the highest `overlaps`, and those overlaps."""
        overlaps = self.overlaps(row)
        rows = np.flatnonzero(overlaps > 0)
        rows = rows[np.argsort(-overlaps[rows])[:CO_READ_ARTICLES]]
        return self["identity"][rows], overlaps[rows]

    def fullness(self, row: int) -> float:
        """The article's number of terms as a share of the usual number, up to 1."""
        terms = self["terms"]
        return min(int(terms[row]) * np.count_nonzero(terms) / max(int(terms.sum()), 1), 1.0)

    def appeal(self) -> Floats:
        return score.appeal(self["reads"], self["shown"], self["clicks"], len(self.rows))

    def newness(self) -> Floats:
        newness: Floats = score.newness(self["time"].max(initial=0) - self["time"])
        return newness

    def _put(self, row: int, article: StoredArticle) -> None:
        described = Features.of(article)
        facts = {
            "live": True,
            "time": article.published_at,
            "version": article.model_version,
            "terms": len(described.words),
            "topic": described.topic,
            "key": described.key,
            "own_key": hashed(article.id),
            "identity": feature(ARTICLES, described.key),
            "story": described.story,
        }
        for name, fact in facts.items():
            self._columns[name][row] = fact
        self._topics[row] = article.vector
        self._tags[row, : len(described.tags)] = described.tags
        self._most_tags = max(self._most_tags, len(described.tags))
        self._words.put(row, described.words, score.word_factors(described.shares))
        counters = np.concatenate([described.words, described.tags]) % OFFER_COUNTERS
        values = set(map(hash, field_values(article.fields)))
        self._indexed[row] = counters, values
        self._offered[counters] += 1
        for value in values:
            self._rows_with[value].add(row)
        self.rows_of_key[described.key].add(row)

    def _overlaps(self, rows: NDArray[np.intp], weights: Floats) -> Floats:
        """The weighted sum of each article's cosines to these rows, by their panels."""
        panels = self._panels[rows]
        sizes = np.count_nonzero(panels, axis=1)
        readers, places = np.unique(panels[panels > 0], return_inverse=True)
        each = np.bincount(places, np.repeat(weights / np.sqrt(np.maximum(sizes, 1)), sizes))
        overlaps = self._readers.dot(readers, each.astype(FLOAT), len(self.rows.ids))
        overlaps[rows] = 0
        return score.beyond_chance(overlaps, self["reads"])

    def _chosen(self, choices: Hashes) -> Floats:
        if not choices.any():
            return np.ones(len(self.rows.ids), FLOAT)
        topics = [topic_subject(self.model, topic) for topic in range(self.model.n_topics)]
        followed, muted = (
            _among(self["story"] | mute, choices)
            | np.append(np.isin(np.array(topics) | mute, choices), False)[self["topic"]]
            for mute in (0, 1)
        )
        lifts: Floats = score.chosen_lift(followed, muted)
        return lifts


def _counts_of(taste: Taste, features: Hashes) -> Floats:
    slots = (features >> 16).astype(np.intp)
    counts: Floats = taste.counts.take(slots) * (taste.features.take(slots) == features)
    return counts


def _among(hashes: Hashes, few: Hashes) -> Mask:
    """`np.isin`, but the high bits rule out most of the hashes first."""
    possible = np.zeros(1 << 16, bool)
    possible[few >> 16] = True
    mask = possible.take(hashes >> 16)
    rows, wanted = np.flatnonzero(mask), set(few.tolist())
    mask[rows] = [one in wanted for one in hashes[rows].tolist()]
    return mask


def _discard(index: dict[int, set[int]], key: int, row: int) -> None:
    index[key].discard(row)
    if not index[key]:
        del index[key]
