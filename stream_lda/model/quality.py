"""Measures of a set of topics: its top words, their coherence, and held-out perplexity."""

from typing import NamedTuple

import numpy as np

from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.inference import fixed_topics

EPSILON = 1e-12


class Heldout(NamedTuple):
    """Perplexities of the hidden `words`, by the topics and by word frequencies alone."""

    perplexity: float
    unigram_perplexity: float
    words: float


def top_words(word_topic: Array, n: int) -> Array:
    """The rows of each topic's `n` most probable words, in descending order.

    `word_topic` has shape (n_words, n_topics), and the result (n_topics, min(n, n_words)).
    """
    n_words, n_topics = word_topic.shape
    words = np.arange(n_words, dtype=np.int32)
    return kernels.top_words(fixed_topics(word_topic), words, min(n, n_words))[:n_topics]


def npmi(joint: Array) -> Array:
    """Normalised pointwise mutual information, from (..., n, n) probabilities of pairs of words
    with those of single words on the diagonal. It is -1 for a word that never occurs."""
    single = np.diagonal(joint, axis1=-2, axis2=-1)
    apart = single[..., :, None] * single[..., None, :]
    together = np.log(joint + EPSILON)
    with np.errstate(divide="ignore"):
        return np.where(apart > 0, (together - np.log(apart)) / -together, -1.0)


def coherence(counts: Counts, n_words: int, top: Array) -> float:
    """The mean NPMI of the pairs in each row of `top`, by co-occurrence in some articles."""
    if top.shape[1] < 2 or not counts.n_articles:
        return float("nan")
    present = counts._replace(values=np.ones_like(counts.values)).matrix(n_words)
    by_word = present[:, top.ravel()].T.tocsr()
    size = top.shape[1]
    blocks = (by_word[start : start + size].toarray() for start in range(0, top.size, size))
    joint = np.array([np.einsum("ia,ja->ij", b, b) for b in blocks], float) / counts.n_articles
    return float(npmi(joint)[:, *np.triu_indices(size, 1)].mean())
