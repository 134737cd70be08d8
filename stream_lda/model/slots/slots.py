"""What each topic id stands for, and since when."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.intake import Intake
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.lda.table import Anchor
from stream_lda.model.slots.meanings import Meanings
from stream_lda.model.slots.naming import defining_words
from stream_lda.model.slots.rebalancing import rebalance
from stream_lda.model.slots.replacement import TopicReplacement
from stream_lda.model.slots.seeding import Seeding
from stream_lda.model.storage.state import Count, State, StateReader, nested
from stream_lda.settings import ModelSettings
from stream_lda.text import Tokenizer, word_keys


class TopicSlots:
    """The number of topics is fixed, so a new subject or a new seed takes an old topic's slot.

    Attributes
    ----------
    names : dict of topic to str
        The names that editors gave.
    defining_words : dict of topic to list of str
        For a named topic, the words of which an article must have one.
    hidden : set of topic
        Those that editors keep out of pages and recommendations.
    since_versions, since_times : ndarray of shape (n_topics,)
        The model version and the article time at which each slot last changed its subject.
    """

    def __init__(self, settings: ModelSettings, tokenizer: Tokenizer, intake: Intake) -> None:
        self._intake, self._tokenizer = intake, tokenizer
        self.seeding = Seeding(tokenizer, intake.vocabulary)
        self.replacement = TopicReplacement(settings.n_topics, settings.max_words)
        self._meanings = Meanings()
        self.names: dict[int, str] = {}
        self.defining_words: dict[int, list[str]] = {}
        self.hidden: set[int] = set()
        self.since_versions = np.zeros(settings.n_topics, np.int64)
        self.since_times = np.zeros(settings.n_topics)
        self._unreviewed = 0  # articles

    @property
    def held(self) -> set[int]:
        """The named and the seeded topics, which keep their meaning."""
        return {*self.names, *self.seeding.slots.values()}

    @property
    def protected(self) -> set[int]:
        """The topics whose slots no new subject may take."""
        return self.held | self.hidden

    @property
    def lasting_keys(self) -> Array:
        """The keys of the words that must stay in the vocabulary."""
        defining = [word for words in self.defining_words.values() for word in words]
        return np.concatenate([self.seeding.keys, word_keys(defining)])

    def name(self, topic: int) -> str | None:
        seeded = (name for name, slot in self.seeding.slots.items() if slot == topic)
        return self.names.get(topic) or next(seeded, None)

    def rename(self, topic: int, name: str) -> None:
        """An empty name undoes an earlier one. Call `define` next."""
        self.defining_words.pop(topic, None)
        self.names.pop(topic, None)
        if name:
            self.names[topic] = name

    def define(self, lda: StreamingLDA, phrases: Sequence[Sequence[str]]) -> None:
        """Find the defining words of the named topics that have none yet.

        `phrases` are each topic's, as they are written, and show which words are proper names.
        """
        vocabulary, seeded = self._intake.vocabulary, self.seeding.slots.values()
        undefined = self.names.keys() - self.defining_words.keys() - set(seeded)
        if lda.inference != "collapsed" or not lda.n_samples_seen_:
            return
        for topic in sorted(undefined):
            written = " ".join(phrases[topic]).split()
            capitals = " ".join(word for word in written if not word.islower())
            in_name, proper = (
                vocabulary.columns(word_keys(self._tokenizer.words(text)))
                for text in (self.names[topic], capitals)
            )
            articles, proper = self._intake.recent.counts(), np.intersect1d(in_name, proper)
            columns = defining_words(lda, topic, articles, in_name, proper.tolist())
            self.defining_words[topic] = [vocabulary.words[column] for column in columns]
        self.anchor(lda)

    def anchor(self, lda: StreamingLDA) -> None:
        """Tell the estimator the columns of seeds and defining words, whenever those change."""
        if lda.inference != "collapsed":
            return
        anchors = self.seeding.anchors()
        for topic, words in self.defining_words.items():
            columns = self._intake.vocabulary.columns(word_keys(words))
            if words:
                anchors.append(Anchor(topic, np.unique(columns[columns >= 0]), 0.0, closed=True))
        lda.set_anchors(anchors)

    def configure(
        self, lda: StreamingLDA, seeds: Mapping[str, Sequence[str]], confidence: float
    ) -> list[int]:
        """Apply seeds, and return the slots whose topics gave way to new ones."""
        seeding, before = self.seeding, set(self.seeding.slots.values())
        replaced = seeding.configure(lda, seeds, confidence, self.names.keys() | self.hidden)
        for slot in set(seeding.slots.values()) - before:
            self.rename(slot, "")
        self.anchor(lda)
        if replaced:
            seeding.start_topics(lda, self.replacement, self._intake.recent.counts())
        return replaced

    def review_is_due(self, n_articles: int) -> bool:
        """Count a minibatch. A review of the recent articles waits until enough of them are new."""
        self._unreviewed += n_articles
        if due := self._unreviewed >= constants.REVIEW_SHARE * self._intake.recent.n_reviewed:
            self._unreviewed = 0
        return due

    def start_new_subjects(self, lda: StreamingLDA, recent: Counts, moments: Array) -> list[int]:
        """Start topics for the new subjects of the recent articles, and return their slots.

        `moments` are those articles' `word_moments`.
        """
        usual = self._intake.statistics.shares[: len(moments)]
        return self.replacement.review(lda, recent, moments, usual, self.protected)

    def rebalance(self, lda: StreamingLDA, sample: Counts, n_articles: int) -> list[int]:
        """Split mixed topics by a sample of `n_articles`, and return the slots that were reused.

        A model that has learned only a few thousand articles is still finding its topics. After
        that, splits draw on the same budget as new subjects.
        """
        is_settling = lda.n_samples_seen_ <= constants.SETTLING_ARTICLES
        most = lda.n_components if is_settling else int(self.replacement.budget)
        reused = rebalance(lda, sample, n_articles, self.protected, most) if most else []
        self.replacement.budget -= 0 if is_settling else len(reused)
        return reused

    def after_update(self, lda: StreamingLDA, n_articles: int, restarted: bool) -> None:
        """Take note of a minibatch, with which the estimator may have `restarted` all topics."""
        self.replacement.after_update(lda, n_articles, restarted)
        if restarted and self.seeding.slots:
            self.seeding.after_restart(self._intake.recent.counts())

    def changed_meanings(self, lda: StreamingLDA, replaced: list[int]) -> list[int]:
        """The `replaced` topics, and any others that have become something else."""
        changed = self._meanings.changed(lda, self._intake.recent.day, replaced)
        return [topic for topic in changed if topic in replaced or topic not in self.held]

    def mark_replaced(self, topics: list[int], version: int) -> None:
        self.since_versions[topics] = version
        self.since_times[topics] = self._intake.recent.time
        self.hidden -= set(topics)

    def get_state(self) -> State:
        return {
            "names": self.names,
            "defining_words": self.defining_words,
            "hidden": sorted(self.hidden),
            "since_versions": self.since_versions,
            "since_times": self.since_times,
            "unreviewed": self._unreviewed,
            **nested("seeding", self.seeding.get_state()),
            **nested("replacement", self.replacement.get_state(len(self._intake.vocabulary))),
            **nested("meanings", self._meanings.get_state()),
        }

    def set_state(self, state: StateReader) -> None:
        n_topics = len(self.since_versions)
        topic = Annotated[int, msgspec.Meta(ge=0, lt=n_topics)]
        self.names = dict(state.value("names", dict[topic, str]))
        self.defining_words = dict(state.value("defining_words", dict[topic, list[str]]))
        self.hidden = set(state.value("hidden", list[topic]))
        self._unreviewed = state.value("unreviewed", Count)
        state.fill({"since_versions": self.since_versions, "since_times": self.since_times})
        self.seeding.set_state(state.part("seeding"), n_topics)
        self.replacement.set_state(state.part("replacement"), len(self._intake.vocabulary))
        self._meanings.set_state(state.part("meanings"), n_topics)
