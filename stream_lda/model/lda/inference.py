"""The E-step kernels behind wrappers that fix their types, shapes and padding."""

from functools import partial

import numpy as np

from stream_lda.compiled.lanes import aligned_zeros, padded
from stream_lda.compiled.threads import share_out
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.kernels import Topics

# Floors that keep every product of a probability and a prior a normal float32.
MIN_PROBABILITY = 1e-14
MIN_ALPHA = 1e-8


def normalised(rows: Array) -> Array:
    """The rows, each divided by its sum."""
    result: Array = rows / rows.sum(axis=-1, keepdims=True)
    return result


def widened(values: Array) -> Array:
    """One or more rows of `n_topics` values as float32, padded with zeros for the kernels."""
    values = np.atleast_2d(values)
    result = np.zeros((len(values), padded(values.shape[1])), np.float32)
    result[:, : values.shape[1]] = values
    return result


def fixed_topics(word_topic: Array) -> Topics:
    """Copy p(word | topic), of shape (n_words, n_topics), into the form that the kernels read."""
    n_words, n_topics = word_topic.shape
    weights = aligned_zeros(n_words, padded(n_topics))
    weights[:, :n_topics] = word_topic
    factors = widened(np.ones(n_topics)) * np.array([[1], [0], [0], [MIN_PROBABILITY]], np.float32)
    nothing = np.zeros(n_words, np.float32)
    return Topics(weights, nothing, nothing.astype(np.int32), widened(np.zeros(n_topics)), factors)


def infer(
    topics: Topics, counts: Counts, alpha: Array, sweeps: int, n_jobs: int = 1
) -> tuple[Array, Array]:
    """Infer each article's topics by `sweeps` passes of CVB0 over its words.

    `alpha` has shape (n_topics,), or (n_articles, n_topics). An article gets nothing of a topic for
    which that second form has 0.

    Returns
    -------
    doc_topic : ndarray of shape (n_articles, n_topics), padded
        Each article's expected number of words in each topic.
    norms : ndarray of shape (n_entries,)
        What `kernels.accumulate` needs to work out each entry's responsibilities again.
    """
    doc_topic = np.empty((counts.n_articles, topics.weights.shape[1]), np.float32)
    norms = np.empty(len(counts.words), np.float32)
    prior = widened(np.maximum(alpha, MIN_ALPHA) * ((alpha > 0) | (alpha.ndim == 1)))
    task = partial(kernels.infer, topics, counts, prior, sweeps, doc_topic, norms)
    share_out(task, len(norms) * alpha.shape[-1], min(n_jobs, len(doc_topic)))
    return doc_topic, norms
