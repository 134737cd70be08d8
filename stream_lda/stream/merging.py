"""Puts a backlog's partitions in time order, so that its stories unfold as they did."""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate

from stream_lda.stream.footprint import range_bytes
from stream_lda.stream.records import RecordRange

MAX_WAIT_SECONDS = 5.0
MAX_WAITING_BYTES = 32 << 20
FRESH_SECONDS = 3600  # an article that was published this recently waits for no other


class Merger:
    """Keeps back old articles while another partition has earlier ones to be read."""

    def __init__(self) -> None:
        self._waiting: list[tuple[RecordRange, float]] = []  # each with when it was read
        self._reached: dict[int, float] = {}  # by partition, the time in its last range

    def take(
        self, read: list[RecordRange], behind: Collection[int], now: float
    ) -> list[RecordRange]:
        """The ranges to score now, given those just `read` and the partitions that have more."""
        waited, self._waiting = self._waiting, []
        ranges = waited + [(records, now) for records in read]
        if not (read and behind):
            return [records for records, _ in ranges]
        self._reached |= {r.partition: _times(r)[-1] for r in read if r.articles}
        reached = min(self._reached.get(partition, -math.inf) for partition in behind)
        if sum(range_bytes(records) for records, _ in waited) > MAX_WAITING_BYTES:
            reached = math.inf

        # Go backwards: once part of a partition is due, so is all that comes before it.
        due, passed = [], set()
        for records, read_at in reversed(ranges):
            times = _times(records)
            n_due = bisect_right(times, reached)
            urgent = now - read_at > MAX_WAIT_SECONDS or any(
                article.retracted or (article.published_at or now) > now - FRESH_SECONDS
                for article in records.articles[n_due:]
            )
            if records.partition in passed or urgent or n_due == len(times):
                due.append(records)
            elif n_due:
                offset = records.places[n_due][1]
                due.append(records.before(offset))
                self._waiting.append((records.since(offset), read_at))
            else:
                self._waiting.append((records, read_at))
                continue
            passed.add(records.partition)
        self._waiting.reverse()
        return due[::-1]


def time_order(ranges: Sequence[RecordRange]) -> list[int]:
    """The rows of the ranges by publication time, except that each partition keeps its order."""
    latest: dict[int, float] = {}
    times = []
    for records in ranges:
        times += (own := _times(records, latest.get(records.partition, 0.0)))
        if own:
            latest[records.partition] = own[-1]
    return sorted(range(len(times)), key=times.__getitem__)


def _times(records: RecordRange, earliest: float = 0.0) -> list[float]:
    """For each row, the latest publication time up to it."""
    times = (0 if a.retracted or a.held_until else a.published_at or 0 for a in records.articles)
    return list(accumulate(times, max, initial=earliest))[1:]
