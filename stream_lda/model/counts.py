"""Articles as sparse rows, in the one layout that the kernels are compiled for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from stream_lda.compiled import kernel

Array = NDArray[Any]


class Counts(NamedTuple):
    """Article `i` holds `values[j]` of word `words[j]`, for `indptr[i] <= j < indptr[i + 1]`."""

    indptr: Array  # int64, from 0
    words: Array  # int32, distinct within an article
    values: Array  # float32

    @classmethod
    def of(cls, matrix: Any) -> "Counts":
        """From a dense or sparse matrix, sharing its memory where the types allow."""
        matrix = matrix if sp.issparse(matrix) and matrix.format == "csr" else sp.csr_array(matrix)
        parts = zip((matrix.indptr, matrix.indices, matrix.data), ("i8", "i4", "f4"), strict=True)
        return cls(*(np.require(array, dtype, ["C", "W"]) for array, dtype in parts))

    @classmethod
    def stack(cls, parts: Sequence["Counts"]) -> "Counts":
        if len(parts) == 1:
            return parts[0]
        nothing = cls(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
        indptrs, words, values = zip(*parts or [nothing], strict=True)
        lengths = np.concatenate([[0], *map(np.diff, indptrs)])
        return cls(lengths.cumsum(), np.concatenate(words), np.concatenate(values))

    @property
    def n_articles(self) -> int:
        return len(self.indptr) - 1

    def matrix(self, n_words: int) -> Any:
        parts = self.values, self.words, self.indptr.astype(np.int32)
        return sp.csr_array(parts, shape=(self.n_articles, n_words))

    def rows(self, start: int, stop: int) -> "Counts":
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return Counts(indptr - indptr[0], self.words[entries], self.values[entries])

    def take(self, chosen: Array) -> "Counts":
        """The articles that a mask chooses."""
        if chosen.all():
            return self
        lengths = np.diff(self.indptr)
        entries = np.repeat(chosen, lengths)
        return Counts(
            np.append(0, lengths[chosen].cumsum()), self.words[entries], self.values[entries]
        )

    def with_values(self, values: Array) -> "Counts":
        """Other values for the same entries, less those that are zero or whose word is -1."""
        return Counts(*_compact(self.indptr, self.words, values.astype(np.float32, copy=False)))

    def capped(self, length: float) -> "Counts":
        """With each longer article scaled down to this length."""
        shrink = (length / np.maximum(self.sums(), length)).astype(np.float32)
        return self._replace(values=self.values * np.repeat(shrink, np.diff(self.indptr)))

    def renumbered(self) -> tuple[Array, "Counts"]:
        """The distinct words, and the counts with positions in that list for words."""
        present = np.bincount(self.words) > 0
        return np.flatnonzero(present), self._replace(
            words=present.cumsum(dtype="i4")[self.words] - 1
        )

    def sums(self, values: Array | None = None) -> Array:
        """Each article's total of `values`, one for each entry: by default, its length."""
        return _row_sums(self.indptr, self.values if values is None else values.astype(np.float32))

    def tally(self, n_words: int) -> Array:
        """For each word: the articles that hold it, its count, and its sum of squared counts."""
        return _tally(self.words, self.values, n_words)


@kernel
def _compact(indptr: Array, words: Array, values: Array) -> tuple[Array, Array, Array]:
    ends, kept_words, kept_values = (
        np.zeros_like(indptr),
        np.empty_like(words),
        np.empty_like(values),
    )
    n = 0
    for article in range(len(indptr) - 1):
        for j in range(indptr[article], indptr[article + 1]):
            kept_words[n], kept_values[n] = words[j], values[j]
            n += (words[j] >= 0) & (values[j] > 0)
        ends[article + 1] = n
    return ends, kept_words[:n], kept_values[:n]


@kernel
def _row_sums(indptr: Array, values: Array) -> Array:
    sums = np.zeros(len(indptr) - 1)
    for article in range(len(sums)):
        total = 0.0
        for j in range(indptr[article], indptr[article + 1]):
            total += values[j]
        sums[article] = total
    return sums


@kernel
def _tally(words: Array, values: Array, n_words: int) -> Array:
    tally = np.zeros((n_words, 3), np.float32)
    for j in range(len(words)):
        tally[words[j], 0] += 1
        tally[words[j], 1] += values[j]
        tally[words[j], 2] += values[j] * values[j]
    return tally
