"""An inverted index: sparse rows that can be replaced, and their dot products with a query."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.client.features import Hashes
from stream_lda.client.mirror import grown
from stream_lda.store.layout import Floats

MAX_RECENT = 20_000  # entries, beyond which the recent part is merged into the main one

Entries = tuple[Hashes, NDArray[np.int32], Floats]  # keys, the numbers of their puts, weights


class Postings:
    """Each put of a row gets a number. Entries under an outdated number go at the next merge."""

    def __init__(self) -> None:
        self._main = self._recent = np.empty(0, "u4"), np.empty(0, "i4"), np.empty(0, "f4")
        self._unsorted: list[Entries] = []
        self._number_of = np.zeros(0, np.int32)  # by row; 0 if the row is empty
        self._puts = 0

    def put(self, row: int, keys: Hashes, weights: Floats) -> None:
        self._puts += 1
        self._number_of = grown(self._number_of, row + 1)
        self._number_of[row] = self._puts
        self._unsorted.append((keys, np.full(len(keys), self._puts, np.int32), weights))
        if len(self._unsorted) > MAX_RECENT:
            self._sort()

    def drop(self, rows: int | Sequence[int] | NDArray[Any]) -> None:
        self._number_of = grown(self._number_of, int(np.max(rows)) + 1)
        self._number_of[rows] = 0

    def dot(self, keys: Hashes, weights: Floats, n_rows: int) -> Floats:
        if not self._puts:
            return np.zeros(n_rows, np.float32)
        self._sort()
        sums = np.zeros(self._puts + 1, np.float32)
        for sorted_keys, numbers, stored in (self._main, self._recent):
            starts = np.searchsorted(sorted_keys, keys)
            lengths = np.searchsorted(sorted_keys, keys, "right") - starts
            found = np.repeat(starts + lengths - lengths.cumsum(), lengths)
            found += np.arange(len(found))
            np.add.at(sums, numbers[found], stored[found] * np.repeat(weights, lengths))
        self._number_of = grown(self._number_of, n_rows)
        return sums.take(self._number_of[:n_rows])

    def _sort(self) -> None:
        if self._unsorted:
            self._recent, self._unsorted = _merged([self._recent, *self._unsorted]), []
        if len(self._recent[0]) > MAX_RECENT:
            keys, numbers, weights = _merged([self._main, self._recent])
            rows = np.flatnonzero(self._number_of)
            renumbered = np.zeros(self._puts + 1, np.int32)
            renumbered[self._number_of[rows]] = np.arange(1, len(rows) + 1)
            self._number_of, self._puts = renumbered[self._number_of], len(rows)
            numbers = renumbered[numbers]
            live = numbers > 0
            self._main = keys[live], numbers[live], weights[live]
            self._recent = keys[:0].copy(), numbers[:0].copy(), weights[:0].copy()


def _merged(parts: list[Entries]) -> Entries:
    keys, numbers, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")  # which is quick on runs that are already sorted
    return keys[order], numbers[order], weights[order]
