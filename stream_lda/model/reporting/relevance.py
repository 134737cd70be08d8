"""Ranks a topic's words by relevance. By probability alone, "said" would lead half the topics."""

from typing import NamedTuple

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.lda.streaming import StreamingLDA

_RELEVANCE = 0.6  # lambda of Sievert and Shirley (2014): the weight of probability against lift


class RelevantWords(NamedTuple):
    """The most relevant comes first."""

    columns: Array
    probabilities: Array  # p(word | topic)
    shares: Array  # p(topic | word)
    relevance: Array


def relevant_words(lda: StreamingLDA, topics: Array, columns: Array) -> list[RelevantWords]:
    """Rank a row of `columns` for each topic, without words that it has from its prior alone."""
    distinct, places = np.unique(columns, return_inverse=True)
    everywhere, masses = lda.word_probabilities(distinct), lda.topic_statistics().masses
    cells = places.reshape(columns.shape), topics[:, None]
    own, overall = everywhere[cells], np.einsum("wk,k->w", everywhere, masses)[cells[0]]
    relevance = np.log(own) - np.log(overall) * (1 - _RELEVANCE)
    expected = own * masses[topics, None]
    learned = lda.word_counts(distinct)[cells] > 1e-3 * expected
    order = np.argsort(np.where(learned, -relevance, np.inf), axis=1, kind="stable")
    parts = [
        np.take_along_axis(part, order, axis=1)
        for part in (columns, own, expected / overall, relevance)
    ]
    return [
        RelevantWords(*(part[row, :n] for part in parts))
        for row, n in enumerate(learned.sum(axis=1).tolist())
    ]


def relevant_top_words(lda: StreamingLDA, n_candidates: int) -> list[RelevantWords]:
    """Rank the `n_candidates` most probable words of every topic."""
    return relevant_words(lda, np.arange(lda.n_components), lda.top_words(n_candidates))
