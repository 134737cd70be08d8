"""Which topics are worth little to a reader: twins of another, and filler."""

import numpy as np

from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.recent import RecentArticles
from stream_lda.model.lda.inference import normalised, widened
from stream_lda.model.lda.kernels import product
from stream_lda.model.lda.streaming import StreamingLDA

_COMPARED_WORDS = 2048  # topics are compared on the commonest words, which hold most of their mass
_TWIN = 0.85  # by `topic_similarity`. Distinct topics of allsides reach 0.83
_FILLER = 0.1  # the share of a topic that is in articles whose main topic it is
_JUDGED_ARTICLES = 1024


def topic_similarity(lda: StreamingLDA) -> Array:
    """Bhattacharyya's coefficient of each pair of topics, from 0 to 1, with 0 on the diagonal."""
    frequencies = lda.word_frequencies()
    least = np.sort(frequencies)[-_COMPARED_WORDS:].min(initial=np.inf)
    common = np.flatnonzero(frequencies >= least)  # a stable sort of all words is slow
    common = common[np.argsort(-frequencies[common], kind="stable")[:_COMPARED_WORDS]]
    roots = np.sqrt(normalised(lda.word_probabilities(common).T.copy()))
    n_topics, n_words = roots.shape
    columns = np.tile(np.arange(n_words, dtype=np.int32), n_topics)
    by_topic = Counts(np.arange(n_topics + 1) * n_words, columns, roots.ravel())
    similarity = product(by_topic, widened(roots.T))[:, :n_topics]  # `@` would wake BLAS's threads
    np.fill_diagonal(similarity, 0)
    return similarity


def find_twins(lda: StreamingLDA) -> list[int | None]:
    """For each topic, the most similar of the larger ones, if it is nearly the same."""
    rank = np.argsort(np.argsort(lda.topic_statistics().mean_vector, kind="stable"))
    similarity = topic_similarity(lda) * (rank > rank[:, None])
    return [int(row.argmax()) if row.max() >= _TWIN else None for row in similarity]


def find_filler(lda: StreamingLDA, recent: RecentArticles) -> Array:
    """Whether each topic is a large one that is a little of many articles, and the main one of few.

    scikit-learn's inference is too slow to do this for every snapshot, so it finds none.
    """
    if lda.inference != "collapsed" or not lda.n_samples_seen_:
        return np.zeros(lda.n_components, bool)
    vectors = lda.transform(recent.counts(_JUDGED_ARTICLES))
    whole = vectors.sum(axis=0)
    as_main = np.bincount(vectors.argmax(axis=1), vectors.max(axis=1), lda.n_components)
    is_filler: Array = (whole > whole.mean()) & (as_main < _FILLER * whole)
    return is_filler
