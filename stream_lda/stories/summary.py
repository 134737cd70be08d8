"""Tells a story by its label and its most telling headlines."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SAMPLED_ARTICLES = 24  # a larger story is told from this many, spread evenly over its course
N_HEADLINES = 5
N_KEYWORDS = 8
LABEL_PHRASES = 3

Words = frozenset[str]


class Headline(NamedTuple):
    id: str
    title: str
    published_at: float


@dataclass(frozen=True)
class Story:
    id: str
    label: str
    """Its first few keywords, or its headline if its articles have none."""
    keywords: list[tuple[str, float]]
    headlines: list[Headline]
    """The most telling first, and no title twice."""
    size: int
    recent_size: int
    """Its articles in the 24 hours up to the feed's newest, or in the period that was asked for."""
    first_at: float
    last_at: float
    rising_at: float | None
    """The time of the article with which it began to rise, if it ever did."""

    @property
    def headline(self) -> str:
        return self.headlines[0].title if self.headlines else ""

    def as_json(self) -> dict[str, Any]:
        headlines = [headline._asdict() for headline in self.headlines]
        return vars(self) | {"headline": self.headline, "headlines": headlines}


class Member(NamedTuple):
    """An article of a story."""

    headline: Headline
    keywords: Sequence[tuple[str, float]]
    hashes: NDArray[Any]  # of its terms
    weights: NDArray[Any]


def usual_topic(members: Sequence[tuple[Member, int | None]]) -> int | None:
    """The main topic of most of a story's articles, each of which is given with its own."""
    return next((topic for topic, _ in Counter(t for _, t in members).most_common(1)), None)


def visible(members: Sequence[tuple[Member, int | None]], hidden: set[int]) -> list[Member]:
    """The articles whose main topic is not hidden, or none if the story's usual topic is."""
    if usual_topic(members) in hidden:
        return []
    return [member for member, topic in members if topic not in hidden]


def summarise(members: Sequence[Member]) -> tuple[str, list[tuple[str, float]], list[Headline]]:
    """The label, keywords and headlines of a story, from one or more of its articles."""
    keywords, headlines = _keywords(members), _headlines(members)
    label = ", ".join(phrase for phrase, _ in keywords[:LABEL_PHRASES])
    return label or (headlines[0].title if headlines else ""), keywords, headlines


def _keywords(members: Sequence[Member]) -> list[tuple[str, float]]:
    """The phrases of highest mean weight, without any that shares a word with a higher one.

    Those that only one article has are left out, unless none is shared. A phrase gives way to a
    longer one that holds it and weighs half as much, as "Boston" does to "Boston Marathon".
    """
    weights, uses = defaultdict[Words, float](float), Counter[Words]()
    spellings: dict[Words, str] = {}
    for member in members:
        for phrase, weight in member.keywords:
            words = frozenset(phrase.casefold().split())
            weights[words] += weight / len(members)
            uses[words] += 1
            spellings.setdefault(words, phrase)
    shared = [words for words, n in uses.items() if n > 1] or list(uses)
    ranked = sorted(shared, key=lambda words: -weights[words])
    chosen: list[tuple[str, float]] = []
    while ranked and len(chosen) < N_KEYWORDS:
        weight = weights[ranked[0]]
        best = next((w for w in ranked if w > ranked[0] and weights[w] >= weight / 2), ranked[0])
        chosen.append((spellings[best], round(weight, 4)))
        ranked = [words for words in ranked if words != best and words.isdisjoint(best)]
    return chosen


def _headlines(members: Sequence[Member]) -> list[Headline]:
    """The titles of the articles that are nearest to the centroid."""
    owners = np.repeat(np.arange(len(members)), [len(member.hashes) for member in members])
    _, words = np.unique(np.concatenate([m.hashes for m in members]), return_inverse=True)
    weights = np.concatenate([member.weights for member in members]).astype(float)
    nearness = np.bincount(owners, weights * np.bincount(words, weights)[words], len(members))
    by_title: dict[str, Headline] = {}
    for row in np.argsort(-nearness, kind="stable").tolist():
        if (headline := members[row].headline).title:
            by_title.setdefault(headline.title.casefold(), headline)
    return list(by_title.values())[:N_HEADLINES]
