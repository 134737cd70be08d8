"""Held-out perplexity on one fixed list of words, so that any two models compare."""

import numpy as np

from stream_lda.errors import StreamLDAError
from stream_lda.model import Heldout, TopicModel, quality
from stream_lda.model.counts import Array, Counts
from stream_lda.text import Bags

MAX_WORDS = 50_000
SMOOTHING = 0.001  # the share of every topic given to plain word frequencies, so that no word is 0


class Yardstick:
    """The list is the commonest words that are in at least two of the `learned` articles.

    A model that lacks one of them predicts it by its frequency, so knowing fewer words is no gain.
    """

    def __init__(self, learned: Bags, heldout: Bags) -> None:
        keys, holders = np.unique(learned.keys, return_counts=True)
        keys, holders = keys[holders > 1], holders[holders > 1]
        # The few words that are in most articles may be boilerplate, which a model should ignore.
        everywhere = min((holders > len(learned) / 2).sum(), len(keys) // 20)
        self.keys = np.sort(keys[np.argsort(-holders, kind="stable")[everywhere:MAX_WORDS]])
        if len(self.keys) < 2:
            raise StreamLDAError("the articles share too few words to learn topics from")
        self.learned = self.counts(learned)
        totals = np.bincount(self.learned.words, self.learned.values, len(self.keys))
        self._frequency = (totals / totals.sum()).astype(np.float32)
        counts = self.counts(heldout)
        self._given, self._hidden = quality.split(counts, self.keys[counts.words])
        self.words = float(self._hidden.values.sum(dtype=float))
        if not self.words:
            raise StreamLDAError("the held-out articles share too few words with the earlier ones")
        by_frequency = quality.log_sum(self._frequency[self._hidden.words], self._hidden)
        self.unigram_perplexity = quality.per_word(by_frequency, self._hidden)

    def counts(self, bags: Bags) -> Counts:
        return Counts(bags.indptr, self._columns(bags.keys), bags.counts).with_values(bags.counts)

    def judge(self, model: TopicModel) -> Heldout:
        return self.heldout(model.word_probabilities(self.keys), model.doc_topic_prior)

    def heldout(self, word_topic: Array, alpha: Array) -> Heldout:
        """Document completion by these weights, under the model's own prior `alpha`."""
        known = word_topic.any(axis=1)
        scale = (1 - SMOOTHING) * self._frequency[known].sum() / (word_topic.sum(axis=0) + 1e-30)
        probabilities = word_topic * scale
        probabilities += np.where(known, SMOOTHING * self._frequency, self._frequency)[:, None]
        perplexity = quality.perplexity(probabilities, alpha, self._given, self._hidden)
        return Heldout(perplexity, self.unigram_perplexity, self.words)

    def _columns(self, keys: Array) -> Array:
        """Each key's place in the list, or -1."""
        columns = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1).astype(np.int32)
        columns[self.keys[columns] != keys] = -1
        return columns


def top_words(topic_word: Array, n: int = 10) -> Array:
    """The columns of each topic's most probable words, best first."""
    n = min(n, topic_word.shape[1])
    rows = [np.argpartition(weights, -n)[-n:] for weights in topic_word]
    return np.array([top[np.argsort(-w[top])] for top, w in zip(rows, topic_word, strict=True)])
