"""The topic-word counts of the collapsed update, with their prior."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stream_lda.compiled.lanes import aligned_zeros, padded
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.inference import MIN_PROBABILITY
from stream_lda.model.lda.kernels import Topics
from stream_lda.model.storage.state import State, StateReader

_SMALLEST = 1e-20  # anything that decays below this is zero, or it would become a slow denormal
_RESCALE_BELOW = 1e-10


class Anchor(NamedTuple):
    """Words that hold a topic to its subject. It learns only from articles that have one."""

    topic: int
    words: Array  # their columns
    share: float  # of its probability, which they keep whatever it learns
    closed: bool = False  # whether other articles do not get the topic in their vectors either


class _Prior(NamedTuple):
    """Eta, split as `kernels.Topics` needs it."""

    shared: Array  # (n_words,): the relative weights of the part that all topics have
    shared_scale: float  # turns those into counts
    own_scale: Array  # (n_topics,): turns the rows of `_own_prior` into counts
    masses: Array  # (n_topics,): each topic's counts and prior together


def decay(values: Array, factor: float | Array) -> None:
    """Multiply in place, and round what becomes tiny to zero."""
    values *= factor
    values[values < _SMALLEST] = 0


class TopicTable:
    """Each word's expected count in each topic, for one average article.

    This is N^phi of Foulds et al. (2013), divided by the size of the corpus. A count is stored as
    `weights[word, topic] * scale[topic]`. Forgetting only lowers `scale`, so a step touches the
    rows of its own words and no others.

    Attributes
    ----------
    weights : ndarray of shape (capacity, n_topics), padded
    scale : ndarray of shape (n_topics,)
    totals : ndarray of shape (n_topics,)
        The sum of each topic's counts.
    frequency : ndarray of shape (capacity,)
        Each word's count in an average recent article.
    """

    def __init__(self, capacity: int, n_topics: int) -> None:
        self._n_words, self.n_topics = capacity, n_topics
        self.weights = aligned_zeros(capacity, padded(n_topics))
        self.scale = np.ones(n_topics)
        self.totals = np.zeros(n_topics)
        self.frequency = np.zeros(capacity, np.float32)
        self.set_prior(None)

    @property
    def n_words(self) -> int:
        """How many of the rows are in use. The rest have no probability."""
        return self._n_words

    @n_words.setter
    def n_words(self, n_words: int) -> None:
        self._n_words = n_words
        self.changed()

    def cached[Derived](self, name: str, compute: Callable[[], Derived]) -> Derived:
        """What `compute` returns, which is kept until the table next changes."""
        if name not in self._cache:
            self._cache[name] = compute()
        result: Derived = self._cache[name]
        return result

    def changed(self) -> None:
        self._cache: dict[str, Any] = {}

    # The prior

    def set_prior(self, prior: float | Array | None) -> None:
        """Set eta, as counts for one article: a number, (n_topics, capacity), or None for auto."""
        self.prior = prior
        self.anchors: list[Anchor] = []
        if isinstance(prior, np.ndarray):
            self._set_own_prior(np.arange(len(self.weights)), prior.T)
        else:
            self.set_anchors([])

    def set_anchors(self, anchors: list[Anchor]) -> None:
        """Give seed words pseudo-counts that grow with their topics, in place of a matrix prior."""
        self.anchors = anchors
        words = np.unique(np.concatenate([np.empty(0, np.int32), *(a.words for a in anchors)]))
        prior = np.zeros((len(words), self.n_topics))
        self._is_anchor_word = np.zeros(prior.shape, bool)
        for topic, own, share, _ in anchors:
            rows = np.searchsorted(words, own)
            prior[rows, topic] = share / (1 - share) / max(len(own), 1)
            self._is_anchor_word[rows, topic] = True
        self._set_own_prior(words, prior)

    def has_anchor_word(self, counts: Counts) -> Array:
        """Whether each article has a word of each topic's anchor: (n_articles, n_topics)."""
        hits = counts._replace(words=self._own_prior_row[counts.words] - 1).with_values(
            counts.values
        )
        result: Array = hits.matrix(len(self._is_anchor_word)) @ self._is_anchor_word > 0
        return result

    def _set_own_prior(self, words: Array, prior: Array) -> None:
        self._own_prior_row = np.zeros(len(self.weights), np.int32)  # row 0 is all zeros
        self._own_prior_row[words] = np.arange(1, len(words) + 1)
        self._own_prior = np.zeros((len(words) + 1, self.weights.shape[1]), np.float32)
        self._own_prior[1:, : self.n_topics] = prior
        self._own_prior_totals = self._own_prior.sum(axis=0, dtype=float)[: self.n_topics]
        self.changed()

    def prior_counts(self) -> float | Array:
        """Eta as it was set or, if automatic, its count for each word: (n_words,)."""
        prior = self._prior(constants.PREDICTION_ETA_SHARE)
        return prior.shared * prior.shared_scale if self.prior is None else self.prior

    def _prior(self, eta_share: float) -> _Prior:
        frequency, mean = self.frequency[: self.n_words], self.totals.mean() + _SMALLEST
        if self.prior is None:
            shared = np.sqrt(frequency)
            total = float(shared.sum()) + _SMALLEST
            mass = min(constants.ETA * total / np.sqrt(float(frequency.sum()) + _SMALLEST), mean)
            mass *= eta_share
            # A topic with nothing in it must not pass for the prior alone, which fits any text.
            learned = np.maximum(self.totals, constants.MIN_TOPIC_MASS * mean)
        else:
            shared, total, learned = np.ones_like(frequency), max(self.n_words, 1), self.totals
            mass = 0.0 if isinstance(self.prior, np.ndarray) else self.prior * self.n_words
        own_scale = learned + mass if self.anchors else np.ones(self.n_topics)
        masses = learned + mass + own_scale * self._own_prior_totals + _SMALLEST
        return _Prior(shared, mass / total, own_scale, masses)

    # Reading

    def view(self, eta_share: float | None = None) -> Topics:
        """p(word | topic) for the kernels. It is valid until the table next changes.

        Words are best assigned to topics under a heavy automatic prior, or the first topic to meet
        a rare word would keep it. They are best predicted under a light one, which is the default.
        """
        share = constants.PREDICTION_ETA_SHARE if eta_share is None else eta_share

        def compute() -> Topics:
            shared, shared_scale, own_scale, masses = self._prior(share)
            factors = np.zeros((4, self.weights.shape[1]), np.float32)
            for row, scale in enumerate((self.scale, shared_scale, own_scale)):
                factors[row, : self.n_topics] = scale / masses
            factors[3, : self.n_topics] = MIN_PROBABILITY
            return Topics(self.weights, shared, self._own_prior_row, self._own_prior, factors)

        return self.cached(f"view {share}", compute)

    def masses(self) -> Array:
        """Each topic's counts and prior together: (n_topics,)."""
        return self.cached("masses", lambda: self._prior(constants.PREDICTION_ETA_SHARE).masses)

    def probabilities(self, words: Array) -> Array:
        """p(word | topic), of shape (len(words), n_topics)."""
        return kernels.probabilities(self.view(), words.astype(np.int32))[:, : self.n_topics]

    def counts(self, words: Array) -> Array:
        """The learned counts without the prior, of shape (len(words), n_topics)."""
        result: Array = self.weights[words, : self.n_topics] * self.scale.astype(np.float32)
        return result

    def top_words(self, n: int) -> Array:
        """Each topic's most probable words in descending order: (n_topics, min(n, n_words))."""
        words = np.arange(self.n_words, dtype=np.int32)
        find = partial(kernels.top_words, self.view(), words, min(n, self.n_words))
        return self.cached(f"top {n}", find)[: self.n_topics].copy()

    # Changing

    def forget(self, keep: Array, keep_frequency: float) -> None:
        """Keep a fraction of each topic's counts. A view taken before still shows the old ones."""
        self.scale = self.scale * keep
        self.totals = self.totals * keep
        decay(self.frequency[: self.n_words], keep_frequency)
        self.changed()

    def rescale(self) -> None:
        """Fold `scale` into the weights if they are near overflow, which is seldom."""
        if self.scale.min() < _RESCALE_BELOW:
            weights = self.weights[: self.n_words, : self.n_topics]
            decay(weights, self.scale.astype(np.float32))
            self.scale = np.ones(self.n_topics)
            self.totals = weights.sum(axis=0, dtype=float)
        self.changed()

    def add(self, words: Array | slice, counts: Array) -> None:
        """Add counts of shape (len(words), n_topics) for distinct words."""
        self.weights[words, : self.n_topics] += counts / self.scale.astype(np.float32)
        self.totals = self.totals + counts.sum(axis=0, dtype=float)
        self.frequency[words] += counts.sum(axis=1)
        self.changed()

    def scale_words(self, words: Array, factors: Array) -> None:
        """Multiply the counts of some distinct words, in all topics, by a factor for each."""
        # Not `@`, here or elsewhere in a step: BLAS would wake threads that then spin.
        lost = np.einsum(
            "w,wk->k", 1.0 - factors, self.weights[words, : self.n_topics], dtype=float
        )
        self.totals = np.maximum(self.totals - lost * self.scale, 0)
        self.weights[words] *= factors[:, None]
        self.frequency[words] *= factors
        self.changed()

    def replace(self, topic: int, words: Array, counts: Array) -> None:
        """Empty a topic, and give it the counts of some distinct words."""
        self.weights[: self.n_words, topic] = 0
        self.weights[words, topic] = counts
        self.scale[topic], self.totals[topic] = 1, counts.sum(dtype=float)
        self.frequency[words] = np.maximum(self.frequency[words], counts)
        self.changed()

    def move_counts(self, source: int, target: int, shares: Array) -> float:
        """Move a share of each word's count between two topics. Returns the share of all counts."""
        weights, before = self.weights[: self.n_words], self.totals[source]
        moved = weights[:, source] * shares.astype(np.float32)
        weights[:, source] -= moved
        weights[:, target] += moved * np.float32(self.scale[source] / self.scale[target])
        both = [source, target]
        self.totals[both] = weights[:, both].sum(axis=0, dtype=float) * self.scale[both]
        self.changed()
        return float(np.clip(1 - self.totals[source] / (before + _SMALLEST), 0, 1))

    # Storing

    def get_state(self) -> State:
        return {
            "weights": self.weights[: self.n_words, : self.n_topics],
            "scale": self.scale,
            "totals": self.totals,
            "frequency": self.frequency[: self.n_words],
        }

    def set_state(self, state: StateReader) -> None:
        state.fill(self.get_state())
        state.require(self.scale.min() > _SMALLEST, "scale")
        self.changed()
