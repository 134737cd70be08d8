import json
import socket
import time
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from kafka import KafkaConsumer, TopicPartition

from stream_lda.articles import Decoder, read_articles
from stream_lda.settings import FeedSettings


@pytest.fixture
def produce(cli, kafka, monkeypatch):
    monkeypatch.setenv("STREAM_LDA_KAFKA__CLIENT", json.dumps(kafka.client_options))
    return lambda topic, *arguments, **options: cli(
        "produce", *arguments, "--brokers", kafka.address, "--kafka-topic", topic, **options
    )


def consume(kafka, topic):
    with closing(KafkaConsumer(bootstrap_servers=kafka.address, **kafka.client_options)) as reader:
        reader.assign([partition := TopicPartition(topic, 0)])
        reader.seek_to_beginning()
        end, records = reader.end_offsets([partition])[partition], []
        while len(records) < end:
            records += reader.poll(1000).get(partition, [])
        return records


def test_records_arrive_unchanged_in_order_and_keyed(produce, kafka, archive, wire, monkeypatch):
    monkeypatch.setattr("stream_lda.cli.produce.IN_FLIGHT_BYTES", 100_000)
    topic = kafka.create_topic()
    assert "Sent 300 articles" in produce(topic, archive).stderr
    records = consume(kafka, topic)
    assert [(r.key.decode(), json.loads(r.value)) for r in records] == [(a["id"], a) for a in wire]


@pytest.mark.parametrize("form", ["json", "text"])
def test_the_daemons_decoder_reads_the_same_articles(produce, kafka, monkeypatch, form):
    feed = {"format": form, "id": "n", "body": "copy", "retract_when": {"state": "gone"}}
    monkeypatch.setenv("STREAM_LDA_FEED", json.dumps(feed))
    Path("a.csv").write_text("N,Copy,State\n1,<p>&lt;b&gt;x&lt;/b&gt;</p>,\n1,,gone\n")
    Path("b.txt").write_text("Title\nBody")
    topic, feed = kafka.create_topic(), FeedSettings(**feed)
    produce(topic, "a.csv", "b.txt")
    decoded = [Decoder(feed).decode(record.value, record.key) for record in consume(kafka, topic)]
    assert decoded == list(read_articles(["a.csv", "b.txt"], feed))
    assert [(a.body, a.retracted) for a in decoded[:2]] == [("<b>x</b>", False), ("", True)]


def test_the_rate_is_a_ceiling(produce, kafka, wire, write):
    topic = kafka.create_topic()
    produce(topic, write(Path("a.jsonl"), wire[:21]), "--rate", 40)
    first, *_, last = consume(kafka, topic)
    assert last.timestamp - first.timestamp >= 400
    assert abs(last.timestamp / 1000 - time.time()) < 600


def test_a_record_too_large_for_kafka_costs_no_other(produce, kafka, write):
    path = write(Path("a.jsonl"), [{"id": "big", "body": "x" * 2**21}, {"id": "b", "body": "y"}])
    topic = kafka.create_topic()
    assert "'big' is larger than Kafka takes" in produce(topic, path, status=1).stderr
    assert [record.key for record in consume(kafka, topic)] == [b"b"]


def test_a_refused_delivery_is_an_error(produce, real_kafka, write):
    topic = real_kafka.create_topic(max_message_bytes=1000)
    path = write(Path("a.jsonl"), [{"id": "a", "body": "x" * 5000}])
    assert "confirmed 0 articles and then failed" in produce(topic, path, status=1).stderr


def test_a_missing_topic_is_created_only_on_request(produce, real_kafka, archive):
    topic = f"missing-{uuid4().hex}"
    assert f"there is no topic '{topic}'" in produce(topic, archive, status=1).stderr
    produce(topic, archive, "--create-topic", 1)
    assert len(consume(real_kafka, topic)) == 300


def test_an_unreachable_broker_is_named(cli, archive, monkeypatch):
    monkeypatch.setenv("STREAM_LDA_KAFKA__CLIENT__BOOTSTRAP_TIMEOUT_MS", "300")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        said = cli("produce", archive, "--brokers", address, status=1).stderr
    assert f"cannot connect to Kafka at {address}" in said
