"""`StreamingLDA`: the estimator as a stream needs it, and the only way to the topics' arrays."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from stream_lda.model.counts import MAX_COUNT, Array, Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.collapsed import CollapsedLDA
from stream_lda.model.lda.estimator import OnlineLDA
from stream_lda.model.lda.inference import normalised, widened
from stream_lda.model.lda.table import Anchor
from stream_lda.model.lda.validation import checked_indices, checked_values
from stream_lda.model.storage.state import Amount, Count, State, StateReader


class TopicStatistics(NamedTuple):
    """Running means of what the estimator has learned from. The arrays are copies."""

    mean_vector: Array  # (n_components,): the mean topic vector, which sums to 1
    recent_words: Array  # (n_components,): each topic's words in an average recent article
    masses: Array  # (n_components,): the sum of each topic's `word_counts` and prior

    @property
    def article_length(self) -> float:
        """The number of words in an average recent article."""
        return float(self.recent_words.sum()) + 1e-12


class StreamingLDA(OnlineLDA):
    """`OnlineLDA` for a stream whose vocabulary and subjects change. It learns in the same way.

    It adds methods that read the topics, free words, replace a topic and store the estimator. Each
    checks its arguments.
    """

    @property
    def start_is_final_(self) -> bool:
        """Whether the topics will not start afresh again."""
        return self.inference != "collapsed" or self._collapsed.first_articles is None

    # Reading the topics. A word is the number of its column.

    def word_probabilities(self, words: Any = None) -> Array:
        """p(word | topic), of shape (len(words), n_components); by default for all words in use."""
        words = np.arange(self._table.n_words) if words is None else self._words(words)
        return self._table.probabilities(words)

    def word_counts(self, words: Any) -> Array:
        """Expected counts in one average article, of shape (len(words), n_components)."""
        return self._table.counts(self._words(words))

    def word_frequencies(self) -> Array:
        """The count of each word in use, in one average recent article."""
        return self._table.frequency[: self._table.n_words].copy()

    def top_words(self, n: int) -> Array:
        """Each topic's `n` most probable words in descending order, or all if there are fewer."""
        return self._table.top_words(n)

    def topic_statistics(self) -> TopicStatistics:
        masses = self._table.masses().copy()
        if self.inference == "variational":
            return TopicStatistics(normalised(masses), masses, masses)
        means = self._collapsed.mean_vector, self._collapsed.recent_words
        return TopicStatistics(means[0].copy(), means[1].copy(), masses)

    def predict_words(self, counts: Counts, vectors: Array) -> Array:
        """The probability of each entry's word under its article's topic vector: (n_entries,)."""
        vectors = checked_values("vectors", vectors, (counts.n_articles, self.n_components), 1)
        return kernels.predict(self._table.view(), self._counts(counts)[0], widened(vectors))

    # Following a stream whose vocabulary and subjects change

    def initialize(self, n_features: int) -> Self:
        """Start afresh, for `n_features` columns of which none holds a word yet."""
        self._validate_params()
        self.n_features_in_ = n_features
        self._init_latent_vars(n_features)
        self._use_words(0)
        return self

    def grow_vocabulary(self, n_words: int) -> None:
        """Put the first `n_words` columns into use. The collapsed update spends no time on more."""
        if not self._n_words <= n_words <= self.n_features_in_:
            raise ValueError(f"n_words must lie between {self._n_words} and {self.n_features_in_}")
        self._use_words(n_words)

    def free_words(self, words: Any) -> None:
        """Forget all that was learned of some words, so that others can take their columns."""
        words = self._words(words, distinct=True)
        if self.inference == "collapsed":
            self._collapsed.free_words(words)
        elif len(words):
            components = self.components_
            components[:, words] = np.broadcast_to(self.topic_word_prior_, components.shape)[
                :, words
            ]
            self.components_ = components

    def scale_words(self, words: Any, factors: Any) -> None:
        """Keep only a fraction of what was learned of each of some words. Collapsed only."""
        words = self._words(words, distinct=True)
        factors = checked_values("factors", factors, words.shape, 1)
        self._require_collapsed("scale_words").table.scale_words(words, factors)

    def replace_topic(self, topic: int, words: Any, counts: Any, article_share: float) -> None:
        """Start one topic afresh. Collapsed only.

        `counts` are its counts of `words` in one average article, and `article_share` is the share
        of all articles that are expected to use it.
        """
        checked_indices("topic", [topic], self.n_components)
        checked_values("article_share", article_share, (), 1)
        words = self._words(words, distinct=True)
        counts = checked_values("counts", counts, words.shape, MAX_COUNT)
        self._require_collapsed("replace_topic").replace(topic, words, counts, article_share)

    def merge_topics(self, topic: int, into: int) -> None:
        """Add all of a topic's counts to another, which leaves it empty. Collapsed only."""
        checked_indices("topics", [topic, into], self.n_components, distinct=True)
        self._require_collapsed("merge_topics").move_counts(topic, into, np.ones(self._n_words))

    def split_topic(self, topic: int, into: int, words: Any, shares: Any, of_others: float) -> None:
        """Move a part of a topic's counts to another. Collapsed only.

        That part is `shares` for `words`, and `of_others` for every other word.
        """
        checked_indices("topics", [topic, into], self.n_components, distinct=True)
        words = self._words(words, distinct=True)
        moved = np.full(self._n_words, checked_values("of_others", of_others, (), 1), float)
        moved[words] = checked_values("shares", shares, words.shape, 1)
        self._require_collapsed("split_topic").move_counts(topic, into, moved)

    def blend_topics(self, topics: Any, words: Any, counts: Any, share: float) -> None:
        """Move some topics a `share` of the way to other counts. Collapsed only.

        `counts`, of shape (len(words), len(topics)), are for one average article.
        """
        topics = checked_indices("topics", topics, self.n_components, distinct=True)
        words = self._words(words, distinct=True)
        counts = checked_values("counts", counts, (len(words), len(topics)), MAX_COUNT)
        checked_values("share", share, (), 0.99)
        self._require_collapsed("blend_topics").blend(topics, words, counts, share)

    def relearn(self, counts: Counts, horizon: int) -> None:
        """Learn again some of the latest `horizon` articles, none of them empty. Collapsed only.

        They do not count as new, so the schedule of step sizes stays where it is.
        """
        collapsed, counts = self._require_collapsed("relearn"), self._counts(counts)[0]
        if horizon < max(counts.n_articles, 1) or not counts.sums().all():
            raise ValueError("the articles must have words, and be no more than the horizon")
        for start in range(0, counts.n_articles, self.batch_size):
            batch = counts.rows(start, start + self.batch_size)
            rho = -np.expm1(-batch.n_articles / horizon)
            collapsed.step(batch, rho, self._n_threads, weight_before=1 / horizon)

    def set_anchors(self, anchors: Iterable[Anchor]) -> None:
        """Hold some topics to their words, in place of any earlier anchors. Collapsed only."""
        table, checked = self._require_collapsed("set_anchors").table, []
        if isinstance(table.prior, np.ndarray):
            raise ValueError("anchors cannot be combined with a matrix topic_word_prior")
        for topic, words, share, closed in anchors:
            checked_indices("topic", [topic], self.n_components)
            checked_values("share", share, (), 0.99)
            checked.append(Anchor(topic, self._words(words, distinct=True), share, closed))
        table.set_anchors(checked)

    def fit_doc_topic_prior(self, X: Any) -> None:
        """Choose how heavy the automatic alpha is, by some recent articles. Collapsed only."""
        self._require_collapsed("fit_doc_topic_prior").fit_alpha_sum(self._counts(X)[0])

    # Storing

    def get_state(self) -> State:
        """All that was learned, as JSON values and views of arrays. Parameters are left out."""
        self._require_fitted()
        _, random_keys, *random_rest = self.random_state_.get_state()
        state = {
            "n_words": self._n_words,
            "n_samples_seen": self.n_samples_seen_,
            "n_batch_iter": self.n_batch_iter_,
            "forgetting_rate": self.forgetting_rate_,
            "random_keys": random_keys,
            "random_rest": random_rest,
        }
        if self.inference == "variational":
            return state | {"components": self.components_}
        return state | self._collapsed.get_state()

    def set_state(self, state: StateReader) -> None:
        """Take on what `get_state` gave. The estimator must have just been initialized."""
        n_words = state.value("n_words", Count)
        state.require(n_words <= self.n_features_in_, "n_words")
        self.grow_vocabulary(n_words)
        self.n_samples_seen_ = state.value("n_samples_seen", Count)
        self.n_batch_iter_ = state.value("n_batch_iter", Count)
        self.forgetting_rate_ = state.value("forgetting_rate", Amount)
        keys = state.array("random_keys", np.uint32, (624,))
        position, *gaussian = state.value("random_rest", tuple[Count, Literal[0, 1], float])
        state.require(keys[1:].any() and position <= len(keys), "random_rest")
        self.random_state_.set_state(("MT19937", keys, position, *gaussian))
        if self.inference == "variational":
            components = state.array("components", float, self.components_.shape)
            state.require(components.min() > 0, "components")
            self.components_ = components.copy()
        else:
            self._collapsed.set_state(state)

    # Helpers

    def _use_words(self, n_words: int) -> None:
        self._n_words = n_words
        self.__dict__.pop("_variational_table", None)
        if self.inference == "collapsed":
            self._collapsed.table.n_words = n_words

    def _words(self, words: Any, distinct: bool = False) -> Array:
        self._require_fitted()
        return checked_indices("words", words, self._n_words, distinct)

    def _require_collapsed(self, method: str) -> CollapsedLDA:
        if self.inference != "collapsed":
            raise ValueError(f'{method} needs inference="collapsed"')
        self._require_fitted()
        return self._collapsed
