import re
from datetime import datetime
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from stream_lda.demo.newswire import BREAKING, SUBJECTS, newswire


def words(article):
    return set(re.findall("[a-z]+", f"{article['title']} {article['body']}".lower()))


@given(n=st.integers(0, 40), seed=st.integers(0, 10**6))
def test_a_seed_gives_the_same_distinct_articles_in_time_order(n, seed):
    articles = newswire(n, seed, end=1e9)
    assert articles == newswire(n, seed, end=1e9)
    assert len({article["id"] for article in articles}) == n
    times = [datetime.fromisoformat(article["published_at"]).timestamp() for article in articles]
    assert times == sorted(times)
    assert times[-1:] == [1e9][:n]


def test_the_story_and_its_words_arrive_only_after_midway():
    articles = newswire(1000)
    assert not set(SUBJECTS[BREAKING]) & set().union(*map(words, articles[:500]))
    assert sum(article["labels"] == [BREAKING] for article in articles[500:]) > 50


def test_subjects_share_no_words():
    listed = [word for subject in SUBJECTS.values() for word in subject]
    assert len(set(listed)) == len(listed)


def test_articles_on_one_subject_are_not_near_duplicates():
    same = [words(article) for article in newswire(1000) if article["labels"] == ["tennis"]]
    assert max(len(a & b) / len(a | b) for a, b in combinations(same, 2)) < 0.75
