import json
import time
from dataclasses import replace

import numpy as np
import pytest

from stream_lda.demo.newswire import newswire
from stream_lda.errors import SnapshotError
from stream_lda.model import TopicModel
from stream_lda.model.choices import Choice
from stream_lda.store.choices import WaitingChoices
from stream_lda.store.errors import Conflict, ModelMismatch, Unavailable
from stream_lda.store.layout import CALL_BYTES
from stream_lda.store.lease import Lease
from tests.servers import wait_until
from tests.store.site import PlainModel

PADDING = np.random.default_rng(0).bytes(3 * CALL_BYTES + 17)


@pytest.fixture(scope="module")
def model():
    return TopicModel(n_topics=5).partial_fit([article["body"] for article in newswire(n=100)])


def snapshots(site):
    return site.db.call("KEYS", "lda:snapshot:*")


def test_a_real_model_comes_back_and_is_described_for_recommenders(site, model):
    site.flush()
    assert site.registry.load() is site.registry.owner() is None
    site.model = model
    head = site.commit()
    loaded, loaded_head = site.registry.load()
    assert (loaded_head, loaded.model_id) == (head, model.model_id)
    assert np.array_equal(loaded.topic_word, model.topic_word)
    described = site.db.call("HGETALL", "lda:model")
    assert described[b"model_id"].decode() == model.model_id
    numbers = [int(described[name]) for name in (b"format", b"version", b"n_topics")]
    assert numbers == [1, model.version, 5]
    assert int(described[b"articles_learned"]) == model.articles_learned
    assert np.allclose(np.frombuffer(described[b"mean_vector"], "<f4"), model.mean_vector)
    topic = json.loads(site.db.call("HGET", "lda:topics", 2))
    assert (topic["name"], topic["words"][:10]) == (model.topic_names[2], model.topics()[2].words)
    assert sum(topic.share for topic in site.store.topics()) == pytest.approx(1, abs=1e-3)


def test_a_snapshot_of_many_parts_comes_back_and_old_ones_go(site):
    for version in range(2, 6):
        site.model = PlainModel(version=version, padding=PADDING)
        head = site.commit()
    assert site.registry.download(head) == site.model.to_bytes()
    lives = sorted(site.db.call("TTL", key) for key in snapshots(site))
    assert len(lives) == 2
    assert lives[0] == -1
    assert 0 < lives[1] <= 30


@pytest.mark.parametrize("part", [None, b"garbage", b"x" * (CALL_BYTES + 1)], ids=range(3))
def test_a_damaged_snapshot_is_refused_and_can_be_replaced(site, part):
    site.model.padding = PADDING
    head = site.commit()
    key = site.db.keys.snapshot(head.name)
    site.db.call(*(("HSET", key, 1, part) if part else ("HDEL", key, 1)))
    assert site.registry.intact(head) == bool(part)
    with pytest.raises(SnapshotError, match="in Redis"):
        site.registry.load()
    assert site.registry.download(site.commit()) == site.model.to_bytes()


def test_an_absurd_size_is_refused_before_anything_is_read(site):
    with pytest.raises(SnapshotError, match="limit"):
        site.registry.download(replace(site.registry.head(), size=10**15))


def test_a_damaged_head_can_be_replaced(site):
    site.db.call("HSET", "lda:model", "snapshot_size", "many")
    assert site.registry.head() is None
    assert site.commit() == site.registry.head()


def test_a_stale_parent_or_a_lower_version_is_refused(site):
    first = site.registry.head()
    site.model.version = 3
    second = site.commit()
    for version, parent in ((4, first), (4, None), (2, second)):
        with pytest.raises(Conflict):
            site.registry.commit(PlainModel(version=version), site.lease, parent)
    assert site.registry.head() == second


def test_repeating_a_commit_that_got_through_announces_nothing_twice(site):
    parent = site.registry.head()
    site.replace_topic(3)
    assert site.registry.commit(site.model, site.lease, parent) == site.registry.head()
    assert site.events() == [("topic_replaced", "3")]


@pytest.mark.parametrize("frozen_before", ["upload", "commit"])
def test_a_learner_frozen_past_its_lease_is_refused(site, monkeypatch, frozen_before):
    parent, run = site.registry.head(), site.db.run

    def run_late(script, *arguments):
        if script == frozen_before:
            Lease(site.db).acquire(force=True)
        return run(script, *arguments)

    monkeypatch.setattr(site.db, "run", run_late)
    with pytest.raises(Conflict):
        site.registry.commit(PlainModel(version=2), site.lease, parent)
    assert (site.registry.head(), len(snapshots(site))) == (parent, 1)


def test_a_snapshot_evicted_during_its_upload_is_not_committed(site, monkeypatch):
    parent, run = site.registry.head(), site.db.run
    monkeypatch.setattr(site.db, "run", lambda *call: call[0] == "upload" or run(*call))
    with pytest.raises(Unavailable, match="evicting"):
        site.registry.commit(PlainModel(version=2), site.lease, parent)
    assert site.registry.head() == parent


def test_a_prefix_that_a_scorer_claimed_after_a_flush_takes_no_second_model(site):
    site.flush()
    site.send("a", 1)
    assert (site.registry.head(), site.registry.owner()) == (None, "model-a")
    site.model = PlainModel("model-b")
    with pytest.raises(ModelMismatch, match=r"own redis\.prefix"):
        site.commit()


def test_a_replaced_topic_is_announced_and_its_index_emptied(site):
    site.send("a", 1, 2)
    site.replace_topic(1)
    assert (site.listed(1), site.listed(2)) == ([], ["a"])
    event = site.raw_events()[-1]
    assert (event["type"], event["id"], event["model_version"]) == ("topic_replaced", "1", "2")
    assert [topic.since_version for topic in site.store.topics()[:3]] == [0, 2, 0]


def test_a_rollback_past_a_replacement_is_another_replacement(site):
    site.replace_topic(1)
    site.send("a", 1)
    for version in (3, 4):
        site.model = PlainModel(version=version)
        site.commit()
        assert site.store.topics()[1].since_version == 3
    assert site.store.vector("a")[1] == 0
    assert site.events().count(("topic_replaced", "1")) == 2


def test_a_choice_waits_until_it_is_applied_and_a_newer_one_is_not_lost(site):
    waiting = WaitingChoices(site.db)
    seed, golf = Choice("seed", "Cup: final", "cup,final"), Choice("name", "1", "Golf ⛳")
    waiting.add([seed, golf, Choice("hide", "2", "1")])
    applied = waiting.read()
    assert applied == [golf, Choice("hide", "2", "1"), seed]
    waiting.add([Choice("hide", "2", "")])
    waiting.clear(applied)
    assert waiting.read() == [Choice("hide", "2", "")]


def test_the_lease_has_one_holder_and_passes_on_release(site):
    standby = Lease(site.db)
    assert not standby.acquire()
    assert Lease(site.db, token=site.lease.token).acquire()
    site.lease.release()
    assert (standby.acquire(), standby.held, site.lease.held) == (True, True, False)
    assert site.db.call("TTL", "lda:lease") < 15


def test_a_lease_lapses_unless_it_is_renewed(site):
    site.lease.release()
    crashed, standby = Lease(site.db, seconds=0.2), Lease(site.db, seconds=1.2)
    assert crashed.acquire()
    wait_until(standby.acquire, 10)
    assert not crashed.held
    with standby.renewing():
        time.sleep(1.5)
        assert not crashed.acquire()
    assert crashed.acquire()


def test_releasing_a_lease_that_was_seized_leaves_it_with_its_new_holder(site):
    Lease(site.db).acquire(force=True)
    site.lease.release()
    assert not site.lease.acquire()
