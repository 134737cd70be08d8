import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.client import TopicStore
from stream_lda.client.mirror import ranked
from stream_lda.client.profile import topics_type
from tests.store.site import PlainModel, print_of

DAY = 86400


def ids(ranking):
    return [id for id, _ in ranking]


def set_story(site, id, story):
    site.db.call("HSET", f"lda:article:{id}", "story", story)


@pytest.fixture
def store(site):
    """Articles 0-0 to 7-3, four on each topic, the first of each the newest."""
    site.publish(*(site.record(f"{k}-{i}", k, age=i * 60) for k in range(8) for i in range(4)))
    return site.store


@pytest.fixture
def elsewhere(site):
    """A client that shares nothing with `store` but Redis."""
    with TopicStore(site.url) as other:
        yield other


def test_a_new_reader_gets_the_newest_of_the_big_topics(store):
    assert ids(store.recommend("new", 2)) == ["0-0", "1-0"]


def test_a_reader_gets_unread_articles_like_those_read(store):
    assert store.record_read("r", "5-0")
    ranking = store.recommend("r")[:3]
    assert ids(ranking) == ["5-1", "5-2", "5-3"]
    mean, weight = store.model().mean_vector[5], store.vector("5-1")[5]
    exposure = mean / 4 + 3 / 4 / 8
    match = weight / np.sqrt((0.9 * 8 * mean + 0.1) * (1 + 2))
    topics = 1 + 12 * match + weight * (mean / exposure - 1) * 2 / (1 + 2)
    documented = np.sqrt(topics) * (1 + 2 ** (-60 / (12 * 3600))) / 2
    assert ranking[0][1] == pytest.approx(documented, rel=2e-3)
    assert store.preferences("r").argmax() == 5
    assert len(store.recommend("r", 100)) == 31


def test_a_read_counts_once_and_an_unknown_article_not_at_all(store):
    store.record_read("r", "5-0")
    before = store.preferences("r")
    assert not store.record_read("r", "5-0")
    assert not store.record_read("r", "unknown")
    assert np.allclose(store.preferences("r"), before)


def test_old_reads_fade(store, monkeypatch):
    for i in range(3):
        store.record_read("backfilled", f"5-{i}", at=time.time() - 60 * DAY)
        store.record_read("lapsed", f"5-{i}")
    store.record_read("backfilled", "6-0")
    assert ids(store.recommend("backfilled", 1)) == ["6-1"]
    later = time.time() + 60 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    store.record_read("lapsed", "6-0")
    assert ids(store.recommend("lapsed", 1)) == ["6-1"]


def test_a_warm_client_sees_every_kind_of_change_at_once(site, store):
    store.record_read("r", "5-0")
    store.recommend("r")
    site.send("breaking", 5)
    site.send("5-1")
    site.send("5-2", 5, words=0)
    site.send("5-3", 7)
    site.send("2-0", 5, 2)
    site.publisher.takedowns.add("0-0")
    ranking = ids(store.recommend("r", 100))
    assert ranking[:2] == ["breaking", "2-0"]
    assert not {"5-1", "5-2", "0-0"} & set(ranking)


def test_only_fresh_articles_are_recommended(site, store):
    store.recommend("r")
    site.send("stale", 0, age=3 * DAY)
    assert "stale" not in ids(store.recommend("r", 100))
    few = TopicStore(site.db, max_fresh=8)
    assert sorted(ids(few.recommend("r", 100))) == [f"{k}-0" for k in range(8)]
    site.send("breaking", 0)
    ranking = ids(few.recommend("r", 100))
    assert (len(ranking), ranking[0]) == (8, "breaking")


def test_a_story_is_offered_once_and_not_after_a_copy_was_read(site):
    for id in "abc":
        site.send(id, 1, print=print_of(1))
    site.send("d", 1, print=print_of(2))
    assert len(site.store.recommend("r")) == 2
    site.store.record_read("r", "b")
    assert ids(site.store.recommend("r")) == ["d"]
    assert site.store.audience("c") == []


def test_a_replaced_topic_leaves_profiles_and_cached_vectors(site, store):
    store.record_read("fan", "5-0")
    store.record_read("other", "6-0")
    assert ids(store.audience("5-1")) == ["fan", "other"]
    store.recommend("fan")
    site.replace_topic(5)
    site.send("volcano", 5)
    assert store.preferences("fan") == pytest.approx(store.preferences("new"), rel=0.03)
    assert dict(store.audience("volcano"))["fan"] == pytest.approx(
        dict(store.recommend("fan", among=["volcano"]))["volcano"], rel=0.01
    )
    store.record_read("geologist", "volcano")
    assert not ids(store.recommend("geologist", 1))[0].startswith("5-")


def test_audience_ranks_by_taste_and_skips_those_who_have_read_it(store):
    store.record_read("done", "5-3")
    store.record_read("casual", "5-0")
    for i in range(3):
        store.record_read("fan", f"5-{i}")
        for k in range(5):
            store.record_read("busy", f"{k}-{i}")
    audience = store.audience("5-3")
    assert ids(audience) == ["fan", "casual", "busy"]
    assert audience[0][1] == pytest.approx(dict(store.recommend("fan"))["5-3"], rel=0.01)
    assert ids(store.audience("5-3", n=1)) == ["fan"]


def test_a_warm_audience_follows_reads_and_forgetting_elsewhere(site, store, elsewhere):
    for reader in "abc":
        elsewhere.record_read(reader, "1-0")
    store.audience("5-0")
    elsewhere.record_read("d", "5-1")
    elsewhere.record_read("b", "5-1")
    assert elsewhere.forget("a")
    assert ids(store.audience("5-0")) == ["d", "b", "c"]
    site.send("5-0")
    assert store.audience("5-0") == []


def test_a_forgotten_reader_leaves_no_trace(site, store):
    store.record_read("someone", "1-0")
    assert store.forget("someone")
    assert not store.forget("someone")
    assert site.db.call("KEYS", "*someone*") == site.db.call("KEYS", "lda:read*") == []


def test_a_client_outlives_a_flush_and_a_new_model(site, store):
    store.record_read("r", "1-0")
    assert store.recommend("r")
    assert store.audience("1-1")
    site.flush()
    site.model = PlainModel("model-b")
    site.commit()
    site.send("a", 1)
    assert (ids(store.recommend("r")), store.audience("a")) == (["a"], [])


def test_concurrent_reads_are_all_counted(site, store):
    articles = [f"{k}-{i}" for k in range(8) for i in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda id: store.record_read("r", id), articles))
    (profile,) = np.frombuffer(site.db.call("GET", "lda:reader:r"), topics_type(store.model()))
    assert profile["counts"].sum() == pytest.approx(16, abs=0.01)


def test_more_readers_and_changes_than_one_page(site, store, monkeypatch):
    monkeypatch.setattr("stream_lda.client.audiences.PAGE", 3)
    monkeypatch.setattr("stream_lda.client.reader_table.BLOCK", 4)
    monkeypatch.setattr("stream_lda.client.reader_table.CHUNK", 2)
    monkeypatch.setattr("stream_lda.client.fresh.PAGE", 3)
    store.recommend("r")
    site.publish(*(site.record(f"more{i}", 1) for i in range(10)))
    assert len(store.recommend("r", 100)) == 42
    for i in range(20):
        store.record_read(f"{{r}} {i}\n", "1-0")
    assert len(store.audience("1-1")) == 20
    for i in range(1, 20, 3):
        store.follow(f"{{r}} {i}\n", topic=2)
    followers = {f"{{r}} {i}\n" for i in range(1, 20, 3)}
    assert {reader for reader, _ in store.push_audience("2-0")} == followers


@pytest.mark.parametrize("reader", ["", "x" * 513, None])
def test_a_bad_reader_id_is_refused(reader):
    with pytest.raises((TypeError, ValueError), match="reader's id"):
        TopicStore("unix:///nonexistent").record_read(reader, "a")


@given(st.lists(st.integers(0, 9), max_size=60), st.integers(0, 20))
def test_lazy_ranking_equals_a_full_sort(scores, first):
    times = np.arange(len(scores), dtype=float)
    order = [row for rows in ranked(np.array(scores, float), times, first) for row in rows]
    assert order == sorted(range(len(scores)), key=lambda row: (-scores[row], -row))
