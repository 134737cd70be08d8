"""Articles from Kafka to Redis, with nothing going wrong."""

import json
import time
import urllib.request

import numpy as np
import pytest

from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from stream_lda.model.choices import Choice
from stream_lda.store.choices import WaitingChoices
from stream_lda.store.connection import Database
from tests.servers import wait_until
from tests.stream.newsroom import FIRST, N_TOPICS, metric


def test_a_backlog_is_learned_whole_and_then_scored(kafka, redis_url, open_newsroom):
    room = open_newsroom(kafka, redis_url, partitions=3)
    articles = room.write(700)
    ids = room.send(articles)
    daemon = room.start(model={"batch_size": 128})
    room.await_vectors(ids, daemon)
    room.await_learned(700)

    assert {room.field(i, "model_version") for i in ids} == {room.model("version")}
    assert sorted(room.events("new")) == sorted(ids)
    model = wait_until(room.state.load)
    stored = [np.frombuffer(room.field(i, "vector"), "<f4") for i in ids]
    np.testing.assert_array_equal(
        stored, model.transform(f"{a['title']}\n{a['body']}" for a in articles)
    )
    wait_until(lambda: sum(room.committed(p) or 0 for p in range(3)) == 700)
    assert metric(daemon, "articles_published_total") == 700
    assert metric(daemon, "articles_learned_total") == 700
    assert metric(daemon, "publish_latency_seconds_count") == 700
    assert metric(daemon, "heldout_perplexity") < metric(daemon, "unigram_perplexity")
    assert -1 <= metric(daemon, "coherence") <= 1
    assert metric(daemon, "consumer_lag", loop="scorer") == 0
    assert metric(daemon, "consumer_lag", loop="learner") == 0
    for path in ("/readyz", "/healthz", "/metrics", "/"):
        with urllib.request.urlopen(daemon.url + path) as reply:
            assert reply.status == 200


def test_variational_mode_gives_vectors_metrics_and_a_snapshot_to_restart_from(room):
    articles, variational = room.write(400), {"inference": "variational", "batch_size": 100}
    ids = room.send(articles)
    daemon = room.start(model=variational)
    room.await_vectors(ids, daemon)
    daemon.stop()
    first = room.state.load()
    assert (first.settings.inference, first.position.offsets) == ("variational", {0: 400})
    np.testing.assert_array_equal(
        [np.frombuffer(room.field(i, "vector"), "<f4") for i in ids],
        first.transform(f"{a['title']}\n{a['body']}" for a in articles),
    )
    assert metric(daemon, "heldout_perplexity") < metric(daemon, "unigram_perplexity")
    assert 0 < metric(daemon, "topic_change") <= 1
    assert 0 < metric(daemon, "step_size") <= 1

    later = room.write(100)
    ids += room.send(later)
    daemon = room.start(model=variational)
    room.await_vectors(ids, daemon)
    room.await_learned(first.articles_learned + 100)
    daemon.stop()
    second = room.state.load()
    assert (second.model_id, room.events("new")) == (first.model_id, ids)
    assert metric(daemon, "articles_learned_total") == 100
    assert not np.array_equal(second.topic_word, first.topic_word)


def test_too_few_articles_wait_and_say_how_many_are_lacking(
    kafka, redis_url, open_newsroom, caplog
):
    room = open_newsroom(kafka, redis_url)
    needed = TopicModel(N_TOPICS).articles_to_start
    ids = room.send(needed - 7)
    daemon = room.start()
    wait_until(lambda: metric(daemon, "articles_lacking") == 7)
    wait_until(lambda: "stream-lda train" in caplog.text)
    assert "waiting for a model" in daemon.readiness()
    assert not daemon.health()
    assert not room.redis.keys("lda:article:*")

    room.await_vectors(ids + room.send(7), daemon)
    assert metric(daemon, "articles_lacking") == 0
    wait_until(lambda: not daemon.readiness())


def test_an_article_is_scored_at_once_and_learned_at_shutdown(room):
    patient = {"max_wait_seconds": 3600}
    daemon = room.running(model=patient)
    room.await_vectors(room.send(3), daemon)
    wait_until(lambda: metric(daemon, "articles_buffered") == 3)
    assert room.model("articles_learned") == str(FIRST)
    room.await_vectors(room.send(2), daemon)
    daemon.stop()
    assert room.state.load().articles_learned == FIRST + 5
    assert room.committed() == FIRST + 5

    model_id = room.model("model_id")
    daemon = room.start()
    room.await_vectors(room.send(4), daemon)
    room.await_learned(FIRST + 9)  # a minibatch that never fills
    assert room.model("model_id") == model_id
    assert metric(daemon, "articles_repeated_total") == 0
    assert metric(daemon, "articles_published_total") == 4
    assert len(room.events("new")) == FIRST + 9


def test_a_young_model_reaches_the_scorers_without_waiting_for_the_timers(room):
    daemon = room.running(model={"max_wait_seconds": 3600}, daemon={"snapshot_seconds": 3600})
    room.send(FIRST)
    wait_until(lambda: int(room.model("articles_learned")) >= 1.5 * FIRST)
    wait_until(lambda: metric(daemon, "model_version") == int(room.model("version")))


def test_a_cold_start_does_not_chase_a_topic_that_outruns_it(room, monkeypatch):
    learn, ids = TopicModel.learn, room.send(FIRST)

    def outrun(model, bags, *arguments, **options):
        if not room.have_vectors(ids):
            room.send(len(bags) + 10)
            time.sleep(0.1)
        return learn(model, bags, *arguments, **options)

    monkeypatch.setattr(TopicModel, "learn", outrun)
    room.await_vectors(ids, room.start(model={"batch_size": 50}))


def test_edits_retractions_and_old_news(room):
    daemon = room.running()
    edited, retracted, old, empty = room.write(4)
    old["published_at"] = "2001-02-03T04:05:06Z"
    empty |= {"title": "The", "body": "and of it", "published_at": "yesterday-ish"}
    room.send([edited, retracted, old, empty, edited | {"title": "Corrected"}])
    room.send_raw([(retracted["id"].encode(), None)])
    wait_until(lambda: metric(daemon, "articles_retracted_total") == 1)

    assert room.field(edited["id"], "title") == "Corrected"
    assert room.field(retracted["id"], "vector") is None
    assert room.field(old["id"], "vector")
    assert room.field(empty["id"], "words") == "0"
    assert room.events("new")[FIRST:] == [edited["id"], retracted["id"]]
    assert room.events("delete") == [retracted["id"]]
    wait_until(lambda: metric(daemon, "articles_empty_total") == 1)
    assert metric(daemon, "bad_dates_total") == 1
    room.await_learned(FIRST + 3)
    wait_until(lambda: metric(daemon, "articles_repeated_total") == 1)


def test_baskets_of_tokens_flow_like_text(room):
    rng = np.random.default_rng(0)
    shelves = [[f"item {shelf}-{n}" for n in range(8)] for shelf in range(N_TOPICS)]
    baskets = [
        {"id": f"basket-{n}", "tokens": rng.choice(shelves[n % N_TOPICS], 4).tolist()}
        for n in range(200)
    ]
    room.await_vectors(room.send(baskets), room.start())
    assert "item 0-0" in wait_until(room.state.load).vocabulary


@pytest.mark.parametrize("replayed", [False, True])
def test_start_at_carries_on_from_a_trained_model_without_the_overlap(room, replayed):
    now = time.time()
    archive, later = newswire(FIRST, 50, end=now - 7200), newswire(20, 51, end=now, days=0.01)
    model = TopicModel(N_TOPICS, max_words=3000).partial_fit(a["body"] for a in archive)
    room.state.save(model)
    room.state.unlock()
    ids = room.send(archive, timestamp_ms=None if replayed else int(now - 7200) * 1000)
    ids += room.send(later)

    for _ in range(2):  # the flag may stay in a service's command line
        daemon = room.start(start_at=now - 3600)
        room.await_vectors(ids, daemon)
        room.await_learned(FIRST + 20)
        daemon.stop()
        assert metric(daemon, "articles_repeated_total") == 0
    assert room.model("model_id") == model.model_id


def test_seeds_added_on_restart_and_editors_names_reach_redis(room, redis_url, caplog):
    def names():
        return [json.loads(topic)["name"] for topic in room.redis.hvals("lda:topics")]

    room.running().stop()
    model_id = room.model("model_id")
    daemon = room.start(model={"seeds": {"Eruptions": ["krakatoa", "the"]}})
    wait_until(lambda: "Eruptions" in names())
    assert room.model("model_id") == model_id
    assert len(room.events("topic_replaced")) == 1
    wait_until(lambda: metric(daemon, "unmatched_seeds") == 2)
    assert "'krakatoa'" in caplog.text

    seeded = int(room.events("topic_replaced")[0])
    with Database(redis_url) as db:
        waiting = WaitingChoices(db)
        waiting.add([Choice("name", str((seeded + 1) % N_TOPICS), "City desk")])
        waiting.add([Choice("name", "999", "No such topic")])
        wait_until(lambda: "City desk" in names())
        wait_until(lambda: not waiting.read())
    daemon.stop()
    assert {"Eruptions", "City desk"} <= set(room.state.load().topic_names)
    assert len(room.events("topic_replaced")) == 1
