"""The topics: each word's expected count in each topic, for one average article."""

from typing import NamedTuple

import numpy as np

from stream_lda.model import kernels
from stream_lda.model.counts import Array
from stream_lda.model.inference import MIN_PROBABILITY
from stream_lda.model.kernels import Topics
from stream_lda.model.knobs import K
from stream_lda.model.lanes import aligned_zeros, padded

_SMALLEST = 1e-20  # anything that fades below this is zero, or it would become a slow denormal
_RESCALE_BELOW = 1e-10


class Anchor(NamedTuple):
    """Words that hold a lasting `share` of a topic's probability."""

    topic: int
    words: Array
    share: float


def fade(values: Array, factor: float) -> None:
    values *= factor
    values[values < _SMALLEST] = 0


class TopicTable:
    """A count is `weights[word, topic] * scale[topic]`.

    Forgetting only lowers `scale`, so a step touches the rows of its own words and no others.
    The first `n_words` rows are in use.
    """

    def __init__(self, capacity: int, n_topics: int) -> None:
        self.n_words, self.n_topics = capacity, n_topics
        self.weights = aligned_zeros(capacity, padded(n_topics))
        self.scale = np.ones(n_topics)
        self.totals = np.zeros(n_topics)  # the counts of each topic
        self.frequency = np.zeros(capacity, np.float32)  # the recent counts of each word
        self.anchors: list[Anchor]
        self.set_prior(None)

    def set_prior(self, prior: float | Array | None) -> None:
        """A count to add to every word, a (topics, words) matrix of them, or None for automatic."""
        self.prior, self.anchors = prior, []
        self._extra_row = np.zeros(len(self.weights), np.int32)
        self._extra = np.zeros((1, self.weights.shape[1]), np.float32)
        if isinstance(prior, np.ndarray):
            self._extra_row = np.arange(len(self.weights), dtype=np.int32)
            self._extra = np.zeros_like(self.weights)
            self._extra[:, : self.n_topics] = prior.T
        self._extra_totals = self._extra.sum(axis=0, dtype=float)[: self.n_topics]
        self.changed()

    def set_anchors(self, anchors: list[Anchor]) -> None:
        """In place of a matrix prior. Their pseudo-counts grow with their topics."""
        words = np.unique(np.concatenate([np.empty(0, np.int32), *(a.words for a in anchors)]))
        self.anchors = anchors
        self._extra_row[:] = 0
        self._extra_row[words] = np.arange(1, len(words) + 1)
        self._extra = np.zeros((len(words) + 1, self.weights.shape[1]), np.float32)
        for topic, own, share in anchors:
            self._extra[self._extra_row[own], topic] = share / (1 - share) / max(len(own), 1)
        self._extra_totals = self._extra.sum(axis=0, dtype=float)[: self.n_topics]
        self.changed()

    def changed(self) -> None:
        self._views: dict[bool, Topics] = {}

    def masses(self, learning: bool = False) -> Array:
        """Each topic's counts and prior together."""
        return self._parts(learning)[-1]

    def prior_counts(self) -> float | Array:
        """The prior as it was set or, if automatic, its count for each word."""
        spread, common, _, _ = self._parts(learning=False)
        return spread * common if self.prior is None else self.prior

    def _parts(self, learning: bool) -> tuple[Array, float, Array, Array]:
        spread, mean = np.zeros(len(self.weights), np.float32), self.totals.mean() + _SMALLEST
        if self.prior is None:
            np.power(self.frequency[: self.n_words], K.power, out=spread[: self.n_words]) if K.power != .5 else np.sqrt(self.frequency[: self.n_words], out=spread[: self.n_words])
            common = (K.leta if learning else K.oeta) * mean * min((1 / mean) ** K.ep, 3)
        else:
            spread[: self.n_words] = 1
            common = 0.0 if isinstance(self.prior, np.ndarray) else self.prior * self.n_words
        own = np.maximum(self.totals, K.minmass * mean) if self.prior is None else self.totals
        extra = own + common if self.anchors else np.ones(self.n_topics)
        masses = own + common + extra * self._extra_totals + _SMALLEST
        return spread, common / max(float(spread.sum()), _SMALLEST), extra, masses

    def view(self, learning: bool = False) -> Topics:
        """The probabilities, for the kernels. Good until the table next changes."""
        if learning not in self._views:
            spread, common, extra, masses = self._parts(learning)
            factors = np.zeros((4, self.weights.shape[1]), np.float32)
            factors[:3, : self.n_topics] = [self.scale / masses, common / masses, extra / masses]
            factors[3, : self.n_topics] = MIN_PROBABILITY
            self._views[learning] = Topics(
                self.weights, spread, self._extra_row, self._extra, factors
            )
        return self._views[learning]

    def probabilities(self, words: Array | None = None) -> Array:
        """p(word | topic) as (words, topics); by default for every word in use."""
        words = np.arange(self.n_words) if words is None else words
        return kernels.probabilities(self.view(), words.astype(np.int32))[:, : self.n_topics]

    def counts(self, words: Array | slice) -> Array:
        result: Array = self.weights[words, : self.n_topics] * self.scale.astype(np.float32)
        return result

    def top_words(self, n: int) -> Array:
        """Each topic's `n` most probable words, in order: (topics, n), or fewer if few exist."""
        return kernels.top_words(self.view(), self.n_words, min(n, self.n_words))[: self.n_topics]

    def forget(self, keep: Array, keep_frequency: float) -> None:
        """Keep a fraction of each topic's counts. A view taken before stays good."""
        self.scale = self.scale * keep
        self.totals = self.totals * keep
        fade(self.frequency[: self.n_words], keep_frequency)
        self.changed()

    def tidy(self) -> None:
        """Fold `scale` into the weights before they overflow: once in some 20 lifetimes."""
        if self.scale.min() < _RESCALE_BELOW:
            weights = self.weights[: self.n_words, : self.n_topics]
            fade(weights, self.scale.astype(np.float32))
            self.scale = np.ones(self.n_topics)
            self.totals = weights.sum(axis=0, dtype=float)
            self.changed()

    def add(self, words: Array, counts: Array) -> None:
        """Add (words, topics) counts for distinct words."""
        self.weights[words, : self.n_topics] += counts / self.scale.astype(np.float32)
        self.totals = self.totals + counts.sum(axis=0, dtype=float)
        self.frequency[words] += counts.sum(axis=1)
        self.changed()

    def scale_words(self, words: Array, factors: Array) -> None:
        """Multiply all that was learned of some distinct words; zero frees a row for another."""
        lost = (1 - factors) @ self.weights[words, : self.n_topics].astype(float) * self.scale
        self.totals = np.maximum(self.totals - lost, 0)
        self.weights[words] *= factors[:, None]
        self.frequency[words] *= factors
        self.changed()

    def replace(self, topic: int, words: Array, counts: Array) -> None:
        """Start a topic afresh from the counts of some distinct words."""
        self.weights[: self.n_words, topic] = 0
        self.weights[words, topic] = counts
        self.scale[topic], self.totals[topic] = 1, counts.sum(dtype=float)
        self.frequency[words] = np.maximum(self.frequency[words], counts)
        self.changed()
