"""Articles and topic mixes as the page takes them, from the API and from a report alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from stream_lda.client.records import StoredArticle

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


def headline(stored: StoredArticle) -> Headline:
    return msgspec.convert(stored, Headline, from_attributes=True)


def one_per_story(stored: Iterable[StoredArticle]) -> list[Headline]:
    """The first of each set of near-duplicates, so that wire copy does not fill a list."""
    stories: dict[str, Headline] = {}
    for article in stored:
        stories.setdefault(article.story, headline(article))
    return list(stories.values())
