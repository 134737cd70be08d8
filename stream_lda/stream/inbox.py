"""Lets two loops in one process read and tokenize each record once between them."""

import threading
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import msgspec

from stream_lda.store.scored import ArticleSummary
from stream_lda.stream.footprint import Footprint, range_bytes
from stream_lda.stream.records import RecordRange
from stream_lda.stream.spill import Spill, Spilled
from stream_lda.text import Tokenizer
from stream_lda.text.cache import Lexicon

MAX_BYTES = 144 << 20
SPILL_BYTES = 32 << 20  # past this, ranges go to the disk while it has room
SPILLED_RANGE_BYTES = 500  # the memory that such a range still takes
TAKE_BYTES = 4 << 20  # shared among the partitions, each of which gives at least one range
MAX_TAKE_BYTES = 16 << 20  # after which no further partition gives any
WAIT_SECONDS = 1.0
_decode_articles = msgspec.msgpack.Decoder(list[ArticleSummary]).decode


class _Entry(NamedTuple):
    content: RecordRange | Spilled
    start: int
    end: int
    size: int  # of the range, once it is in memory
    lexicons: tuple[Lexicon, ...]  # they stay in memory, as many ranges share each
    tokenizer: Tokenizer

    @property
    def bytes_in_memory(self) -> int:
        return SPILLED_RANGE_BYTES if isinstance(self.content, Spilled) else self.size


class Inbox:
    """Record ranges that the other loop has read first. Thread-safe.

    Whatever is missing here is read from Kafka. So a full inbox simply takes no more, and a
    loop waits for the other only to spare itself parsing the very same records.
    """

    def __init__(self, max_bytes: int = MAX_BYTES, spill: Spill | None = None) -> None:
        self._max_bytes, self._spill = max_bytes, spill
        self._lock = threading.Condition()
        self._coming: dict[int, int] = {}  # by partition, the start of a range being parsed
        self._queues: dict[int, deque[_Entry]] = defaultdict(deque)
        self._footprint = Footprint()
        self._wanted: Collection[int] | None = None

    def want(self, partitions: Collection[int] | None) -> None:
        """From now on keep only these partitions, or all for None."""
        with self._lock:
            self._wanted = partitions
            for partition in [p for p in self._queues if not self._wants(p)]:
                for entry in self._queues.pop(partition):
                    self._drop(entry)

    @contextmanager
    def expecting(self, starts: dict[int, int]) -> Iterator[None]:
        """Tell the loop that takes from here that the ranges from `starts` are being parsed."""
        self._coming = starts
        try:
            yield
        finally:
            with self._lock:
                self._coming = {}
                self._lock.notify_all()

    def wait_for(self, starts: dict[int, int]) -> None:
        """Return once no range that starts there is being parsed."""
        with self._lock:
            self._lock.wait_for(lambda: not starts.items() & self._coming.items(), WAIT_SECONDS)

    def put(self, records: RecordRange, tokenizer: Tokenizer) -> None:
        if not (self._max_bytes and self._wants(records.partition)):
            return
        size, lexicons = range_bytes(records), records.bags.lexicons
        entry = _Entry(records, records.start, records.end, size, lexicons, tokenizer)
        with self._lock:
            if self._spill and self._footprint.bytes + size > SPILL_BYTES:
                spilled = self._spill.put(_packed(records))
                entry = entry._replace(content=spilled or records)
            self._footprint.add(lexicons, entry.bytes_in_memory)
            if self._footprint.bytes <= self._max_bytes:
                self._queues[records.partition].append(entry)
            else:
                self._drop(entry)

    def take(self, positions: dict[int, int], tokenizer: Tokenizer) -> list[RecordRange]:
        """Some ranges that carry on from `positions` without a gap. Older ones are dropped."""
        taken, total = list[RecordRange](), 0
        with self._lock:
            share = TAKE_BYTES // max(1, len(positions))
            for partition in positions.keys() & self._queues.keys():
                queue, position, room = self._queues[partition], positions[partition], share
                while queue and queue[0].start <= position and room >= 0:
                    if total >= MAX_TAKE_BYTES:
                        return taken
                    entry = queue.popleft()
                    is_useful = entry.end > position and entry.tokenizer is tokenizer
                    if is_useful and (records := self._records(entry)):
                        taken.append(records.since(position))
                        position, room, total = entry.end, room - entry.size, total + entry.size
                    self._drop(entry)
        return taken

    def _records(self, entry: _Entry) -> RecordRange | None:
        if isinstance(entry.content, RecordRange):
            return entry.content
        packed = self._spill.get(entry.content) if self._spill else None
        return _unpacked(entry.lexicons, *packed) if packed else None

    def _drop(self, entry: _Entry) -> None:
        self._footprint.remove(entry.lexicons, entry.bytes_in_memory)
        if self._spill and isinstance(entry.content, Spilled):
            self._spill.discard()

    def _wants(self, partition: int) -> bool:
        return self._wanted is None or partition in self._wanted


def _packed(records: RecordRange) -> tuple[RecordRange, bytes]:
    """A range without its lexicons, and apart from it the articles, which are slow to pickle."""
    bare = replace(records, articles=[], bags=replace(records.bags, lexicons=()))
    return bare, msgspec.msgpack.encode(records.articles)


def _unpacked(lexicons: tuple[Lexicon, ...], bare: RecordRange, articles: bytes) -> RecordRange:
    bags = replace(bare.bags, lexicons=lexicons)
    return replace(bare, articles=_decode_articles(articles), bags=bags)
