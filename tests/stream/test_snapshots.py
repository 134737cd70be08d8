"""When the learner's model falls due for a snapshot, under the default interval."""

import pytest

from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from stream_lda.store.state_dir import StateDir
from stream_lda.stream.shared_model import SharedModel
from stream_lda.stream.snapshots import SnapshotWriter
from tests.stream.test_stepping import LEASE_SECONDS, ManualClock

TEXTS = [article["body"] for article in newswire(160)]


def learn(model, texts):
    return model.learn(model.tokenizer.bags(texts), relearn=False)


def learn_a_little(model):
    assert not learn(model, TEXTS[100:105]).replaced


def learn_half_as_much_again(model):
    assert not learn(model, TEXTS[100:]).replaced


def replace_a_topic(model):
    model.seed("Chess", ["chess", "checkmate"])
    assert model.since_versions.max() == model.version


@pytest.mark.parametrize(
    ("change", "due_after"),
    [(learn_a_little, 300), (replace_a_topic, 30), (learn_half_as_much_again, 0)],
)
def test_what_matters_to_scorers_is_saved_sooner(change, due_after, redis_url, tmp_path):
    settings, metrics, clock = Settings(), Metrics(), ManualClock()
    model = TopicModel(n_topics=6, max_words=3000)
    learn(model, TEXTS[:100])
    with Database(redis_url, "lda") as db:
        lease = Lease(db, seconds=LEASE_SECONDS)
        assert lease.acquire()
        shared = SharedModel(settings, Registry(db), metrics, clock)
        writer = SnapshotWriter(settings, db, StateDir(tmp_path), lease, shared, metrics, clock)
        writer.commit(model)
        change(model)
        while not writer.due(model) and clock.monotonic() < 3600:
            clock.sleep(1)
        assert clock.monotonic() == due_after

        writer.commit(model)
        clock.sleep(3600)
        assert not writer.due(model)
