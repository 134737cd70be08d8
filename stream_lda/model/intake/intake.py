"""From bags of words to the counts that the estimator is given."""

from collections.abc import Sequence

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.duplicates import DuplicateFilter
from stream_lda.model.intake.recent import RecentArticles
from stream_lda.model.intake.vocabulary import Vocabulary
from stream_lda.model.intake.word_statistics import WordStatistics
from stream_lda.model.lda.heldout import HeldoutSplit
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.storage.state import State, StateReader, nested
from stream_lda.text import Bags

MIN_COVERAGE = 0.2  # below this share of known words, a text is noise
MAX_UNKNOWN_WORDS = 2000  # distinct ones in an article


class Intake:
    """Chooses the articles to learn, gives their words columns, and weighs their counts.

    `entries`, below, is what `Vocabulary.look_up` gives: raw counts, with -1 for unknown words.
    """

    def __init__(self, max_words: int) -> None:
        self.vocabulary = Vocabulary(max_words)
        self.statistics = WordStatistics(max_words)
        self.duplicates = DuplicateFilter()
        self.recent = RecentArticles(max_words)

    def weighted(self, entries: Counts) -> Counts:
        """The counts of the known words, with much-repeated words counting less."""
        values, limit = entries.values.copy(), constants.LINEAR_COUNT
        high = np.flatnonzero(values > limit)
        values[high] = limit * (1 + np.log(values[high] / limit))
        return entries.with_values(values)

    def heldout_split(self, bags: Bags) -> HeldoutSplit:
        """The known words in two halves. The given half is weighted."""
        entries = self.vocabulary.look_up(bags)
        split = HeldoutSplit(entries, bags.keys)
        split.given = self.weighted(split.given)
        return split

    def select(
        self, bags: Bags, entries: Counts, ids: Sequence[str] | None, accept_unknown: bool
    ) -> tuple[Array, Array]:
        """Boolean masks of the articles to learn, and of the edits and near-duplicates.

        An article is learned only if enough of its words are known, or shared with other such
        articles in these bags. A young model, which must `accept_unknown`, takes any with words.
        Later, an article with thousands of unknown words, more than it has known ones, is junk.
        Text in another language always is.
        """
        lengths, known = entries.sums(), entries.words >= 0
        readable, junk = lengths > 0, bags.foreign.copy()
        if not accept_unknown:
            n_known = entries.sums(known)
            junk |= np.diff(bags.indptr) - n_known > np.maximum(n_known, MAX_UNKNOWN_WORDS)
            readable = entries.sums(entries.values * known) > MIN_COVERAGE * lengths
        if not readable.all():
            strange = np.flatnonzero(np.repeat(~readable & ~junk, np.diff(bags.indptr)) & ~known)
            _, word, frequency = np.unique(
                bags.keys[strange], return_inverse=True, return_counts=True
            )
            known[strange] = frequency[word] > 1
            readable |= entries.sums(entries.values * known) > MIN_COVERAGE * lengths
        readable &= ~junk
        duplicates = self.duplicates.check(bags, ids, remember=readable)
        return readable & ~duplicates, duplicates

    def admit_words(
        self, bags: Bags, entries: Counts, lda: StreamingLDA, lasting_keys: Array, random_state: int
    ) -> Array:
        """Give columns to the new words, here and in the estimator, and correct `entries` in place.

        The words of `lasting_keys` always enter, and never leave.
        Returns the columns that changed hands.
        """
        vocabulary, known = self.vocabulary, entries.words >= 0
        if known.all():
            return np.empty(0, int)

        def usage(columns: Array) -> Array:
            """It counts what the topics remember, so that a paused topic keeps its words."""
            in_minibatch = entries.word_moments(len(vocabulary))[:, 0]
            lasting = vocabulary.columns(lasting_keys)
            in_minibatch[lasting[lasting >= 0]] = np.inf
            remembered = min(lda.n_samples_seen_, constants.HORIZON) * lda.word_counts(columns)
            result: Array = remembered.sum(axis=1) + in_minibatch[columns]
            return result

        keys, frequency = np.unique(bags.keys[~known], return_counts=True)
        frequency = np.where(np.isin(keys, lasting_keys), np.finfo(float).max, frequency)
        random = np.random.default_rng([random_state, self.duplicates.n_articles])
        evicted = vocabulary.admit(bags, keys, frequency, usage, random)
        lda.grow_vocabulary(len(vocabulary))
        self.free_words(lda, evicted)
        is_stale = np.zeros(len(vocabulary) + 1, bool)  # the last is for the column -1
        is_stale[evicted] = is_stale[-1] = True
        moved = np.flatnonzero(is_stale[entries.words])
        entries.words[moved] = vocabulary.columns(bags.keys[moved])
        return evicted

    def free_words(self, lda: StreamingLDA, columns: Array) -> None:
        """Forget all that was learned of the words in some distinct columns."""
        for part in (lda, self.statistics, self.recent):
            part.free_words(columns)

    def unlearn(self, lda: StreamingLDA, keys: Array) -> None:
        """Forget a word that has become a stop word, or the words of a new stop phrase.

        A phrase's words have other uses, so they only leave the reservoir, and fade from there.
        """
        columns = np.unique(self.vocabulary.columns(keys))
        if len(columns) == 1 and columns[0] >= 0:
            self.free_words(lda, columns)
        elif len(columns) and columns[0] >= 0:
            self.recent.remove_phrase(columns)

    def tally(self, entries: Counts) -> None:
        """Add learned articles to the words' statistics."""
        document_frequency = entries.word_moments(len(self.vocabulary))[:, 0]
        self.statistics.update(document_frequency, entries.n_articles, self.recent.min_horizon)

    def get_state(self) -> State:
        return {
            **nested("vocabulary", self.vocabulary.get_state()),
            **nested("statistics", self.statistics.get_state(len(self.vocabulary))),
            **nested("duplicates", self.duplicates.get_state()),
            **nested("recent", self.recent.get_state(len(self.vocabulary))),
        }

    def set_state(self, state: StateReader) -> None:
        self.vocabulary.set_state(state.part("vocabulary"))
        self.statistics.set_state(state.part("statistics"), len(self.vocabulary))
        self.duplicates.set_state(state.part("duplicates"))
        self.recent.set_state(state.part("recent"), len(self.vocabulary))
