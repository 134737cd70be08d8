"""Stories in Redis: what scorers agree on, and what a reader of them sees."""

import json
import time
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda.cli import main
from stream_lda.client.stories import read_stories, read_story
from stream_lda.store.errors import Unavailable
from stream_lda.stories.finder import StoryFinder
from tests.store.site import Site, batch
from tests.store.test_holds import publish, release

HOUR, DAY = 3600, 86_400


def about(site, id, event, **details):
    """A record that shares half of its words with the others about the event."""
    terms = f"{event} {event}2 {event}3 {id} {id}2 {id}3"
    return site.record(id, 1, **{"terms": terms, "title": f"Title {id}"} | details)


def story_of(site, id):
    return site.store.article(id).story


def risings(site):
    return [id for kind, id in site.events() if kind == "story_rising"]


def test_articles_on_one_event_share_a_story_that_their_events_name(site):
    first, second = about(site, "a", "fire", age=60), about(site, "x", "vote")
    third = about(site, "b", "fire")
    site.publish(first, second)
    site.publish(third, site.record("unreadable", 1, words=0, terms="fire"))
    fire, vote = story_of(site, "a"), story_of(site, "x")
    events = site.store.events("push", from_start=True, timeout=0)
    assert [event.story for event in events] == [fire, vote, fire]
    assert fire != vote and "story" not in site.stored("unreadable")
    (story,) = read_stories(site.db)
    assert story == read_story(site.db, fire)
    assert (story.id, story.size, story.rising_at) == (fire, 2, None)
    assert story.last_at - story.first_at == pytest.approx(60, abs=1)
    assert {headline.title for headline in story.headlines} == {"Title a", "Title b"}
    assert (read_story(site.db, vote).size, read_story(site.db, "unknown")) == (1, None)


def test_the_biggest_of_the_feeds_last_day_come_first(site):
    sizes = {"old": (5, 3 * DAY), "small": (2, DAY), "big": (3, DAY + HOUR)}
    for event, (size, age) in sizes.items():
        site.publish(*(about(site, f"{event}-{i}", event, age=age) for i in range(size)))
    assert [(s.size, s.recent_size) for s in read_stories(site.db)] == [(3, 3), (2, 2), (5, 0)]
    assert [story.size for story in read_stories(site.db, 1)] == [3]


def test_a_story_of_a_hidden_topic_is_left_out_and_the_next_takes_its_place(site):
    site.publish(*(about(site, f"fire-{i}", "fire") for i in range(3)))
    site.publish(*(site.record(f"vote-{i}", 2, terms=f"vote poll own{i}") for i in range(2)))
    (fire,) = read_stories(site.db, 1)
    topic = json.loads(site.db.call("HGET", "lda:topics", 1))
    site.db.call("HSET", "lda:topics", 1, json.dumps(topic | {"hidden": True}))
    assert [story.id for story in read_stories(site.db, 1)] == [story_of(site, "vote-0")]
    assert read_story(site.db, fire.id) is None


@pytest.mark.parametrize(
    ("given", "n_stories"),
    [
        ({}, 2),
        ({"published_at": 1e9, "at": 10**12}, 2),
        ({"title": "Fire"}, 1),
        ({"published_at": 1e9}, 1),
        ({"tokens": None}, 1),
    ],
)
def test_bare_tokens_without_a_title_or_date_are_each_a_story_alone(site, given, n_stories):
    bare = {"title": "", "published_at": None, "tokens": {"fire": 1.0}} | given
    site.publish(about(site, "a", "fire", **bare), about(site, "b", "fire", **bare))
    assert len({story_of(site, "a"), story_of(site, "b")} - {None}) == n_stories


def test_the_command_lists_them(site):
    def run(*options):
        result = CliRunner().invoke(main, ["stories", "--redis-url", site.url, *options])
        assert result.exit_code == 0
        return result

    assert "No story" in run().stderr
    site.publish(about(site, "a", "fire", title="Fire\x1b[2J"), about(site, "b", "fire", title=""))
    assert story_of(site, "a") in run().stdout and "Fire\\x1b" in run().stdout
    (story,) = json.loads(run("--json").stdout)
    assert (story["size"], story["headlines"][0]["id"]) == (2, "a")


def test_an_article_keeps_its_story_through_an_edit_a_rescore_and_a_retraction(site):
    site.publish(about(site, "a", "fire"), about(site, "b", "fire"), about(site, "x", "vote"))
    fire = story_of(site, "a")
    site.publisher = site.new_publisher()
    edit = about(site, "b", "vote", title="Edited")
    site.publish(edit)
    site.rescore(edit)
    assert story_of(site, "b") == site.raw_events()[-1]["story"] == fire
    assert {line.title for line in read_story(site.db, fire).headlines} == {"Title a", "Edited"}
    site.send("b")
    assert [line.id for line in read_story(site.db, fire).headlines] == ["a"]
    assert read_stories(site.db) == []
    site.publisher = site.new_publisher()
    site.publish(about(site, "b", "vote"))
    assert story_of(site, "b") == fire


@pytest.mark.parametrize("how", ["retracted", "taken down", "embargoed"])
def test_an_article_that_is_gone_draws_no_other_to_its_story(site, how):
    other = site.new_publisher()
    site.publish(about(site, "a", "fire"))
    other.publish(site.model, batch([about(site, "x", "vote")]))
    fire = story_of(site, "a")
    if how == "retracted":
        site.send("a")
    elif how == "taken down":
        site.publisher.takedowns.add("a")
    else:
        publish(site, [about(site, "a", "fire", embargoed_until=time.time() + HOUR)], {})
    other.publish(site.model, batch([about(site, "b", "fire")]))
    assert story_of(site, "b") != fire and read_story(site.db, fire) is None


def test_an_embargoed_article_counts_only_from_its_release(site):
    embargo = time.time() + HOUR
    held = about(site, "any", "fire", embargoed_until=embargo)
    publish(site, [held, about(site, "a", "any"), about(site, "b", "any")], {0: (0, 3)})
    assert (read_story(site.db, story_of(site, "a")).size, risings(site)) == (2, [])
    release(site, embargo, {0: 3})
    assert story_of(site, "any") == story_of(site, "a")


def test_a_story_rises_once_with_its_third_article(site):
    records = [about(site, id, "fire") for id in "abcde"]
    assert site.publish(*records[:2]).rising == 0
    assert site.publish(*records[2:4]).rising == 1
    site.publisher = site.new_publisher()
    site.rescore(*records[:4])
    site.publish(*records)
    fire = story_of(site, "a")
    assert site.events()[2:5] == [("new", "c"), ("story_rising", fire), ("new", "d")]
    assert risings(site) == [fire]
    assert read_story(site.db, fire).rising_at == records[2].article.published_at


def test_old_or_muted_articles_announce_no_rise_and_do_not_use_up_its_event(site):
    site.publish(*(about(site, id, "fire", age=2 * HOUR) for id in "abc"))
    site.publish(about(site, "d", "fire", announce=False))
    fire = story_of(site, "a")
    assert risings(site) == [] and read_story(site.db, fire).rising_at < time.time() - HOUR
    site.publish(about(site, "e", "fire"))
    assert risings(site) == [fire]


def test_a_running_scorer_refills_a_flushed_redis_with_the_same_stories(site):
    records = [about(site, id, "fire", age=9 - i) for i, id in enumerate("abc")]
    site.publish(*records)
    before = read_stories(site.db)
    site.flush()
    for record in records[::-1]:
        site.publish(record)
    assert read_stories(site.db) == before and risings(site) == [before[0].id]


def test_a_write_that_failed_leaves_no_trace_in_the_mirror(site, monkeypatch):
    site.publish(about(site, "x", "vote"))
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(site.db, "run", Mock(side_effect=Unavailable("away")))
        site.publish(about(site, "a", "fire"), about(site, "b", "fire"))
    site.publish(about(site, "c", "fire"))
    assert risings(site) == [] and read_story(site.db, story_of(site, "c")).size == 1


def test_what_is_pruned_leaves_no_story_behind(site):
    site.publisher = site.new_publisher(max_articles=3)
    site.publish(*(about(site, id, "fire") for id in "abc"))
    site.publish(*(about(site, id, id) for id in "xyz"))
    kept = {f"lda:story:{story_of(site, id)}".encode() for id in "xyz"}
    assert set(site.db.call("KEYS", "lda:stor*")) == kept | {b"lda:stories:log"}


def test_a_field_named_story_that_version_0_1_passed_through_is_not_taken_for_one(site):
    site.send("old", 1)
    site.db.call("HDEL", "lda:article:old", "packed_terms")
    site.db.call("HSET", "lda:article:old", "story", "slug", "keywords", "a, b")
    article = site.store.article("old")
    assert (article.story, article.keywords, len(article.terms.hashes)) == (None, [], 0)
    assert article.fields == {"story": "slug", "keywords": "a, b"}
    assert site.new_publisher().publish(site.model, batch([about(site, "a", "old")])).written == 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.text("pqr", min_size=1, max_size=3)), max_size=8))
def test_any_scorers_and_a_replay_give_the_stories_that_one_finder_does(redis_server, calls):
    site = Site(redis_server.url)
    site.flush()
    scorers, records = [site.new_publisher() for _ in range(3)], []
    for scorer, events in calls:
        records += [about(site, f"n{len(records) + i}-", event) for i, event in enumerate(events)]
        scorers[scorer].publish(site.model, batch(records[-len(events) :]))
    site.publish(*records)
    ids, scores = [record.article.id for record in records], batch(records).scores
    times = [record.article.published_at for record in records]
    expected = StoryFinder().assign(ids, scores.terms, times, scores.words > 0)
    assert [story_of(site, id) for id in ids] == expected.stories
    rose = {story for story, rising in zip(*expected, strict=True) if rising}
    assert sorted(risings(site)) == sorted(rose)
    site.db.close()
