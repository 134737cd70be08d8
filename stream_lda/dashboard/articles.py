"""Articles and topic mixes in the form that the page reads, from the API or from a report."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from stream_lda.store.layout import top_topics

if TYPE_CHECKING:
    from stream_lda.client.records import StoredArticle
    from stream_lda.model import Scores

MAX_TITLE = 300


class Mix(msgspec.Struct):
    top: list[tuple[int, float]]
    words: int
    coverage: float


class Headline(Mix):
    id: str
    title: str
    published_at: float | None
    duplicate_of: str | None = None

    def __post_init__(self) -> None:
        if len(self.title) > MAX_TITLE:
            self.title = self.title[: MAX_TITLE - 1] + "…"


def mixes(scores: Scores) -> list[Mix]:
    """Return each article's top topics. Without known words it has none, but only the prior."""
    rows = zip(
        top_topics(scores.vectors), scores.words.tolist(), scores.coverage.tolist(), strict=True
    )
    return [Mix(top if words else [], words, round(coverage, 4)) for top, words, coverage in rows]


def headline(stored: StoredArticle) -> Headline:
    return msgspec.convert(stored, Headline, from_attributes=True)


def one_per_story(stored: Iterable[StoredArticle]) -> list[Headline]:
    """Keep the first of each set of near-duplicates, so that wire copy does not fill a list."""
    stories: dict[str, Headline] = {}
    for article in stored:
        stories.setdefault(article.original, headline(article))
    return list(stories.values())
