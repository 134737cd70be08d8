import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_lda.client import TopicStore
from tests.client.test_recommend import DAY, ids, set_story
from tests.store.site import print_of

HOUR = 3600
TRIAL = "huhne pryce points speeding"


@pytest.fixture
def send(site):
    """Publishes an article some hours into an archive, whose first article `r` has read."""
    start = time.time() // DAY * DAY - 40 * DAY
    site.publisher = site.new_publisher(duplicate_within_seconds=50 * DAY)

    def send(id, hour, terms=TRIAL, topic=1, story=None, **details):
        site.send(id, topic, terms=terms, published_at=start + hour * HOUR, **details)
        set_story(site, id, story or id)
        return id

    site.store.record_read("r", send("first", 0, print=print_of(1)))
    return send


def pushed(store, *articles, **options):
    return [id for id in articles if ids(store.push_audience(id, **options)) == ["r"]]


def test_the_cap_holds_for_a_day_and_any_12_hours_of_publication_time(site, send):
    site.store.follow("r", topic=1)  # so that every article is far above the reader's bar
    hours = 1, 20, 21, 22, 25, 31, 47, 30, 49, 58, 59
    got = [hour for hour in hours if pushed(site.store, send(f"at{hour}", hour), per_day=2)]
    assert got == [1, 20, 25, 47, 49, 59]


def lose_pushes(site):
    """As a flush does, once the articles and profiles have been rebuilt."""
    for kind in ("pushed", "push_log", "offered"):
        site.db.call("DEL", *site.db.call("KEYS", f"*:{kind}:*"))


def test_the_cap_outlasts_a_flush_whichever_process_chose_the_pushes(site, send):
    site.store.follow("r", topic=1)
    other = TopicStore(site.db)
    assert pushed(site.store, send("a", 1), per_day=2) + pushed(other, send("b", 2), per_day=2)
    for hour in (3, 4):
        lose_pushes(site)
        other.audiences.restore_pushes()
        assert pushed(site.store, send(f"at{hour}", hour), "a", "b", per_day=2) == ["a", "b"]
    assert pushed(site.store, send("next day", 26), per_day=2)


def test_a_flush_does_not_bring_back_the_pushes_of_a_forgotten_reader(site, send):
    assert pushed(site.store, send("a", 1))
    lose_pushes(site)
    site.store.forget("r")
    site.store.audiences.restore_pushes()
    assert not site.db.call("KEYS", "*:pushed:*")


def test_a_story_is_pushed_again_only_after_some_hours(site, send):
    turns = [send(f"turn{hour}", hour, story="trial") for hour in (1, 3, 9)]
    assert pushed(site.store, *turns) == ["turn1", "turn9"]


def test_nothing_is_pushed_that_is_dull_read_retracted_or_held(site, send):
    send("dull", 1, terms="budget tax")
    send("copy", 2, print=print_of(1))
    site.store.record_read("r", send("read", 3))
    site.send(send("retracted", 4))
    site.send("held", 1, terms=TRIAL, age=-DAY)
    assert pushed(site.store, "dull", "copy", "read", "retracted", "held", "unknown") == []
    good = send("good", 5, print=print_of(2))
    assert pushed(site.store, good, send("its copy", 20, print=print_of(2))) == ["good"]


def test_the_bar_rises_for_a_reader_who_has_plenty_to_choose_from(site, send):
    fair = "huhne pryce " + " ".join(f"other{i}" for i in range(2))
    assert pushed(site.store, send("fair, in a quiet week", 1, terms=fair))
    for i in range(40):
        site.store.push_audience(send(f"good{i}", 30 + i / 10))
    assert not pushed(site.store, send("fair, after a busy day", 56, terms=fair))
    assert pushed(site.store, send("fair, when it is quiet again", 800, terms=fair))


def test_a_text_that_is_short_for_its_feed_needs_a_closer_match(site, send):
    for i in range(5):
        send(f"long{i}", 1, terms=" ".join(f"word{i}-{j}" for j in range(40)), topic=2)
    fair = "huhne pryce other0 other1"  # it is pushed where all texts are as short
    assert not pushed(site.store, send("flash", 2, terms=fair))


def test_repeats_and_other_processes_name_the_same_readers_and_keep_the_cap(site, send):
    articles = [send(f"a{i}", 1 + i / 100) for i in range(6)]
    stores = [TopicStore(site.db) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda s: pushed(s, *articles, stream_key="k"), stores))
    assert found == 3 * [articles[:3]]
    site.store.record_read("latecomer", "first")
    assert pushed(site.store, *articles, stream_key="k") == articles[:3]
    entries = [fields for _, fields in site.db.call("XRANGE", "lda:pushes", "-", "+")]
    assert [(e[b"reader"], e[b"id"], e[b"key"]) for e in entries] == [
        (b"r", id.encode(), b"k:r") for id in articles[:3]
    ]


def test_forgetting_empties_the_stream_and_every_key(site, send):
    for day in range(5):
        assert pushed(site.store, send(f"day{day}", 24 * day + 1), per_day=1, stream_key="k")
    site.store.record_shown("r", ["day0"])
    site.store.follow("r", topic=1)
    assert site.store.forget("r")
    assert site.db.call("KEYS", "*:r") == site.db.call("XRANGE", "lda:pushes", "-", "+") == []
    assert site.store.push_audience("day4") == []


def test_a_new_turn_in_a_story_that_the_reader_has_been_reading_is_pushed(site, send):
    for i in range(3):
        site.store.record_read(
            "r", send(f"day{i}", i, terms=f"trial a{i} b{i} c{i} d{i} e{i} f{i}", story="trial")
        )
    turn = "trial " + " ".join(f"word{i}" for i in range(40))
    articles = send("unrelated", 30, terms=turn), send("turn", 31, terms=turn, story="trial")
    assert pushed(site.store, *articles) == ["turn"]
