"""Why an article has the score that it has for a reader."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_lda.client import score
from stream_lda.client.catalogue import Catalogue
from stream_lda.client.profile import Profile
from stream_lda.client.records import StoredArticle

MOST = 5


@dataclass(frozen=True)
class Explanation:
    score: float
    """What `recommend` gives with `among`: the product of the factors."""
    factors: dict[str, float]
    """`words`, `topics`, `tags`, `co_reads`, `chosen`, `appeal`, `newness`, `passed_over` and
    `unread`. Each is about 1 where it makes no difference."""
    reads: list[tuple[str, float]]
    """The reader's reads that are most like the article, each with its likeness from 0 to 1."""
    topics: list[tuple[int, float]]
    """The topics that they have in common, each with its share of the topics' match."""
    keywords: list[str]
    """The article's keywords that those reads have too."""


def explain(
    catalogue: Catalogue, profile: Profile, article: StoredArticle, reads: Sequence[StoredArticle]
) -> Explanation:
    row, parts = catalogue.rows.of[article.id], catalogue.parts(profile)
    words, topics, co_reads = (lift[row] for lift in parts.content)
    factors = {
        "words": words**0.5,
        "topics": topics**0.5,
        "tags": parts.tags[row] ** 0.5,
        "co_reads": (1 + co_reads / words) ** 0.5,
        "chosen": parts.chosen[row],
        "appeal": parts.appeal[row],
        "newness": parts.newness[row],
        "passed_over": parts.passed_over[row],
        "unread": not catalogue.read_by(profile)[row],
    }
    alike = [(read, likeness) for read in reads if (likeness := _likeness(read, article)) > 0]
    alike = sorted(alike, key=lambda pair: -pair[1])[:MOST]
    known = {phrase for read, _ in alike for phrase, _ in read.keywords}
    matches = np.sqrt(profile.topics) * score.topic_factors(article.vector)
    matches *= score.topic_discount(catalogue.model)
    best = [topic for topic in np.argsort(-matches)[:MOST].tolist() if matches[topic] > 0]
    return Explanation(
        score=float(parts.product()[row] * factors["unread"]),
        factors={name: float(factor) for name, factor in factors.items()},
        reads=[(read.id, likeness) for read, likeness in alike],
        topics=[(topic, float(matches[topic] / matches.sum())) for topic in best],
        keywords=[phrase for phrase, _ in article.keywords if phrase in known],
    )


def _likeness(one: StoredArticle, other: StoredArticle) -> float:
    """The mean of the cosines of their terms and of their topics' factors."""
    _, ours, theirs = np.intersect1d(one.terms.hashes, other.terms.hashes, return_indices=True)
    words = one.terms.weights[ours] @ other.terms.weights[theirs]
    return float(words + score.topic_factors(one.vector) @ score.topic_factors(other.vector)) / 2
