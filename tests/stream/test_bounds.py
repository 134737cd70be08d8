"""A read, the inbox, the learner's buffer and a minibatch are each bounded in bytes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.kafka_wire import batch, produce
from stream_lda.articles import Decoder
from stream_lda.settings import FeedSettings, TextSettings
from stream_lda.stream import inbox, learner, minibatches, reader
from stream_lda.stream.batches import KafkaRecord
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.minibatches import MAX_LEXICONS, Buffer
from stream_lda.stream.parsing import Parser, RawRange
from stream_lda.text import get_tokenizer
from stream_lda.text.cache import CAPACITY, Lexicon
from tests.stream.test_stepping import Replica, trained

PARSER = Parser(Decoder(FeedSettings()), get_tokenizer(TextSettings()))


def with_tokens(name, n_tokens, length=1):
    tokens = [f"{name}.{n}".ljust(length, "x") for n in range(n_tokens)]
    return json.dumps({"id": name, "tokens": tokens}).encode()


def parsed(partition, start, values):
    records = [
        KafkaRecord(partition, offset, offset + 1, 0, value=value)
        for offset, value in enumerate(values, start)
    ]
    return PARSER.parse([RawRange(partition, start, start + len(records), records)])[0]


def everything_is_learnable(article):
    return True


@given(st.lists(st.lists(st.integers(1, 30), max_size=10), min_size=1, max_size=3), st.data())
def test_heavy_minibatches_end_early_and_still_follow_the_topic(log, data):
    topic = [
        [with_tokens(f"{p}-{n}", size) for n, size in enumerate(sizes)]
        for p, sizes in enumerate(log)
    ]

    def learn(draw):
        buffer, learned, restarts = Buffer(), [], 2
        saved, at = dict.fromkeys(range(len(log)), 0), dict.fromkeys(range(len(log)), 0)
        while unread := {p for p in at if at[p] < len(log[p])}:
            p = draw(st.sampled_from(sorted(buffer.to_read(unread)))) if draw else min(unread)
            values = topic[p][at[p] :][: draw(st.integers(1, 4)) if draw else None]
            buffer.add(parsed(p, at[p], values), everything_is_learnable)
            at[p] += len(values)
            for rows in buffer.full_minibatches(4, {p for p in at if at[p] < len(log[p])}):
                learned.append(rows)
                saved |= rows.ends()
            if draw and restarts and draw(st.booleans()):
                buffer, at, restarts = Buffer(), dict(saved), restarts - 1
        return learned + buffer.everything(4)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(minibatches, "MIN_WEIGHT_LIMIT", 5000)
        patch.setattr(minibatches, "ARTICLE_WEIGHT", 1)
        patch.setattr(minibatches, "BUFFER_BYTES", 10_000)
        unbroken, broken = learn(None), learn(data.draw)
    assert [rows.ids for rows in broken] == [rows.ids for rows in unbroken]
    assert sum(map(len, unbroken)) == sum(map(len, log))
    assert all(len(rows) <= 4 and rows.weights[:-1].sum() < 5000 for rows in unbroken)


def test_the_buffer_keeps_no_spelling_of_what_has_left_or_was_never_wanted():
    buffer = Buffer()
    for start in range(0, 60, 3):
        values = [with_tokens(f"a{start + n}", 20, 500) for n in range(3)]
        buffer.add(parsed(0, start, values), everything_is_learnable)
        buffer.full_minibatches(2, ())
        assert buffer.bytes < 50_000
    assert (buffer.is_empty, buffer.bytes) == (True, 0)

    values = [with_tokens("junk", 1000, 500), with_tokens("kept", 2)]
    buffer.add(parsed(0, 60, values), lambda article: article.id == "kept")
    assert buffer.bytes < 5000
    (rows,) = buffer.everything(2)
    assert rows.bags.spell(rows.to_learn().bags.keys) == ["kept.0", "kept.1"]


def with_a_lexicon_of_its_own(offset):
    """As when junk fills the tokenizer's cache between one article and the next."""
    records = parsed(0, offset, [b'{"id": "%d", "body": "volcano"}' % offset])
    lexicons = (*records.bags.lexicons, Lexicon(CAPACITY // 2))
    return replace(records, bags=replace(records.bags, lexicons=lexicons))


def test_small_articles_do_not_keep_many_lexicons_alive():
    buffer, inbox = Buffer(), Inbox()
    for offset in range(30):
        records = with_a_lexicon_of_its_own(offset)
        buffer.add(records, everything_is_learnable)
        inbox.put(records, PARSER.tokenizer)
    assert 1 < len(inbox.take({0: 0}, PARSER.tokenizer)) < 8
    (rows,) = buffer.everything(100)
    assert len(rows.bags.lexicons) <= MAX_LEXICONS
    assert rows.bags.spell(rows.bags.keys) == ["volcano"] * 30


def test_the_inbox_counts_the_spellings_of_tokens():
    inbox = Inbox(max_bytes=100_000)
    inbox.put(parsed(0, 0, [with_tokens("long", 200, 900)]), PARSER.tokenizer)
    assert inbox.take({0: 0}, PARSER.tokenizer) == []


def test_a_fetch_of_many_compressed_batches_is_read_a_part_at_a_time(
    real_kafka, redis_url, open_newsroom
):
    room = open_newsroom(real_kafka, redis_url, partitions=2)
    for number in range(8):
        values = [with_tokens(f"{number}-{n}", 1) + b" " * 900_000 for n in range(6)]
        data = batch([(None, value) for value in values], "zstd")
        produce(real_kafka.address, room.topic, number % 2, data)
    kafka_topic = room.enter_context(closing(KafkaTopic(room.settings().kafka)))
    cursor = room.enter_context(closing(reader.PartitionReader(kafka_topic)))
    cursor.seek({0: None, 1: None})
    reads = []
    while unread := cursor.behind(kafka_topic.extent.ends):
        reads.append([a.id for records in cursor.read(PARSER, unread) for a in records.articles])
    assert max(map(len, reads)) == reader.READ_BYTES // 900_000 + 1
    assert len({article_id for ids in reads for article_id in ids}) == sum(map(len, reads)) == 48


def test_two_loops_that_are_level_parse_a_record_once(room, monkeypatch):
    ids = room.send(3)
    kafka_topic = room.enter_context(closing(KafkaTopic(room.settings().kafka)))
    boxes = Inbox(), Inbox()
    first, second = (
        room.enter_context(closing(reader.PartitionReader(kafka_topic, None, *pair)))
        for pair in (boxes, boxes[::-1])
    )
    parsing, waiting, parsed = threading.Event(), threading.Event(), []
    parse, wait_for = Parser.parse, boxes[1].wait_for

    def slow_parse(parser, ranges):
        parsing.set()
        assert waiting.wait(30)
        parsed.extend(record.offset for raw in ranges for record in raw.records)
        return parse(parser, ranges)

    def read_all(cursor):
        cursor.seek({0: None})
        ranges = []
        while unread := cursor.behind(kafka_topic.extent.ends):
            ranges += cursor.read(PARSER, unread)
        return [article.id for records in ranges for article in records.articles]

    monkeypatch.setattr(Parser, "parse", slow_parse)
    monkeypatch.setattr(inbox, "WAIT_SECONDS", 30)
    monkeypatch.setattr(boxes[1], "wait_for", lambda *place: (waiting.set(), wait_for(*place)))
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(read_all, first)
        assert parsing.wait(30)
        assert read_all(second) == ahead.result() == ids
    assert parsed == [0, 1, 2]


def test_the_buffer_does_not_take_a_full_read_of_every_partition(
    real_kafka, redis_url, open_newsroom, monkeypatch
):
    room = open_newsroom(real_kafka, redis_url, partitions=8)
    for partition in range(8):
        values = [with_tokens(f"{partition}-{n}", 10, 900) for n in range(20)]
        produce(real_kafka.address, room.topic, partition, batch([(None, v) for v in values]))
    monkeypatch.setattr(reader, "READ_BYTES", 200_000)  # the records of one partition
    for module in (learner, minibatches):
        monkeypatch.setattr(module, "BUFFER_BYTES", 200_000)
    sizes, add = [], Buffer.add

    def measuring(buffer, *arguments):
        add(buffer, *arguments)
        sizes.append(buffer.bytes)

    monkeypatch.setattr(Buffer, "add", measuring)
    replica = Replica(room, model={"batch_size": 4})
    loop = replica.learner(trained(room))
    everything = dict.fromkeys(range(8), 20)
    replica.step_until(loop, lambda: loop.idle_model().position.offsets == everything)
    assert max(sizes) < 800_000  # half of what the topic holds
