"""Readers in memory, laid out so that an article can be scored against all of them at once."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.client import score
from stream_lda.client.catalogue import Catalogue
from stream_lda.client.features import (
    SLOTS,
    STORIES,
    WORDS,
    Features,
    Hashes,
    feature,
    topic_subject,
)
from stream_lda.client.mirror import Rows, grown, replaced_topics
from stream_lda.client.postings import Postings
from stream_lda.client.records import StoredArticle, StoredModel
from stream_lda.store.layout import FLOAT, Floats

BLOCK = 10_000  # readers whose values of one slot lie side by side
CHUNK = 16  # blocks that are scored at once, which halves the time for a million readers
THREADS = 2
COLUMNS = {
    "live": "?", "time": "f8", "version": "i8", "word_unit": "f4", "unit": "f4",
    "bar": "f4", "bar_time": "f8",
    "reads": "f4", "reads_with_words": "f4", "words": "f4", "topics": "f4",
}  # fmt: skip
MUTED = -4.0  # outweighs following both an article's story and its topic


class Query(NamedTuple):
    """An article, with what the catalogue knows of it."""

    model: StoredModel
    article: StoredArticle
    features: Features
    topics: Floats
    words: Floats
    fullness: float
    articles_with_tags: NDArray[np.int32]
    articles: int
    co_read: tuple[Hashes, Floats]
    for_all: float  # the factors that are the same for every reader

    @classmethod
    def of(cls, article: StoredArticle, catalogue: Catalogue) -> Query:
        described, row = Features.of(article), catalogue.rows.of[article.id]
        return cls(
            catalogue.model,
            article,
            described,
            score.topic_factors(article.vector),
            score.word_factors(described.shares) * catalogue.word_discount(described.words),
            catalogue.fullness(row),
            catalogue.articles_with(described.tags),
            len(catalogue.rows),
            catalogue.co_read(row),
            float(catalogue.appeal()[row] * catalogue.newness()[row]),
        )


class ReaderTable:
    """Profiles of one model. `table[name]` is one of COLUMNS. Not thread-safe.

    The root of each count takes a byte, as a multiple of the reader's `word_unit` or
    `unit`. An article is scored by looking only at the slots and topics that it has.
    """

    def __init__(self, model: StoredModel, half_life: float) -> None:
        self.model = model
        self.rows = Rows()
        self._half_life = half_life
        self._columns = {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}
        self._fingerprints = np.zeros((0, SLOTS, BLOCK), np.uint16)
        self._roots = np.zeros((0, SLOTS + model.n_topics, BLOCK), np.uint8)  # topics come last
        self._choices = Postings()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self.rows.ids)]

    def follow(self, model: StoredModel) -> bool:
        """Zero the topics that `model` has replaced. Returns False if a fresh copy is needed."""
        if (replaced := replaced_topics(self.model, model)) is None:
            return False
        for topic in replaced:
            older = np.flatnonzero(self["version"] < model.since_versions[topic])
            places = older // BLOCK, SLOTS + topic, older % BLOCK
            lost = (self._roots[places] * self["unit"][older]) ** 2
            self["topics"][older] = np.maximum(self["topics"][older] - lost, 0)
            self._roots[places] = 0
        self.model = model
        return True

    def put(self, readers: Sequence[str], topics: NDArray[Any], tastes: NDArray[Any]) -> None:
        """Add or overwrite readers, given as arrays of `topics_type` and `TASTE`."""
        rows = np.array([self.rows.add(reader) for reader in readers], np.intp)
        self._make_room()
        since = np.where(tastes["format"], tastes["time"] - topics["time"], 0)
        faded = np.exp2(np.minimum(since / self._half_life, 0)).astype(FLOAT)
        current = topics["counts"] * (self.model.since_versions <= topics["version"][:, None])
        counts = np.hstack([tastes["counts"].astype(FLOAT) * faded[:, None], current])
        facts = {
            "live": True,
            "time": topics["time"],
            "version": topics["version"],
            "reads": tastes["reads"] * faded,
            "reads_with_words": tastes["reads_with_words"] * faded,
            "words": counts[:, WORDS].sum(1),
            "topics": current.sum(1),
        }
        roots = np.sqrt(counts)
        roots[:, WORDS] = counts[:, WORDS] ** score.WORD_POWER
        for name, part in ("word_unit", roots[:, WORDS]), ("unit", roots[:, WORDS.stop :]):
            facts[name] = unit = part.max(1) / 255 + np.float32(1e-12)
            part /= unit[:, None]
        for name, fact in facts.items():
            self._columns[name][rows] = fact
        self._roots[rows // BLOCK, :, rows % BLOCK] = np.rint(roots).astype(np.uint8)
        self._fingerprints[rows // BLOCK, :, rows % BLOCK] = tastes["fingerprints"]
        self._choices.drop(rows)
        for index in np.flatnonzero(tastes["choices"][:, -1]):
            choices = np.trim_zeros(tastes["choices"][index]).astype(np.uint32)
            signs = np.where(choices & 1, MUTED, 1).astype(FLOAT)
            self._choices.put(rows[index], choices >> 1, signs)

    def drop(self, readers: Iterable[str]) -> None:
        for reader in readers:
            if (row := self.rows.drop(reader)) is not None:
                for column in self._columns.values():
                    column[row] = 0

    def interest(self, query: Query, now: float) -> Floats:
        """Each reader's interest in the article; 0 if they have muted it or are gone."""
        return np.concatenate([np.zeros(0, FLOAT), *self.interest_in_chunks(query, now, False)])

    def interest_in_chunks(self, query: Query, now: float, for_push: bool) -> Generator[Floats]:
        """The same in consecutive chunks. Threads work ahead while the caller uses each one.

        Until the last chunk, the caller may change only the rows that it has been given.
        """
        described, size = query.features, len(self.rows.ids)
        subjects = [described.story]
        if described.topic >= 0:
            subjects.append(topic_subject(self.model, described.topic))
        keys = np.array([subject >> 1 for subject in subjects], np.uint32)
        choices = self._choices.dot(keys, np.ones(len(keys), FLOAT), size)

        def chunk(first: int) -> Floats:
            rows = slice(first, min(first + CHUNK * BLOCK, len(self._roots) * BLOCK))
            interest, chosen = self._interest(query, now, for_push, rows), choices[rows]
            choosers = np.flatnonzero(chosen != 0)
            interest[choosers] *= score.chosen_lift(chosen[choosers] > 0, chosen[choosers] < 0)
            return interest[: len(chosen)]

        if len(firsts := range(0, size, CHUNK * BLOCK)) <= 1:
            yield from map(chunk, firsts)
        else:
            with ThreadPoolExecutor(THREADS) as pool:
                yield from pool.map(chunk, firsts)

    def _interest(self, query: Query, now: float, for_push: bool, rows: slice) -> Floats:
        described, blocks = query.features, slice(rows.start // BLOCK, rows.stop // BLOCK)
        own = {name: column[rows] for name, column in self._columns.items()}
        dot = partial(_dot, self._fingerprints[blocks], self._roots[blocks])
        halvings = np.minimum((own["time"] - now).astype(FLOAT), 0) / np.float32(self._half_life)
        faded = np.exp2(halvings)
        unit = own["unit"] * np.sqrt(faded)
        word_unit = own["word_unit"] * np.exp2(score.WORD_POWER * halvings)
        sizes = score.Sizes(*(own[name] * faded for name in score.Sizes._fields))
        held = np.flatnonzero(query.topics)
        weights = (query.topics * score.topic_discount(self.model))[held]
        # A short text matches by chance more easily. Without this, pushes' precision is .01 lower.
        words = query.words * np.float32(query.fullness if for_push else 1)
        content = score.lifts(
            dot(described.words, words) * word_unit,
            (weights @ self._roots[blocks, SLOTS + held].astype(FLOAT)).ravel() * unit,
            dot(*query.co_read) * unit,
            score.usual_lift(self.model, query.topics),
            len(described.words) > 0,
            sizes,
        )

        def counts(wanted: Any) -> Any:
            slot, fingerprint = divmod(int(wanted), 1 << 16)
            roots = self._roots[blocks, slot] * (self._fingerprints[blocks, slot] == fingerprint)
            return (roots.ravel() * unit) ** 2

        tags = own["live"].astype(FLOAT)
        for tag, offered in zip(described.tags, query.articles_with_tags, strict=True):
            tags *= score.tag_lift(counts(tag), sizes.reads, offered, query.articles)
        interest: Floats = score.interest(content, tags)
        if for_push:
            interest *= score.story_lift(counts(feature(STORIES, described.story)))
        return interest

    def _make_room(self) -> None:
        if (blocks := -(-len(self.rows.ids) // BLOCK)) > len(self._roots):
            for table in (self._roots, self._fingerprints):  # in place: a copy would double memory
                table.resize((blocks, *table.shape[1:]), refcheck=False)
            for name, column in self._columns.items():
                self._columns[name] = grown(column, blocks * BLOCK)


def _dot(
    fingerprints: NDArray[np.uint16], roots: NDArray[np.uint8], features: Hashes, weights: Floats
) -> Floats:
    sums = np.zeros(len(roots) * BLOCK, FLOAT)
    for wanted, weight in zip(features.tolist(), weights, strict=True):
        slot, fingerprint = divmod(wanted, 1 << 16)
        matches = (fingerprints[:, slot] == fingerprint).ravel()
        if np.count_nonzero(matches) > len(sums) // 32:
            sums += weight * (roots[:, slot].ravel() * matches)
        else:
            rows = np.flatnonzero(matches)
            sums[rows] += weight * roots[rows // BLOCK, slot, rows % BLOCK]
    return sums
