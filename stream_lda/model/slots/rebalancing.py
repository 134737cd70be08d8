"""Splits a topic that mixes two subjects, into the slot of one that is idle or has a twin.

The first topics are Ward clusters of the first articles. If those were few, or unlike the later
ones, the slots are badly shared out, and no amount of learning moves a topic from one subject to
another. So Ward's criterion is applied again to a sample of the reservoir: a topic is split if that
lowers the sum of squares clearly more than merging the closest two topics raises it.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stream_lda.compiled.threads import one_blas_thread
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.initialization import embed
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.slots.reclustering import centroids

_FEWEST = 4  # articles in each half of a split
_TINY = 1e-9


class _Split(NamedTuple):
    gain: float  # the fall in the sum of squares
    leaving: Array  # the articles of the smaller half


def rebalance(
    lda: StreamingLDA, sample: Counts, n_articles: int, protected: Collection[int], most: int
) -> list[int]:
    """Split and merge up to `most` topics, and return the reused slots.

    `sample` is drawn from `n_articles`, and has no empty article. The smaller a part of them it is,
    the more it differs from them by chance, and the more a split must gain.
    """
    n, random = sample.n_articles, lda.random_state_
    if n < 2 * _FEWEST:
        return []
    by_chance = constants.SPLIT_GAIN * n / lda.n_components * (1 - n / n_articles)
    with one_blas_thread():  # the same result on any number of cores
        clusters = _Clusters(lda.transform(sample), embed(sample, lda.n_components, random))
        free = [topic for topic in range(lda.n_components) if topic not in protected]
        splits, reused = {topic: clusters.best_split(topic) for topic in free}, list[int]()
        while len(free) > 2 and len(reused) < most:
            topic = max(splits, key=lambda topic: splits[topic].gain)
            cost, slot, twin = clusters.cheapest_merge([other for other in free if other != topic])
            if splits[topic].gain <= max(
                constants.SPLIT_MARGIN * cost + by_chance, constants.LEAST_SPLIT_GAIN
            ):
                break
            lda.merge_topics(slot, twin)
            lda.split_topic(topic, slot, *clusters.word_shares(sample, topic, splits[topic]))
            clusters.move(slot, twin, topic, splits[topic])
            splits |= {half: clusters.best_split(half) for half in (slot, topic)}
            splits[twin] = _Split(0.0, np.empty(0, int))
            free.remove(slot)
            reused.append(slot)
    return sorted(reused)


class _Clusters:
    """Articles as points, each of which belongs mostly to its main topic."""

    def __init__(self, vectors: Array, points: Array) -> None:
        self._vectors, self._points = vectors.astype(float), points.astype(float)
        self._main = vectors.argmax(axis=1)

    def best_split(self, topic: int) -> _Split:
        """Two-means on the articles whose main topic this is, from their first principal axis."""
        articles = np.flatnonzero(self._main == topic)
        if len(articles) < 2 * _FEWEST:
            return _Split(0.0, articles)
        # A topic of general words is a small part of many unlike articles, and is no mixture.
        weights, points = self._vectors[articles, topic] ** 2, self._points[articles]
        points = points - np.average(points, axis=0, weights=weights)
        axis = np.linalg.svd(points * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
        side = points @ axis > 0
        for _ in range(4):
            if min(side.sum(), (~side).sum()) < _FEWEST:
                return _Split(0.0, articles)
            one, other = (np.average(points[s], axis=0, weights=weights[s]) for s in (side, ~side))
            halves, side = side, (points - (one + other) / 2) @ (one - other) > 0
        n, m = weights[halves].sum(), weights[~halves].sum()
        distance = ((one - other) ** 2).sum()
        gain = distance * n * m / (n + m) * (distance >= constants.LEAST_SPLIT_DISTANCE)
        return _Split(float(gain), articles[halves if n < m else ~halves])

    def cheapest_merge(self, topics: list[int]) -> tuple[float, int, int]:
        """The least rise in the sum of squares, with the smaller and the larger topic."""
        vectors = self._vectors[:, topics]
        sizes, centres = vectors.sum(axis=0) + _TINY, centroids(vectors, self._points)
        products = centres @ centres.T
        squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
        costs = squares * sizes[:, None] * sizes / (sizes[:, None] + sizes)
        np.fill_diagonal(costs, np.inf)
        pair = sorted(np.unravel_index(costs.argmin(), costs.shape), key=lambda i: sizes[i])
        return float(costs.min()), topics[pair[0]], topics[pair[1]]

    def word_shares(self, sample: Counts, topic: int, split: _Split) -> tuple[Array, Array, float]:
        """Words, the share of each one's count that leaves, and that share for all other words."""
        articles = np.flatnonzero(self._main == topic)
        words, counts = sample.in_order(articles).renumbered()
        by_word, weights = counts.matrix(len(words)).T, self._vectors[articles, topic]
        both, leaving = by_word @ weights, by_word @ (weights * np.isin(articles, split.leaving))
        overall = float(leaving.sum() / both.sum())
        return words, np.minimum((leaving + 0.1 * overall) / (both + 0.1), 1), overall

    def move(self, slot: int, twin: int, topic: int, split: _Split) -> None:
        vectors, leaving = self._vectors, split.leaving
        vectors[:, twin] += vectors[:, slot]
        vectors[:, slot] = 0
        vectors[leaving, slot], vectors[leaving, topic] = vectors[leaving, topic], 0
        self._main[self._main == slot] = twin
        self._main[leaving] = slot
