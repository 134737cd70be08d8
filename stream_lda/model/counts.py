"""Articles as sparse rows of word counts, in the one layout that the kernels are compiled for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from stream_lda.compiled import kernel

Array = NDArray[Any]

MAX_COUNT = 1e12  # far from the overflow of float32 in any sum


class Counts(NamedTuple):
    """A document-term matrix as the three arrays of the CSR format, without SciPy's overhead.

    An entry is one distinct word of one article. Article `i` has the entries `j` for which
    `indptr[i] <= j < indptr[i + 1]`, and holds `values[j]` of the word in column `words[j]`.
    """

    indptr: Array  # (n_articles + 1,) int64, from 0
    words: Array  # (n_entries,) int32
    values: Array  # (n_entries,) float32

    @classmethod
    def of(cls, matrix: Any) -> Counts:
        """Convert a dense or sparse matrix, sharing its memory where the types allow."""
        matrix = matrix if sp.issparse(matrix) and matrix.format == "csr" else sp.csr_array(matrix)
        parts = zip((matrix.indptr, matrix.indices, matrix.data), ("i8", "i4", "f4"), strict=True)
        return cls(*(np.require(array, dtype, ["C", "W"]) for array, dtype in parts))

    @classmethod
    def stack(cls, parts: Sequence[Counts]) -> Counts:
        """The articles of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        nothing = cls(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
        indptrs, words, values = zip(*parts or [nothing], strict=True)
        lengths = np.concatenate([[0], *map(np.diff, indptrs)])
        return cls(lengths.cumsum(), np.concatenate(words), np.concatenate(values))

    @property
    def n_articles(self) -> int:
        return len(self.indptr) - 1

    def validated(self, n_words: int) -> Counts:
        """Raise ValueError unless the kernels can safely read this as a matrix of that width."""
        indptr, words, values = self
        if not (
            len(indptr) > 0
            and indptr[0] == 0
            and indptr[-1] == len(words) == len(values)
            and (indptr[:-1] <= indptr[1:]).all()
        ):
            raise ValueError("the sparse matrix has invalid row pointers")
        if len(words) and not 0 <= words.min() <= words.max() < n_words:
            raise ValueError(f"the sparse matrix has column indices outside its {n_words} words")
        if len(values) and not 0 <= float(values.min()) <= float(values.max()) <= MAX_COUNT:
            raise ValueError(f"counts must be numbers between 0 and {MAX_COUNT:g}")
        return self

    def matrix(self, n_words: int) -> Any:
        """A SciPy CSR array of shape (n_articles, n_words) that shares this memory."""
        parts = self.values, self.words, self.indptr.astype(np.int32)
        return sp.csr_array(parts, shape=(self.n_articles, n_words))

    def rows(self, start: int, stop: int) -> Counts:
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return Counts(indptr - indptr[0], self.words[entries], self.values[entries])

    def take(self, chosen: Array) -> Counts:
        """The articles for which a boolean mask is true."""
        if chosen.all():
            return self
        lengths = np.diff(self.indptr)
        entries = np.repeat(chosen, lengths)
        return Counts(
            np.append(0, lengths[chosen].cumsum()), self.words[entries], self.values[entries]
        )

    def in_order(self, articles: Array) -> Counts:
        """The articles at some positions, in that order."""
        lengths = np.diff(self.indptr)[articles]
        indptr = np.append(0, lengths.cumsum())
        entries = np.arange(indptr[-1]) + np.repeat(self.indptr[articles] - indptr[:-1], lengths)
        return Counts(indptr, self.words[entries], self.values[entries])

    def with_values(self, values: Array) -> Counts:
        """Give the entries new values, and drop those whose value is 0 or whose word is -1."""
        return Counts(*_compact(self.indptr, self.words, values.astype(np.float32, copy=False)))

    def capped(self, length: float) -> Counts:
        """Scale each article that has more than `length` words down to that length."""
        shrink = (length / np.maximum(self.sums(), length)).astype(np.float32)
        if (shrink == 1).all():
            return self
        return self._replace(values=self.values * np.repeat(shrink, np.diff(self.indptr)))

    def renumbered(self) -> tuple[Array, Counts]:
        """Drop the unused columns. Returns the old number of each that is left, and the counts."""
        present = np.bincount(self.words) > 0
        return np.flatnonzero(present), self._replace(
            words=present.cumsum(dtype="i4")[self.words] - 1
        )

    def sums(self, values: Array | None = None) -> Array:
        """Each article's length, or its sum of other `values` of shape (n_entries,)."""
        return _row_sums(self.indptr, self.values if values is None else values.astype(np.float32))

    def word_moments(self, n_words: int) -> Array:
        """Each known word's document frequency and count: (n_words, 2)."""
        return _word_moments(self.words, self.values, n_words)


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
def _word_moments(words: Array, values: Array, n_words: int) -> Array:
    moments = np.zeros((n_words, 2), np.float32)
    for j in range(len(words)):
        if words[j] < 0:
            continue
        moments[words[j], 0] += 1
        moments[words[j], 1] += values[j]
    return moments
