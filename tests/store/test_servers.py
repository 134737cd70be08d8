"""Outages, credentials and topologies, each on real servers of the test's own."""

import contextlib
import os
import signal
import traceback

import pytest
import redis

from stream_lda.client import TopicStore
from stream_lda.errors import SettingsError, StreamLDAError
from stream_lda.settings import RedisSettings, load_settings
from stream_lda.store.connection import Database
from stream_lda.store.errors import AccessDenied, Behind, Unavailable
from stream_lda.store.server import server_info
from stream_lda.store.takedowns import Takedowns
from tests.servers import RedisServer, admin, self_signed_certificate, wait_until
from tests.store.site import PlainModel, Site, print_of

SECRET = "s3cret-w0rd"


def exercise(site):
    """Run every script once."""
    head = site.commit()
    events = site.store.events("push", timeout=0.01)
    records = [site.record(id, 1, print=print_of(i)) for i, id in enumerate(["a", "{b}", "c"])]
    site.publish(*records, spans={0: (0, 3)})
    site.store.record_read("{r}", "a")
    assert Takedowns(site.db).add("c")
    assert site.registry.download(head) == site.model.to_bytes()
    assert site.publisher.progress() == {0: 3}
    assert [id for id, _ in site.store.recommend("{r}")] == ["{b}"]
    assert [reader for reader, _ in site.store.audience("{b}")] == ["{r}"]
    assert [event.id for event in events] == ["a", "{b}", "c"]
    assert site.store.forget("{r}")
    return server_info(site.db)


def succeeds(action):
    try:
        action()
    except Unavailable, redis.RedisError:
        return False
    return True


def shown(error):
    return "".join(traceback.format_exception(error.value))


def test_a_full_redis_refuses_whole_calls_keeps_the_lease_and_allows_takedowns(real_redis):
    site = Site(real_redis.url)
    head = site.commit()
    site.publish(*(site.record(id, 1) for id in "abc"), spans={0: (0, 3)})
    records = site.record("a"), site.record("b", 2), site.record("d", 2)
    admin(real_redis).config_set("maxmemory", 1)
    assert not server_info(site.db).may_evict
    with pytest.raises(Unavailable, match="maxmemory"):
        site.publish(*records, spans={0: (3, 6)})
    with pytest.raises(Unavailable, match="maxmemory"):
        site.registry.commit(PlainModel(version=2), site.lease, head)
    assert (site.listed(1), site.publisher.progress()) == (["a", "b", "c"], {0: 3})
    assert site.lease.acquire()
    assert Takedowns(site.db).add("c")
    assert [id for id, _ in site.store.recommend("r")] == ["b", "a"]
    admin(real_redis).config_set("maxmemory", 0)
    site.publish(*records, spans={0: (3, 6)})
    assert (site.listed(1), site.listed(2)) == ([], ["b", "d"])


def test_the_eviction_policy_can_be_read(real_redis):
    admin(real_redis).config_set("maxmemory", 2**30)
    admin(real_redis).config_set("maxmemory-policy", "volatile-lru")
    info = server_info(Database(real_redis.url))
    assert (info.eviction_policy, info.max_memory, info.may_evict) == ("volatile-lru", 2**30, True)


def test_the_stand_in_serves_every_script(stand_in):
    site = Site(stand_in.url)
    site.flush()
    assert not exercise(site).may_evict


def test_publishing_resumes_after_redis_was_down_frozen_and_read_only(real_redis):
    site = Site(real_redis.url, timeout_seconds=0.5)
    record = site.record("a", 1)
    real_redis.kill()
    with pytest.raises(Unavailable, match=real_redis.address):
        site.publish(record)
    real_redis.start()
    wait_until(lambda: succeeds(site.commit), 10)

    with RedisServer() as primary:
        admin(real_redis).replicaof("127.0.0.1", primary.port)
        with pytest.raises(Unavailable, match="read only"):
            site.publish(record)
        admin(real_redis).replicaof("NO", "ONE")

    os.kill(real_redis.pid, signal.SIGSTOP)
    try:
        with pytest.raises(Unavailable, match="Timeout"):
            site.publish(record)
    finally:
        os.kill(real_redis.pid, signal.SIGCONT)
    wait_until(lambda: succeeds(lambda: site.publish(record)), 10)
    assert site.events() == [("new", "a")]


@pytest.fixture(scope="module")
def guarded(needs_redis):
    users = [
        "default off",
        f"lda on >{SECRET} ~lda:* +@all -@dangerous -@admin",
        f"viewer on >{SECRET} ~lda:* +@read +@scripting +@connection",
    ]
    with RedisServer({"user": users}) as server:
        yield server


def test_an_acl_user_confined_to_the_prefix_can_do_everything(guarded, tmp_path, monkeypatch):
    (tmp_path / "password").write_text(f"{SECRET}\n")
    site = Site(guarded.url, username="lda", password_file=tmp_path / "password")
    assert exercise(site).eviction_policy is None
    monkeypatch.setenv("STREAM_LDA_REDIS__PASSWORD", SECRET)
    settings = load_settings(redis={"url": guarded.url, "username": "viewer"})
    viewer = TopicStore(Database.from_settings(settings.redis))
    assert len(viewer.recommend("r")) == 2
    with pytest.raises(AccessDenied):
        viewer.record_read("r", "a")
    assert SECRET not in repr(settings)


@pytest.mark.parametrize(
    ("user", "prefix"), [("", "lda"), (f"lda:x{SECRET}@", "lda"), (f"lda:{SECRET}@", "other")]
)
def test_wrong_credentials_are_denied_without_being_shown(guarded, user, prefix):
    with pytest.raises(AccessDenied) as error:
        TopicStore(f"redis://{user}{guarded.address}", prefix).vector("a")
    assert SECRET not in shown(error)


@pytest.mark.parametrize(
    "url",
    [
        f"redis://user:{SECRET}/x@localhost",
        f"redis://user:12/{SECRET}@localhost",
        f"redis://user:{SECRET}#@localhost",
        f"redis://user:{SECRET}",
        f"redis://:{SECRET}@localhost/first",
        f"http://:{SECRET}@localhost",
        f"redis+sentinel://:{SECRET}@localhost",
        "localhost:6379",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(url):
    with pytest.raises(SettingsError, match="must look like") as error:
        Database(url)
    assert SECRET not in shown(error)


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(SettingsError, match="prefix"):
        Database("redis://localhost", "a b")
    with pytest.raises(SettingsError, match="No such file"):
        Database.from_settings(RedisSettings(password_file=tmp_path / "absent"))
    with pytest.raises(SettingsError, match="rediss://"):
        Database.from_settings(RedisSettings(ca_file=tmp_path))
    with pytest.raises(SettingsError, match="pasword"):
        Database(f"unix://{tmp_path}/absent?pasword=x").call("PING")


def test_a_unix_socket(needs_redis, tmp_path_factory):
    socket = tmp_path_factory.mktemp("socket") / "redis"
    with RedisServer({"unixsocket": socket}):
        wait_until(socket.exists, 10)
        assert exercise(Site(f"unix://{socket}?db=2")).version


@pytest.fixture(scope="module")
def certificate(needs_redis, tmp_path_factory):
    """Self-signed, for 127.0.0.1 and not for localhost. Server and client both present it."""
    cert, key, _ = self_signed_certificate(tmp_path_factory.mktemp("tls"))
    server = {"tls-cert-file": cert, "tls-key-file": key, "tls-ca-cert-file": cert}
    return server, {"ca_file": cert, "cert_file": cert, "key_file": key}


def test_tls_verifies_the_certificate_and_the_host_name_by_default(certificate):
    config, files = certificate
    with RedisServer(config, tls=True) as server:
        exercise(Site(server.url, **files))
        with pytest.raises(AccessDenied, match="CERTIFICATE_VERIFY_FAILED"):
            TopicStore(server.url).vector("a")
        with pytest.raises(AccessDenied, match="mismatch"):
            Site(f"rediss://localhost:{server.port}", **files).commit()
        with pytest.raises(StreamLDAError):
            Site(server.url, ca_file=files["ca_file"]).commit()


def test_sentinel_over_tls_with_passwords(certificate):
    config, files = certificate
    with RedisServer(config | {"requirepass": SECRET}, tls=True) as primary:
        watch = [f"monitor news 127.0.0.1 {primary.port} 1", f"auth-pass news {SECRET}"]
        config = config | {"tls-replication": "yes", "requirepass": "other", "sentinel": watch}
        with RedisServer(config, tls=True, sentinel=True) as sentinel:
            url = f"rediss+sentinel://:{SECRET}@{sentinel.address}/news/1"
            exercise(Site(url, sentinel_password="other", **files))
            with pytest.raises(AccessDenied) as error:
                Site(url, **files).commit()
            assert SECRET not in shown(error)


def test_sentinel_fails_over_and_a_replica_that_is_behind_sends_the_scorer_back(needs_redis):
    with contextlib.ExitStack() as servers:
        primary = servers.enter_context(RedisServer({"repl-diskless-sync-delay": 0}))
        replica = servers.enter_context(RedisServer({"replicaof": f"127.0.0.1 {primary.port}"}))
        wait_until(lambda: admin(replica).info()["master_link_status"] == "up", 20)
        watch = [f"monitor news 127.0.0.1 {primary.port} 1", "down-after-milliseconds news 1500"]
        sentinel = servers.enter_context(RedisServer({"sentinel": watch}, sentinel=True))
        site = Site(f"redis+sentinel://{sentinel.address}/news")
        first, lost, last = (site.record(id, 1) for id in "abc")
        site.commit()
        site.publish(first, spans={0: (0, 1)})
        wait_until(lambda: admin(replica).exists("lda:article:a"), 20)
        wait_until(lambda: admin(sentinel).sentinel_slaves("news"), 20)
        admin(replica).config_set("masterauth", "wrong")  # so that it cannot reconnect
        admin(primary).client_kill_filter(_type="replica")
        site.publish(lost, spans={0: (1, 2)})
        primary.kill()

        wait_until(lambda: succeeds(site.publisher.progress), 60)
        with pytest.raises(Behind):
            site.publish(last, spans={0: (2, 3)})
        assert site.publisher.progress() == {0: 1}
        site.publish(lost, last, spans={0: (1, 3, 2)})
        assert site.listed(1) == ["a", "b", "c"]


def test_a_cluster_is_detected_from_any_node_and_keys_share_a_slot(needs_redis):
    config = {"cluster-enabled": "yes", "requirepass": SECRET}
    with RedisServer(config) as one, RedisServer(config) as two:
        nodes = [redis.Redis("127.0.0.1", s.port, password=SECRET, protocol=2) for s in (one, two)]
        for i, node in enumerate(nodes):
            node.execute_command("CLUSTER ADDSLOTS", *range(i * 8192, (i + 1) * 8192))
        nodes[0].execute_command("CLUSTER MEET", "127.0.0.1", two.port)
        wait_until(lambda: all(n.cluster("INFO")["cluster_state"] == "ok" for n in nodes), 30)
        full, empty = (one, two) if nodes[0].cluster("KEYSLOT", "lda") < 8192 else (two, one)
        site = Site(empty.url, password=SECRET)
        assert exercise(site).eviction_policy == "noeviction"
        assert all(key.startswith(b"lda:{lda}:") for node in nodes for key in node.scan_iter())
        assert TopicStore(full.url, password=SECRET).vector("a") is not None
        full.kill()
        with pytest.raises(Unavailable):
            site.send("d", 1)
