"""Merges the partitions by time and cuts the result into minibatches."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.store.scored import ArticleSummary
from stream_lda.stream.footprint import (
    Footprint,
    alone,
    bags_bytes,
    is_lighter_alone,
)
from stream_lda.stream.records import RecordRange
from stream_lda.stream.rows import ROW_BYTES, Note, Rows
from stream_lda.text.bags import offsets

AHEAD = 256  # a partition with this many articles waiting for the others is not read further
# A minibatch also ends once it weighs this much for each article that it may have, counting at
# least 2,048 of them. That is 500 distinct words an article.
ARTICLE_WEIGHT = 64 << 10
MIN_WEIGHT_LIMIT = 2048 * ARTICLE_WEIGHT
BUFFER_BYTES = 128 << 20  # past this, only the partitions that hold up the merge are read
MAX_LEXICONS = 4


class _Part(NamedTuple):
    """Consecutive rows of one partition."""

    rows: Rows
    counted: NDArray[np.bool_]  # towards the size of a minibatch: to be learned, now or later
    bytes: int

    @staticmethod
    def of(rows: Rows) -> _Part:
        counted = np.array([note is None or note.held_until is not None for note in rows.notes])
        size = bags_bytes(rows.bags) + ROW_BYTES * len(rows) + sum(map(len, rows.ids))
        return _Part(rows, counted, size)


class Buffer:
    """Articles that have been read and not learned. Its length leaves out the rows with notes.

    They leave in the order of a merge that always takes the earliest of the partitions' next
    records. That order depends on the Kafka topic alone, and not on how fetches happen to arrive
    or where a restart falls. The argument `unread` names the partitions that are known to hold
    more records. An article stays while one of those records could still come before it. A
    partition that has been read to its end holds nothing up.
    """

    def __init__(self) -> None:
        self._parts: list[_Part] = []
        self._footprint = Footprint()
        self._size = self._counted = self._weight = 0

    def __len__(self) -> int:
        return self._size

    @property
    def is_empty(self) -> bool:
        return not self._parts

    @property
    def bytes(self) -> int:
        return self._footprint.bytes

    def add(self, records: RecordRange, learnable: Callable[[ArticleSummary], bool]) -> None:
        if records.articles:
            self._append(_Part.of(Rows.of(records, learnable)))
        if len(self._footprint.lexicons) > MAX_LEXICONS:
            self._replace_parts(list(map(_lightened, self._parts)))

    def to_read(self, unread: Collection[int]) -> list[int]:
        """Those of the unread partitions that are not far ahead of the others."""
        order, partitions, settled = self._merge(unread)
        ahead, limit = partitions[order[settled:]], AHEAD if self.bytes < BUFFER_BYTES else 1
        return [p for p in unread if np.count_nonzero(ahead == p) < limit]

    def notes(self) -> Iterator[Note]:
        return (note for part in self._parts for note in part.rows.notes if note)

    def full_minibatches(self, size: int, unread: Collection[int]) -> list[Rows]:
        """Take out each run of `size` articles, or of fewer that reach the limit of weight."""
        if self._counted < size and self._weight < _weight_limit(size):
            return []
        order, _, settled = self._merge(unread)
        return self._take_out(order, self._cuts(order[:settled], size))

    def everything(self, size: int) -> list[Rows]:
        """Take out all that is buffered. The last minibatch may be short."""
        if self.is_empty:
            return []
        order = self._merge(())[0]
        return self._take_out(order, sorted({*self._cuts(order, size), len(order)}))

    def _cuts(self, order: NDArray[np.intp], size: int) -> list[int]:
        """Where in `order` each full minibatch ends."""
        counts = np.concatenate([part.counted for part in self._parts])[order].cumsum()
        weights = np.concatenate([part.rows.weights for part in self._parts])[order].cumsum()
        cuts, count, weight = list[int](), 0, 0
        while True:
            last = min(
                int(counts.searchsorted(count + size)),
                int(weights.searchsorted(weight + _weight_limit(size))),
            )
            if last == len(order):
                return cuts
            cuts.append(last + 1)
            count, weight = counts[last], weights[last]

    def _take_out(self, order: NDArray[np.intp], cuts: list[int]) -> list[Rows]:
        """The rows that stay are not joined to the others, whose spellings they would keep."""
        if not cuts:
            return []
        leaving = np.sort(order[: cuts[-1]])
        bounds = offsets([len(part.rows) for part in self._parts])
        heads, rest = [], []
        for part, n in zip(self._parts, np.diff(leaving.searchsorted(bounds)), strict=True):
            if n == len(part.rows):
                heads.append(part.rows)
            elif n:
                heads.append(part.rows.take(np.arange(n)))
                rest.append(_Part.of(part.rows.take(np.arange(n, len(part.rows)))))
            else:
                rest.append(part)
        self._replace_parts(rest)
        whole, rows = Rows.concatenate(heads), leaving.searchsorted(order[: cuts[-1]])
        return [whole.take(minibatch) for minibatch in np.split(rows, cuts[:-1])]

    def _append(self, part: _Part) -> None:
        self._parts.append(part)
        self._footprint.add(part.rows.bags.lexicons, part.bytes)
        self._size += part.rows.notes.count(None)
        self._counted += int(part.counted.sum())
        self._weight += int(part.rows.weights.sum())

    def _replace_parts(self, parts: list[_Part]) -> None:
        self._parts, self._footprint = [], Footprint()
        self._size = self._counted = self._weight = 0
        for part in parts:
            self._append(part)

    def _merge(self, unread: Collection[int]) -> tuple[NDArray[np.intp], NDArray[np.int64], int]:
        """The rows' merged order, their partitions, and how many lead that order for certain."""
        places = np.concatenate([np.empty((0, 3), np.int64), *(p.rows.places for p in self._parts)])
        partitions, _, times = places.T
        for partition in {int(part.rows.places[0, 0]) for part in self._parts}:
            rows = partitions == partition  # a record cannot overtake those before it
            times[rows] = np.maximum.accumulate(times[rows])
        order = np.lexsort((partitions, times))  # stable, and a partition's rows are in order
        merged = partitions[order]
        reaches = (np.flatnonzero(merged == p).max(initial=-1) + 1 for p in unread)
        return order, partitions, int(min(reaches, default=len(order)))


def _weight_limit(size: int) -> int:
    return max(MIN_WEIGHT_LIMIT, size * ARTICLE_WEIGHT)


def _lightened(part: _Part) -> _Part:
    bags = part.rows.bags
    return _Part.of(replace(part.rows, bags=alone(bags))) if is_lighter_alone(bags) else part
