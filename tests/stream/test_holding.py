"""The learner and embargoes, stepped by hand. Records are stamped by the test's clock."""

import json
from itertools import count

import numpy as np
import pytest
from kafka import TopicPartition

from stream_lda.articles import format_time
from stream_lda.model import TopicModel
from stream_lda.stream import holding
from tests.stream.newsroom import FIRST, N_TOPICS
from tests.stream.test_stepping import ManualClock, Replica, trained

HOUR = 3600


class Wire:
    """Sends to a newsroom, and runs a learner that notes the ids in each minibatch."""

    def __init__(self, room, monkeypatch, model=None, days_ago=0):
        self.room, self.minibatches = room, []
        self.clock = ManualClock()
        self.clock.sleep(-days_ago * 24 * HOUR)
        self.model = model or trained(room)
        learn = TopicModel.learn

        def noting(model, bags, ids=None, times=None, **options):
            self.minibatches.append(list(ids))
            return learn(model, bags, ids, times, **options)

        monkeypatch.setattr(TopicModel, "learn", noting)

    @property
    def learned(self):
        return [article_id for ids in self.minibatches for article_id in ids]

    def send(self, article_id, hours=None, key=None, **options):
        (article,), now = self.room.write(1), self.clock.time()
        record = {"id": article_id, "body": article["body"], "published_at": format_time(now)}
        if hours is not None:
            record["embargoed"] = format_time(now + hours * HOUR)
            record["body"] += " zanzibar" * 5
        self.send_raw(key or article_id.encode(), json.dumps(record).encode(), **options)

    def send_raw(self, key, value, **options):
        self.room.send_raw([(key, value)], timestamp_ms=round(self.clock.time() * 1000), **options)

    def start(self):
        """A learner that has only the bytes of the model, as after a restart or a takeover."""
        settings = {"model": {"batch_size": 4}, "feed": {"embargoed_until": "embargoed"}}
        replica = Replica(self.room, **settings)
        replica.clock = self.clock
        self.model = TopicModel.from_bytes(self.model.to_bytes())
        self.learner, self.kafka_topic = replica.learner(self.model), replica.kafka_topic

    def settle(self, hours=0):
        self.clock.sleep(hours * HOUR)
        for _ in range(2):  # the second time, a short minibatch is overdue
            self.kafka_topic.refresh()
            while self.learner.step():
                pass
            self.clock.sleep(1)
        self.learner.idle_model()


@pytest.fixture
def wire(room, monkeypatch):
    wire = Wire(room, monkeypatch, days_ago=1)
    wire.start()
    return wire


def test_a_held_article_leaves_no_trace_and_is_learned_once_across_restarts(wire):
    wire.send("merger-of-zanzibar", hours=6)
    wire.send("plain")
    wire.settle(hours=5)
    assert (wire.learned, wire.model.position.offsets) == (["plain"], {0: 2})
    assert b"zanzibar" not in wire.model.to_bytes() + repr(wire.model.position).encode()
    assert "zanzibar" not in wire.model.vocabulary

    for hours in (0.9, 0.2, 1):
        wire.start()
        wire.settle(hours)
        assert wire.learned == ["plain"] + ["merger-of-zanzibar"] * (hours != 0.9)
    assert wire.model.position.held == ()
    assert wire.model.articles_learned == FIRST + 2


def test_a_later_record_moves_lifts_or_cancels_an_embargo(wire):
    for name in ("moved", "lifted", "retracted", "kept"):
        wire.send(name, hours=1)
    wire.send("by-key", hours=1, key=b'{"n":77}')
    wire.settle()
    wire.send("moved", hours=3)
    wire.send("lifted")
    wire.send_raw(b"retracted", None)
    wire.send_raw(b'{"n":77}', None)
    wire.settle(hours=2)  # the first embargoes end while those records are unread
    assert wire.learned == ["lifted", "kept"]
    wire.settle(hours=2)
    assert (wire.learned[2:], wire.model.position.held) == (["moved"], ())


def test_a_held_article_that_kafka_has_deleted_is_forgotten(wire):
    wire.send("deleted", hours=1)
    wire.send("kept", hours=1)
    wire.settle()
    wire.room.admin().delete_records({TopicPartition(wire.room.topic, 0): 1})
    wire.settle(hours=2)
    assert (wire.learned, wire.model.position.held) == (["kept"], ())


def test_the_list_is_bounded_and_keeps_the_next_releases(wire, monkeypatch, caplog):
    monkeypatch.setattr(holding, "MAX_HELD", 2)
    for hours in (3, 1, 2):
        wire.send(f"in-{hours}", hours=hours)
    wire.settle()
    assert "partition 0, offset 0 will not be learned" in caplog.text
    wire.settle(hours=4)
    assert wire.learned == ["in-1", "in-2"]


def test_a_first_model_is_made_of_articles_that_were_all_held(room, monkeypatch):
    wire = Wire(room, monkeypatch, TopicModel(N_TOPICS, max_words=3000), days_ago=1)
    for number in range(FIRST):
        wire.send(str(number), hours=1)
    wire.start()
    wire.settle()
    assert (wire.learned, wire.model.position.backlog) == ([], {0: FIRST})
    wire.settle(hours=2)
    assert (len(wire.learned), wire.model.position.backlog) == (FIRST, None)


def test_a_backlog_with_embargoes_is_learned_alike_wherever_restarts_fall(
    real_kafka, redis_url, open_newsroom, monkeypatch
):
    wire = Wire(open_newsroom(real_kafka, redis_url, partitions=2), monkeypatch, days_ago=3)
    for number in range(24):
        wire.send(str(number), hours=5.5 if number % 5 == 0 else None, partition=number % 2)
        if number == 7:
            wire.send_raw(b"5", None, partition=0)
        wire.clock.sleep(HOUR)
    wire.clock.sleep(24 * HOUR)
    first = wire.model
    wire.start()
    wire.settle()
    unbroken, expected = wire.model, wire.minibatches
    assert sorted(wire.learned, key=int) == [str(n) for n in range(24) if n != 5]
    assert wire.learned.index("6") < wire.learned.index("0") < wire.learned.index("12")

    wire.model, wire.minibatches = first, []
    for restarts in count(1):
        wire.start()
        before = wire.model.position
        while wire.learner.idle_model().position == before and wire.learner.step():
            pass
        if wire.learner.idle_model().position == before:
            assert restarts > 6
            break
        wire.learner.close()
    wire.settle()
    assert wire.minibatches == expected
    np.testing.assert_array_equal(wire.model.topic_word, unbroken.topic_word)
