"""What Redis and the disk can throw at the loops."""

import errno
import shutil

import pytest

from stream_lda.errors import SettingsError
from stream_lda.model import TopicModel
from stream_lda.store.errors import ModelMismatch
from tests.servers import free_port, wait_until
from tests.stream.newsroom import FIRST, N_TOPICS, metric


@pytest.mark.parametrize("trouble", ["down", "slow", "read-only", "full"])
def test_offsets_hold_through_an_outage_and_publishing_resumes(
    fragile, real_redis, trouble, caplog
):
    room, client = fragile, fragile.redis
    daemon = room.running(redis={"timeout_seconds": 0.5})
    wait_until(lambda: room.committed() == FIRST)
    begin, end = {
        "down": (lambda: (client.save(), real_redis.kill()), real_redis.start),
        "slow": (lambda: client.client_pause(60_000, all=False), client.client_unpause),
        "read-only": (
            lambda: client.execute_command("REPLICAOF", "127.0.0.1", free_port()),
            lambda: client.execute_command("REPLICAOF", "NO", "ONE"),
        ),
        "full": (
            lambda: client.config_set("maxmemory", 1),
            lambda: client.config_set("maxmemory", 0),
        ),
    }[trouble]
    begin()
    ids = room.send(20)
    wait_until(lambda: "the scorer is waiting" in caplog.text)
    wait_until(lambda: metric(daemon, "consumer_lag", loop="scorer") == 20)
    assert "waiting for Redis" in daemon.readiness()
    assert not daemon.health()
    assert metric(daemon, "service_up", service="redis") == 0
    assert room.committed() == FIRST
    end()

    room.await_vectors(ids, daemon)
    room.await_learned(FIRST + 20)
    wait_until(lambda: not daemon.readiness() and room.committed() == FIRST + 20)
    assert len(room.events("new")) == FIRST + 20
    assert caplog.text.count("reading partitions") == 1  # it kept its place in the group


def test_a_flushed_redis_is_refilled_and_its_news_announced_again(room):
    daemon = room.running()
    edited, retracted, taken_down = articles = room.write(3)
    room.send([*articles, edited | {"title": "Corrected"}])
    room.send_raw([(retracted["id"].encode(), None)])
    wait_until(lambda: metric(daemon, "articles_retracted_total") == 1)
    assert room.command("retract", taken_down["id"]).exit_code == 0
    wait_until(room.state.takedowns)
    model_id, keys = room.model("model_id"), set(room.redis.keys("lda:article:*"))

    room.redis.flushdb()
    wait_until(lambda: set(room.redis.keys("lda:article:*")) == keys)
    wait_until(lambda: room.redis.hlen("lda:topics") == N_TOPICS)
    fresh = room.send(1)
    room.await_vectors(fresh, daemon)
    assert room.model("model_id") == model_id
    assert room.field(edited["id"], "title") == "Corrected"
    standing = [key.decode().removeprefix("lda:article:") for key in keys]
    assert sorted(room.events("new")) == sorted(standing + fresh)
    assert metric(daemon, "rewinds_total") == 1


def test_after_a_failover_to_a_replica_that_is_behind_the_rest_is_written_again(
    fragile, real_redis
):
    room = fragile
    daemon = room.running()
    room.redis.save()
    ids = room.send(20)
    room.await_vectors(ids, daemon)
    room.await_learned(FIRST + 20)
    version = int(room.model("version"))
    real_redis.kill()
    real_redis.start()  # from the old dump

    room.await_vectors(ids, daemon)
    room.await_learned(FIRST + 20)
    assert int(room.model("version")) >= version
    assert metric(daemon, "articles_learned_total") == FIRST + 20


def test_an_empty_disk_does_not_start_a_second_model_after_a_flush(room, caplog):
    room.running().stop()
    model_id = room.model("model_id")
    room.redis.flushdb()
    newcomer = room.start(daemon={"state_dir": str(room.directory / "empty")})
    wait_until(lambda: f"scores with model {model_id}" in caplog.text)
    assert "waiting for a model" in newcomer.readiness()
    assert metric(newcomer, "learner_active") == 0

    room.start(daemon={"role": "learner"})
    room.await_vectors(room.send(1), newcomer)
    assert room.model("model_id") == model_id
    wait_until(lambda: len(room.redis.keys("lda:article:*")) == FIRST + 1)  # news returns last


def test_corrupt_snapshots_fall_back_to_the_one_before(room):
    daemon = room.running()
    room.send(20)
    room.await_learned(FIRST + 20)
    daemon.stop()
    version, newest = int(room.model("version")), room.state.snapshots()[0].path
    newest.write_bytes(newest.read_bytes()[:-100])
    room.redis.hset(f"lda:snapshot:{room.model('snapshot')}", 0, b"damaged")

    daemon = room.start()
    wait_until(lambda: int(room.model("version")) > version)
    room.await_vectors(room.send(1), daemon)
    room.await_learned(FIRST + 21)


def test_a_full_disk_spoils_no_snapshot_and_stops_nothing(room, monkeypatch, caplog):
    daemon = room.running()
    wait_until(room.state.snapshots)

    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("stream_lda.files.write_atomically", full)
        room.await_vectors(room.send(5), daemon)
        room.await_learned(FIRST + 5)
        wait_until(lambda: "No space left" in caplog.text)
        assert metric(daemon, "snapshot_failures_total", store="disk") >= 1
        assert room.state.load().articles_learned == FIRST
        daemon.stop()
    room.start()
    wait_until(lambda: room.state.load().articles_learned == FIRST + 5)


def test_settings_and_prefixes_that_contradict_the_model_are_refused(room):
    room.running().stop()
    version = room.model("version")
    for role, changes in (
        ("both", {"model": {"n_topics": 9}}),
        ("scorer", {"text": {"language": "de"}}),
        ("learner", {"text": {"lemmas": "lookup"}}),
    ):
        error = room.failure(room.start(daemon={"role": role}, **changes))
        assert isinstance(error, SettingsError)
        assert "Restore the setting" in str(error)

    shutil.rmtree(room.state.path)
    room.state.save(TopicModel(N_TOPICS).partial_fit(a["body"] for a in room.write(50)))
    room.state.unlock()
    error = room.failure(room.start())
    assert isinstance(error, ModelMismatch)
    assert "redis.prefix" in str(error)
    assert room.model("version") == version


@pytest.mark.parametrize("method", ["learn", "score"])
def test_a_loop_that_dies_takes_the_daemon_with_it(room, monkeypatch, method):
    daemon = room.running()
    monkeypatch.setattr(TopicModel, method, lambda *_, **__: 1 / 0)
    room.send(1)
    assert isinstance(room.failure(daemon), ZeroDivisionError)
    assert daemon.health()
    # A learner that is sound stops cleanly, and so saves the last article too.
    assert room.state.load().articles_learned == FIRST + (method == "score")
    if method == "score":
        assert (room.committed() or 0) <= FIRST
