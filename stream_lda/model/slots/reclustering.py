"""Pulls the topics towards clusters of all articles so far, by one step of k-means.

Topics that began on a few articles keep those articles' accidents, since every later word is
assigned by the counts that are already there. Clusters look at whole articles instead. Each starts
from a topic's own centroid, so the topic keeps its id and its subject. More steps gain nothing.
"""

from collections.abc import Collection

import numpy as np
import scipy.sparse as sp

from stream_lda.compiled.threads import one_blas_thread
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.initialization import embed
from stream_lda.model.lda.streaming import StreamingLDA


def centroids(vectors: Array, points: Array) -> Array:
    """Each topic's place among the articles' points, mostly from the articles that it leads."""
    weights = vectors**2 + 1e-9
    result: Array = weights.T @ points / weights.sum(axis=0)[:, None]
    return result


def recluster(lda: StreamingLDA, articles: Counts, protected: Collection[int]) -> None:
    """Blend each topic that is not `protected` with its cluster. No article may be empty."""
    n, n_topics = articles.n_articles, lda.n_components
    if not n:
        return
    with one_blas_thread():  # the same result on any number of cores
        points = embed(articles, n_topics, lda.random_state_)
        centres = centroids(lda.transform(articles), points)
        nearest = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    members = sp.csr_array((np.full(n, 1 / n, np.float32), (nearest, np.arange(n))), (n_topics, n))
    topics = np.setdiff1d(np.arange(n_topics), list(protected))
    words, counts = articles.renumbered()
    clusters = (members[topics] @ counts.matrix(len(words))).T.toarray()
    lda.blend_topics(topics, words, clusters, constants.CLUSTER_SHARE)
