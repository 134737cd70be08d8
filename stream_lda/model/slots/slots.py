"""What each topic id stands for, and since when."""

from typing import Annotated

import msgspec
import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.intake import Intake
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.slots.replacement import TopicReplacement
from stream_lda.model.slots.seeding import Seeding
from stream_lda.model.storage.state import Count, State, StateReader, nested
from stream_lda.settings import ModelSettings
from stream_lda.text import Tokenizer


class TopicSlots:
    """The number of topics is fixed, so a new subject or a new seed takes an old topic's slot.

    Attributes
    ----------
    names : dict of topic to str
        The names that editors gave. Named and seeded topics are never replaced by a new subject.
    since_versions, since_times : ndarray of shape (n_topics,)
        The model version and the article time at which each slot last changed its subject.
    """

    def __init__(self, settings: ModelSettings, tokenizer: Tokenizer, intake: Intake) -> None:
        self._intake = intake
        self.seeding = Seeding(tokenizer, intake.vocabulary)
        self.replacement = TopicReplacement(settings.n_topics, settings.max_words)
        self.names: dict[int, str] = {}
        self.since_versions = np.zeros(settings.n_topics, np.int64)
        self.since_times = np.zeros(settings.n_topics)
        self._unreviewed = 0  # articles

    def name(self, topic: int) -> str | None:
        seeded = (name for name, slot in self.seeding.slots.items() if slot == topic)
        return self.names.get(topic) or next(seeded, None)

    def configure(self, lda: StreamingLDA, settings: ModelSettings) -> list[int]:
        """Apply the settings' seeds, and return the slots whose topics gave way to new ones."""
        seeding, before = self.seeding, set(self.seeding.slots.values())
        replaced = seeding.configure(lda, settings.seeds, settings.seed_confidence, self.names)
        for slot in set(seeding.slots.values()) - before:
            self.names.pop(slot, None)
        if replaced:
            seeding.start_topics(lda, self.replacement, self._intake.recent.counts())
        return replaced

    def review_is_due(self, n_articles: int) -> bool:
        """Count a minibatch. A review of the recent articles waits until enough of them are new."""
        self._unreviewed += n_articles
        if due := self._unreviewed >= constants.REVIEW_SHARE * len(self._intake.recent):
            self._unreviewed = 0
        return due

    def start_new_subjects(self, lda: StreamingLDA, recent: Counts, moments: Array) -> list[int]:
        """Start topics for the new subjects of the recent articles, and return their slots.

        `moments` are those articles' `word_moments`.
        """
        usual = self._intake.statistics.moments[: len(moments), 0]
        protected = {*self.names, *self.seeding.slots.values()}
        return self.replacement.review(lda, recent, moments, usual, protected)

    def after_update(self, lda: StreamingLDA, n_articles: int, restarted: bool) -> None:
        """Take note of a minibatch, with which the estimator may have `restarted` all topics."""
        self.replacement.after_update(lda, n_articles, restarted)
        if restarted and self.seeding.slots:
            self.seeding.after_restart(self._intake.recent.counts())

    def mark_replaced(self, topics: list[int], version: int) -> None:
        self.since_versions[topics] = version
        self.since_times[topics] = self._intake.recent.time

    def get_state(self) -> State:
        return {
            "names": self.names,
            "since_versions": self.since_versions,
            "since_times": self.since_times,
            "unreviewed": self._unreviewed,
            **nested("seeding", self.seeding.get_state()),
            **nested("replacement", self.replacement.get_state(len(self._intake.vocabulary))),
        }

    def set_state(self, state: StateReader) -> None:
        n_topics = len(self.since_versions)
        topic = Annotated[int, msgspec.Meta(ge=0, lt=n_topics)]
        self.names = dict(state.value("names", dict[topic, str]))
        self._unreviewed = state.value("unreviewed", Count)
        state.fill({"since_versions": self.since_versions, "since_times": self.since_times})
        self.seeding.set_state(state.part("seeding"), n_topics)
        self.replacement.set_state(state.part("replacement"), len(self._intake.vocabulary))
