"""`serve` on real Kafka and Redis. Its loops are stepped by hand, and articles come from `Site`."""

import contextlib
import json
import time
from types import SimpleNamespace

import pytest
from kafka import KafkaProducer

from stream_lda.operations.serve import consumer, recorder, watermark
from stream_lda.operations.serve.service import Service
from stream_lda.settings import load_settings
from stream_lda.store.source import read_source
from stream_lda.stream import group, reader
from tests.store.site import PlainModel, Site

TRIAL = "huhne pryce points speeding"


@pytest.fixture
def desk(real_kafka, redis_url, monkeypatch):
    for module, name, value in [
        (reader, "POLL_MS", 20),
        (group, "JOIN_POLL_MS", 100),
        (consumer, "CHORE_SECONDS", 0.05),
        (watermark, "LOOK_SECONDS", 0),
    ]:
        monkeypatch.setattr(module, name, value)
    articles, reads = real_kafka.create_topic(), real_kafka.create_topic(2)
    kafka = {"brokers": real_kafka.address, "topic": articles, "group": reads, "reads_topic": reads}
    settings = load_settings(kafka=kafka, redis={"url": redis_url}, daemon={"http": "127.0.0.1:0"})
    site = Site(redis_url)
    site.commit()
    with contextlib.ExitStack() as stack:
        producer = KafkaProducer(bootstrap_servers=real_kafka.address)
        stack.callback(producer.close)
        service = Service(settings)
        service.server.start()
        stack.callback(service.stop)
        stack.callback(service.consumer.close)

        def send(reader, article=None, partition=0, sent_at=None, to=reads, **more):
            value = json.dumps({"reader": reader, "article": article} | more).encode()
            stamp = sent_at and int(sent_at * 1000)
            producer.send(to, value, partition=partition, timestamp_ms=stamp).get()

        def until(condition):
            deadline = time.monotonic() + 60
            while not condition():
                assert time.monotonic() < deadline
                service.consumer.step()

        def count(fate):
            name = "stream_lda_serve_reads_total"
            return service.metrics.registry.get_sample_value(name, {"fate": fate})

        yield SimpleNamespace(**locals())


def has_read(site, reader, article):
    return site.store.recommend(reader, among=[article]) == [(article, 0)]


def test_reads_are_applied_or_wait_for_their_articles_and_lead_to_one_push(desk, monkeypatch):
    site, pusher = desk.site, desk.service.pusher
    pusher.step()
    site.send("first", 1, terms=TRIAL, age=7 * 3600)
    site.send("other", 2)
    desk.send("ada", "first", at="2020-01-01 nonsense")
    desk.send("ada", "early", partition=1)
    desk.send(7, "first")
    desk.send(7, "first")
    desk.send("ada", "other", type="mute")
    desk.send("ada", type="mute", topic=3, model_id="another", model_version=1)
    desk.send("ada", "never", sent_at=time.time() - 7200)
    desk.send("eve", "early")
    fates = {"rejected": 1, "waiting": 2, "counted": 2, "ignored": 2, "unknown_article": 1}
    desk.until(lambda: {fate: desk.count(fate) for fate in fates} == fates)
    site.store.forget("eve")
    assert site.db.call("ZCARD", "lda:reads:waiting") == 1
    site.send("early", 3)
    desk.until(lambda: has_read(site, "ada", "early"))
    assert [id for id, _ in site.store.recommend("ada")] == ["first"]

    site.send("verdict", 1, terms=TRIAL)
    desk.until(lambda: pusher.step() == 0 and site.db.call("XLEN", "lda:pushes"))
    ((_, push),) = site.db.call("XRANGE", "lda:pushes", "-", "+")
    assert (push[b"reader"], push[b"id"], push[b"key"]) == (b"7", b"verdict", b"new:verdict:7")

    monkeypatch.setattr(recorder, "MAX_WAITING", 2)
    for page in range(3):
        desk.send("bot", f"no article {page}")
    desk.until(lambda: desk.count("waiting") == 5)
    desk.send("ada", "verdict")
    desk.until(lambda: has_read(site, "ada", "verdict"))


def test_a_shown_record_counts_once_however_often_it_is_read(desk):
    site = desk.site
    site.publish(site.record("read", 1), site.record("a", 1), site.record("b", 1))
    site.store.record_read("ada", "read")

    def lift():
        scores = dict(site.store.recommend("ada", among=["a", "b"]))
        return scores["a"] / scores["b"]

    desk.send("bob", "b", type="shown")  # so that the two articles have the same appeal
    for partition in (0, 0, 1):
        desk.send("ada", "a", type="shown", partition=partition)
    desk.until(lambda: desk.count("counted") == 4)
    site.db.call("DEL", "lda:reads:progress")  # as if the replica had died before it saved that
    desk.until(lambda: desk.count("counted") + (desk.count("ignored") or 0) == 8)
    assert lift() == pytest.approx(0.8**3, rel=1e-3)

    desk.send("ada", "a", type="shown")
    desk.until(lambda: desk.count("counted") == 5)
    assert lift() == pytest.approx(0.8**4, rel=1e-3)
    site.store.forget("ada")
    assert not site.db.call("EXISTS", "lda:shown:ada")


def test_a_choice_of_a_topic_never_passes_to_the_subject_that_took_its_slot(desk):
    site = desk.site
    shown_in = {"model_id": site.model.model_id, "model_version": site.model.version}
    site.replace_topic(3)
    site.send("old subject", 2)
    site.send("new subject", 3)
    for topic in (2, 3):
        desk.send("ada", type="mute", topic=topic, **shown_in)
    desk.send("ada", type="mute", topic=3)
    fates = {"counted": 1, "ignored": 1, "rejected": 1}
    desk.until(lambda: {fate: desk.count(fate) for fate in fates} == fates)
    assert [id for id, _ in site.store.recommend("ada")] == ["new subject"]


def test_a_rebuild_keeps_true_times_and_forgetting_and_waits_for_the_scorers(desk):
    site, long_ago = desk.site, time.time() - 14 * 86400
    site.publish(site.record("a", 1), site.record("b", 2))
    desk.send("stands for the articles", to=desk.articles)
    site.db.call("HSET", site.db.keys.progress(read_source(site.db).name), 0, 1)
    desk.send("ada", "a", at=long_ago * 1000)
    desk.send("ada", "b", sent_at=long_ago)
    desk.send("by record", "a", partition=1, sent_at=long_ago)
    desk.send("by record", type="forget", partition=0)
    desk.send("by call", "a", partition=1)
    desk.send("back", "a")
    desk.send("back", type="forget")
    desk.send("back", "b")
    desk.until(lambda: has_read(site, "by call", "a") and has_read(site, "back", "b"))
    site.store.forget("by call")
    desk.until(lambda: not site.db.call("KEYS", "*unlogged") and not desk.service.consumer.lag())
    desk.until(lambda: desk.service.pusher.step() == 0)

    site.flush()
    site.model = PlainModel("model-b")
    site.commit()
    assert desk.service.pusher.step() > 0  # it rests until the reads are back
    # Those of forgotten readers may wait too, if their partition is read after the `forget`.
    desk.until(
        lambda: site.db.call("ZCARD", "lda:reads:waiting") >= 3 and not desk.service.consumer.lag()
    )
    site.publish(site.record("a", 1), site.record("b", 2))
    desk.until(lambda: not (site.db.call("KEYS", "*waiting") or desk.service.consumer.lag()))
    assert site.db.call("KEYS", "*by *") == []
    assert [has_read(site, "back", article) for article in "ab"] == [False, True]
    profile = site.store.readers.profile(site.store.model(), "ada")
    assert profile.topics.sum() == pytest.approx(1, rel=0.001)  # two reads, a half-life ago
