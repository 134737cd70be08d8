"""Lets two loops in one process read and tokenize each record once between them."""

import threading
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from stream_lda.stream.footprint import Footprint, range_bytes
from stream_lda.stream.records import RecordRange
from stream_lda.text import Tokenizer

MAX_BYTES = 144 << 20
TAKE_BYTES = 4 << 20  # shared among the partitions, each of which gives at least one range
MAX_TAKE_BYTES = 16 << 20  # after which no further partition gives any
WAIT_SECONDS = 1.0


class Inbox:
    """Record ranges that the other loop has read first. Thread-safe.

    Whatever is missing here is read from Kafka. So a full inbox simply takes no more, and a
    loop waits for the other only to spare itself parsing the very same records.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._lock = threading.Condition()
        self._coming: tuple[int, int] | None = None  # the partition and start of a range
        self._queues: dict[int, deque[tuple[RecordRange, Tokenizer, int]]] = defaultdict(deque)
        self._footprint = Footprint()
        self._wanted: Collection[int] | None = None

    def want(self, partitions: Collection[int] | None) -> None:
        """From now on keep only these partitions, or all for None."""
        with self._lock:
            self._wanted = partitions
            for partition in [p for p in self._queues if not self._wants(p)]:
                for records, _, size in self._queues.pop(partition):
                    self._footprint.remove(records.bags, size)

    @contextmanager
    def expecting(self, partition: int, start: int) -> Iterator[None]:
        """Tell the loop that takes from here that this range is being parsed."""
        self._coming = partition, start
        try:
            yield
        finally:
            with self._lock:
                self._coming = None
                self._lock.notify_all()

    def wait_for(self, partition: int, start: int) -> None:
        """Return once no range that starts there is being parsed."""
        with self._lock:
            self._lock.wait_for(lambda: self._coming != (partition, start), WAIT_SECONDS)

    def put(self, records: RecordRange, tokenizer: Tokenizer) -> None:
        if self._wants(records.partition):
            size = range_bytes(records)
            with self._lock:
                self._footprint.add(records.bags, size)
                if self._footprint.bytes <= self._max_bytes:
                    self._queues[records.partition].append((records, tokenizer, size))
                else:
                    self._footprint.remove(records.bags, size)

    def take(self, positions: dict[int, int], tokenizer: Tokenizer) -> list[RecordRange]:
        """Some ranges that carry on from `positions` without a gap. Older ones are dropped."""
        taken, total = list[RecordRange](), 0
        with self._lock:
            share = TAKE_BYTES // max(1, len(positions))
            for partition in positions.keys() & self._queues.keys():
                queue, position, room = self._queues[partition], positions[partition], share
                while queue and queue[0][0].start <= position and room >= 0:
                    if total >= MAX_TAKE_BYTES:
                        return taken
                    records, made_by, size = queue.popleft()
                    self._footprint.remove(records.bags, size)
                    if records.end > position and made_by is tokenizer:
                        taken.append(records.since(position))
                        position, room, total = records.end, room - size, total + size
        return taken

    def _wants(self, partition: int) -> bool:
        return self._wanted is None or partition in self._wanted
