"""Kafka's record batches, unpacked one record at a time.

kafka-python decompresses a batch whole, and 36 KB of zstd can hold a gigabyte. Here a record that
is too large is passed over without being held, and the others in its batch are read as usual. The
format is at https://kafka.apache.org/documentation/#recordbatch.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from crc32c import crc32c
from kafka.record.util import decode_varint

from stream_lda.stream.compression import decompress

MAX_HEADERS = 1000  # that are kept of one record, for its dead letter
MAX_LEGACY_BYTES = 16 << 20  # in a batch from before Kafka 0.11, which is decompressed whole

_PREFIX = struct.Struct(">qiib")  # in every format: offset, length, (epoch or checksum), format
_HEADER = struct.Struct(">qiibIhiqqqhii")
_LEGACY_HEADER = struct.Struct(">qiIbB")  # in format 1, eight bytes of time follow
_LENGTH_END, _CHECKSUM_END, _LEGACY_CHECKSUM_END = 12, 21, 16
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_ABORT = b"\0\0"  # the type in a transaction marker's key, after two bytes of version
_RECORD_START = 32  # enough bytes for a record's length, attributes, time and offset
_MAX_TIME = 2**63 - 1
_MALFORMED = (ValueError, IndexError, struct.error)


class KafkaRecord(msgspec.Struct, gc=False):
    partition: int
    offset: int
    timestamp: int  # in milliseconds; -1 if the record has none
    leader_epoch: int = -1
    key: bytes | None = None
    value: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


class Unreadable(NamedTuple):
    """Stands for the records from `offset` up to `end`, which cannot be handed on."""

    offset: int
    end: int
    reason: str  # one of `articles.REASONS`
    detail: str

    @staticmethod
    def corrupt(offset: int, end: int, cause: object) -> Unreadable:
        detail = f"the batch up to offset {end - 1} is passed over, because {cause}"
        return Unreadable(offset, end, "corrupt", detail)


Unpacked = tuple[KafkaRecord | Unreadable, int]
"""A record, and the bytes that it takes once decompressed."""


class Batch(NamedTuple):
    """A batch as it was fetched, still compressed. It has the offsets from `start` up to `end`."""

    data: memoryview
    intact: bool  # whether the checksum is right; if not, the other fields are guesses
    start: int
    end: int
    format: int = 2
    leader_epoch: int = -1
    attributes: int = 0
    first_time: int = -1
    latest_time: int = -1
    producer: int = -1
    n_records: int = 0

    @property
    def is_marker(self) -> bool:
        return bool(self.attributes & _CONTROL)

    @property
    def in_transaction(self) -> bool:
        return bool(self.attributes & _TRANSACTIONAL)

    @property
    def aborts(self) -> bool:
        """Whether this marker aborts its transaction. Compaction leaves markers with no record."""
        return any(
            not isinstance(record, Unreadable) and (record.key or b"")[2:4] == _ABORT
            for record, _ in self.unpack(0, max_bytes=1024)
        )

    def unpack(self, partition: int, max_bytes: int) -> Iterator[Unpacked]:
        """The records in order. One over `max_bytes`, or a damaged remainder, is Unreadable."""
        try:
            if self.format < 2:
                yield from self._unpack_legacy(partition)
            else:
                yield from self._unpack(partition, max_bytes)
        except _MALFORMED as error:
            yield Unreadable.corrupt(self.start, self.end, error), 0

    def _unpack(self, partition: int, max_bytes: int) -> Iterator[Unpacked]:
        pieces = decompress(self.attributes & _CODEC, self.data[_HEADER.size :])
        start, first_time, epoch = self.start, self.first_time, self.leader_epoch
        has_append_time = self.attributes & _APPEND_TIME
        data, at, previous = b"", 0, start - 1
        for _ in range(self.n_records):
            if at + _RECORD_START > len(data):
                data, at = _advance(pieces, data, at, _RECORD_START), 0
            size, at = decode_varint(data, at)
            if at + size > len(data) and size <= max_bytes:
                data, at = _advance(pieces, data, at, size), 0
            end = at + size
            delay, at = decode_varint(data, at + 1)
            offset, at = decode_varint(data, at)
            offset += start
            if not previous < offset < self.end:
                raise ValueError("its offsets are out of order")
            previous = offset
            if size > max_bytes:
                detail = f"it has {size:,} bytes once decompressed, and was not read"
                yield Unreadable(offset, offset + 1, "too_large", detail), size
            else:
                key, at = _field(data, at)
                value, at = _field(data, at)
                headers = _headers(data, at) if data[at] else ()
                if not at < end <= len(data):
                    raise ValueError("a record's length is wrong")
                time = self.latest_time if has_append_time else min(first_time + delay, _MAX_TIME)
                yield KafkaRecord(partition, offset, time, epoch, key, value, headers), size
            at = end

    def _unpack_legacy(self, partition: int) -> Iterator[Unpacked]:
        """In the old formats a batch is one message, whose value may be others, compressed."""
        messages: Iterable[Batch] = [self]
        shift = 0
        if codec := self.attributes & _CODEC:
            content = bytearray()
            for piece in decompress(codec, self._legacy_fields()[1] or b""):
                content += piece
                if len(content) > MAX_LEGACY_BYTES:
                    detail = f"its batch, in an old format, has over {MAX_LEGACY_BYTES:,} bytes"
                    yield Unreadable(self.start, self.end, "too_large", detail), len(content)
                    return
            # The batch has the offset of its last message. Theirs may count from 0.
            shift = self.start - max(message.start for message in split(content))
            messages = split(content)
        for message in messages:
            if not message.intact or message.format != self.format:
                raise ValueError("a message in it is damaged")
            time = (self if self.attributes & _APPEND_TIME else message).first_time
            key, value = message._legacy_fields()
            record = KafkaRecord(partition, message.start + shift, time, key=key, value=value)
            yield record, len(message.data)

    def _legacy_fields(self) -> list[bytes | None]:
        """The key and the value of a message."""
        at, fields = _LEGACY_HEADER.size + 8 * self.format, []
        for _ in range(2):
            (size,) = struct.unpack_from(">i", self.data, at)
            start, at = at + 4, at + 4 + max(size, 0)
            fields.append(None if size < 0 else bytes(self.data[start:at]))
        if at != len(self.data):
            raise ValueError("a record's length is wrong")
        return fields


def split(fetched: bytes | bytearray) -> Iterator[Batch]:
    """The whole batches in what was fetched from a partition. The last may have been cut short."""
    rest = memoryview(fetched)
    while len(rest) >= _PREFIX.size:
        offset, length, _, number = _PREFIX.unpack_from(rest)
        size = _LENGTH_END + length
        if not _PREFIX.size < size <= len(rest):
            return
        data, rest = rest[:size], rest[size:]
        try:
            yield _legacy_batch(data) if number in (0, 1) else _batch(data)
        except _MALFORMED:
            yield Batch(data, False, offset, offset + 1)


def _batch(data: memoryview) -> Batch:
    start, _, epoch, _, checksum, attributes, last, first_time, latest_time, producer, _, _, n = (
        _HEADER.unpack_from(data)
    )
    if crc32c(data[_CHECKSUM_END:]) != checksum or last < 0:
        # Either field may be the damaged one, and the lower cannot pass over a sound record.
        return Batch(data, False, start, start + min(last + 1, n))
    end = start + last + 1
    return Batch(data, True, start, end, 2, epoch, attributes, first_time, latest_time, producer, n)


def _legacy_batch(data: memoryview) -> Batch:
    last_offset, _, checksum, number, attributes = _LEGACY_HEADER.unpack_from(data)
    (time,) = struct.unpack_from(">q", data, _LEGACY_HEADER.size) if number else (-1,)
    intact = zlib.crc32(data[_LEGACY_CHECKSUM_END:]) == checksum
    return Batch(data, intact, last_offset, last_offset + 1, number, -1, attributes, time)


def _advance(pieces: Iterator[bytes], data: bytes, at: int, wanted: int) -> bytes:
    """The bytes from position `at` of `data`, which may lie past its end: `wanted` or more.

    Returns fewer only if the pieces run out.
    """
    while at > len(data):
        at -= len(data)
        if not (data := next(pieces, b"")):
            raise ValueError("it ends within a record")
    parts = [data[at:]] if at < len(data) else []
    wanted -= len(data) - at
    while wanted > 0 and (piece := next(pieces, b"")):
        parts.append(piece)
        wanted -= len(piece)
    return b"".join(parts)


def _field(data: bytes, at: int) -> tuple[bytes | None, int]:
    size, at = decode_varint(data, at)
    return (None, at) if size < 0 else (data[at : at + size], at + size)


def _headers(data: bytes, at: int) -> list[tuple[str, bytes | None]]:
    count, at = decode_varint(data, at)
    headers = []
    for _ in range(min(count, MAX_HEADERS)):
        name, at = _field(data, at)
        value, at = _field(data, at)
        headers.append(((name or b"").decode(errors="replace"), value))
    return headers
