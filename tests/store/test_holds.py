"""Holds and record keys in the scripts, on the real server and on the stand-in."""

import time
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import Article
from stream_lda.settings import TextSettings
from stream_lda.store.holds import Hold, count_holds, ended_holds
from stream_lda.store.scored import ArticleSummary
from stream_lda.text import fingerprints, get_tokenizer
from tests.store.site import Site, batch

TOKENIZER = get_tokenizer(TextSettings())


def publish(site, records, spans):
    """Publish records that were sent a minute ago."""
    articles = [
        ArticleSummary.of(record.article, time.time() - 60, getattr(record, "key", None), 0)
        for record in records
    ]
    bags = TOKENIZER.bags([["news"]] * len(records))
    scored = replace(batch(records, spans), articles=articles, bags=bags)
    return site.publisher.publish(site.model, scored)


def release(site, moment, ends):
    for ended in ended_holds(site.db, "articles", moment, ends) or ():
        hold = Hold.decode(ended.content)
        scored = replace(
            batch([site.record("any", 1, partition=9)]),
            articles=[hold.article],
            places=[hold.place],
        )
        site.publisher.release(site.model, scored, [ended.ended_at], [hold.handled])


def test_a_hold_is_released_once_and_only_when_it_is_due_and_kafka_has_been_read(site):
    embargo = round(time.time()) + 3600
    assert publish(site, [site.record("a", 1, embargoed_until=embargo)], {0: (0, 1)}).held == 1
    assert count_holds(site.db) == (1, embargo)
    release(site, embargo - 1, {0: 1})
    release(site, embargo, {0: 2})
    assert (site.events(), site.stored("a")) == ([], {})
    for _ in range(2):
        release(site, embargo, {0: 1})
    assert (site.events(), site.listed(1)) == ([("new", "a")], ["a"])
    assert count_holds(site.db) == (0, None)


def test_a_held_article_keeps_its_fingerprint():
    text = (
        "The US and the WHO said that 5G masts, bridges, harbours, trains and schools will reopen."
    )
    bag = get_tokenizer(TextSettings()).bags([f"{text} Ministers welcomed the decision."])
    held = Hold.decode(Hold.encode(ArticleSummary.of(Article("a")), (0, 0, 0), False, bag)).bag
    assert len(bag.marked_keys)
    assert fingerprints(bag)[1].all()
    assert (fingerprints(held)[1] == fingerprints(bag)[1]).all()


def test_a_tombstone_finds_its_article_by_key_within_a_call_and_across_calls(site):
    records = [site.record("a", 1), site.record("x"), site.record("b", 1), site.record("y")]
    for record, key in zip(records, "aabb", strict=True):
        record.key = key
    publish(site, records[:3], {0: (0, 3)})
    publish(site, records[3:], {0: (3, 4)})
    assert site.events() == [("new", "a"), ("delete", "a"), ("new", "b"), ("delete", "b")]
    site.publisher.takedowns.add("a")
    assert site.db.call("HVALS", "lda:record_keys") == [b"b"]


KINDS = st.sampled_from(["plain", "embargoed", "embargo passed", "retraction"])
LOG = st.lists(st.tuples(st.sampled_from("ab"), KINDS, st.integers(0, 1)), min_size=1, max_size=10)


@given(LOG, st.randoms(use_true_random=False))
def test_in_any_order_and_after_a_flush_the_last_record_decides(redis_server, log, random):
    site, now = Site(redis_server.url), time.time()
    embargoes = {"embargoed": now + 3600, "embargo passed": now - 30}
    records = [
        site.record(
            id,
            *([] if kind == "retraction" else [1]),
            partition=partition,
            at=round(now - 60) * 1000 + number,
            age=60,
            embargoed_until=embargoes.get(kind),
        )
        for number, (id, kind, partition) in enumerate(log)
    ]
    queues = [[record for record in records if record.place[0] == p] for p in range(2)]
    ends, last = dict(enumerate(map(len, queues))), {id: kind for id, kind, _ in log}
    standing = sorted(id for id, kind in last.items() if kind in ("plain", "embargo passed"))
    held = sorted(id for id, kind in last.items() if kind == "embargoed")

    for refill in (False, True):
        site.flush()
        read = [0, 0]
        while unread := [p for p in range(2) if read[p] < ends[p]]:
            p = unread[random.randrange(len(unread))]
            start, read[p] = read[p], random.randint(read[p] + 1, ends[p])
            publish(site, queues[p][start : read[p]], {p: (start, read[p], refill * ends[p])})
            release(site, time.time(), ends)
        assert sorted(site.listed(1)) == standing
        assert sorted(id.decode() for id in site.db.call("HKEYS", "lda:holds")) == held
        announced = sorted(id for kind, id in site.events() if kind == "new")
        assert len(set(announced)) == len(announced)
        assert announced == standing if refill else set(announced) >= set(standing)

    release(site, now + 3600, ends)
    assert sorted(id for kind, id in site.events() if kind == "new") == sorted(standing + held)
    assert site.db.call("KEYS", "lda:holds*") == []
    site.db.close()


def test_a_new_event_that_an_embargo_overtakes_comes_with_the_release(site):
    def read(group):
        return [(event.type, event.id) for event in site.store.events(group, timeout=0)]

    embargo = round(time.time()) + 3600
    assert read("prompt") == read("late") == []
    publish(site, [site.record("a", 1)], {0: (0, 1)})
    assert read("prompt") == [("new", "a")]
    publish(site, [site.record("a", 1, embargoed_until=embargo)], {0: (1, 2)})
    assert read("prompt") == read("late") == [("delete", "a")]

    release(site, embargo, {0: 2})
    assert read("prompt") == [("update", "a")]
    in_hand_at_a_crash = next(iter(site.store.events("late", timeout=0)))
    assert (in_hand_at_a_crash.type, in_hand_at_a_crash.key) == ("new", "new:a")
    assert read("late") == [("new", "a")]

    publish(site, [site.record("a", 1, title="Edited")], {0: (2, 3)})
    assert read("prompt") == read("late") == [("update", "a")]
