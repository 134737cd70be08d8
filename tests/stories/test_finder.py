import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda.stories.finder import StoryFinder
from tests.store.site import terms_from

HOUR, DAY = 3600, 86_400


def assign(finder, *articles):
    """Each article is an id, a text and a time."""
    ids, texts, times = zip(*articles, strict=True)
    terms = terms_from([text.split() for text in texts])
    return finder.assign(ids, terms, times, np.ones(len(ids), bool))


def fire(id, time=0):
    return id, f"fire blaze {id} {id}2", time


def test_a_story_is_founded_by_its_earliest_article_and_fades_with_time():
    stories = assign(StoryFinder(), fire("b", DAY), fire("a"), fire("late", 30 * DAY)).stories
    (alone,) = assign(StoryFinder(), fire("a")).stories
    assert stories[0] == stories[1] == alone != stories[2]


def test_an_undated_article_has_the_time_of_the_one_before():
    finder = StoryFinder()
    assert assign(finder, fire("a", 900 * DAY)).stories == assign(finder, fire("b", None)).stories


@pytest.mark.parametrize(("n_words", "n_shared", "joins"), [(7, 1, True), (42, 6, False)])
def test_a_long_article_must_be_nearer_than_a_headline(n_words, n_shared, joins):
    texts = (" ".join(f"{id * (i >= n_shared)}{i}" for i in range(n_words)) for id in "ab")
    first, second = assign(StoryFinder(), *zip("ab", texts, (0, 0), strict=True)).stories
    assert (first == second) == joins


@pytest.mark.parametrize(("a_day", "needed"), [(10, 3), (200, 3), (1000, 6), (10_000, 18)])
def test_a_busier_feed_needs_more_articles_for_a_story_to_rise(a_day, needed):
    finder = StoryFinder()
    assign(finder, *((f"n{i}", f"n{i}", -i * DAY / a_day) for i in range(2 * a_day)))
    rising = assign(finder, *(fire(f"f{i}-", 60 * i) for i in range(20))).rising
    assert rising.index(True) + 1 == needed


def test_a_slow_story_does_not_rise_and_neither_do_copies():
    slow = assign(StoryFinder(), *(fire(id, day * DAY) for day, id in enumerate("abcde")))
    copies = assign(StoryFinder(), fire("a"), *((str(i), *fire("b")[1:]) for i in range(500)))
    for stories, rising in (slow, copies):
        assert len(set(stories)) == 1 and not any(rising)


def test_a_backfill_neither_ends_running_stories_nor_goes_without_its_own():
    finder, now = StoryFinder(capacity=8), 1000 * 86400
    assign(finder, *((f"other {i}", f"other{i}", now - 1 - i) for i in range(7)))
    (running,) = assign(finder, fire("a", now)).stories
    old = [assign(finder, (f"old {i}", f"old{i // 2} own{i}", i)).stories for i in range(40)]
    assert old[0::2] == old[1::2]
    assert assign(finder, fire("b", now + 1)).stories == [running]


def test_only_the_last_articles_are_remembered():
    finder = StoryFinder(capacity=4)
    (story,) = assign(finder, fire("a")).stories
    for number in range(20):  # it outlives its founder
        assert (
            assign(finder, (f"n{number}", f"n{number}", 0), fire(f"f{number}-")).stories[1] == story
        )
    assign(finder, *((id, id, 0) for id in "wxyz"))
    assert "a" not in finder and assign(finder, fire("b")).stories != [story]


STEP = st.tuples(st.sampled_from("abcdefghijkl"), st.sets(st.sampled_from("pqrstuvw")))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(STEP, max_size=60))
def test_articles_that_are_edited_withdrawn_or_forgotten_leave_nothing_behind(steps):
    finder = StoryFinder(capacity=10)
    for number, (id, words) in enumerate(steps):
        if words:
            assign(finder, (id, " ".join(sorted(words)), number * 10 * DAY * (number % 3)))
        else:
            finder.withdraw([id])
    finder.forget("abcdefghijkl")
    assert not finder._index.postings["weight"].any() and not finder._index.stories["size"].any()
