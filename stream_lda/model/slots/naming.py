"""Holds a named topic to what it meant when it was named.

A topic about one trial is also the best topic for any trial. So a named topic gets *defining
words*, and is closed to the articles that have none of them. It then goes quiet when its subject
does, and keeps its words until the subject returns.
"""

from collections.abc import Collection

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.streaming import StreamingLDA

_CANDIDATES = 100  # of the topic's most probable words


def defining_words(
    lda: StreamingLDA, topic: int, articles: Counts, in_name: Array, proper: Collection[int]
) -> Array:
    """The columns of a few words, of which nearly every article of a topic has one.

    Parameters
    ----------
    articles : Counts
        Recent articles, which need not be the topic's.
    in_name : ndarray
        The columns of the words of its name.
    proper : collection of int
        Those of them that are proper names. The most telling of these is enough on its own, since
        the editor has then said whom the topic is about.
    """
    candidates = lda.top_words(_CANDIDATES)[topic]
    counts = lda.word_counts(candidates)
    own_share = counts[:, topic] / (counts.sum(axis=1) + 1e-30)
    telling = own_share * counts[:, topic]
    if (is_proper := np.isin(candidates, list(proper))).any():
        return np.array([candidates[(telling * is_proper).argmax()]])
    order = np.lexsort((-telling, ~np.isin(candidates, in_name)))
    candidates = candidates[order[counts[order, topic] > 0]]
    filed = articles.take(lda.transform(articles).argmax(axis=1) == topic)
    if filed.n_articles < constants.SUBJECT_ARTICLES:  # too few to tell which words are needed
        return np.array(candidates[:10])
    holds = filed.matrix(lda.n_features_in_)[:, candidates].toarray() > 0
    covered = np.logical_or.accumulate(holds, axis=1).mean(axis=0)
    return np.array(candidates[: np.searchsorted(covered, constants.DEFINED_SHARE) + 1])
