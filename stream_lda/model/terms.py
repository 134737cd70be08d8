"""An article's terms: the few words that best tell it from other articles, by TF-IDF."""

from typing import NamedTuple

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.word_statistics import WordStatistics
from stream_lda.text import Bags

MAX_TERMS = 48
WEIGHT_STEPS = 65_535  # a weight of 1
LEAD_WORDS = 10
"""A text's first word counts double, and the bonus falls by a factor of e in this many words.
Without it, the stories' F1 is .022 lower on news_t, and .007 higher on allsides_roundups."""
PRIOR_ARTICLES = 5
"""Every word is taken to be in this many more articles, so that a misspelling does not outweigh a
name that a few articles share. 1: the same figures are .006 lower, and .006 higher."""

_BINS = 256


class Terms(NamedTuple):
    """One row for each article, in order of first use, and padded with weights of 0."""

    hashes: Array  # (n_articles, MAX_TERMS) uint32: the low half of each word's key
    weights: Array  # the same shape, uint16: a vector of length 1, in WEIGHT_STEPS


def terms_of(bags: Bags, entries: Counts, statistics: WordStatistics, n_learned: int) -> Terms:
    """`entries` is what `Vocabulary.look_up` gives for the bags. An unknown word counts as rare."""
    n_articles = min(n_learned, constants.WORD_STATISTICS_ARTICLES)
    rarest = np.float32(PRIOR_ARTICLES / (n_articles + PRIOR_ARTICLES))
    shares = statistics.shares[entries.words] * (entries.words >= 0)
    counts = entries.values
    frequency = np.minimum(counts, 1) + np.log(np.maximum(counts, 1))
    weights = frequency * (1 - np.log(shares + rarest))
    lead = 1 + np.exp(-np.arange(5 * LEAD_WORDS, dtype=np.float32) / LEAD_WORDS)
    shape = len(bags), MAX_TERMS
    terms = Terms(np.zeros(shape, np.uint32), np.zeros(shape, np.uint16))
    _keep_heaviest(bags.indptr, bags.keys, weights, bags.is_text, lead, terms)
    return terms


@kernel
def _keep_heaviest(
    indptr: Array, keys: Array, weights: Array, is_text: Array, lead: Array, terms: Terms
) -> None:
    chosen, histogram = np.empty(MAX_TERMS + 1, np.int64), np.empty(_BINS, np.int32)
    for article in range(len(indptr) - 1):
        own = weights[indptr[article] : indptr[article + 1]]
        for j in range(min(len(own), len(lead)) * is_text[article]):
            own[j] *= lead[j]
        n, squares = _choose(own, histogram, chosen), 0.0
        for j in chosen[:n]:
            squares += float(own[j]) ** 2
        for i, j in enumerate(chosen[:n]):
            terms.hashes[article, i] = keys[indptr[article] + j]
            terms.weights[article, i] = max(own[j] * (WEIGHT_STEPS / np.sqrt(squares)) + 0.5, 1)


@helper
def _choose(weights: Array, histogram: Array, chosen: Array) -> int:
    """Put the places of the heaviest positive weights in `chosen`, and return how many there are.

    Weights are ranked in bins, which is several times as fast as a partial sort. In the last bin
    that is needed, the earlier words win.
    """
    heaviest = 1e-30
    for weight in weights:
        heaviest = max(heaviest, weight)
    scale, least, room = (_BINS - 1) / heaviest, 0, MAX_TERMS
    if len(weights) > MAX_TERMS:
        histogram[:] = 0
        for weight in weights:
            histogram[int(weight * scale)] += weight > 0
        least = _BINS - 1
        while least > 0 and histogram[least] < room:
            least, room = least - 1, room - histogram[least]
    n = 0
    for j, weight in enumerate(weights):
        rank, chosen[n] = int(weight * scale), j
        tied = (rank == least) & (room > 0) & (weight > 0)
        n, room = n + ((rank > least) | tied), room - tied
    return n
