"""Topic replacement: when a new subject gets a topic, and whose slot it takes."""

from collections.abc import Collection

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.reporting.marks import topic_similarity
from stream_lda.model.slots.subjects import Subject, find_subjects
from stream_lda.model.storage.state import Amount, Count, State, StateReader


def removal_costs(lda: StreamingLDA, protected: Collection[int]) -> Array:
    """Roughly the log likelihood that an average article would lose without each topic.

    It is small for a topic that is idle or much like another, and infinite for a protected one.
    """
    similarity, statistics = topic_similarity(lda), lda.topic_statistics()
    # Over the long run or lately, so that neither a paused nor a returning subject looks idle.
    usual_words = statistics.mean_vector * statistics.article_length
    words = np.maximum(usual_words, statistics.recent_words)
    costs: Array = words * -2 * np.log(np.clip(similarity.max(axis=1), 1e-9, 0.99))
    costs[list(protected)] = np.inf
    return costs


class TopicReplacement:
    """Gives the slots of dispensable topics to new subjects.

    In small minibatches, the topics begin to learn a subject's words before it has enough articles
    to be noticed. So the word frequencies from before the recent articles are kept. Subjects are
    judged against those, and a new topic takes back what others have since learned of its words.

    Each replacement is drawn from a budget that refills as the model forgets. So no volume of
    articles can turn the topics over faster than the forgetting horizon does.
    """

    def __init__(self, n_topics: int, max_words: int) -> None:
        self._n_topics = n_topics
        self.budget = self._max_budget = max(2.0, constants.REPLACED_AT_ONCE * n_topics)
        self._past_frequencies = np.zeros((2, max_words), np.float32)  # the older first
        self._sampled_at = 0  # the articles learned when the later of those was taken
        self._young_until = np.zeros(n_topics, np.int64)  # in articles learned

    def after_update(self, lda: StreamingLDA, n_articles: int, restarted: bool) -> None:
        """Take note of a minibatch that has just been learned."""
        forgotten = -np.expm1(-lda.forgetting_rate_ * n_articles)
        refill = constants.REPLACED_PER_HORIZON * self._n_topics * forgotten
        self.budget = float(min(self._max_budget, self.budget + refill))
        seen, period = lda.n_samples_seen_, constants.PAST_ARTICLES
        both = restarted or n_articles >= period or seen <= period
        if both or seen - self._sampled_at >= period:
            now = lda.word_frequencies()
            past = self._past_frequencies[:, : len(now)]
            past[0], past[1], self._sampled_at = now if both else past[1], now, seen

    def free_words(self, words: Array) -> None:
        self._past_frequencies[:, words] = 0

    def review(
        self,
        lda: StreamingLDA,
        recent: Counts,
        moments: Array,
        usual: Array,
        protected: Collection[int],
    ) -> list[int]:
        """Start topics for the new subjects of the recent articles, and return their slots.

        `moments` are those articles' `word_moments`. `usual`, of shape (n_words,), is the share of
        all articles that hold each word.
        """
        if self.budget < 1:
            return []
        now = lda.word_frequencies()
        established = np.minimum((self._past_frequencies[0, : len(now)] + 1e-12) / (now + 1e-12), 1)
        found = find_subjects(lda, recent, moments[:, 0], usual, established)
        if not (subjects := [subject for subject in found if self._is_new(lda, subject)]):
            return []
        costs, replaced = removal_costs(lda, protected), []
        slots = np.argsort(costs, kind="stable").tolist()
        for subject, slot in zip(subjects, slots, strict=False):
            if subject.gain < constants.REPLACEMENT_MARGIN * costs[slot] or self.budget < 1:
                break
            words = subject.words
            claimed = np.minimum(subject.counts * recent.n_articles / moments[words, 1], 1)
            lda.scale_words(words, 1 - constants.TAKEN_BACK * claimed * (1 - established[words]))
            self.start_topic(lda, slot, words, subject.counts, subject.article_share)
            self.budget -= 1
            replaced.append(slot)
        return replaced

    def start_topic(
        self, lda: StreamingLDA, slot: int, words: Array, counts: Array, article_share: float
    ) -> None:
        """Replace a topic. Its words count as established, so its subject is not found again."""
        lda.replace_topic(slot, words, counts, article_share)
        self._past_frequencies[:, words] = np.maximum(self._past_frequencies[:, words], counts)
        self._young_until[slot] = lda.n_samples_seen_ + constants.YOUNG_TOPIC_ARTICLES

    def _is_new(self, lda: StreamingLDA, subject: Subject) -> bool:
        """A mere refinement of the topics would unsettle the vectors and predict no better."""
        young = lda.n_samples_seen_ < self._young_until
        held = np.where(young, constants.HELD_SHARE / 2, constants.HELD_SHARE)
        return bool(
            subject.n_articles >= constants.SUBJECT_ARTICLES
            and (subject.mean_vector < held).all()
            and subject.gain > constants.OVERALL_GAIN * lda.topic_statistics().article_length
            and subject.gain > constants.SUBJECT_GAIN * subject.counts.sum()
        )

    def get_state(self, n_words: int) -> State:
        return {"budget": self.budget, "sampled_at": self._sampled_at, **self._arrays(n_words)}

    def set_state(self, state: StateReader, n_words: int) -> None:
        self.budget = state.value("budget", Amount)
        self._sampled_at = state.value("sampled_at", Count)
        state.fill(self._arrays(n_words))

    def _arrays(self, n_words: int) -> dict[str, Array]:
        past = self._past_frequencies[:, :n_words]
        return {"past_frequencies": past, "young_until": self._young_until}
