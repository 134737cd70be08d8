"""The parts between Kafka and the model, without a server."""

import heapq
import json
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import Decoder
from stream_lda.settings import FeedSettings, TextSettings
from stream_lda.stream import inbox as inbox_module
from stream_lda.stream.batches import KafkaRecord
from stream_lda.stream.inbox import Inbox
from stream_lda.stream.minibatches import AHEAD, Buffer
from stream_lda.stream.parsing import Parser, RawRange
from stream_lda.stream.records import FEW_RECORDS, coalesced
from stream_lda.stream.rejects import RejectGuard, TooManyRejects
from stream_lda.stream.spill import Spill
from stream_lda.text import get_tokenizer

TOKENIZER = get_tokenizer(TextSettings())


def parsed(partition, start, times, bad=(), tombstones=()):
    """Records at every other offset from `start`, as compaction might leave them."""
    records = []
    for number, time in enumerate(times):
        offset = start + 2 * number
        name = f"{partition}-{offset}"
        value = b"junk" if number in bad else json.dumps({"id": name, "tokens": [name]}).encode()
        place = {"partition": partition, "offset": offset, "timestamp": time, "leader_epoch": 0}
        key, value = (b"key", None) if number in tombstones else (None, value)
        records.append(SimpleNamespace(key=key, value=value, headers=[], **place))
    parser = Parser(Decoder(FeedSettings()), TOKENIZER)
    return parser.parse([RawRange(partition, start, start + 2 * len(times), records)])[0]


@given(
    st.lists(st.lists(st.integers(1, 6), max_size=12), min_size=1, max_size=4),
    st.integers(1, 5),
    st.data(),
)
def test_minibatches_follow_the_topic_however_fetches_and_restarts_fall(log, size, data):
    by_partition = [
        [(t, p, f"{p}-{2 * n}") for n, t in enumerate(times)] for p, times in enumerate(log)
    ]
    expected = [name for _, _, name in heapq.merge(*by_partition, key=lambda row: row[:2])]

    def unread():
        return {p for p, times in enumerate(log) if positions[p] < 2 * len(times)}

    buffer, learned, restarts = Buffer(), [], 2
    saved, positions = dict.fromkeys(range(len(log)), 0), dict.fromkeys(range(len(log)), 0)
    while unread():
        partition = data.draw(st.sampled_from(sorted(buffer.to_read(unread()))))
        first = (positions[partition] + 1) // 2
        times = log[partition][first : first + data.draw(st.integers(1, 5))]
        buffer.add(parsed(partition, 2 * first, times), lambda article: True)
        positions[partition] = 2 * (first + len(times))
        for rows in buffer.full_minibatches(size, unread()):
            assert rows.bags.spell(rows.bags.keys) == rows.ids
            learned.append(rows.ids)
            saved |= rows.ends()
        if restarts and data.draw(st.booleans()):
            buffer, positions, restarts = Buffer(), dict(saved), restarts - 1
    learned += [rows.ids for rows in buffer.everything(size)]
    assert learned == [expected[start : start + size] for start in range(0, len(expected), size)]


def test_a_partition_that_is_far_ahead_in_time_is_not_read_further():
    buffer = Buffer()
    buffer.add(parsed(0, 0, [1, 2]), lambda article: True)
    buffer.add(parsed(1, 0, [1000] * AHEAD), lambda article: True)
    assert buffer.to_read([0, 1]) == [0]
    assert [rows.ids for rows in buffer.full_minibatches(2, [0, 1])] == [["0-0", "0-2"]]


def test_the_inbox_gives_only_what_follows_without_a_gap():
    inbox = Inbox()
    for start in (0, 6, 20):
        inbox.put(parsed(0, start, [1, 1, 1], bad={0}), TOKENIZER)
    first, second = inbox.take({0: 3}, TOKENIZER)
    assert (first.start, [a.id for a in first.articles], first.rejects) == (3, ["0-4"], [])
    assert first.bags.spell(first.bags.keys) == ["0-4"]
    assert (second.start, second.end, len(second.rejects)) == (6, 12, 1)
    assert inbox.take({0: 12}, TOKENIZER) == []
    assert inbox.take({0: 20}, get_tokenizer(TextSettings(stop_words=("other",)))) == []


def test_the_inbox_is_bounded_and_keeps_only_wanted_partitions():
    inbox = Inbox(max_bytes=10_000)
    for start in range(0, 200, 2):
        inbox.put(parsed(1, start, [1]), TOKENIZER)
    inbox.put(parsed(0, 0, [1]), TOKENIZER)
    assert inbox.take({0: 0}, TOKENIZER) == []
    inbox.want({0})
    for partition in (0, 1):
        inbox.put(parsed(partition, 0, [1]), TOKENIZER)
    assert [taken.partition for taken in inbox.take({0: 0, 1: 0}, TOKENIZER)] == [0]


def taken_ids(inbox):
    """The ids of all that the inbox gives of partition 0, from its start."""
    ids, position = [], 0
    while ranges := inbox.take({0: position}, TOKENIZER):
        ids += [article.id for records in ranges for article in records.articles]
        position = ranges[-1].end
    return ids


def test_an_inbox_keeps_on_disk_what_it_has_no_memory_for(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox_module, "SPILL_BYTES", 0)
    open_before = psutil.Process().num_fds()
    inbox = Inbox(max_bytes=10_000, spill=Spill(tmp_path))
    record = SimpleNamespace(key=b"a", offset=0, timestamp=1, leader_epoch=0)
    record.value = b'{"title": "Tankers", "body": "Hormuz reopens."}'
    (text,) = Parser(Decoder(FeedSettings()), TOKENIZER).parse([RawRange(0, 0, 2, [record])])
    inbox.put(text, TOKENIZER)
    inbox.put(junk := parsed(0, 2, [1] * 50, bad={3}), TOKENIZER)
    inbox.put(parsed(1, 0, [1] * 50), TOKENIZER)
    assert not list(tmp_path.iterdir())

    first, second = inbox.take({0: 0}, TOKENIZER)
    assert first.bags.spell(first.bags.keys) == ["tankers", "hormuz", "reopens"]
    assert (first.articles, first.places) == (text.articles, text.places)
    assert (second.articles, second.rejects) == (junk.articles, junk.rejects)
    assert psutil.Process().num_fds() == open_before + 1
    inbox.want({0})
    assert psutil.Process().num_fds() == open_before


@pytest.mark.parametrize(("folder", "n_kept"), [(".", 2), ("missing", 1)])
def test_an_inbox_whose_disk_is_full_or_missing_has_its_memory(
    tmp_path, monkeypatch, folder, n_kept
):
    monkeypatch.setattr(inbox_module, "SPILL_BYTES", 0)
    inbox = Inbox(max_bytes=4000, spill=Spill(tmp_path / folder, max_bytes=1))
    for _ in range(2):  # the room is there again once all has been taken
        for start in range(0, 20, 2):
            inbox.put(parsed(0, start, [1]), TOKENIZER)
        assert taken_ids(inbox) == ["0-0", "0-2"][:n_kept]


def test_the_guard_bears_many_rejects_but_not_nearly_all():
    guard = RejectGuard(0.95)
    guard.watch([parsed(0, 0, [1] * 2000, bad={n for n in range(2000) if n % 10})])
    assert not guard.suspicious
    guard.watch([parsed(0, 4000, [1] * 30, bad=range(30))])
    assert guard.suspicious
    for _ in range(100):  # the same records again, as in an outage
        guard.watch([parsed(0, 4000, [1] * 30, bad=range(30))])
    junk = parsed(0, 5000, [1] * 600, bad=range(600))
    with pytest.raises(TooManyRejects, match="not_json"):
        guard.watch([junk])

    lenient = RejectGuard(1.0)
    lenient.watch([junk])
    assert not lenient.suspicious


@pytest.mark.parametrize("n_articles", [0, 1, 100])
def test_junk_stops_the_guard_unless_the_records_before_it_were_articles(n_articles):
    before = parsed(0, 0, [1] * 100, bad=range(100 - n_articles))
    junk = parsed(0, 200, [1] * 150, bad=range(150))
    guard = RejectGuard(0.95, lambda ends, count: [before if ends == {0: 200} else junk])
    with nullcontext() if n_articles == 100 else pytest.raises(TooManyRejects):
        guard.watch([junk])
    assert guard.suspicious


def test_tombstones_do_not_hide_a_wrong_mapping():
    records = parsed(0, 0, [1] * 200, bad=range(200), tombstones=range(0, 200, 2))
    with pytest.raises(TooManyRejects, match="100 of the last 100"):
        RejectGuard(0.95).watch([records])


def test_short_ranges_that_follow_each_other_become_one():
    first, second = parsed(0, 0, [1, 2], bad={1}), parsed(0, 4, [3], tombstones={0})
    other, after_gap = parsed(1, 0, [1]), parsed(0, 8, [4])
    in_new_epoch = replace(parsed(0, 10, [5]), leader_epoch=7)
    long = parsed(1, 2, [2] * FEW_RECORDS)
    ranges = coalesced([first, other, second, long, after_gap, in_new_epoch])
    assert [(r.partition, r.start, r.end) for r in ranges] == [
        (0, 0, 6), (1, 0, 2), (1, 2, long.end), (0, 8, 10), (0, 10, 12),
    ]  # fmt: skip
    joined = ranges[0]
    assert joined.articles == first.articles + second.articles
    assert joined.places == [(0, 0, 1), (0, 4, 3)]
    assert [reject.record.offset for reject in joined.rejects] == [2]
    assert joined.bags.indptr.tolist() == [0, 1, 1]
    assert joined.bags.spell(joined.bags.keys) == ["0-0"]


def test_partitions_that_are_parsed_together_keep_their_own_articles():
    values = [
        [b'{"id": "a", "body": "Tankers queue"}', b"junk", b'{"id": "b", "tokens": ["oil"]}'],
        [],
        [b'{"id": "c", "body": "Rates rise again"}'],
    ]
    raw = [
        RawRange(p, 0, 3, [KafkaRecord(p, at, 1, value=value) for at, value in enumerate(own)])
        for p, own in enumerate(values)
    ]
    ranges = Parser(Decoder(FeedSettings()), TOKENIZER).parse(raw)
    assert [[article.id for article in r.articles] for r in ranges] == [["a", "b"], [], ["c"]]
    assert [r.bags.spell(r.bags.keys) for r in ranges] == [
        ["tankers", "queue", "oil"], [], ["rates", "rise"],
    ]  # fmt: skip
    assert [len(r.rejects) for r in ranges] == [1, 0, 0]
    assert "oil" not in ranges[2].bags.tokens.values()  # or each would hold, and spill, them all


def test_a_bad_date_is_counted_only_in_the_part_of_a_range_that_holds_it():
    values = [{"id": "a", "body": "b", "published_at": when} for when in ("soonish", "2020-02-02")]
    records = [
        SimpleNamespace(key=None, value=json.dumps(value).encode(), offset=offset, timestamp=1)
        for offset, value in enumerate(values)
    ]
    (whole,) = Parser(Decoder(FeedSettings()), TOKENIZER).parse([RawRange(0, 0, 2, records)])
    assert (whole.bad_dates, whole.since(1).bad_dates) == (1, 0)
