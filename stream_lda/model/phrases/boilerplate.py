"""Boilerplate: passages that recur in many articles, such as footers and sign-up blurbs."""

from dataclasses import replace

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.model.counts import Array
from stream_lda.model.phrases.tally import ARTICLES, Tally, prefetch_bucket, slot_of
from stream_lda.text import Bags
from stream_lda.text.bags import offsets
from stream_lda.text.passages import HEADER

_SLOTS = 1 << 17
_STRETCH = 8  # consecutive articles count as one, as a quotation fills them for a while
_MIN_STRETCHES = 8
_MIN_SHARE = 0.001  # of the recent articles


@helper
def _key(packed: Array, at: int) -> np.uint64:
    return np.uint64(packed[at]) << np.uint64(48) | np.uint64(packed[at + 1]) << np.uint64(3)


@helper
def _following(packed: Array, at: int) -> int:
    return at + HEADER + int(np.int64(packed[at + HEADER - 1]))


@helper
def _prefetch(packed: Array, at: int, end: int, tally: Array) -> None:
    while at + HEADER <= end:
        prefetch_bucket(tally, _key(packed, at))
        at = _following(packed, at)


@kernel
def _count(packed: Array, bounds: Array, tally: Array, number: int) -> None:
    for row in range(len(bounds) - 1):
        at, end = bounds[row], bounds[row + 1]
        _prefetch(packed, at, end, tally)
        while at + HEADER <= end:
            slot_of(tally, _key(packed, at), (number + row) // _STRETCH)
            at = _following(packed, at)


@kernel
def _subtract(
    packed: Array, bounds: Array, tally: Array, least: float, indptr: Array, counts: Array
) -> bool:
    """Take the boilerplate's words from `counts`, unless it is all of an article. True if any."""
    found, taken = False, np.empty(len(packed), np.int64)
    for row in range(len(bounds) - 1):
        at, end, n = bounds[row], bounds[row + 1], 0
        _prefetch(packed, at, end, tally)
        while at + HEADER <= end:
            if tally[slot_of(tally, _key(packed, at), -1), ARTICLES] >= least:
                # A held article's passages come from Redis, so their places are checked.
                for i in range(at + HEADER, min(_following(packed, at), end)):
                    taken[n] = indptr[row] + packed[i]
                    n += taken[n] < indptr[row + 1]
            at = _following(packed, at)
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1] if n else 0):
            total += counts[entry]
        for i in range(n if n < total else 0):
            counts[taken[i]] -= 1
            found = True
    return found


@kernel
def _compact(indptr: Array, keys: Array, counts: Array, new_indptr: Array, new_keys: Array) -> None:
    """Leave out the entries whose counts are gone. `counts` is changed in place."""
    n = np.uint64(0)
    for row in range(len(indptr) - 1):
        for i in range(indptr[row], indptr[row + 1]):
            count = counts[np.uint64(i)]
            new_keys[n], counts[n] = keys[np.uint64(i)], count
            n += np.uint64(count > 0)
        new_indptr[row + 1] = n


class Boilerplate(Tally):
    """Counts passages by their hashes, and takes the words of the recurring ones out of bags."""

    def __init__(self) -> None:
        super().__init__(_SLOTS)

    def learn(self, bags: Bags) -> None:
        """Count the passages of articles that are no edits or near-duplicates of earlier ones."""
        for start in range(0, len(bags), self.MEMORY):
            passages = bags.passages[start : start + self.MEMORY]
            _count(*_joined(passages), self.rows, self.n_learned)
            self.advance(len(passages))

    def remove(self, bags: Bags) -> Bags:
        """The bags without boilerplate; the same object if they have none."""
        if not any(bags.passages):
            return bags
        least, counts = max(_MIN_STRETCHES, _MIN_SHARE * self.n_counted), bags.counts.copy()
        if not _subtract(*_joined(bags.passages), self.rows, float(least), bags.indptr, counts):
            return bags
        indptr, keys = np.zeros_like(bags.indptr), np.empty_like(bags.keys)
        _compact(bags.indptr, bags.keys, counts, indptr, keys)
        keys, counts, none = keys[: indptr[-1]], counts[: indptr[-1]], bags.passages[:0]
        return replace(bags, indptr=indptr, keys=keys, counts=counts, passages=none)


def _joined(passages: Array) -> tuple[Array, Array]:
    joined = b"".join(passages.tolist())
    bounds = offsets(np.fromiter(map(len, passages), np.int64, len(passages))) // 2
    return np.frombuffer(joined, "<u2", len(joined) // 2), bounds
