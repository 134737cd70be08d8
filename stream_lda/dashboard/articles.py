"""Articles and stories in the form that the page reads, from the API or from a report."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from stream_lda.store.layout import top_topics
from stream_lda.stories import summary

if TYPE_CHECKING:
    from stream_lda.client.records import StoredArticle
    from stream_lda.model import Scores, TopicModel

MAX_TITLE = 300
MAX_STORY_TIMES = 1000


class Mix(msgspec.Struct):
    top: list[tuple[int, float]]
    words: int
    coverage: float


class Headline(Mix):
    id: str
    title: str
    published_at: float | None
    duplicate_of: str | None
    story: str | None
    phrases: list[str]  # its keywords, without their weights

    def __post_init__(self) -> None:
        self.title = _shortened(self.title)


def mixes(scores: Scores) -> list[Mix]:
    """Return each article's top topics. Without known words it has none, but only the prior."""
    rows = zip(
        top_topics(scores.vectors), scores.words.tolist(), scores.coverage.tolist(), strict=True
    )
    return [Mix(top if words else [], words, round(coverage, 4)) for top, words, coverage in rows]


def headline(stored: StoredArticle) -> Headline:
    phrases = [phrase for phrase, _ in stored.keywords]
    return msgspec.convert(vars(stored) | {"phrases": phrases}, Headline)


def without_copies(stored: Iterable[StoredArticle]) -> list[Headline]:
    """Keep the first of each set of near-duplicates, so that wire copy does not fill a list."""
    originals: dict[str, Headline] = {}
    for article in stored:
        originals.setdefault(article.original, headline(article))
    return list(originals.values())


def hidden_topics(model: TopicModel | None) -> set[int]:
    topics = model.topics() if model else []
    return {topic.id for topic in topics if topic.hidden}


def main_topic(article: Mix | StoredArticle) -> int | None:
    return article.top[0][0] if article.top else None


def tell(
    story_id: str,
    members: Sequence[tuple[summary.Member, int | None]],
    times: Sequence[float],
    rising_at: float | None,
    hidden: set[int],
) -> dict[str, Any] | None:
    """Describe a story from a sample of its articles, each with its main topic.

    `times` are those of all its articles, in order. Returns None if its main topic is hidden.
    """
    if not (shown := summary.visible(members, hidden)):
        return None
    label, keywords, headlines = summary.summarise(shown)
    return {
        "id": story_id,
        "label": _shortened(label),
        "phrases": [phrase for phrase, _ in keywords],
        "headlines": [one._asdict() | {"title": _shortened(one.title)} for one in headlines],
        "topic": summary.usual_topic(members),
        "size": len(times),
        "times": spread(times, MAX_STORY_TIMES),
        "rising_at": rising_at,
    }


def spread[T](items: Sequence[T], n: int) -> list[T]:
    """Return at most `n` evenly spaced items, from the first to the last."""
    rows = np.linspace(0, len(items) - 1, min(len(items), n)).round().astype(int)
    return [items[row] for row in rows.tolist()]


def _shortened(title: str) -> str:
    return title if len(title) <= MAX_TITLE else title[: MAX_TITLE - 1] + "…"
