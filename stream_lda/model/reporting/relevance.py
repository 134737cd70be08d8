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


def relevant_words(lda: StreamingLDA, topic: int, columns: Array) -> RelevantWords:
    """Rank some words, without those that the topic has from its prior alone."""
    everywhere, masses = lda.word_probabilities(columns), lda.topic_statistics().masses
    own, overall = everywhere[:, topic], (everywhere * masses).sum(axis=1)
    relevance = np.log(own) - np.log(overall) * (1 - _RELEVANCE)
    order = np.argsort(-relevance, kind="stable")
    learned = lda.word_counts(columns)[:, topic] > 1e-3 * own * masses[topic]
    order = order[learned[order]]
    shares = own * masses[topic] / overall
    return RelevantWords(columns[order], own[order], shares[order], relevance[order])
