"""Timelines and the map."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.dashboard.topic_map import TopicMap
from stream_lda.dashboard.trends import DAY, MAX_POINTS, Shares, timelines
from stream_lda.model import Topic

START = 1_700_000_000


def articles(n=5000, days=60):
    """Evenly dated articles on ten topics."""
    shares = np.random.default_rng(0).dirichlet(np.full(10, 0.05), n)
    return Shares(START + np.linspace(0, days * DAY, n), np.ones(n), shares)


def test_only_periods_shorter_than_the_history_are_offered():
    assert [one["range"] for one in timelines(articles(20_000))] == ["day", "week", "month", "all"]
    assert [one["range"] for one in timelines(articles(days=1))] == ["all"]


def test_a_stray_date_does_not_flatten_the_axis():
    rows = articles()
    rows.time[100], rows.time[200], rows.time[300] = 0, np.nan, 4e9
    assert timelines(rows)[-1]["span"] == [START, START + 60 * DAY]


@pytest.mark.parametrize("time", [np.nan, START])
def test_without_useful_dates_the_axis_counts_articles(time):
    rows = articles()
    (timeline,) = timelines(rows._replace(time=np.full(5000, float(time))))
    assert timeline["axis"] == "articles"
    assert timeline["span"] == [1, 5000]


@given(st.lists(st.tuples(st.none() | st.integers(0, 2**31), st.integers(1, 999)), min_size=1))
def test_any_rows_give_ordered_points_whose_shares_sum_to_one(rows):
    time, counts = np.array(rows, float).T
    for timeline in timelines(Shares(time, counts, articles(len(rows)).shares)):
        assert 0 < len(timeline["x"]) <= MAX_POINTS
        assert timeline["x"] == sorted(timeline["x"])
        assert np.sum(timeline["shares"], axis=0) == pytest.approx(1, abs=1e-3)


def families(seed, moved=None):
    """Sixty topics, each drawing its words from the pool of one of six families."""
    rng, topics = np.random.default_rng(seed), []
    for k in range(60):
        family = 5 if k == moved else k % 6
        words = [f"{family}-{word}" for word in rng.choice(30, 10, replace=False)]
        topics.append(Topic(k, "", words, [0.1] * 10, 0.1, int(k == moved), None, False, False))
    return topics


def places(layout):
    return np.array([complex(*topic["place"]) for topic in layout])


def test_topics_that_share_words_are_drawn_together():
    layout = TopicMap().update(families(0), np.eye(60))
    distances = abs(places(layout)[:, None] - places(layout)) + 9 * np.eye(60)
    assert np.mean(distances.argmin(axis=1) % 6 == np.arange(60) % 6) > 0.9
    assert all(other % 6 == k % 6 for k in range(60) for other, _ in layout[k]["similar"])


def test_topics_that_occur_together_are_linked():
    correlation = np.eye(60)
    correlation[1, 2] = correlation[2, 1] = 0.5
    layout = TopicMap().update(families(0), correlation)
    assert [topic["together"] for topic in layout[:3]] == [[], [(2, 0.5)], [(1, 0.5)]]


def test_the_map_stays_steady_and_only_a_replaced_topic_jumps():
    topic_map = TopicMap()
    before = places(topic_map.update(families(0), np.eye(60)))
    after = places(topic_map.update(families(1, moved=0), np.eye(60)))
    assert abs(after - before)[1:].max() < 0.03 * np.ptp(before.real)
    assert (abs(after[1:] - after[0]).argmin() + 1) % 6 == 5
