"""The stories of a set of articles that is known in full, for any period of it."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from stream_lda.model.terms import Terms
from stream_lda.stories.finder import StoryFinder
from stream_lda.stories.summary import SAMPLED_ARTICLES, Member, Story, summarise


class Archive:
    """Finds stories as a scorer would that got the articles in the order of their times.

    Give each article once, with its rows of `Scores.terms`, and leave out those that were
    retracted or have no known words. Undated articles may all have the time 0.
    """

    def __init__(self, articles: Iterable[Member]) -> None:
        self._articles = sorted(articles, key=_time)
        self.story_of: dict[str, str] = {}  # by article id
        self._members: dict[str, list[Member]] = defaultdict(list)
        self._rising_at: dict[str, float] = {}
        if not (articles := self._articles):
            return
        ids, times = [a.headline.id for a in articles], list(map(_time, articles))
        terms = Terms(
            np.stack([a.hashes for a in articles]), np.stack([a.weights for a in articles])
        )
        assigned = StoryFinder().assign(ids, terms, times, np.ones(len(ids), bool))
        for article, story, rising in zip(articles, *assigned, strict=True):
            assert story is not None
            self.story_of[article.headline.id] = story
            self._members[story].append(article)
            if rising:
                self._rising_at.setdefault(story, _time(article))

    def stories(
        self, start: float = -math.inf, end: float = math.inf, n: int | None = None
    ) -> list[Story]:
        """The stories with most articles from `start` up to `end`, each told from those articles.

        An article that is alone in its story is not listed.
        """
        counts = Counter(self.story_of[a.headline.id] for a in _within(self._articles, start, end))
        listed = [story for story, _ in counts.most_common() if len(self._members[story]) > 1]
        return [self._tell(story, start, end) for story in listed[:n]]

    def members(self, story_id: str) -> list[Member]:
        """A story's articles, the earliest first."""
        return self._members.get(story_id, [])

    def _tell(self, story_id: str, start: float, end: float) -> Story:
        members = self._members[story_id]
        recent = _within(members, start, end)
        rows = np.linspace(0, len(recent) - 1, min(len(recent), SAMPLED_ARTICLES)).astype(int)
        times = _time(members[0]), _time(members[-1]), self._rising_at.get(story_id)
        summary = summarise([recent[row] for row in rows])
        return Story(story_id, *summary, len(members), len(recent), *times)


def _time(article: Member) -> float:
    return article.headline.published_at


def _within(articles: list[Member], start: float, end: float) -> list[Member]:
    return articles[bisect_left(articles, start, key=_time) : bisect_left(articles, end, key=_time)]
