"""Stochastic collapsed variational inference for LDA (SCVB0: Foulds et al. 2013)."""

from functools import partial
from typing import Annotated

import msgspec
import numpy as np

from stream_lda.compiled.threads import share_out
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.heldout import HeldoutSplit
from stream_lda.model.lda.inference import infer, normalised, widened
from stream_lda.model.lda.initialization import cluster_counts
from stream_lda.model.lda.table import TopicTable
from stream_lda.model.storage.state import Count, State, StateReader, nested

MAX_STEP = 0.999  # a step of 1 would leave the table with a scale of 0
_MAX_CLUSTERED = 4096  # articles: Ward's method takes time and memory as their square


def articles_for_start(n_topics: int) -> int:
    """How many articles make good first topics. Half as many are accepted as final."""
    return min(constants.ARTICLES_PER_TOPIC * n_topics, _MAX_CLUSTERED)


class CollapsedLDA:
    """The state and the steps of the collapsed update. `OnlineLDA` validates all of its input.

    Attributes
    ----------
    table : TopicTable
    fixed_alpha : ndarray of shape (n_topics,), or None
        The prior of an article's topics, if the user has set one.
    alpha_sum : float
        The sum of the automatic alpha.
    n_clustered : int
        The number of articles whose clusters the topics started from.
    first_articles : list of Counts, or None
        All articles so far, while they are too few for a final start.
    mean_vector : ndarray of shape (n_topics,)
        The mean topic vector of the articles that the table remembers.
    recent_words : ndarray of shape (n_topics,)
        Each topic's expected number of words in one of the last few hundred articles.
    recent_articles : ndarray of shape (n_topics,)
        The share of those articles that use each topic.
    """

    def __init__(self, capacity: int, n_topics: int) -> None:
        self.table = TopicTable(capacity, n_topics)
        self.fixed_alpha: Array | None = None
        self.alpha_sum = self._least_alpha_sum
        self.n_clustered = 0
        self.first_articles: list[Counts] | None = []
        self.mean_vector = np.full(n_topics, 1 / n_topics)
        self.recent_words = np.zeros(n_topics)
        self.recent_articles = np.ones(n_topics)

    @property
    def alpha(self) -> Array:
        """The prior of an article's topics, of shape (n_topics,).

        The automatic one rises steeply with the share of articles that use a topic, so that a few
        topics take the general words (Wallach et al. 2009).
        """
        if self.fixed_alpha is not None:
            return self.fixed_alpha
        return normalised(self.recent_articles**constants.ALPHA_POWER + 1e-12) * self.alpha_sum

    @property
    def _least_alpha_sum(self) -> float:
        return min(constants.ALPHA_SUM, constants.MAX_MEAN_ALPHA * self.table.n_topics)

    def _alphas(self, counts: Counts) -> Array:
        """`alpha`, or if some topics are closed, a row of it for each article.

        A closed topic has 0 without one of its words. With one it has at least the mean, so that
        its subject finds it again after any pause.
        """
        alpha, closed = self.alpha, [anchor.topic for anchor in self.table.anchors if anchor.closed]
        if not closed:
            return alpha
        rows = np.tile(alpha + 1e-12, (counts.n_articles, 1))
        is_open = self.table.has_anchor_word(counts)[:, closed]
        rows[:, closed] = np.maximum(alpha[closed], alpha.mean()) * is_open
        rows[~rows.any(axis=1)] = alpha + 1e-12  # an article must go somewhere
        return rows

    def transform(self, counts: Counts, n_jobs: int) -> Array:
        """Each article's unnormalised topic vector, of shape (n_articles, n_topics)."""
        alpha = self._alphas(counts)
        doc_topic, _ = infer(self.table.view(1), counts, alpha, constants.SWEEPS, n_jobs)
        prior = (constants.ALPHA_SHARE_IN_VECTORS * alpha + 1e-12).astype(np.float32)
        result: Array = doc_topic[:, : self.table.n_topics] + prior
        return result

    def start(self, counts: Counts, random: np.random.RandomState, final: bool = False) -> None:
        """Set the topics to clusters of the articles so far, of which these are the latest.

        While the articles are too few, this is done again whenever their number has doubled. Once
        they are enough, or if `final`, later calls do nothing. No article may be empty.
        """
        table, wanted = self.table, articles_for_start(self.table.n_topics)
        if self.first_articles is None or not counts.n_articles:
            return
        kept = counts.rows(0, max(constants.CLUSTERED_ARTICLES, wanted))
        self.first_articles.append(Counts(*map(np.copy, kept)))
        n = sum(part.n_articles for part in self.first_articles)
        if n < min(2 * self.n_clustered, wanted / 2):
            return
        articles = Counts.stack(self.first_articles)
        words, clustered = cluster_counts(articles, table.n_topics, table.anchors, random)
        known = np.flatnonzero(table.frequency)
        table.scale_words(known, np.zeros(len(known)))
        table.add(words, clustered / n)
        self.recent_words, self.mean_vector = table.totals.copy(), normalised(table.totals + 1e-12)
        self.recent_articles = np.ones(table.n_topics)
        self.n_clustered = n
        if final or 2 * n >= wanted:
            self.first_articles = None

    def step(self, counts: Counts, rho: float, n_jobs: int = 1, weight_before: float = 0) -> Array:
        """Move the topics a fraction `rho` of the way to the expected counts of these articles.

        No article may be empty. If the topics have learned them before, `weight_before` is the
        weight that each still has. Returns their topic vectors under the topics from before the
        step, of shape (n_articles, n_topics).
        """
        table, n, alpha = self.table, counts.n_articles, self._alphas(counts)
        # The fewer articles a topic has, the more one that it has learned would confirm itself.
        scarcity = min(1.0, constants.SCARCE_ARTICLES * table.n_topics * weight_before)
        topics = table.view(max(constants.RELEARNING_ETA_SHARE, scarcity) if weight_before else 1)
        doc_topic, norms = infer(topics, counts, alpha, constants.SWEEPS, n_jobs)
        own = widened(scarcity * weight_before * topics.factors[0, : table.n_topics] / table.scale)
        mixes = doc_topic + widened(alpha + 1e-12)
        if anchored := [anchor.topic for anchor in table.anchors]:
            mixes[:, anchored] *= np.where(table.has_anchor_word(counts)[:, anchored], 1, 1e-9)
        doc_topic = doc_topic[:, : table.n_topics]

        weight = max(n / (n + constants.TOPIC_USAGE_ARTICLES), rho)
        self.recent_words += weight * (doc_topic.mean(axis=0) - self.recent_words)
        using = np.minimum(doc_topic, 1).mean(axis=0)
        self.recent_articles += weight * (using - self.recent_articles)
        table.forget((1 - rho) ** self._relative_forgetting(), 1 - rho)

        lists = kernels.by_word(counts, table.n_words)
        added = np.zeros((kernels.SHARDS, mixes.shape[1]), np.float32)
        occurrences = np.empty(len(lists.words), np.float32)
        gain = widened(rho / n / table.scale)
        task = partial(
            kernels.accumulate,
            topics,
            lists,
            counts.values,
            norms,
            mixes,
            gain,
            own,
            added,
            occurrences,
        )
        share_out(task, len(norms) * table.n_topics // 2, min(n_jobs, kernels.SHARDS))
        table.totals += rho / n * added.sum(axis=0, dtype=float)[: table.n_topics]
        table.frequency[lists.words] += rho / n * occurrences
        table.rescale()

        vectors = normalised(doc_topic + np.float32(1e-12))
        self.mean_vector += rho * (vectors.mean(axis=0) - self.mean_vector)
        return vectors

    def _relative_forgetting(self) -> Array:
        """How fast each topic forgets, as a multiple of the step's rate: (n_topics,).

        A busy topic has words to spare, and can follow the news more closely. An unused one
        forgets nothing, so it keeps its words until its subject returns.
        """
        relative_use = self.recent_words / (self.recent_words.mean() + 1e-14)
        result: Array = np.minimum(relative_use, 10) ** constants.BUSY_POWER  # or float32 overflows
        return result

    def fit_alpha_sum(self, counts: Counts) -> None:
        """Choose the sum of the automatic alpha by held-out likelihood, if articles are short.

        A few items say little about a basket's topics, and then a heavier alpha predicts clearly
        better. For articles it predicts no better, and a light one gives the better topics.
        """
        sums = self._least_alpha_sum * 2.0 ** np.arange(6)
        if self.recent_words.sum() > constants.SHORT_ARTICLE_WORDS:
            self.alpha_sum = float(sums[0])
            return
        split, shape = HeldoutSplit(counts), normalised(self.alpha)
        fits = np.array([split.log_likelihood(self.table.view(), shape * s) for s in sums])
        within_one_percent = fits >= fits.max() - 0.01 * split.n_hidden_words
        self.alpha_sum = float(sums[within_one_percent.argmax()])

    def free_words(self, words: Array) -> None:
        """Forget all about some distinct words."""
        self.table.scale_words(words, np.zeros(len(words)))
        if self.first_articles:
            parts = self.first_articles
            self.first_articles = [
                c.with_values(c.values * ~np.isin(c.words, words)) for c in parts
            ]

    def replace(self, topic: int, words: Array, counts: Array, article_share: float) -> None:
        """Start a topic afresh. See `StreamingLDA.replace_topic`."""
        self.table.replace(topic, words, counts)
        self.recent_words[topic], self.recent_articles[topic] = counts.sum(), article_share
        self.mean_vector[topic] = self.recent_words[topic] / (self.recent_words.sum() + 1e-12)
        self.mean_vector = normalised(self.mean_vector + 1e-30)

    def move_counts(self, source: int, target: int, shares: Array) -> None:
        """Give `target` a share of `source`'s count of each word: `shares` is (n_words,)."""
        moved = self.table.move_counts(source, target, shares)
        for means in self._topic_means().values():
            means[target] += moved * means[source]
            means[source] *= 1 - moved

    def blend(self, topics: Array, words: Array, counts: Array, share: float) -> None:
        """See `StreamingLDA.blend_topics`."""
        keep, added = np.ones(self.table.n_topics), np.zeros_like(self.table.counts(words))
        keep[topics], added[:, topics] = 1 - share, share * counts
        self.table.forget(keep, 1 - share)
        self.table.add(words, added)
        self.table.rescale()

    def _topic_means(self) -> dict[str, Array]:
        return {
            name: getattr(self, name) for name in ("mean_vector", "recent_words", "recent_articles")
        }

    def get_state(self) -> State:
        return {
            "alpha_sum": self.alpha_sum,
            "n_clustered": self.n_clustered,
            "start_is_final": self.first_articles is None,
            **self._topic_means(),
            **self.table.get_state(),
            **nested("first_articles", Counts.stack(self.first_articles or [])._asdict()),
        }

    def set_state(self, state: StateReader) -> None:
        self.table.set_state(state)
        state.fill(self._topic_means())
        state.require(self.mean_vector.sum() > 0, "mean_vector")
        self.alpha_sum = state.value("alpha_sum", Annotated[float, msgspec.Meta(gt=0, le=1e6)])
        self.n_clustered = state.value("n_clustered", Count)
        first = state.counts("first_articles", self.table.n_words)
        state.require(first.n_articles <= articles_for_start(self.table.n_topics), "first_articles")
        self.first_articles = None if state.value("start_is_final", bool) else [first]
