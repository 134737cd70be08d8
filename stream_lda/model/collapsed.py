"""Stochastic collapsed LDA: how far each step goes, and what it changes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from stream_lda.model import kernels
from stream_lda.model.counts import Array, Counts
from stream_lda.model.inference import SWEEPS, infer, normalised, row
from stream_lda.model.knobs import K
from stream_lda.model.start import first_counts
from stream_lda.model.table import TopicTable
from stream_lda.model.threads import share_out

ARTICLES_PER_TOPIC = 5  # enough for a first model
MAX_START = 4096
_PACE_ARTICLES = 512


@dataclass(frozen=True)
class Schedule:
    """scikit-learn's step `(offset + t) ** -decay`, with `t` in articles rather than in calls."""

    offset: float
    decay: float
    memory: float  # the floor: articles over which the past fades by a factor of e
    min_memory: float  # the ceiling, likewise

    UNIT = 128  # articles in one `t`, as in scikit-learn's default minibatch
    LARGEST = 0.999

    def step(self, seen: float, n: int) -> float:
        """The weight of `n` articles that follow `seen` others."""
        unit_step = min((self.offset + seen / self.UNIT) ** -self.decay, 0.9)
        rate = max(-np.log1p(-unit_step) / self.UNIT, 1 / self.memory)
        rate = min(rate, 1 / max(self.min_memory, 1))
        return float(min(-np.expm1(-rate * n), self.LARGEST))


class CollapsedLDA:
    """The table of topics, with running means of how articles use them."""

    def __init__(self, n_words: int, n_topics: int) -> None:
        self.table = TopicTable(n_words, n_topics)
        self.fixed_alpha: Array | None = None
        self.seen = 0  # articles
        self.started_on = 0  # the articles behind the clusters that the topics started from
        self.enough = min(ARTICLES_PER_TOPIC * n_topics, MAX_START)
        self.settled = False
        self.early: list[Counts] = []  # all articles, while they are too few for a good start
        self.shares = np.full(n_topics, 1 / n_topics)  # the mean mix
        self.presence = np.ones(n_topics)  # the share of articles that use each topic
        self.pace = np.zeros(n_topics)  # words an article, over the last few hundred

    @property
    def alpha(self) -> Array:
        """Unless fixed, in proportion to the articles that use a topic, as in a Chinese restaurant
        franchise. The floor lets a topic that has been silent return."""
        if self.fixed_alpha is not None:
            return self.fixed_alpha
        relative = np.maximum(self.presence / (self.presence.mean() + 1e-12), K.afloor) ** K.ap
        length = max(self.pace.sum(), 1.0)
        return normalised(relative) * min(K.A, 0.1 * len(relative), length / 4)

    def mixes(self, counts: Counts, n_jobs: int = 1) -> Array:
        """Each article's words per topic. Depends on no other article, and changes nothing."""
        alpha = self.alpha
        used, _ = infer(self.table.view(bool(K.sv)), counts, alpha * K.sa, K.ssw, n_jobs)
        mixes: Array = used[:, : len(alpha)] + (K.vp * alpha + 1e-12).astype(np.float32)
        return mixes

    def start(self, counts: Counts, random_state: Any) -> bool:
        """Start the topics from clusters. While the articles have been too few, start again
        whenever their number doubles. Returns whether it did."""
        table, enough = self.table, self.enough
        if self.settled or not counts.values.any():
            return False
        counts = counts.take(counts.sums() > 0)
        self.early.append(Counts(*map(np.copy, counts.rows(0, K.ns))))
        n = sum(part.n_articles for part in self.early)
        if n < min(2 * self.started_on, enough):
            return False
        free = np.setdiff1d(np.arange(table.n_topics), [anchor.topic for anchor in table.anchors])
        random = check_random_state(random_state)
        words, found = first_counts(Counts.stack(self.early), max(len(free), 1), random)
        clustered = np.zeros((len(words), table.n_topics), np.float32)
        clustered[:, free] = found[:, : len(free)]
        known = np.flatnonzero(table.frequency)
        table.scale_words(known, np.zeros(len(known)))
        table.add(words, clustered / n)
        self.pace, self.shares = table.totals.copy(), normalised(table.totals + 1e-12)
        self.started_on = n
        if n >= enough:
            self.finish_start()
        return True

    def finish_start(self) -> None:
        """Keep these topics, however few articles they started from."""
        self.early, self.settled = [], True

    def step(self, counts: Counts, size: float, n_jobs: int = 1) -> Array:
        """Give some articles, none empty, a weight of `size`. Returns their mixes from before."""
        table, n, alpha = self.table, counts.n_articles, self.alpha
        topics = table.view(learning=True)
        used, norms = infer(topics, counts, alpha, K.sw, n_jobs)
        mixes = used + row(alpha + 1e-12)
        for anchor in table.anchors:  # learns only from articles that hold one of its words
            mixes[counts.sums(np.isin(counts.words, anchor.words)) == 0, anchor.topic] *= 1e-9
        used = used[:, : table.n_topics]

        recent = -np.expm1(-n / _PACE_ARTICLES)
        self.pace += max(recent, size) * (used.mean(axis=0) - self.pace)
        # A topic forgets only as it is used, so one whose subject pauses is there when it returns.
        use = K.hold * self.pace / (table.totals + 1e-20)
        table.forget((1 - size) ** np.minimum(use, np.clip(self.pace/self.pace.mean(),.05,10)**K.gamma), 1 - size)

        lists = kernels.by_word(counts, table.n_words)
        added = np.zeros((kernels.HEAPS, mixes.shape[1]), np.float32)
        occurrences = np.empty(len(lists.words), np.float32)
        gain = row(size / n / table.scale)
        task = partial(
            kernels.accumulate, topics, lists, counts.values, norms, mixes, gain, added, occurrences
        )
        share_out(task, len(norms) * table.n_topics // 2, min(n_jobs, kernels.HEAPS))
        table.totals += size / n * added.sum(axis=0, dtype=float)[: table.n_topics]
        table.frequency[lists.words] += size / n * occurrences
        table.tidy()

        shares = normalised(used + np.float32(1e-12))
        self.shares += size * (shares.mean(axis=0) - self.shares)
        weight = max(size, 1 - 0.7 ** (n / 256)) if K.init else size
        self.presence += weight * (np.minimum(used, 1).mean(axis=0) - self.presence)
        self.seen += n
        return shares

    def forget_words(self, words: Array) -> None:
        """Free some rows for other words."""
        self.table.scale_words(words, np.zeros(len(words)))
        self.early = [c.with_values(c.values * ~np.isin(c.words, words)) for c in self.early]

    def replace(self, topic: int, words: Array, counts: Array, presence: float) -> None:
        """Give a slot to a new topic, with `counts` for one average article."""
        self.table.replace(topic, words, counts)
        self.pace[topic], self.presence[topic] = counts.sum(), presence
        self.shares[topic] = self.pace[topic] / (self.pace.sum() + 1e-12)
        self.shares = normalised(self.shares)
