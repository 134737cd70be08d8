"""The event reader, when Redis goes back in time or goes away."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.client import TopicStore, Unavailable, delivered
from tests.client.test_docs import RECOMMENDING, examples
from tests.servers import RedisServer, admin
from tests.store.site import Site


def reader(site, consumer="main"):
    return site.store.events("push", consumer, from_start=True, timeout=0)


def news(events):
    return [event.id for event in events if event.type == "new"]


def announce(site, *ids):
    """Write articles that Redis has no record of, as the daemon does after a loss."""
    site.db.call("DEL", "lda:ledger")
    site.publish(*(site.record(id, 1) for id in ids))


def backup(site):
    """Returns a function that takes Redis back to this moment."""
    saved = {key: site.db.call("DUMP", key) for key in site.db.call("KEYS", "*")}

    def restore():
        site.flush()
        for key, value in saved.items():
            site.db.call("RESTORE", key, 0, value)

    return restore


@pytest.fixture(scope="module")
def server(needs_redis):
    with RedisServer() as server:
        yield server


def fresh_site(server):
    site = Site(server.url)
    site.flush()
    site.commit()
    return site


def test_a_key_is_dropped_after_a_restart_and_by_another_process(site):
    first, other = reader(site), reader(site, "other")
    announce(site, "a")
    assert news(first) == ["a"]
    announce(site, "a", "b")
    assert news(other) == ["b"]
    announce(site, "a", "b", "c")
    assert news(reader(site)) == ["c"]
    assert news(site.store.events("another group", from_start=True, timeout=0)) == ["a", "b", "c"]


def test_a_restarted_process_puts_back_its_predecessors_keys_after_a_flush(site):
    announce(site, "a")
    assert news(reader(site)) == ["a"]
    restarted = reader(site)
    site.flush()
    assert [event.type for event in restarted] == ["gap"]
    announce(site, "a", "b")
    assert news(reader(site, "other")) == ["b"]


def test_events_read_ahead_of_a_flush_come_with_their_second_announcement(site):
    announce(site, "a", "b", "c")
    events = iter(reader(site))
    assert next(events).id == "a"
    site.flush()
    assert next(events).type == "gap"
    announce(site, "a", "b", "c")
    assert news(events) == ["b", "c"]


def test_an_entry_id_that_is_used_again_is_not_acknowledged_for_another_event(server):
    site = fresh_site(server)
    announce(site, "a", "b")
    ((_, fields),) = site.db.call("XRANGE", "lda:events", "-", "+", "COUNT", 1)
    site.db.call("DEL", "lda:events")
    one, two, go_back = reader(site), reader(site, "two"), backup(site)
    for consumer, id in ((one, b"a"), (two, b"b")):
        go_back()
        event = fields | {b"id": id, b"key": b"new:" + id}
        admin(server).xadd("lda:events", event, id="5-0")
        assert next(iter(consumer)).id == id.decode()
    one.ack()
    assert news(reader(site, "two")) == ["b"]  # it was in hand at a crash


@given(st.lists(st.sampled_from(["send", "read", "restart", "save", "go back"]), max_size=25))
def test_one_process_gets_every_event_once_however_redis_goes_back(server, steps):
    site = fresh_site(server)
    current, go_back, sent, received = reader(site), backup(site), [], []
    events = iter(current)
    for step in steps:
        if step == "send":
            sent += [f"{len(sent)}", f"{len(sent) + 1}"]
            announce(site, *sent[-2:])
        elif step == "read":
            received += news(filter(None, [event := next(events, None)]))
            events = events if event else iter(current)
        elif step == "restart":
            current.ack()
            received += news(current)  # and so it has been back to Redis since any loss
            events = iter(current := reader(site))
        elif step == "save":
            go_back = backup(site)
        else:
            go_back()
            announce(site, *sent)
    received += news(events) + news(current)
    assert sorted(received) == sorted(sent)
    site.db.close()


def test_the_keys_kept_are_bounded_in_number_and_age(site, monkeypatch):
    monkeypatch.setattr(delivered, "MAX_KEYS", 3)
    monkeypatch.setattr(delivered, "PAGE", 2)
    events = reader(site)
    announce(site, *"abcde")
    assert len(news(events)) == 5
    assert site.db.call("ZCARD", "lda:delivered:push") == 3
    assert 0 < site.db.call("TTL", "lda:delivered:push") <= delivered.KEEP_SECONDS
    site.flush()
    announce(site, *"cdea")
    assert news(events) == ["a"]


def test_a_group_that_is_made_anew_starts_over(site):
    announce(site, "a")
    assert news(reader(site)) == ["a"]
    site.db.call("XGROUP", "DESTROY", "lda:events", "push")
    assert news(reader(site)) == ["a"]


def test_events_can_be_read_from_a_full_redis(real_redis):
    site = fresh_site(real_redis)
    events = reader(site)
    announce(site, "a", "b")
    admin(real_redis).config_set("maxmemory", 1)
    assert news(events) == ["a", "b"]
    site.db.call("DEL", "lda:delivered:push")
    assert news(events) == []
    assert site.db.call("ZCARD", "lda:delivered:push") == 2


def test_an_outage_that_outlasts_the_timeout_is_raised(real_redis):
    events = TopicStore(real_redis.url).events("push", timeout=0.3)
    real_redis.kill()
    with pytest.raises(Unavailable):
        list(events)


@pytest.mark.parametrize("call", ["article", "push_audience"])
def test_the_manuals_push_example_survives_an_outage(needs_redis, monkeypatch, capsys, call):
    with RedisServer({"appendonly": "yes", "appendfsync": "always"}) as server:
        site = fresh_site(server)
        for subject in ("volcano", "strike"):
            site.send(subject, 7, terms=subject, age=7200)
            site.store.record_read("ada", subject)
        # The second is the closer match, as the first raises the reader's bar.
        site.publish(site.record("a", 7, title="a", terms="volcano ash"))
        site.publish(site.record("b", 7, title="b", terms="strike"))
        restart, working = threading.Timer(0.5, server.start), getattr(TopicStore, call)

        def interrupted(*arguments, **options):
            monkeypatch.undo()
            server.kill()
            restart.start()
            return working(*arguments, **options)

        monkeypatch.setattr(TopicStore, call, interrupted)
        (code,) = (code for code in examples("python", RECOMMENDING) if "store.events" in code)
        exec(code.replace("redis://localhost", server.url), {})
        restart.join()
    assert capsys.readouterr().out == "push to ada: a [new:a:ada]\npush to ada: b [new:b:ada]\n"
