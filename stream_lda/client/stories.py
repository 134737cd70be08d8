"""Reads stories from Redis.

A story is told from the articles that it has when it is read, so an edited or retracted headline
never lingers in it.
"""

from collections.abc import Iterator
from itertools import islice

from stream_lda.client.records import (
    StoredArticle,
    parse_article,
    read_hashes,
    read_model,
    read_topics,
)
from stream_lda.store.connection import Database
from stream_lda.stories.summary import SAMPLED_ARTICLES, Headline, Member, Story, summarise, visible

__all__ = ["Headline", "Story", "read_stories", "read_story", "story_member"]

RECENT_SECONDS = 86_400
MAX_STORIES = 200  # in one call, so that Redis stays responsive


def read_stories(db: Database, n: int = 10) -> list[Story]:
    """The stories with most articles in the 24 hours up to the feed's newest, and then the latest.

    An article that is alone in its story is not listed, and nor is a story of a hidden topic.
    """
    if not 0 <= n <= MAX_STORIES:
        raise ValueError(f"n must be from 0 to {MAX_STORIES}")
    hidden = _hidden_topics(db)
    return list(islice(_read(db, hidden, "biggest", MAX_STORIES if hidden else n), n))


def read_story(db: Database, story_id: str) -> Story | None:
    """The story, or None if none of its articles is in Redis, or its topic is hidden."""
    return next(_read(db, _hidden_topics(db), "id", story_id), None)


def _hidden_topics(db: Database) -> set[int]:
    return {topic.id for topic in read_topics(db) if topic.hidden}


def _read(db: Database, hidden: set[int], *which: str | int) -> Iterator[Story]:
    model = read_model(db)
    listed = db.run("read_stories", RECENT_SECONDS, SAMPLED_ARTICLES, *which)
    for story_id, size, recent_size, first_at, last_at, rising_at, names in listed:
        ids = [name.decode() for name in names]
        hashes = zip(ids, read_hashes(db, ids, model.n_topics if model else 100), strict=True)
        articles = [parse_article(name, stored, model) for name, stored in hashes if stored]
        if members := visible([story_member(article) for article in articles], hidden):
            times = float(first_at), float(last_at), float(rising_at) if rising_at else None
            yield Story(story_id.decode(), *summarise(members), size, recent_size, *times)


def story_member(article: StoredArticle) -> tuple[Member, int | None]:
    """The article as a member of its story, and its main topic."""
    headline = Headline(article.id, article.title, article.published_at)
    topic = article.top[0][0] if article.top else None
    return Member(headline, article.keywords, *article.terms), topic
