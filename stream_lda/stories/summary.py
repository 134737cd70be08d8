"""Tells a story by its label and its most telling headlines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SAMPLED_ARTICLES = 24  # a larger story is told from this many, spread evenly over its course
N_HEADLINES = 5
N_KEYWORDS = 8
LABEL_PHRASES = 3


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


def summarise(members: Sequence[Member]) -> tuple[str, list[tuple[str, float]], list[Headline]]:
    """The label, keywords and headlines of a story, from one or more of its articles."""
    keywords, headlines = _keywords(members), _headlines(members)
    label = ", ".join(phrase for phrase, _ in keywords[:LABEL_PHRASES])
    return label or (headlines[0].title if headlines else ""), keywords, headlines


def _keywords(members: Sequence[Member]) -> list[tuple[str, float]]:
    """The phrases of highest mean weight, without any that shares a word with a higher one."""
    weights = Counter[str]()
    for member in members:
        weights.update(dict(member.keywords))
    chosen, used = list[tuple[str, float]](), set[str]()
    for phrase, weight in weights.most_common():
        if used.isdisjoint(words := phrase.casefold().split()):
            chosen.append((phrase, round(weight / len(members), 4)))
            used.update(words)
    return chosen[:N_KEYWORDS]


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
