"""Held articles, from Kafka to Redis. The scorer's clock decides when a hold ends."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from stream_lda.model import TopicModel
from stream_lda.store import holds
from stream_lda.store.takedowns import Takedowns
from tests.servers import wait_until
from tests.stream.desk import HOUR, Desk
from tests.stream.test_stepping import Replica

FEED = {"feed": {"embargoed_until": ["embargo"]}}


@pytest.fixture
def desk(room):
    return Desk(room, **FEED)


@pytest.fixture
def split(real_kafka, redis_url, open_newsroom):
    return Desk(open_newsroom(real_kafka, redis_url, partitions=2), **FEED)


def ago(seconds):
    return {"timestamp_ms": round((time.time() - seconds) * 1000)}


def test_articles_are_held_until_their_time_and_then_announced_once(room):
    desk = Desk(room)
    in_six_hours = datetime.fromtimestamp(time.time() + 6 * HOUR, UTC).isoformat()
    ninjs = [
        {"uri": name, "headline": a["title"], "body_text": a["body"], name: in_six_hours}
        for name, a in zip(("embargoed", "embargoedUntil"), room.write(2), strict=True)
    ]
    room.send_raw([(None, json.dumps(item).encode()) for item in ninjs])
    ahead = [desk.article(published_at_in=hours * HOUR) for hours in (12, 72)]
    desk.send(*ahead, fast_clock := desk.article(published_at_in=120))
    waiting = [{"id": "embargoed"}, {"id": "embargoedUntil"}, *ahead]
    desk.catch_up(6 * HOUR - 60)
    assert desk.events() == [("new", fast_clock["id"])]
    assert not any(map(desk.shows, waiting))
    assert desk.store.vector("embargoed") is None
    assert desk.metric("articles_held") == 4

    for seconds, released in ((60, 2), (6 * HOUR, 3), (60 * HOUR, 4)):
        desk.catch_up(seconds)
        assert room.events("new")[1:] == [article["id"] for article in waiting[:released]]
        assert list(map(desk.shows, waiting)) == [n < released for n in range(4)]
    assert desk.fates() == {"held": 4, "announced": 5}
    assert room.redis.keys("lda:holds*") == []


def test_a_running_daemon_releases_promptly_on_an_idle_topic(room):
    room.running(**FEED)
    article = room.write(1)[0] | {"published_at": time.time() - 72 * HOUR}
    room.send([article | {"embargo": (embargo := time.time() + 1.5)}])
    wait_until(lambda: article["id"] in room.events("new"))
    key = f"new:{article['id']}".encode()  # a young model's `topic_replaced` may come after it
    ((entry_id, event),) = (e for e in room.redis.xrange("lda:events") if e[1][b"key"] == key)
    assert embargo - 0.001 <= int(entry_id.split(b"-")[0]) / 1000
    assert float(event[b"published_at"]) == pytest.approx(embargo, abs=0.001)


def test_edits_move_lift_and_impose_embargoes_and_retractions_cancel_them(desk):
    moved, lifted, retracted, taken_down = held = [
        desk.article(embargo_in=HOUR, published_at_in=-5 * HOUR) for _ in range(4)
    ]
    desk.send(*held, public := desk.article())
    desk.catch_up()
    later = {"embargo": time.time() + 3 * HOUR}
    desk.send(moved | later | {"title": "Moved"}, lifted | {"embargo": None}, public | later)
    desk.tombstone(retracted["id"])
    Takedowns(desk.replica.db).add(taken_down["id"])
    desk.catch_up(2 * HOUR)
    before = [("new", public["id"]), ("new", lifted["id"]), ("delete", public["id"])]
    assert desk.events() == before
    assert [a for a in (*held, public) if desk.shows(a)] == [lifted]
    assert desk.store.article(lifted["id"]).published_at == pytest.approx(time.time(), abs=60)

    desk.catch_up(HOUR)
    assert sorted(desk.events()[3:]) == [("new", moved["id"]), ("update", public["id"])]
    assert desk.store.article(moved["id"]).title == "Moved"
    assert desk.room.redis.keys("lda:holds*") == []


def test_an_article_that_was_withdrawn_and_released_shows_again_and_is_pushed_once(desk):
    def read():
        events = desk.store.events("push", from_start=True, timeout=0.05)
        return [(event.type, desk.store.article(event.id) is not None) for event in events]

    desk.send(article := desk.article())
    desk.catch_up()
    assert read() == [("new", True)]
    desk.send(article | {"embargo": time.time() + 600})
    desk.catch_up()
    assert read() == [("delete", False)]
    desk.catch_up(600)
    assert read() == [("update", True)]
    assert desk.shows(article)


def test_a_held_article_neither_silences_a_copy_nor_is_named_by_it(desk):
    held = desk.article(embargo_in=HOUR)
    desk.send(held, held | {"id": "copy", "embargo": None})
    desk.catch_up()
    assert (desk.events(), desk.store.article("copy").duplicate_of) == ([("new", "copy")], None)
    desk.catch_up(HOUR)
    assert desk.store.article(held["id"]).duplicate_of == "copy"


@pytest.mark.parametrize("flush", ["never", "before", "across", "after"])
def test_one_new_event_whenever_the_scorer_restarts_or_redis_is_flushed(desk, flush):
    desk.send(article := desk.article(embargo_in=HOUR))
    desk.catch_up()
    if flush == "before":
        desk.flush()
        desk.catch_up()
    desk.restart()
    desk.catch_up()
    assert (desk.events(), desk.shows(article)) == ([], False)
    if flush == "across":
        desk.flush()
    desk.catch_up(HOUR)
    if flush == "after":
        desk.flush()
    desk.restart()
    desk.catch_up()
    assert (desk.keys(), desk.shows(article)) == ([f"new:{article['id']}"], True)


def test_an_embargo_that_has_passed_waits_for_the_edit_on_another_scorers_partition(split):
    desk, other = split, Replica(split.room, **FEED)
    second, pair = other.scorer(), (desk.replica, other)

    scorers = desk.scorer, second

    def shared_out():
        return all(scorer.ready and len(scorer._reader.assigned) == 1 for scorer in scorers)

    with ThreadPoolExecutor() as pool:  # a member waits in `join` for the other
        joined = pool.submit(other.step_until, second, shared_out)
        desk.step_until(shared_out)
        joined.result()
    (mine,), (theirs,) = desk.scorer._reader.assigned, second._reader.assigned
    moved, kept = desk.article(embargo_in=HOUR), desk.article(embargo_in=HOUR)
    desk.send(moved, kept, partition=mine, **ago(1))
    desk.send(moved | {"embargo": time.time() + 9 * HOUR}, partition=theirs)
    desk.catch_up(HOUR + 60)
    assert desk.events() == []
    assert desk.metric("release_delay_seconds") > 50

    other.clock.sleep(HOUR + 60)
    other.step_until(second, lambda: other.clock.sleep(1) or desk.events())
    desk.catch_up()
    assert desk.events() == [("new", kept["id"])]
    assert (
        sum(replica.metrics.article_fates.labels("announced")._value.get() for replica in pair) == 1
    )


def test_a_backlog_shows_no_embargo_that_was_moved_and_pushes_none_that_is_long_past(desk):
    moved = desk.article(embargo_in=-60)
    stale = desk.article(embargo_in=-48 * HOUR, published_at_in=-50 * HOUR)
    desk.send(moved, stale, **ago(50 * HOUR))
    desk.send(moved | {"embargo": time.time() + HOUR}, stale | {"title": "Corrected"})
    desk.catch_up()
    assert (desk.events(), desk.shows(moved)) == ([], False)
    assert desk.store.article(stale["id"]).title == "Corrected"


def test_a_run_of_rejects_at_the_end_of_a_partition_delays_no_release(desk):
    desk.send(article := desk.article(embargo_in=HOUR))
    desk.catch_up()
    desk.room.send_raw([(None, b"junk")] * 25)
    desk.catch_up()
    desk.catch_up(HOUR)
    assert desk.events() == [("new", article["id"])]


def test_rescore_releases_nothing(desk, tmp_path):
    held, lifted = desk.article(embargo_in=HOUR), desk.article(embargo_in=HOUR)
    desk.send(held, lifted)
    desk.catch_up()
    desk.send(lifted | {"embargo": None})
    archive = [held | {"embargo": None}, filed := desk.article(embargo_in=HOUR)]
    (file := tmp_path / "archive.jsonl").write_text("\n".join(map(json.dumps, archive)))
    for arguments in ((), (file,)):
        assert desk.room.command("rescore", *arguments, **FEED).exit_code == 0
    assert not any(map(desk.shows, (held, lifted, filed)))

    desk.flush()
    assert desk.room.command("rescore", **FEED).exit_code == 0
    assert not any(map(desk.shows, (held, lifted)))
    desk.catch_up()
    desk.catch_up(HOUR)
    assert desk.events() == [("new", lifted["id"]), ("new", held["id"])]


def test_the_vector_is_that_of_the_model_at_the_release(desk):
    desk.send(article := desk.article(embargo_in=HOUR))
    desk.catch_up()
    text = [f"{article['title']}\n{article['body']}"]
    before = desk.model.transform(text)[0]
    desk.model.partial_fit(a["body"] for a in desk.room.write(300))
    desk.commit_model()
    desk.catch_up(HOUR)
    assert desk.room.field(article["id"], "model_version") == str(desk.model.version)
    stored = np.frombuffer(desk.room.field(article["id"], "vector"), "<f4")
    assert np.allclose(stored, desk.model.transform(text)[0], atol=1e-6)
    assert not np.allclose(stored, before, atol=1e-6)


def test_holds_are_bounded_and_the_one_that_ends_last_goes_first(room, monkeypatch, caplog):
    monkeypatch.setattr(holds, "MAX_HELD_BYTES", 20_000)
    desk = Desk(room, **FEED)
    desk.send(*(far := [desk.article(embargo_in=(999 - n) * HOUR) for n in range(30)]))
    desk.send(soon := desk.article(embargo_in=HOUR))
    desk.catch_up()
    kept = room.redis.hgetall("lda:holds")
    assert sum(map(len, kept.values())) < 20_000
    assert desk.fates() == {"held": 31, "dropped": 31 - len(kept)}
    assert f"dropped {far[0]['id']!r}" in caplog.text
    desk.catch_up(HOUR)
    assert desk.events() == [("new", soon["id"])]


def test_a_hold_that_cannot_be_released_is_dropped_and_blocks_no_other(desk, monkeypatch):
    desk.send(*(articles := [desk.article(embargo_in=HOUR) for _ in range(2)]))
    desk.catch_up()
    desk.room.redis.hset("lda:holds", articles[0]["id"], b"damaged")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(TopicModel, "score", lambda *_: 1 / 0)  # no fault of any article
        desk.catch_up(HOUR)
    desk.catch_up()
    assert desk.events() == [("new", articles[1]["id"])]
    assert desk.fates() == {"held": 2, "dropped": 1, "announced": 1}
