"""What each kind of evidence does to a ranking."""

import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.client import postings
from stream_lda.client.profile import MAX_CHOICES, MAX_READS
from tests.client.test_recommend import DAY, ids, set_story
from tests.store.test_format import COMMANDS

ARSENAL, LEEDS = "arsenal arteta emirates", "leeds elland farke"


@pytest.fixture
def store(real_site):
    """Two articles on each of two clubs, in topic 1, and two on each other topic."""
    site = real_site
    clubs = {"arsenal": ARSENAL, "leeds": LEEDS}
    site.publish(
        *(site.record(f"{c}{i}", 1, terms=f"{clubs[c]} {c}{i}") for c in clubs for i in (0, 1)),
        *(site.record(f"{k}-{i}", k) for k in (0, *range(2, 8)) for i in (0, 1)),
    )
    return site.store


def scores(store, reader, *among):
    return dict(store.recommend(reader, among=among))


def test_words_tell_one_club_from_another_even_when_the_topics_start_afresh(real_site, store):
    store.record_read("gunner", "arsenal0")
    store.record_read("white", "leeds0")
    for _ in ("before", "after"):
        assert (
            ids(store.recommend("gunner", 1)) == ids(store.similar("arsenal0", 1)) == ["arsenal1"]
        )
        assert ids(store.audience("leeds1")) == ["white", "gunner"]
        for topic in range(8):
            real_site.replace_topic(topic)
    real_site.send("arsenal2", 6, terms=ARSENAL)
    assert ids(store.push_audience("arsenal2")) == ["gunner"]


def test_a_section_that_the_reader_favours_comes_first_and_where_filters(real_site, store):
    for i in range(6):
        fields = {"section": ["sport", "arts"][i % 2], "tags": f'["t{i}", "all"]', "page": str(i)}
        real_site.send(f"s{i}", 3, fields=fields)
    store.record_read("r", "s0")
    store.record_read("r", "s2")
    assert ids(store.recommend("r", 1)) == ["s4"]
    assert sorted(ids(store.recommend("r", where={"section": "arts"}))) == ["s1", "s3", "s5"]
    assert ids(store.recommend("r", where={"tags": "all", "page": [0, 3]})) == ["s3"]
    assert store.recommend("r", where={"desk": "arts"}) == []


def test_what_the_same_readers_read_comes_ahead_of_what_is_as_popular(store):
    for i in range(5):
        for reader, article in ("a", "2-0"), ("a", "6-0"), ("b", "3-0"), ("b", "6-1"):
            store.record_read(f"{reader}{i}", article)
    store.record_read("r", "2-0")
    store.record_read("other", "3-0")
    found = scores(store, "r", "6-0", "6-1")
    assert found["6-0"] > 2 * found["6-1"]
    assert dict(store.audience("6-0"))["r"] > 2 * dict(store.audience("6-0"))["other"]


def test_an_article_that_nobody_has_read_can_beat_one_that_all_have(store):
    for i in range(40):
        for article in ("arsenal0", "0-0", "2-0", "3-0", "4-0"):
            store.record_read(f"crowd{i}", article)
    store.record_read("r", "leeds0")
    assert ids(store.recommend("r", 1)) == ["leeds1"]
    assert ids(store.recommend("new", 1)) == ["0-0"]


def test_clicks_count_against_showings_in_either_order(store):
    for i in range(12):
        if i % 2:
            store.record_read(f"r{i}", "5-0")
        store.record_shown(f"r{i}", ["5-0", "5-1", "unknown"])
        store.record_read(f"r{i}", "5-0")
    appeal = {id: store.explain("new", id).factors["appeal"] for id in ("5-0", "5-1", "4-0")}
    assert appeal["5-0"] > 1.5 and appeal["4-0"] == 1 and appeal["5-1"] < 0.5
    assert [store.explain(r, "5-1").factors["passed_over"] < 1 for r in ("r0", "new")] == [1, 0]


def test_a_list_has_one_of_each_story_and_more_than_the_first_interest(real_site, store):
    real_site.publish(*(real_site.record(f"2-{i}", 2) for i in range(2, 20)))
    for name in ("arsenal0", "arsenal1"):
        set_story(real_site, name, "derby")
    for article in ("2-0", "2-1", "2-2", "2-3", "7-0"):
        store.record_read("r", article)
    assert "7-1" in ids(store.recommend("r"))[2:]
    assert len({"arsenal0", "arsenal1"} & set(ids(store.recommend("r", 100)))) == 1
    assert ids(store.similar("arsenal0", 1)) == ["arsenal1"]


def test_among_ranks_all_that_it_is_given_and_leaves_them_stale(real_site, store):
    real_site.send("old", 1, terms=ARSENAL, age=30 * DAY)
    store.record_read("r", "arsenal0")
    given = ["0-0", "arsenal0", "old", "unknown", "old", *(f"{k}-1" for k in range(2, 8))]
    ranking = store.recommend("r", among=[*given, "2-0", "3-0"])
    assert (len(ranking), ranking[0][0], ranking[-1]) == (11, "old", ("arsenal0", 0))
    assert len(store.recommend("r", 2, among=given)) == 2
    assert store.recommend("r", among=[]) == []
    assert "old" not in ids(store.recommend("r", 100))


def test_following_and_muting(real_site, store):
    set_story(real_site, "7-1", "volcano")
    store.follow("r", story="volcano")
    store.mute("r", topic=0)
    ranking = ids(store.recommend("r", 100))
    assert ranking[0] == "7-1" and not {"0-0", "0-1"} & set(ranking)
    assert (ids(store.push_audience("7-1")), store.audience("0-0")) == (["r"], [])
    store.mute("r", story="volcano")
    assert "7-1" not in ids(store.recommend("r", 100)) and store.audience("7-1") == []
    store.mute("r", story="volcano", undo=True)
    assert scores(store, "r", "7-1") == scores(store, "new", "7-1")
    for i in range(MAX_CHOICES):
        store.follow("r", story=str(i))
    assert scores(store, "r", "0-0") == {"0-0": 0}
    real_site.replace_topic(0)
    real_site.send("heir", 0)
    assert "heir" in ids(store.recommend("r", 100))
    for wrong in ({}, {"story": "a", "topic": 1}, {"topic": 8}):
        with pytest.raises(ValueError, match="topic"):
            store.follow("r", **wrong)


def test_a_hidden_topic_is_neither_recommended_nor_pushed(real_site, store):
    store.record_read("r", "arsenal0")
    store.recommend("r")
    real_site.db.call("HSET", "lda:topics", 1, '{"hidden": true}')
    assert len(store.recommend("r", 100)) == len(store.similar("arsenal0", 100)) == 14
    assert store.recommend("r", among=["arsenal1"]) == []
    assert store.audience("arsenal1") == store.push_audience("arsenal1") == []
    real_site.db.call("HSET", "lda:topics", 1, '{"hidden": false}')
    assert ids(store.push_audience("arsenal1")) == ["r"]


def test_every_call_agrees_on_the_score_and_explain_says_why(real_site, store):
    real_site.send("late", 1, 2, terms=ARSENAL, age=DAY, fields={"section": "sport"})
    real_site.send("also", 4, fields={"section": "sport"})
    for name in ("late", "arsenal0"):
        real_site.db.call("HSET", f"lda:article:{name}", "keywords", '[["Arteta", 1]]')
    for age, article in enumerate(["arsenal0", "2-0", "also"]):
        store.record_read("r", article, at=time.time() - 5 * age * DAY)
    why, score = store.explain("r", "late"), scores(store, "r", "late")["late"]
    assert why.score == pytest.approx(score) == pytest.approx(np.prod([*why.factors.values()]))
    assert dict(store.audience("late"))["r"] == pytest.approx(score, rel=0.01)
    assert (ids(why.reads), ids(why.topics), why.keywords) == (
        ["arsenal0", "2-0"],
        [1, 2],
        ["Arteta"],
    )
    assert why.factors["newness"] == pytest.approx(0.625, abs=0.001)
    assert store.explain("r", "unknown") is None


def test_a_profile_that_version_0_1_stored_carries_on(real_site):
    site, store = real_site, real_site.store
    site.flush()
    for command in COMMANDS:
        site.db.call(*(part.encode("latin-1") for part in command))
    stored = site.db.call("GET", "lda:reader:ada")
    site.db.call("SET", "lda:reader:ada", np.float64(time.time()).tobytes() + stored[8:])
    site.model.version = 2
    site.publish(site.record("like-a", 1), site.record("other", 0), site.record("next", 4))
    assert store.audience("copy") == []
    for article in ("b", "next"):  # before and after the profile is first written again
        ranking = ids(store.recommend("ada"))
        assert ranking[0] == "like-a" and not {"a", "copy"} & set(ranking)
        assert not store.record_read("ada", "copy")
        assert store.record_read("ada", article)
    assert store.audience("copy") == [] and not site.db.call("EXISTS", "lda:read:ada")


def test_a_taste_in_format_1_still_means_the_same(real_site, store, monkeypatch):
    """Never make the file again. Its reader read arsenal0, was shown 2-0, and muted topic 0."""
    taste = Path(__file__).with_name("taste-format-1.bin").read_bytes()
    real_site.db.call("SET", "lda:taste:r", taste)
    monkeypatch.setattr(time, "time", lambda: 1e9)  # before it was written, so nothing has faded
    found = scores(store, "r", "arsenal0", "arsenal1", "leeds1", "0-0", "2-0", "2-1")
    assert found["arsenal0"] == found["0-0"] == 0
    assert found["arsenal1"] > 5 * found["leeds1"]
    assert found["2-0"] == pytest.approx(0.8 * found["2-1"], rel=1e-3)


def test_the_busiest_reader_takes_under_6_kb_of_redis(real_site, store):
    site, names = real_site, [f"https://example.com/{'x' * 80}/{i}" for i in range(MAX_READS + 9)]
    site.publish(*(site.record(name, 1, terms=ARSENAL) for name in names))
    for name in names[5:]:
        store.record_read("someone", name)
    store.record_shown("someone", names)
    assert sum(len(store.push_audience(name)) for name in names[:5]) > 0
    keys = site.db.call("KEYS", "*someone")
    assert sum(site.db.call("MEMORY", "USAGE", key) for key in keys) < 5700  # and 92 more topics
    store.forget("someone")
    assert not any(
        site.db.call("GET", key)[12:268].strip(b"\0") for key in site.db.call("KEYS", "lda:tally:*")
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.sets(st.integers(0, 9))), max_size=30))
def test_postings_agree_with_a_dense_matrix(puts):
    index, dense, query = postings.Postings(), np.zeros((5, 10)), np.arange(1, 11, dtype="f4")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "MAX_RECENT", 8)
        for row, keys in puts:
            dense[row] = [key in keys for key in range(10)]
            if keys:
                index.put(row, np.array(list(keys), "u4"), np.ones(len(keys), "f4"))
            else:
                index.drop(row)
            assert index.dot(np.arange(10, dtype="u4"), query, 5).tolist() == list(dense @ query)
