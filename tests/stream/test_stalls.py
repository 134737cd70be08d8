"""States of Kafka in which the daemon must not stop, stall or wait unseen."""

import json
import time

import pytest
from kafka import KafkaAdminClient, KafkaProducer

from benchmarks.kafka_wire import Spaces, batch, produce
from stream_lda.stream import clients, leadership, transactions
from stream_lda.stream.batches import split
from stream_lda.stream.kafka_topic import fuller_identity, same_topic
from stream_lda.stream.records import RecordRange, RejectedRecord
from stream_lda.stream.rejects import RejectGuard
from stream_lda.text import Bags
from tests.servers import wait_until
from tests.stream.newsroom import FIRST, metric
from tests.stream.proxy import BrokerProxy


def as_records(articles):
    return [(article["id"].encode(), json.dumps(article).encode()) for article in articles]


def segments(kafka, topic):
    return sorted((kafka.directory / "data" / f"{topic}-0").glob("*.log"))


def test_a_bomb_is_rejected_with_its_offset_and_its_batch_is_read(
    own_kafka, redis_url, open_newsroom, caplog
):
    room = open_newsroom(own_kafka, redis_url)
    daemon = room.running(kafka={"dead_letter_topic": own_kafka.create_topic()})
    for codec, size in {"zstd": 950e6, "gzip": 20e6, "lz4": 20e6, "snappy": 17e6}.items():
        before, after = as_records(articles := room.write(2))
        data = batch([before, (b"bomb", Spaces(int(size))), after], codec)
        offset = produce(own_kafka.address, room.topic, 0, data)
        room.await_vectors([article["id"] for article in articles], daemon)
        wait_until(lambda at=offset: f"partition 0, offset {at + 1}: too_large" in caplog.text)
    room.await_learned(FIRST + 8)
    assert metric(daemon, "dead_letters_total") == 4


@pytest.mark.parametrize("damage", [{70: b"rot"}, {8: b"\0\0\0\0"}], ids=["content", "length"])
def test_a_batch_that_is_damaged_on_the_brokers_disk_is_passed_over(
    own_kafka, redis_url, open_newsroom, caplog, damage
):
    # With every batch in its index, the broker can find those after one of unknown length.
    room = open_newsroom(own_kafka, redis_url, index_interval_bytes=0)
    ids = room.send(FIRST)
    (segment,) = segments(own_kafka, room.topic)
    start = segment.stat().st_size
    produce(own_kafka.address, room.topic, 0, batch(as_records(room.write(3))))
    later = [article_id for _ in range(3) for article_id in room.send(1)]
    with segment.open("r+b") as file:
        for at, data in damage.items():
            file.seek(start + at)
            file.write(data)
    daemon = room.start()
    room.await_vectors(ids + later, daemon)
    room.await_learned(FIRST + 3)
    assert f"partition 0, offset {FIRST}: corrupt" in caplog.text


@pytest.mark.parametrize("reason", ["corrupt", "too_large", "too_deep"])
def test_a_long_run_of_records_past_a_limit_is_not_taken_for_a_wrong_mapping(reason):
    rejects = [RejectedRecord.at((0, offset, 0), reason, "") for offset in range(500)]
    guard = RejectGuard(0.95)
    guard.watch([RecordRange(0, 0, 500, [], [], Bags.concatenate([]), rejects, [])])
    assert not guard.suspicious


def test_a_batch_that_is_damaged_on_its_way_is_fetched_again(room, monkeypatch):
    daemon, spoiled = room.running(), set()

    def spoil_once(data):
        if data and not spoiled:
            spoiled.add(True)
            data = bytes(data[:70]) + b"rot" + bytes(data[73:])
        return split(data)

    monkeypatch.setattr("stream_lda.stream.kafka_internals.split", spoil_once)
    room.await_vectors(room.send(1), daemon)
    room.await_learned(FIRST + 1)
    assert spoiled
    assert not metric(daemon, "articles_rejected_total", reason="corrupt")


def test_a_compacted_topic_with_emptied_transaction_markers_is_read_through(
    own_kafka, redis_url, open_newsroom
):
    compacting = {"cleanup_policy": "compact", "min_cleanable_dirty_ratio": 0}
    room = open_newsroom(own_kafka, redis_url, **compacting, delete_retention_ms=0, segment_ms=50)
    plain, articles = room.producer, room.write(FIRST)
    room.producer = room.client(KafkaProducer, transactional_id=room.topic)
    room.producer.init_transactions()
    room.producer.begin_transaction()
    room.send(articles[:5])
    # A marker that raises its producer's epoch, as Java's do, is emptied and kept by the cleaner.
    room.client(KafkaProducer, transactional_id=room.topic).init_transactions()
    room.producer = plain
    ids = room.send(articles)

    def has_an_empty_marker():
        room.send(articles[-1:])  # rolls the segment
        time.sleep(0.1)
        try:
            stored = b"".join(path.read_bytes() for path in segments(own_kafka, room.topic))
        except FileNotFoundError:  # the cleaner is replacing them
            return False
        return any(one.is_marker and not one.n_records for one in split(stored))

    wait_until(has_an_empty_marker, 30)
    room.await_vectors(ids, room.start())
    room.await_learned(FIRST)


def test_an_open_transaction_shows_in_the_gauge_the_log_and_check(room, monkeypatch, caplog):
    monkeypatch.setattr(transactions, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(transactions, "PATIENCE_SECONDS", 0.3)
    daemon, plain = room.running(), room.producer
    room.producer = stalled = room.client(KafkaProducer, transactional_id=room.topic)
    stalled.init_transactions()
    stalled.begin_transaction()
    ids = room.send(2)
    room.producer = plain
    ids += room.send(3)

    wait_until(lambda: metric(daemon, "records_awaiting_transaction") == 5)
    wait_until(lambda: f"the transaction that it began at offset {FIRST}" in caplog.text)
    assert "5 records of partition 0 wait" in room.command("check").output
    assert not room.have_vectors(ids[-1:])
    stalled.commit_transaction()
    room.await_vectors(ids, daemon)
    wait_until(lambda: "has ended" in caplog.text)
    assert metric(daemon, "records_awaiting_transaction") == 0
    assert caplog.text.count("wait for a producer") == 1


def test_a_learner_that_is_cut_off_from_kafka_makes_way_and_nobody_flaps(room, monkeypatch, caplog):
    monkeypatch.setattr(leadership, "CUT_OFF_SECONDS", 0.5)
    monkeypatch.setitem(clients.COMMON, "bootstrap_timeout_ms", 1000)
    proxies = [room.enter_context(BrokerProxy(room.kafka.address)) for _ in range(2)]

    def replica(number):
        client = room.sections["kafka"]["client"] | {"proxy_url": proxies[number].url}
        state_dir = str(room.directory / f"state-{number}")
        daemon = {"role": "learner", "state_dir": state_dir}
        return room.start(kafka={"client": client}, daemon=daemon)

    def learners():
        return [metric(daemon, "learner_active") for daemon in replicas]

    room.send(FIRST)
    replicas = [replica(0)]
    room.await_learned(FIRST)
    replicas.append(replica(1))
    wait_until(lambda: "standing by" in caplog.text)
    proxies[0].cut = True
    room.send(5)
    room.await_learned(FIRST + 5)
    assert learners() == [0, 1]

    proxies[1].cut = True
    wait_until(lambda: learners() == [0, 0] and not room.redis.exists("lda:lease"))
    for _ in range(30):
        time.sleep(0.05)
        assert not room.redis.exists("lda:lease")
    proxies[0].cut = False
    room.send(5)
    room.await_learned(FIRST + 10)
    assert learners() == [1, 0]
    assert caplog.text.count("learning model") == 3


ZERO = "00000000-0000-0000-0000-000000000000"


def test_a_topic_is_the_same_with_and_without_its_id():
    assert same_topic("news/", "news/1") and same_topic("news/1", f"news/{ZERO}")
    assert not same_topic("news/1", "news/2") and not same_topic("news/", "sport/")
    assert fuller_identity("news/1", "news/") == fuller_identity("news/", "news/1") == "news/1"


@pytest.mark.parametrize(("no_id", "restart"), [(None, False), (ZERO, True)])
def test_a_topic_that_gains_an_id_carries_on(room, monkeypatch, no_id, restart):
    describe = KafkaAdminClient.describe_topics

    def before_the_upgrade(admin, names):
        return [found | {"topic_id": no_id} for found in describe(admin, names)]

    with monkeypatch.context() as patch:
        patch.setattr(KafkaAdminClient, "describe_topics", before_the_upgrade)
        daemon = room.running()
        wait_until(lambda: room.state.snapshots() and room.committed() == FIRST)
        assert room.state.load().position.topic == f"{room.topic}/"
        if restart:
            daemon.stop()
    if restart:
        daemon = room.start()
    room.await_vectors(room.send(5), daemon)
    room.await_learned(FIRST + 5)
    daemon.stop()
    assert room.state.load().position.topic.removeprefix(f"{room.topic}/")

    daemon = room.start()
    room.await_vectors(room.send(1), daemon)
    room.await_learned(FIRST + 6)
    assert len(room.events("new")) == FIRST + 6
    assert metric(daemon, "articles_published_total") == 1
