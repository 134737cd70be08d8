"""Merges the partitions by time and cuts the result into minibatches."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_lda.articles import Article
from stream_lda.stream.chunk import Chunk
from stream_lda.stream.topic import Offsets
from stream_lda.text import Bags

AHEAD = 256  # a partition with this many articles waiting for the others is not read further


@dataclass(frozen=True)
class Rows:
    """Articles to learn from. `places` is (n, 3): partition, offset and the record's time."""

    ids: list[str]
    times: list[float | None]
    places: NDArray[np.int64]
    bags: Bags

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        listed = rows.tolist()
        ids, times = [self.ids[row] for row in listed], [self.times[row] for row in listed]
        return Rows(ids, times, self.places[rows], self.bags.take(rows))

    def ends(self) -> Offsets:
        """Where each partition carries on after these."""
        partitions, offsets, _ = self.places.T
        return dict(zip(partitions.tolist(), (offsets + 1).tolist(), strict=True))

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        return Rows(
            [article_id for part in parts for article_id in part.ids],
            [time for part in parts for time in part.times],
            np.concatenate([part.places for part in parts]),
            Bags.concatenate([part.bags for part in parts]),
        )


class Buffer:
    """Articles that have been read and not learned.

    They leave in the order of a merge that always takes the earliest of the partitions' next
    records. That depends on the topic alone, and not on how fetches happen to arrive or where a
    restart falls. `unread` names the partitions known to hold more: nothing leaves that one of
    their records might have to precede. A quiet partition holds nothing up.
    """

    def __init__(self) -> None:
        self._parts: list[Rows] = []
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, chunk: Chunk, learnable: Callable[[Article], bool]) -> None:
        articles = chunk.articles
        if not articles:
            return
        ids, times = [a.id for a in articles], [a.published_at for a in articles]
        part = Rows(ids, times, np.array(chunk.places, np.int64), chunk.bags)
        wanted = np.array(list(map(learnable, articles))) & (np.diff(chunk.bags.indptr) > 0)
        if not wanted.all():
            part = part.take(np.flatnonzero(wanted))
        self._parts.append(part)
        self._size += len(part)

    def to_read(self, unread: Collection[int]) -> list[int]:
        """Those of the unread partitions that are not far ahead of the others."""
        order, partitions, settled = self._merge(unread)
        ahead = partitions[order[settled:]]
        return [p for p in unread if np.count_nonzero(ahead == p) < AHEAD]

    def full_minibatches(self, size: int, unread: Collection[int]) -> list[Rows]:
        if self._size < size:
            return []
        order, _, settled = self._merge(unread)
        cut = settled - settled % size
        if not cut:
            return []
        whole = Rows.concatenate(self._parts)
        self._parts, self._size = [whole.take(order[cut:])], self._size - cut
        return [whole.take(order[start : start + size]) for start in range(0, cut, size)]

    def everything(self) -> list[Rows]:
        """The rest, as one short minibatch."""
        return self.full_minibatches(self._size, ()) if self._size else []

    def _merge(self, unread: Collection[int]) -> tuple[NDArray[np.intp], NDArray[np.int64], int]:
        """The rows' order, their partitions, and how many of the first are sure of their turn."""
        places = np.concatenate([np.empty((0, 3), np.int64), *(p.places for p in self._parts)])
        partitions, offsets, times = places.T
        for partition in np.unique(partitions):  # a record cannot overtake those before it
            rows = partitions == partition
            times[rows] = np.maximum.accumulate(times[rows])
        order = np.lexsort((offsets, partitions, times))
        reach = dict(zip(partitions[order].tolist(), range(1, len(order) + 1), strict=True))
        return order, partitions, min((reach.get(p, 0) for p in unread), default=len(order))
