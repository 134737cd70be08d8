import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import Article
from stream_lda.settings.feed import RESERVED_FIELDS
from stream_lda.store.errors import Behind, ModelMismatch, WrongPrefix
from stream_lda.store.layout import top_json, top_topics, unpack_terms
from stream_lda.store.publisher import Published
from stream_lda.store.scored import ArticleSummary, ScoredBatch, Span
from tests.store.site import N_TOPICS, PlainModel, Site, batch, mix, print_of


def test_an_article_has_the_public_fields_an_index_entry_and_an_event(site):
    fields, keywords = {"url": "u", "words": "spoof"}, [("Café\n", 1.0)]
    record = site.record("a", 2, 5, title="Café", fields=fields, keywords=keywords)
    assert site.publish(record) == Published(written=1, new=1)
    stored = site.stored("a")
    assert np.array_equal(np.frombuffer(stored.pop("vector"), "<f4"), mix(2, 5))
    top = stored.pop("top")
    assert json.loads(top)[:2] == [[2, 0.5464], [5, 0.4372]]
    assert float(stored.pop("published_at")) == record.article.published_at
    assert unpack_terms(stored.pop("packed_terms")).weights.tolist() == [1]
    assert stored == {
        "model_id": b"model-a",
        "model_version": b"1",
        "words": b"50",
        "coverage": b"0.9",
        "title": "Café".encode(),
        "url": b"u",
        "keywords": '[["Café\\n",1.0]]'.encode(),
        "story": b"e6c632b61e964e1f",
    }
    assert site.db.call("TTL", "lda:article:a") == pytest.approx(35 * 86400, abs=60)
    assert [k for k in range(N_TOPICS) if site.listed(k) == ["a"]] == [2, 5]
    assert site.raw_events() == [
        {
            "number": "1",
            "type": "new",
            "id": "a",
            "key": "new:a",
            "top": top.decode(),
            "coverage": "0.9",
            "published_at": repr(record.article.published_at),
            "model_id": "model-a",
            "model_version": "1",
            "story": "e6c632b61e964e1f",
        }
    ]


@pytest.mark.parametrize(
    ("content", "digest"),
    [
        ({"title": "Café", "body": "A body."}, "1db3cd1d164ab99e"),
        (
            {"title": "Café", "body": "A body.", "fields": {"url": "u", "desk": "é"}},
            "1db3cd1d164ab99eedf10bbc89207c4a",
        ),
        ({"title": "Basket", "tokens": {"milk": 2.0, "eggs": 1.0}}, "3b3a5e83b78a283e"),
    ],
)
def test_digests_are_those_that_release_0_1_0_stored(content, digest):
    assert ArticleSummary.of(Article("a", **content)).digest == digest


def test_the_client_gives_back_the_passed_through_fields_and_no_reserved_one(site):
    site.send("a", 1, print=print_of(1))
    site.send("b", 1, print=print_of(1), fields={"url": "u"})
    assert site.stored("b").keys() == RESERVED_FIELDS | {"url"}
    assert site.store.article("b").fields == {"url": "u"}


@pytest.mark.parametrize("id", ["a b\r\n", "{x}", "*", '\x00é😀"\\', ":model", "1e3", "false"])
def test_an_id_stays_text(site, id):
    site.send(id, 1, title=id)
    assert site.stored(id)["title"] == id.encode()
    assert site.listed(1) == [id]
    site.send(id)
    assert site.events() == [("new", id), ("delete", id)]


def test_an_edit_replaces_the_hash_and_moves_between_indexes(site):
    site.send("a", 1, fields={"url": "u"})
    site.send("a", 2)
    assert "url" not in site.stored("a")
    assert (site.listed(1), site.listed(2)) == ([], ["a"])
    assert site.events() == [("new", "a"), ("update", "a")]


def test_the_same_content_sent_again_is_no_event(site):
    site.send("a", 1)
    site.send("a", 1)
    assert site.events() == [("new", "a")]


def test_a_replay_adds_no_event_undoes_no_edit_and_revives_nothing(site):
    log = [site.send("a", 1), site.send("a", 2), site.send("b", 1), site.send("b")]
    events = site.raw_events()
    assert site.publish(*log) == Published(skipped=4)
    assert site.raw_events() == events
    assert (site.listed(1), site.listed(2), site.stored("b")) == ([], ["a"], {})


def test_an_article_published_again_after_a_retraction_is_not_new_twice(site):
    site.publish(site.record("a", 1), site.record("a"), site.record("a", 2))
    assert site.events() == [("new", "a"), ("delete", "a"), ("update", "a")]
    assert (site.listed(1), site.listed(2)) == ([], ["a"])


def test_between_partitions_the_later_timestamp_wins_whichever_arrives_first(site):
    original, edit = site.record("a", 1, partition=1), site.record("a", 2, partition=0)
    site.publish(edit)
    site.publish(original)
    assert (site.listed(2), site.events()) == (["a"], [("new", "a")])


def test_a_retraction_wins_a_tie_and_may_come_first(site):
    site.send("a", partition=0, at=5)
    site.send("a", 1, partition=1, at=5)
    assert (site.stored("a"), site.events()) == ({}, [])


def test_within_a_partition_the_offset_wins_even_if_the_clock_went_back(site):
    log = [site.send("a", 1, at=9), site.send("a", 2, at=5)]
    site.publish(log[0])
    assert site.listed(2) == ["a"]


def test_long_offsets_are_not_rounded(site):
    first, second = site.record("a", 1), site.record("a", 2)
    first.place, second.place = (0, 2**52, 5), (0, 2**52 + 1, 5)
    site.publish(first, second, spans={0: (0, 2**52 + 2)})
    assert site.listed(2) == ["a"]
    assert site.publisher.progress() == {0: 2**52 + 2}


def test_an_old_article_gets_its_vector_and_no_event(site):
    site.send("a", 1, age=7200)
    assert (site.listed(1), site.events()) == (["a"], [])


def test_an_empty_article_is_flagged_and_is_new_once_it_has_words(site):
    site.send("a", 1, words=0)
    assert (site.stored("a")["words"], site.listed(1), site.events()) == (b"0", [], [])
    site.send("a", 2)
    assert site.events() == [("new", "a")]
    site.send("a", 3, words=0)
    assert (site.listed(2), site.listed(3)) == ([], [])


def test_progress_is_written_with_the_vectors_and_never_falls(site):
    site.publish(site.record("a", 1), spans={0: (0, 7), 3: (0, 2)})
    site.publisher.publish(site.model, ScoredBatch([], None, spans={0: Span(0, 4), 3: Span(2, 9)}))
    assert site.publisher.progress() == {0: 7, 3: 9}
    site.publisher.reset_progress()
    assert site.publisher.progress() == {}


def test_after_a_flush_the_scorer_is_sent_back_and_the_lost_event_comes_again(site):
    first, second = site.record("a", 1), site.record("b", 1)
    site.publish(first, spans={0: (0, 1)})
    site.flush()
    with pytest.raises(Behind):
        site.publish(second, spans={0: (1, 2)})
    assert site.db.call("DBSIZE") == 0
    site.publish(first, second, spans={0: (0, 2, 1)})
    site.send("a", 2)
    assert site.events() == [("new", "a"), ("new", "b"), ("update", "a")]
    assert site.registry.owner() == "model-a"


def test_a_flush_in_the_middle_of_a_batch_is_noticed(site, monkeypatch):
    run = site.db.run
    monkeypatch.setattr(site.db, "run", lambda *call: (run(*call), site.flush())[0])
    with pytest.raises(Behind):
        site.publish(*(site.record(str(i), 1) for i in range(130)), spans={0: (0, 130)})


def test_long_titles_make_smaller_calls(site, monkeypatch):
    run, sizes = site.db.run, []

    def measured(*call):
        sizes.append(sum(len(part) for part in call if isinstance(part, bytes)))
        return run(*call)

    monkeypatch.setattr(site.db, "run", measured)
    records = [site.record(str(i), 1, title="x" * 100_000) for i in range(12)]
    assert site.publish(*records, spans={0: (0, 12)}).written == 12
    assert max(sizes) < 600_000


def test_the_caps_hold_and_what_is_pruned_leaves_nothing_behind(site):
    site.publisher = site.new_publisher(max_articles=5, max_events=4, max_topic_articles=2)
    records = [site.record(str(i), i % 2, age=-i) for i in range(12)]
    site.publish(*records, spans={0: (0, 12)})
    assert [i for i in range(12) if site.stored(str(i))] == [7, 8, 9, 10, 11]
    assert (site.listed(0), site.listed(1)) == (["8", "10"], ["9", "11"])
    assert site.db.call("HLEN", "lda:ledger") == site.db.call("ZCARD", "lda:recent") == 5
    events = site.raw_events()
    assert len(events) == 4
    site.publish(*records, spans={0: (0, 12)})
    assert site.raw_events() == events
    site.publish(*(site.record(f"gone{i}") for i in range(9)))
    assert site.db.call("HLEN", "lda:ledger") == 10


def test_an_expired_article_leaves_the_indexes(site):
    site.publisher = site.new_publisher(keep_days=1 / 86400)
    site.send("a", 1)
    time.sleep(1.1)
    site.send("b", 2)
    assert (site.stored("a"), site.listed(1)) == ({}, [])
    assert site.db.call("HKEYS", "lda:ledger") == [b"b"]


def test_rescore_refreshes_vectors_with_no_event(site):
    record = site.send("a", 1)
    site.model.version, record.vector = 2, mix(3)
    assert site.rescore(record, site.record("b", 3)).written == 2
    assert site.stored("a")["model_version"] == b"2"
    assert (site.listed(1), site.listed(3), site.events()) == ([], ["a", "b"], [("new", "a")])


@pytest.mark.parametrize("from_file", [False, True])
def test_rescore_keeps_edits_and_retractions_and_costs_no_push(site, from_file):
    log = [site.send("a", 1), site.send("a", 2), site.send("b", 1), site.send("b")]
    unseen = site.record("c", 4)
    site.model.version = 2
    site.rescore(log[1], log[0], log[2], unseen, from_file=from_file)
    assert (site.listed(1), site.listed(2), site.stored("b")) == ([], ["a"], {})
    assert site.stored("a")["model_version"] == b"2"
    assert site.publish(*log, unseen) == Published(written=1, skipped=4, new=1)


def test_rescore_from_a_file_without_dates_keeps_the_stored_one(site):
    site.send("a", 1, published_at=1000.5)
    site.rescore(site.record("a", 1, published_at=None), from_file=True)
    assert site.stored("a")["published_at"] == b"1000.5"


def test_a_scorer_one_snapshot_behind_does_not_refill_a_replaced_topic(site):
    site.replace_topic(1)
    site.publisher.publish(PlainModel(), batch([site.record("a", 1, 2)]))
    assert (site.listed(1), site.listed(2)) == ([], ["a"])


def test_another_model_or_format_is_refused(site):
    with pytest.raises(ModelMismatch, match=r"'model-a'.*redis\.prefix"):
        site.publisher.publish(PlainModel("model-b"), batch([site.record("a", 1)]))
    site.db.call("HSET", "lda:model", "format", 2)
    with pytest.raises(WrongPrefix, match="format '2'"):
        site.send("a", 1)
    assert site.stored("a") == {}


@pytest.mark.parametrize("key", ["lda:events", "lda:topic:1:articles", "lda:article:b"])
def test_a_call_that_fails_on_a_foreign_key_is_not_marked_done(site, key):
    site.db.call("SET", key, "someone else's")
    records = site.record("a", 1), site.record("b", 1)
    with pytest.raises(WrongPrefix):
        site.publish(*records, spans={0: (0, 2)})
    assert site.publisher.progress() == {}
    site.db.call("DEL", key)
    site.publish(*records, spans={0: (0, 2)})
    assert site.events() == [("new", "a"), ("new", "b")]


def test_a_vector_that_is_not_finite_is_never_stored(site):
    record = site.record("a", 1)
    record.vector[3] = np.nan
    with pytest.raises(ValueError, match="finite"):
        site.publish(record)


@given(st.integers(0, 1000), st.sampled_from([2, 5, 12, 2000]))
def test_top_topics_are_the_heaviest(seed, n_topics):
    vectors = np.random.default_rng(seed).dirichlet(np.ones(n_topics), 4).astype(np.float32)
    assert [json.loads(top) for top in top_json(vectors)] == json.loads(
        json.dumps(top_topics(vectors))
    )
    for vector, top in zip(vectors, top_topics(vectors), strict=True):
        assert [k for k, _ in top] == np.argsort(-vector)[:5].tolist()
        assert all(weight == pytest.approx(vector[k], abs=1e-4) for k, weight in top)


RECORDS = st.tuples(st.sampled_from("abc"), st.integers(0, 2), st.none() | st.integers(0, 3))


@given(st.lists(RECORDS, min_size=1, max_size=20), st.randoms(use_true_random=False))
def test_any_interleaving_with_replays_ends_in_the_last_edits(redis_server, log, random):
    site = Site(redis_server.url)
    site.flush()
    records = [site.record(id, *([] if k is None else [k]), partition=p) for id, p, k in log]
    queues = [[record for record in records if record.place[0] == p] for p in range(3)]
    read = [0, 0, 0]
    while unread := [p for p in range(3) if read[p] < len(queues[p])]:
        p = unread[random.randrange(len(unread))]
        start, read[p] = random.randint(0, read[p]), random.randint(read[p] + 1, len(queues[p]))
        site.publish(*queues[p][start : read[p]])
    last = {id: topic for id, _, topic in log}
    for topic in range(4):
        assert sorted(site.listed(topic)) == sorted(id for id in last if last[id] == topic)
    assert all(bool(site.stored(id)) == (last[id] is not None) for id in last)
    events = site.raw_events()
    assert len({event["key"] for event in events}) == len(events)
    assert all(("new", id) in site.events() for id in last if last[id] is not None)
    assert site.publish(*records).skipped == len(records)
    site.db.close()
