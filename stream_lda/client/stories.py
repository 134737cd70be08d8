"""Reads stories from Redis.

A story is told from the articles that it has when it is read, so an edited or retracted headline
never lingers in it.
"""

from stream_lda.client.records import StoredArticle, parse_article, read_hashes, read_model
from stream_lda.store.connection import Database
from stream_lda.stories.summary import SAMPLED_ARTICLES, Headline, Member, Story, summarise

__all__ = ["Headline", "Story", "read_stories", "read_story"]

RECENT_SECONDS = 86_400
MAX_STORIES = 200  # in one call, so that Redis stays responsive


def read_stories(db: Database, n: int = 10) -> list[Story]:
    """The stories with most articles in the 24 hours up to the feed's newest, and then the latest.

    An article that is alone in its story is not listed.
    """
    if not 0 <= n <= MAX_STORIES:
        raise ValueError(f"n must be from 0 to {MAX_STORIES}")
    return _read(db, "biggest", n)


def read_story(db: Database, story_id: str) -> Story | None:
    """The story, or None if none of its articles is in Redis."""
    return next(iter(_read(db, "id", story_id)), None)


def _read(db: Database, *which: str | int) -> list[Story]:
    model, stories = read_model(db), []
    listed = db.run("read_stories", RECENT_SECONDS, SAMPLED_ARTICLES, *which)
    for story_id, size, recent_size, first_at, last_at, rising_at, names in listed:
        ids = [name.decode() for name in names]
        hashes = zip(ids, read_hashes(db, ids, model.n_topics if model else 100), strict=True)
        if members := [_member(parse_article(name, h, model)) for name, h in hashes if h]:
            times = float(first_at), float(last_at), float(rising_at) if rising_at else None
            stories.append(Story(story_id.decode(), *summarise(members), size, recent_size, *times))
    return stories


def _member(article: StoredArticle) -> Member:
    headline = Headline(article.id, article.title, article.published_at)
    return Member(headline, article.keywords, *article.terms)
