"""What Kafka and its client can throw at the loops."""

import json
import time

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.structs import OffsetAndMetadata

from stream_lda.model import TopicModel
from stream_lda.stream.reader import KafkaTopicChanged
from stream_lda.stream.rejects import TooManyRejects
from tests.servers import wait_until
from tests.stream.newsroom import FIRST, metric

BAD = {
    "not_json": b"<html>",
    "not_utf8": b'{"id": "x", "body": "\xff\xfe"}',
    "not_object": b"[1, 2]",
    "too_deep": b'{"id": "x", "body": ' + b"[" * 10_000 + b"]" * 10_000 + b"}",
}


def read_all(room, topic, n):
    consumer = room.client(KafkaConsumer, auto_offset_reset="earliest")
    consumer.assign([TopicPartition(topic, 0)])
    records = []
    wait_until(lambda: records.extend(*consumer.poll(100).values() or [()]) or len(records) >= n)
    assert consumer.end_offsets([TopicPartition(topic, 0)]).popitem()[1] == n
    return records


def test_bad_records_are_rejected_once_and_kept_as_dead_letters(room, caplog):
    letters = {"dead_letter_topic": room.kafka.create_topic(max_message_bytes=50_000)}
    daemon = room.running(kafka=letters)
    room.send_raw([(b"k", value) for value in BAD.values()], headers=[("feed", b"wire")])
    room.send_raw([(b"", None), (b"big", b"x" * 100_000)])
    surrogate = json.dumps({"id": "surrogate", "title": "\ud800", "body": "volcano \ud800"})
    room.send_raw([(None, surrogate.encode())])
    room.await_vectors([*room.send(1), "surrogate"], daemon)
    daemon.stop()
    for offset, reason in enumerate(BAD, FIRST):
        assert metric(daemon, "articles_rejected_total", reason=reason) == 1 + (
            reason == "not_json"
        )
        assert caplog.text.count(f"partition 0, offset {offset}: {reason}") == 1

    room.redis.flushdb()  # neither a restart nor a refill reports them again
    daemon = room.start(kafka=letters)
    room.await_vectors(room.send(1), daemon)
    assert metric(daemon, "articles_rejected_total", reason="not_json") == 0
    records = read_all(room, letters["dead_letter_topic"], len(BAD) + 2)
    assert [(r.key, r.value) for r in records[:4]] == [(b"k", value) for value in BAD.values()]
    headers = dict(records[2].headers)
    assert headers["feed"] == b"wire"
    assert headers["__connect.errors.topic"] == room.topic.encode()
    assert headers["__connect.errors.offset"] == b"%d" % (FIRST + 2)
    assert headers["__connect.errors.exception.class.name"] == b"not_object"
    assert dict(records[-1].headers)["__connect.errors.offset"] == b"%d" % (FIRST + 5)


@pytest.mark.parametrize("role", ["both", "scorer"])
def test_a_wrong_mapping_stops_the_daemon_and_loses_nothing(room, role):
    if role == "scorer":
        room.running().stop()
    before = room.committed()
    ids = room.send([{"id": a["id"], "prose": a["body"]} for a in room.write(150)])
    error = room.failure(room.start(daemon={"role": role}))
    assert isinstance(error, TooManyRejects)
    assert "'prose'" in str(error)
    assert "stream-lda check" in str(error)
    assert room.committed() == before

    room.await_vectors(ids, room.start(feed={"body": ["prose", "body"]}))
    room.await_learned(150 + (before or 0))
    assert set(ids) <= set(room.events("new"))


def test_a_flood_of_junk_with_an_article_behind_it_does_not_stop_the_daemon(room):
    room.running().stop()
    room.send_raw([(None, b"junk")] * 300)
    ids = room.send(1)
    room.await_vectors(ids, daemon := room.start())
    room.await_learned(FIRST + 1)
    wait_until(lambda: room.committed() == FIRST + 301)
    assert metric(daemon, "articles_rejected_total", reason="not_json") == 300


def test_junk_at_the_end_of_a_good_feed_stops_no_daemon_and_is_not_committed(room):
    daemon = room.running()
    wait_until(lambda: room.committed() == FIRST)
    room.send_raw([(None, b"junk")] * 1200)
    wait_until(lambda: metric(daemon, "articles_rejected_total", reason="not_json") == 1200)
    daemon.stop()  # raises if a loop has died
    assert room.committed() < FIRST + 20

    daemon = room.start()
    wait_until(lambda: metric(daemon, "articles_rejected_total", reason="not_json") > 1180)
    room.await_vectors(room.send(1), daemon)
    room.await_learned(FIRST + 1)
    wait_until(lambda: room.committed() == FIRST + 1201)


def test_a_short_run_of_rejects_is_not_committed_until_an_article_follows(room):
    daemon = room.running()
    wait_until(lambda: room.committed() == FIRST)
    room.send_raw([(None, b"junk")] * 40)
    wait_until(lambda: metric(daemon, "articles_rejected_total", reason="not_json") == 40)
    daemon.stop()
    assert room.committed() < FIRST + 20
    assert metric(daemon, "consumer_lag", loop="scorer") == 0

    room.await_vectors(room.send(1), room.start())
    wait_until(lambda: room.committed() == FIRST + 41)


def test_no_odd_record_blocks_its_partition(room):
    daemon = room.running()
    odd = [
        {"tokens": {"a": 1e38, "b": 1e38, "c": 1e-45}},
        {"tokens": {"a": 1e300}},
        {"tokens": {"a": -1, "b": 0}},
        {"tokens": ["", "\ud800", "\0", "x" * 100_000]},
        {"tokens": [1, None, {}]},
        {"id": "\ud800\0 \n", "body": "volcano"},
        {"title": "\0" * 20_000 + "\\u0000", "body": "!" * 100_000},
        {"body": "volcano " * 100_000},
        {"body": "volcano lava", "published_at": -9e9},
        {"body": "volcano ash", "published_at": 1e308},
    ]
    records = [(None, json.dumps({"id": f"odd-{n}"} | one).encode()) for n, one in enumerate(odd)]
    room.send_raw(records)
    room.send_raw(records[-1:], timestamp_ms=0)
    learned = metric(daemon, "articles_learned_total")
    room.await_vectors(room.send(20), daemon)
    daemon.stop()
    assert room.state.load().articles_learned >= learned + 20
    assert room.committed() == FIRST + len(odd) + 21


def test_all_four_codecs_and_transactions(real_kafka, redis_url, open_newsroom):
    room = open_newsroom(real_kafka, redis_url, partitions=2)
    daemon, ids = room.running(), []
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        room.producer = room.client(KafkaProducer, compression_type=codec, linger_ms=20)
        ids += room.send(5)
    room.producer = room.client(KafkaProducer, transactional_id=room.topic)
    room.producer.init_transactions()
    room.producer.begin_transaction()
    ids += room.send(10)
    room.producer.commit_transaction()
    room.producer.begin_transaction()
    aborted = room.send(10)
    room.producer.abort_transaction()

    room.await_vectors(ids, daemon)
    room.await_learned(FIRST + 30)
    wait_until(lambda: room.committed(0) + room.committed(1) == FIRST + 40 + 4)  # and markers
    wait_until(lambda: metric(daemon, "consumer_lag", loop="learner") == 0)
    assert metric(daemon, "consumer_lag", loop="scorer") == 0
    assert not any(room.field(i, "vector") for i in aborted)


def test_added_and_quiet_partitions(real_kafka, redis_url, open_newsroom):
    room = open_newsroom(real_kafka, redis_url, partitions=2)
    client = room.sections["kafka"]["client"] | {"metadata_max_age_ms": 300}
    ids = room.send(FIRST, partition=1)
    daemon = room.start(kafka={"client": client})
    room.await_vectors(ids, daemon)
    room.admin().create_partitions({room.topic: 3})
    room.producer = room.client(KafkaProducer)
    room.await_vectors(room.send(10, partition=2), daemon)
    room.await_learned(FIRST + 10)


def test_offsets_lost_to_retention_are_skipped_and_counted(room):
    room.running().stop()
    room.send(30)
    room.admin().delete_records({TopicPartition(room.topic, 0): FIRST + 25})
    daemon = room.start()
    room.await_vectors(room.send(1), daemon)
    room.await_learned(FIRST + 6)
    for loop in ("scorer", "learner"):
        assert metric(daemon, "records_skipped_total", loop=loop) == 25


def test_offsets_past_the_end_of_the_topic_are_taken_for_a_truncated_log(room):
    room.running().stop()
    (progress,) = room.redis.keys("lda:progress:*")  # as if Kafka had lost its last records
    room.redis.hset(progress, 0, 5000)
    partition = TopicPartition(room.topic, 0)
    room.admin().alter_group_offsets(room.topic, {partition: OffsetAndMetadata(5000, "", -1)})
    fresh = room.send(1)

    room.await_vectors(fresh, daemon := room.start())
    assert metric(daemon, "records_truncated_total") == 5000 - (FIRST + 1)
    assert room.events("new")[FIRST:] == fresh
    wait_until(lambda: room.committed() == FIRST + 1)


def test_a_recreated_topic_stops_the_daemon_until_it_is_accepted(room):
    daemon = room.running()
    admin = room.admin()
    admin.delete_topics([room.topic])
    wait_until(lambda: "waiting for Kafka" in daemon.readiness())
    time.sleep(0.5)
    assert room.topic not in admin.list_topics()  # no client of ours has made it again
    room.kafka.create_topic(name=room.topic)
    assert isinstance(room.failure(daemon), KafkaTopicChanged)

    room.producer = room.client(KafkaProducer)
    ids = room.send(FIRST + 20)  # more than before, so the offsets alone would not show it
    assert "--new-topic" in str(room.failure(room.start()))
    room.await_vectors(ids, room.start(new_kafka_topic=True))
    room.await_learned(2 * FIRST + 20)


def test_work_that_outlasts_the_poll_interval_loses_and_repeats_nothing(room, monkeypatch, caplog):
    impatient = {"max_poll_interval_ms": 1000, "session_timeout_ms": 6000}
    daemon = room.running(kafka={"client": room.sections["kafka"]["client"] | impatient})
    score, delays = TopicModel.score, [2.0]

    def slow(model, bags):
        time.sleep(delays.pop() if delays else 0)
        return score(model, bags)

    monkeypatch.setattr(TopicModel, "score", slow)
    room.await_vectors(room.send(5), daemon)
    wait_until(lambda: caplog.text.count("reading partitions [0]") >= 2)  # it was put out
    room.await_vectors(room.send(5), daemon)
    room.await_learned(FIRST + 10)
    assert len(room.events("new")) == FIRST + 10
    assert metric(daemon, "articles_repeated_total") == 0
