"""Unpacking what Kafka sends, without a server."""

import gzip
import struct
import tracemalloc
import zlib

import pytest
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.record import MemoryRecords, MemoryRecordsBuilder

from benchmarks.kafka_wire import CODECS, CONTROL, TRANSACTIONAL, Spaces, batch, frame
from stream_lda.stream.batches import MAX_HEADERS, MAX_LEGACY_BYTES, split
from stream_lda.stream.fetches import Fetch

MB = 1 << 20
SOURCE = TopicPartition("articles", 0)


def fetch(data, position=0, high_watermark=10_000, aborted=()):
    return Fetch(SOURCE, position, split(data), high_watermark, aborted)


def read(fetched, room=1 << 40, max_bytes=MB):
    records, unreadable = [], []
    while fetched.position < fetched.end:
        more, lost, _ = fetched.take(room, max_bytes)
        records, unreadable = records + more, unreadable + lost
    return records, unreadable


def numbered(offset, n, **options):
    return batch([(None, b"%d" % (offset + i)) for i in range(n)], offset=offset, **options)


def by_kafka_python(records, codec, magic=2):
    builder = MemoryRecordsBuilder(magic, codec, 1 << 30)
    for stamp, key, value, headers in records:
        builder.append(stamp, key, value, headers if magic == 2 else [])
    builder.close()
    return bytes(builder.buffer())


FIELD = st.none() | st.binary(max_size=40) | st.integers(0, 150_000).map(lambda n: b"x" * n)
HEADERS = st.lists(st.tuples(st.text(max_size=5), st.none() | st.binary(max_size=5)), max_size=3)
RECORDS = st.lists(st.tuples(st.integers(0, 2**42), FIELD, FIELD, HEADERS), min_size=1, max_size=6)


@given(RECORDS, st.integers(0, 4), st.integers(0, 6), st.integers(1, 200_000), st.booleans())
def test_records_are_those_that_kafka_python_reads(records, codec, position, room, interrupt):
    data = by_kafka_python(records, codec)
    expected = [
        (r.offset, r.timestamp, r.key, r.value, r.headers)
        for r in MemoryRecords(data).next_batch()
        if r.offset >= position
    ]
    fetched, found = fetch(data + data[:-1], position), []  # the last batch comes cut short
    while fetched.position < fetched.end:
        taken, unreadable, _ = fetched.take(room, MB)
        assert not unreadable
        found += [(r.offset, r.timestamp, r.key, r.value, list(r.headers)) for r in taken]
        if interrupt:
            fetched.close()
    assert found == expected


@pytest.mark.parametrize("codec", range(4))
def test_the_format_before_kafka_0_11_is_read_and_bounded(codec):
    def as_stored(values):
        data = by_kafka_python([(5, b"k", value, []) for value in values], codec, magic=1)
        return (len(values) - 1).to_bytes(8) + data[8:] if codec else data

    records, _ = read(fetch(as_stored([b"a" * 500, b"b" * 500])))
    assert [(r.offset, r.key, r.value[:1]) for r in records] == [(0, b"k", b"a"), (1, b"k", b"b")]
    assert [record.timestamp for record in records] == [5, 5]
    if codec:
        records, (lost,) = read(fetch(as_stored([b" " * (MAX_LEGACY_BYTES + 1)])))
        assert (records, lost.reason) == ([], "too_large")


@pytest.mark.parametrize(
    ("codec", "size"),
    [("zstd", 950 * MB), ("gzip", 40 * MB), ("lz4", 40 * MB), ("snappy", 20 * MB)],
)
def test_a_bomb_is_never_held_and_its_neighbours_survive(codec, size):
    data = batch([(b"a", b"before"), (b"b", Spaces(size)), (b"c", b"after")], codec)
    tracemalloc.start()
    records, unreadable = read(fetch(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(r.offset, r.value) for r in records] == [(0, b"before"), (2, b"after")]
    assert [(lost.offset, lost.reason) for lost in unreadable] == [(1, "too_large")]
    assert peak < 2 * MB


def test_snappy_in_one_block_is_read_unless_it_claims_gigabytes():
    records, _ = read(fetch(numbered(0, 2, codec="raw snappy")))
    assert [record.value for record in records] == [b"0", b"1"]
    _, (lost,) = read(fetch(frame(b"\xff\xff\xff\xff\x0f\0a", 1, attributes=CODECS["snappy"])))
    assert "4,294,967,295 bytes" in lost.detail


def test_many_compressed_batches_are_taken_a_roomful_at_a_time():
    fetched = fetch(b"".join(batch([(None, Spaces(900_000))] * 5, "zstd", 5 * n) for n in range(9)))
    sizes = []
    while fetched.position < fetched.end:
        sizes.append(len(fetched.take(2 * MB, MB)[0]))
    assert sizes == [3] * 15


def test_empty_records_and_headers_count_towards_the_room():
    assert len(fetch(batch([(None, None)] * 5000, "zstd")).take(MB, MB)[0]) < 1100
    crowded = (None, b"", [("", None)] * 5000)
    records, _, _ = fetch(batch([crowded] * 20, "zstd")).take(MB, MB)
    assert len(records) <= 10
    assert len(records[0].headers) == MAX_HEADERS


def test_aborted_transactions_and_emptied_markers_are_passed_over():
    def marker(offset, producer, kind):
        records = [(b"\0\0\0" + bytes([kind]), b"\0" * 6)] if kind is not None else []
        return batch(records, offset=offset, flags=TRANSACTIONAL | CONTROL, producer=producer)

    data = [
        marker(0, 7, None),
        numbered(1, 2, flags=TRANSACTIONAL, producer=7),
        numbered(3, 1, flags=TRANSACTIONAL, producer=8),
        marker(4, 7, 0),
        marker(5, 8, 1),
        numbered(6, 1, flags=TRANSACTIONAL, producer=7),
        marker(7, 7, 1),
        marker(8, 8, None),
    ]
    fetched = fetch(b"".join(data), aborted=[(1, 7)])
    records, unreadable = read(fetched)
    assert ([record.offset for record in records], unreadable, fetched.end) == ([3, 6], [], 9)


@pytest.mark.parametrize("attributes", range(8))
def test_bad_compression_under_a_right_checksum_costs_only_its_batch(attributes):
    data = numbered(0, 1) + frame(b"\xff" * 50, 3, 1, attributes) + numbered(4, 1)
    records, unreadable = read(fetch(data))
    assert [record.offset for record in records] == [0, 4]
    assert [lost[:3] for lost in unreadable] == [(1, 4, "corrupt")]


@given(st.sampled_from(sorted(CODECS)), st.data())
def test_any_damaged_byte_under_a_right_checksum_costs_only_its_batch(codec, data):
    content = bytearray(numbered(0, 3, codec=codec)[61:])
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    records, _ = read(fetch(frame(bytes(content), 3, 0, CODECS[codec]) + numbered(3, 1)))
    offsets = [record.offset for record in records]
    assert offsets == sorted(set(offsets))
    assert records[-1].value == b"3"


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("at", [0, 5, 16, 18, 22, 23, 26, 57, 60, 70])
def test_a_damaged_batch_costs_only_its_own_offsets(at, is_last):
    damaged = bytearray(numbered(2, 3))
    damaged[at] ^= 0x41
    rest = damaged + (b"" if is_last else numbered(5, 1))
    end = 5 if is_last else 6
    first = fetch(numbered(0, 2) + rest, 0, end)
    if at == 16:  # the format's number, which only has to be other than an old one
        assert first.end == end
        return
    assert (first.end, first.damaged) == (2, False)
    position, lost = 2, []
    while position < 5:
        fetched = fetch(bytes(rest), position, end)
        records, unreadable = read(fetched)
        assert not records
        position, lost = fetched.end, lost + unreadable
    assert (position, lost[0].offset, {one.reason for one in lost}) == (5, 2, {"corrupt"})
    if not is_last:  # as a broker does that goes by the damaged header
        assert [record.offset for record in read(fetch(bytes(rest), 5, end))[0]] == [5]


def old_message(offset, value, attributes=0, time=None):
    """In format 1 if it has a time, else in format 0."""
    checked = bytes([time is not None, attributes]) + (b"" if time is None else time.to_bytes(8))
    checked += struct.pack(">ii", -1, len(value)) + value
    return struct.pack(">qiI", offset, len(checked) + 4, zlib.crc32(checked)) + checked


@pytest.mark.parametrize(
    ("first", "attributes", "times", "expected"),
    [(0, 1, (5, 9), 5), (0, 9, (5, 9), 9), (40, 1, (None, None), -1)],
)
def test_an_old_batch_gives_its_messages_their_offsets_and_times(
    first, attributes, times, expected
):
    inner = b"".join(old_message(first + n, b"%d" % n, time=times[0]) for n in (0, 2))
    records, _ = read(fetch(old_message(42, gzip.compress(inner), attributes, times[1])))
    found = [(r.offset, r.timestamp, r.key, r.value) for r in records]
    assert found == [(40, expected, None, b"0"), (42, expected, None, b"2")]


@pytest.mark.parametrize("length", [-12, 0, 14, 1000])
def test_an_old_batch_whose_message_has_a_wrong_length_costs_only_itself(length):
    inner = bytearray(old_message(0, b"value"))
    struct.pack_into(">i", inner, 8, length)
    records, (lost,) = read(fetch(old_message(0, gzip.compress(inner), 1) + numbered(1, 1)))
    assert ([record.offset for record in records], lost[:3]) == ([1], (0, 1, "corrupt"))


def test_a_batch_that_ends_before_it_starts_is_damaged():
    data = bytearray(numbered(0, 2))
    struct.pack_into(">i", data, 23, -5)
    struct.pack_into(">I", data, 17, crc32c(data[21:]))
    records, (lost,) = read(fetch(bytes(data)))
    assert (records, lost[:3]) == ([], (0, 1, "corrupt"))
