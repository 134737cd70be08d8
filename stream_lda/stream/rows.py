"""Articles as the learner keeps them: their words, and what decides their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.store.scored import ArticleSummary
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.footprint import SPELLING_BYTES, alone
from stream_lda.stream.records import RecordRange
from stream_lda.text import Bags
from stream_lda.text.bags import offsets

ROW_BYTES = 300  # besides its id and its words


class Note(NamedTuple):
    """Marks a row that is not to be learned now. It is kept for what it says of an embargo."""

    held_until: float | None  # None for a retraction, or an article that is never learned
    record_key: str | None  # as in ArticleSummary
    retracted: bool


@dataclass(frozen=True)
class Rows:
    """Articles for the learner. A row that has a note has no words.

    `places` is (n, 3): partition, offset and the record's time. A row's weight is the bytes that
    it would take with each word spelled out, which depends on nothing but the record.
    """

    ids: list[str]
    times: list[float | None]
    notes: list[Note | None]
    places: NDArray[np.int64]
    epochs: NDArray[np.int64]  # the leader epoch in which each row was read
    weights: NDArray[np.int64]
    bags: Bags

    def __len__(self) -> int:
        return len(self.ids)

    @staticmethod
    def of(records: RecordRange, learnable: Callable[[ArticleSummary], bool]) -> Rows:
        articles, bags = records.articles, records.bags
        notes: list[Note | None] = []
        for article, n_words in zip(articles, np.diff(bags.indptr).tolist(), strict=True):
            if not (n_words and learnable(article)):
                notes.append(Note(None, article.record_key, article.retracted))
            elif article.held_until is not None:
                notes.append(Note(article.held_until, article.record_key, False))
            else:
                notes.append(None)
        if any(notes):
            bags = _emptied(bags, np.array([note is not None for note in notes]))
        ids, times = [a.id for a in articles], [a.published_at for a in articles]
        weights = ROW_BYTES + np.array(list(map(len, ids)), np.int64) + _word_weights(bags)
        places = np.array(records.places, np.int64).reshape(-1, 3)
        epochs = np.full(len(ids), records.leader_epoch, np.int64)
        return Rows(ids, times, notes, places, epochs, weights, bags)

    def take(self, rows: NDArray[np.intp]) -> Rows:
        listed = rows.tolist()
        return Rows(
            [self.ids[row] for row in listed],
            [self.times[row] for row in listed],
            [self.notes[row] for row in listed],
            self.places[rows],
            self.epochs[rows],
            self.weights[rows],
            self.bags.take(rows),
        )

    def to_learn(self) -> Rows:
        """The rows that have no note."""
        return self.take(np.flatnonzero(np.diff(self.bags.indptr))) if any(self.notes) else self

    def ends(self) -> Offsets:
        """For each partition, the offset after its last row."""
        partitions, offsets, _ = self.places.T
        return dict(zip(partitions.tolist(), (offsets + 1).tolist(), strict=True))

    def last_epochs(self) -> dict[int, int]:
        """For each partition, the leader epoch of its last row."""
        return dict(zip(self.places[:, 0].tolist(), self.epochs.tolist(), strict=True))

    @staticmethod
    def concatenate(parts: Sequence[Rows]) -> Rows:
        return Rows(
            [article_id for part in parts for article_id in part.ids],
            [time for part in parts for time in part.times],
            [note for part in parts for note in part.notes],
            np.concatenate([part.places for part in parts]),
            np.concatenate([part.epochs for part in parts]),
            np.concatenate([part.weights for part in parts]),
            Bags.concatenate([part.bags for part in parts]),
        )


def _word_weights(bags: Bags) -> NDArray[np.int64]:
    """A word of a text is short, but a token may have a thousand characters."""
    weights = SPELLING_BYTES * np.diff(bags.indptr)
    for row in np.flatnonzero(~bags.is_text).tolist():
        keys = bags.keys[bags.indptr[row] : bags.indptr[row + 1]].tolist()
        weights[row] += sum(map(len, map(bags.tokens.__getitem__, keys)))
    return weights


def _emptied(bags: Bags, rows: NDArray[np.bool_]) -> Bags:
    """The same bags, but for the words of some rows."""
    lengths = np.diff(bags.indptr)
    kept = np.repeat(~rows, lengths)
    indptr = offsets(np.where(rows, 0, lengths))
    bags = replace(bags, indptr=indptr, keys=bags.keys[kept], counts=bags.counts[kept])
    return alone(bags) if bags.tokens or not kept.any() else bags
