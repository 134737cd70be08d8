"""Learning a young model's articles again, which a slow feed leaves time for.

One pass learns each article under the topics of its day, which at first are poor. So every article
that is learned earns the right to learn a few from the reservoir again, under today's topics.
"""

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Counts
from stream_lda.model.intake.intake import Intake
from stream_lda.model.intake.recent import MAX_ARTICLES
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.slots.reclustering import recluster
from stream_lda.model.slots.slots import TopicSlots
from stream_lda.model.storage.state import Amount, Count, State, StateReader

_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Relearning:
    """Decides when articles of the reservoir are learned again, and which.

    Each article has a fixed place on a circle, by its number, and the places are spread evenly.
    Relearning goes round that circle. So it visits all articles equally often, in a mixed order.
    """

    def __init__(self, intake: Intake) -> None:
        self._recent, self._statistics = intake.recent, intake.statistics
        self._unspent = 0  # articles that were learned since the last relearning
        self._rebalanced_at = 0  # in articles added to the reservoir
        self._place = 0.0

    def earn(self, n_articles: int) -> None:
        self._unspent += n_articles

    def is_due(self, lda: StreamingLDA) -> bool:
        """Whether enough is earned, and the reservoir still holds every article.

        From a part of them, the topics would forget the rest, and be less steady and no better.
        """
        enough = self._unspent > constants.REVIEW_SHARE * self._recent.n_reviewed
        return enough and lda.inference == "collapsed" and self._recent.has_every_article

    def run(self, lda: StreamingLDA, slots: TopicSlots) -> list[int]:
        """Spend what was earned. Returns the slots that went to the halves of split topics."""
        reservoir = self._recent.counts(MAX_ARTICLES)
        n = reservoir.n_articles
        ahead = (np.arange(n) * _GOLDEN_RATIO - self._place) % 1
        order, reused = np.argsort(ahead, kind="stable"), []
        turns = min(constants.RELEARNED_PER_ARTICLE * self._unspent / n, constants.MOST_PASSES)
        if n > constants.RELEARNED_HORIZONS * self._statistics.horizon:
            turns = 0  # the news has moved on from the oldest
        if n - self._rebalanced_at >= constants.REVIEW_SHARE * n and lda.start_is_final_:
            sample = _with_words(reservoir.in_order(order[: constants.CLUSTERED_ARTICLES]))
            reused = slots.rebalance(lda, sample, n)
            if self._is_unsettled(lda, n, bool(reused)):
                recluster(lda, _with_words(reservoir), slots.protected)
                turns = constants.MOST_PASSES
            self._rebalanced_at = n
        for turn in range(int(np.ceil(turns))):
            lda.relearn(_with_words(reservoir.in_order(order[ahead[order] < turns - turn])), n)
        self._unspent, self._place = 0, (self._place + turns) % 1
        return reused

    def _is_unsettled(self, lda: StreamingLDA, n: int, has_split: bool) -> bool:
        """Whether the topics should be pulled towards clusters, which makes vectors less steady.

        Unless they have only just been made from clusters, it is worth that while the model is
        small, and when whole subjects come and go, as in a sorted archive.
        """
        in_upheaval = has_split and self._statistics.horizon <= constants.SHORTEST_HORIZON
        has_grown = n - lda.n_clustered_ >= constants.REVIEW_SHARE * n
        return has_grown and (n <= constants.SETTLING_ARTICLES or in_upheaval)

    def get_state(self) -> State:
        return {
            "unspent": self._unspent,
            "rebalanced_at": self._rebalanced_at,
            "place": self._place,
        }

    def set_state(self, state: StateReader) -> None:
        self._unspent = state.value("unspent", Count)
        self._rebalanced_at = state.value("rebalanced_at", Count)
        self._place = state.value("place", Amount)


def _with_words(articles: Counts) -> Counts:
    return articles.take(articles.sums() > 0)
