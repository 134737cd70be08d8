"""The recommender's model. docs/recommending.md explains it.

A reader's reads of an article are Poisson. Their rate is a product of lifts, each about 1 when
nothing is known. Every function here takes numbers or arrays, so that one reader can be scored
against all articles, or one article against all readers.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_lda.client.records import StoredModel
from stream_lda.store.layout import Floats

PRIOR_READS = 2.0  # what each gamma prior weighs
WORD_LIFT, TOPIC_LIFT, CO_READ_LIFT = 140.0, 12.0, 70.0  # of a perfect match
POPULAR_LIFT, POPULAR_READS = 6.0, 6.0  # half of the lift comes with this many times the mean reads
FOLLOWED_LIFT = 10.0  # enough for a push, with no other evidence
PASSED_OVER = 0.8  # for each time that this reader was shown the article
NEW_HALF_LIFE = 12 * 3600.0
WORDS_BY_TOPICS = 0.07  # the words' match is usually about this times the square of the topics'
WORD_POWER = 0.6  # of a word's count. Below 1, a narrow interest can stand beside a broad one
COMMON_WORD, WORD_DISCOUNT = 0.003, 0.3  # words in more than this share of articles count less
EVEN_EXPOSURE = 0.75
MIN_TOPIC_WEIGHT = 0.01


class Sizes(NamedTuple):
    """How many reads a profile's counts add up to."""

    reads: Any
    reads_with_words: Any
    words: Any
    topics: Any


class Lifts(NamedTuple):
    words: Any
    topics: Any
    co_reads: Any


def exposure(model: StoredModel) -> Floats:
    """How much of each topic is on offer, evened out so that rare topics do not dominate."""
    return (1 - EVEN_EXPOSURE) * model.mean_vector + EVEN_EXPOSURE / model.n_topics


def topic_shares(model: StoredModel, counts: Floats) -> Floats:
    """The posterior mean of each topic's share of the reader's reads."""
    shares = (PRIOR_READS * model.mean_vector + counts) / (PRIOR_READS + counts.sum())
    return shares.astype(np.float32, copy=False)


def preference(model: StoredModel, counts: Floats) -> Floats:
    return topic_shares(model, counts) / exposure(model)


def topic_discount(model: StoredModel) -> Floats:
    """Sharing a topic with the reader says less the bigger it is."""
    return np.power(0.9 * model.n_topics * model.mean_vector + 0.1, -0.5, dtype=np.float32)


def topic_factors(vectors: Floats) -> Floats:
    """The square root favours an article that has several of a reader's topics."""
    return np.where(vectors < MIN_TOPIC_WEIGHT, np.float32(0), np.sqrt(vectors))


def word_factors(shares: Floats) -> Floats:
    """These are more peaked than TF-IDF weights, so that one name can carry a match."""
    factors = shares**0.75
    unit: Floats = factors / np.sqrt(factors @ factors + np.float32(1e-12))
    return unit


def word_discount(articles_with: Any, articles: int) -> Any:
    """Sharing a word with the reader says less the more fresh articles have it."""
    share = np.maximum(articles_with - 1, 0, dtype=np.float32) / (articles + 200)
    return (1 + share / COMMON_WORD) ** -WORD_DISCOUNT


def usual_lift(model: StoredModel, factors: Floats) -> Any:
    """What is added to the topics' lift for a new reader. It is above 0 for the big topics."""
    above = model.mean_vector / exposure(model) - 1
    return np.einsum("...k,...k,k->...", factors, factors, above)


def lifts(words: Any, topics: Any, co_reads: Any, usual: Any, has_words: Any, size: Sizes) -> Lifts:
    """From the dot products of an article's factors with the roots of a reader's counts.

    Words are missing from what version 0.1 stored, and topics once they have been replaced. To
    that extent, each of the two stands in for the other.
    """
    reads = np.maximum(size.reads, size.topics) + np.float32(1e-9)
    root = np.sqrt(reads + PRIOR_READS)
    words, topics = words / (size.words + PRIOR_READS) ** WORD_POWER, topics / root
    no_words, no_topics = 1 - has_words * size.reads_with_words / reads, 1 - size.topics / reads
    words, topics = (
        words + no_words * WORDS_BY_TOPICS * topics**2,
        topics + no_topics * np.sqrt(np.minimum(words / WORDS_BY_TOPICS, 1)),
    )
    return Lifts(
        1 + WORD_LIFT * words,
        1 + TOPIC_LIFT * topics + usual * PRIOR_READS / (reads + PRIOR_READS),
        CO_READ_LIFT * co_reads / root,
    )


def tag_lift(count: Any, reads: Any, articles_with: Any, articles: int) -> Any:
    """A reader's reads of a section, say, over those expected from its share of the articles."""
    share = np.maximum(articles_with - 1, 0, dtype=np.float32) / max(articles - 1, 1)
    return (count + PRIOR_READS) / (reads * share + PRIOR_READS)


def story_lift(count: Any) -> Any:
    """For a push, of a story that the reader has been reading. In a list, its words do that."""
    return np.sqrt(1 + count / PRIOR_READS)


def interest(content: Lifts, tags: Any) -> Any:
    """The lifts tell partly the same thing, so their product is taken to the power of a half."""
    return np.sqrt((content.words + content.co_reads) * content.topics * tags)


def beyond_chance(overlaps: Floats, reads: Any) -> Floats:
    """Overlaps of readers, less what articles with so many reads have in common by chance."""
    size = np.sqrt(reads, dtype=np.float32)
    excess: Floats = np.maximum(overlaps - size * (overlaps.sum() / (size.sum() + 1e-9)), 0)
    return excess


def appeal(reads: Floats, shown: Floats, clicks: Floats, articles: int) -> Floats:
    """Each article's clicks over those expected of its showings. The prior rises with its reads."""
    popular = reads / (reads + POPULAR_READS * reads.sum() / max(articles, 1) + PRIOR_READS)
    usual_rate = (clicks.sum() + 1) / (shown.sum() + 20)
    shape = PRIOR_READS * np.sqrt(1 + POPULAR_LIFT * popular) + clicks
    mean = shape / (PRIOR_READS + usual_rate * shown)
    return mean.astype(np.float32, copy=False)


def newness(age: Any) -> Any:
    """Falls from 1 towards a half."""
    return 0.5 + 0.5 * np.exp2(np.maximum(age, 0).astype(np.float32) / -NEW_HALF_LIFE)


def chosen_lift(followed: Any, muted: Any) -> Any:
    return (1 + np.float32(FOLLOWED_LIFT - 1) * followed) * ~muted
