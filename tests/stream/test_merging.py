"""A backlog is scored in time order, and nothing waits that should not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda.articles import Article
from stream_lda.settings import TextSettings
from stream_lda.store.scored import ArticleSummary
from stream_lda.stream import merging
from stream_lda.stream.merging import Merger, time_order
from stream_lda.stream.records import RecordRange
from stream_lda.text import get_tokenizer

NOW = 1e9


def read(partition, start, times):
    """A range of articles that were published at these times. None is a retraction."""
    places = [(partition, start + row, 0) for row in range(len(times))]
    articles = [ArticleSummary.of(Article("a", published_at=t, retracted=not t)) for t in times]
    bags = get_tokenizer(TextSettings()).bags([{"word": 1 + offset} for _, offset, _ in places])
    return RecordRange(partition, start, start + len(times), articles, places, bags, [], [])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(1, 50), max_size=12), max_size=3), st.booleans(), st.randoms())
def test_each_record_comes_once_in_its_partitions_order_and_by_time(logs, in_order, random):
    logs = [sorted(log) if in_order else log for log in logs]
    merger, positions, scored, times = Merger(), [0] * len(logs), [0] * len(logs), []
    while behind := [p for p, log in enumerate(logs) if positions[p] < len(log)]:
        p = random.choice(behind)
        records = read(p, positions[p], logs[p][positions[p] :][: random.randint(1, 5)])
        positions[p] = records.end
        due = merger.take([records], [q for q in behind if positions[q] < len(logs[q])], NOW)
        for one in due:
            assert one.start == scored[one.partition]
            assert one.bags.counts.tolist() == [1 + at for at in range(one.start, one.end)]
            scored[one.partition] = one.end
        articles = [article for one in due for article in one.articles]
        times += [articles[row].published_at for row in time_order(due)]
    assert scored == positions
    assert times == sorted(times) or not in_order


@pytest.mark.parametrize("cause", ["fresh", "retraction", "time", "memory", "silence"])
def test_a_later_partition_waits_for_an_earlier_one_until(cause, monkeypatch):
    merger = Merger()
    assert [one.partition for one in merger.take([read(0, 0, [1]), read(1, 0, [9])], [0], NOW)] == [
        0
    ]
    if cause == "memory":
        monkeypatch.setattr(merging, "MAX_WAITING_BYTES", 1)
    more = {"fresh": [read(1, 1, [NOW - 60])], "retraction": [read(1, 1, [None])], "silence": []}
    due = merger.take(more.get(cause, [read(0, 1, [2])]), [0], NOW + 6 * (cause == "time"))
    assert (due[0].partition, due[0].start) == (1, 0)
