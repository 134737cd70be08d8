"""The first topics: clusters of the first articles.

One pass leaves no time to recover from a random start. Articles are compared in the leading
singular vectors of their TF-IDF matrix, and Ward's method gives small subjects clusters of their
own more often than k-means does.
"""

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from stream_lda.compiled.threads import one_blas_thread
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.inference import widened
from stream_lda.model.lda.kernels import product
from stream_lda.model.lda.table import Anchor

_TINY = 1e-12


def seed_membership(counts: Counts, seed_words: Array) -> Array:
    """How surely each article is about some seed words, from 0 to 1, by how frequent they are."""
    hits = counts.sums(counts.values * np.isin(counts.words, seed_words))
    result: Array = np.minimum(hits / (constants.SEED_DENSITY * counts.sums() + 1e-9), 1) ** 2
    return result


def cluster_counts(
    counts: Counts, n_topics: int, anchors: list[Anchor], random: np.random.RandomState
) -> tuple[Array, Array]:
    """Cluster some articles, none of them empty, and add up the words of each cluster.

    An anchored topic takes the articles that are about its seed words, in place of a cluster.

    Returns
    -------
    words : ndarray of shape (n_distinct,)
        The columns of the articles' distinct words.
    counts : ndarray of shape (n_distinct, n_topics)
    """
    n, seeded = counts.n_articles, [anchor.topic for anchor in anchors]
    members = np.zeros((n_topics, n), np.float32)
    for anchor in anchors:
        members[anchor.topic] = seed_membership(counts, anchor.words)
    members /= np.maximum(members.sum(axis=0), 1)

    free, clusters = np.setdiff1d(np.arange(n_topics), seeded), np.arange(n)
    if n > len(free) > 0:
        with one_blas_thread():  # the same result on any number of cores
            clusters = _cluster(embed(counts, len(free), random), len(free))
    if len(free):
        members[free[clusters], np.arange(n)] = np.maximum(1 - members.sum(axis=0), 0)
    words, counts = counts.renumbered()
    result = (sp.csr_array(members) @ counts.matrix(len(words))).T.toarray(order="C")
    # A topic without articles starts faint and random, so that it can grow apart from the rest.
    unused = free[~members[free].any(axis=1)]
    noise = random.exponential(0.01 / n_topics, (len(words), len(unused)))
    result[:, unused] = result.sum(axis=1, keepdims=True) * noise
    return words, result


def embed(counts: Counts, n_topics: int, random: np.random.RandomState) -> Array:
    """Latent semantic analysis: a point for each article, of shape (n_articles, n_dimensions)."""
    words, counts = counts.renumbered()
    n_words = len(words)
    n, document_frequency = counts.n_articles, counts.word_moments(n_words)[:, 0]
    values = np.log1p(counts.values) * np.log((1.5 + n) / (1 + document_frequency))[counts.words]
    values /= np.repeat(np.sqrt(counts.sums(values**2)) + _TINY, np.diff(counts.indptr))
    tfidf = counts._replace(values=values).matrix(n_words)[:, document_frequency > 1]
    by_article, by_word = Counts.of(tfidf), Counts.of(tfidf.T.tocsr())
    # Subspace iteration, orthogonalised on the articles' side alone, which is the short one.
    points = random.standard_normal(
        (n, min(n, max(16, min(n_topics, constants.SVD_DIMENSIONS))))
    ).astype(np.float32)
    squares = np.ones(points.shape[1])  # the singular values to the fourth power
    for _ in range(constants.SVD_ITERATIONS):
        points = product(by_article, product(by_word, widened(points)))[:, : len(squares)]
        squares, axes = np.linalg.eigh((points.T @ points).astype(float))
        squares = np.maximum(squares, 1e-6 * squares[-1] + _TINY)
        points = points @ (axes / np.sqrt(squares)).astype(np.float32)
    points *= (squares**0.25).astype(np.float32)
    sizes = (counts.sums() / counts.sums().mean()).astype(np.float32) ** constants.LENGTH_POWER
    result: Array = points * (sizes / (np.linalg.norm(points, axis=1) + _TINY))[:, None]
    return result


def _cluster(points: Array, n_topics: int) -> Array:
    """Each point's cluster. One matrix product gives the distances far faster than `pdist`."""
    squares = points @ points.T
    halves = squares.diagonal() / 2
    np.subtract(halves, squares, out=squares)
    squares += halves[:, None]
    tree = linkage(np.sqrt(np.maximum(squareform(squares, checks=False), 0)), "ward")
    clusters: Array = fcluster(tree, n_topics, "maxclust") - 1
    return clusters
