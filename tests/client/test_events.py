import threading


def drain(site, group="push", **options):
    events = site.store.events(group, timeout=0, **options)
    return [(event.type, event.missed if event.type == "gap" else event.id) for event in events]


def test_a_new_group_starts_now_or_at_the_start(site):
    site.send("a", 1)
    assert drain(site) == []
    record = site.send("b", 2)
    (event,) = site.store.events("push", timeout=0)
    assert (event.type, event.id, event.key, event.top[0][0]) == ("new", "b", "new:b", 2)
    assert (event.published_at, event.model_id) == (record.article.published_at, "model-a")
    assert drain(site) == []
    assert drain(site, "archive", from_start=True) == [("new", "a"), ("new", "b")]


def test_a_restart_resumes_with_the_event_that_was_in_hand(site):
    reader = site.store.events("push", timeout=0)
    site.publish(*(site.record(id, 1) for id in "abcd"))
    assert next(event for event in reader if event.id == "b")
    reader = site.store.events("push", timeout=0)
    assert next(iter(reader)).id == "b"
    reader.ack()
    assert drain(site) == [("new", "c"), ("new", "d")]


def test_a_waiting_reader_is_woken(site):
    reader = site.store.events("push", timeout=20)
    writer = threading.Timer(0.1, site.send, ("a", 1))
    writer.start()
    assert next(iter(reader)).id == "a"
    writer.join()


def test_a_trimmed_gap_is_reported_once_with_its_size(site):
    site.publisher = site.new_publisher(max_events=2)
    drain(site)
    site.publish(*(site.record(id, 1) for id in "ab"))
    assert len(drain(site)) == 2
    site.publish(*(site.record(id, 1) for id in "cd"))
    assert drain(site) == [("new", "c"), ("new", "d")]
    site.publish(*(site.record(id, 1) for id in "efghi"))
    assert drain(site) == [("gap", 3), ("new", "h"), ("new", "i")]
    assert drain(site) == []
    assert drain(site, "late", from_start=True) == [("new", "h"), ("new", "i")]


def test_events_trimmed_while_in_hand_are_a_gap_too(site):
    reader = site.store.events("push", timeout=0)
    site.publish(*(site.record(id, 1) for id in "abc"))
    next(iter(reader))
    site.db.call("XTRIM", "lda:events", "MAXLEN", 1)
    assert drain(site) == [("gap", 2), ("new", "c")]


def test_consumers_share_events_and_take_over_abandoned_ones(site, monkeypatch):
    crashed = site.store.events("push", "one", timeout=0)
    site.send("a", 1)
    next(iter(crashed))
    site.send("b", 1)
    assert drain(site, consumer="two") == [("new", "b")]
    monkeypatch.setattr("stream_lda.client.events.ABANDONED_SECONDS", 0)
    assert drain(site, consumer="two") == [("new", "a")]


def test_a_flush_is_a_gap_and_makes_no_second_push(site):
    reader = site.store.events("push", timeout=0)
    record = site.send("a", 1)
    assert [event.id for event in reader] == ["a"]
    site.flush()
    site.publish(record, site.record("b", 1))
    assert [(e.type, e.id, e.missed) for e in reader] == [("gap", "", None), ("new", "b", None)]


def test_an_article_retracted_before_it_is_read_makes_no_push(site):
    drain(site)
    site.send("a", 1)
    site.send("a")
    site.replace_topic(3)
    assert drain(site) == [("delete", "a"), ("topic_replaced", "3")]
