"""Topics' labels: their most relevant words, each in the phrase in which the topic uses it."""

from collections.abc import Sequence

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.intake.vocabulary import Vocabulary
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.phrases.book import Book
from stream_lda.model.phrases.phrase_model import PhraseModel
from stream_lda.model.reporting.relevance import RelevantWords, relevant_words
from stream_lda.model.storage.state import Count, State, StateReader
from stream_lda.text.openings import stem

N_PHRASES, N_IN_NAME = 10, 3
_CANDIDATES = 40  # probable words
_MOVED = 0.2  # the change in the probabilities of a label's words at which it is looked at again
_MOST_MOVED = 20  # labels at a time, which bounds the cost; the others wait for the next update
_INCUMBENT = np.log(1.5)  # of relevance, by which a word must beat one of the name's
_TELLING = np.log(1.3)  # what a name, or a phrase of several words, gains
_FRAGMENT = np.log(0.2)  # what a short word loses if it is never used on its own, such as "Mr"
_SEVERAL_WORDS = 3  # a phrase is shown if it has a third of the uses of its word alone
_LEAST = 256  # articles to learn phrases from, before they replace an older model's word labels
_SETTLED = 2048  # articles; until then all labels are made afresh whenever their number doubles


class Labels:
    """Each topic's phrases, of which the first three are its name.

    Attributes
    ----------
    phrases : list of list of str
        They are empty until the model has learned phrases.
    """

    def __init__(self, n_topics: int, vocabulary: Vocabulary, model: PhraseModel) -> None:
        self.phrases: list[list[str]] = [[] for _ in range(n_topics)]
        self._vocabulary, self._model = vocabulary, model
        # The word that each phrase stands for, and its probability when the label was last made.
        self._keys = np.zeros((n_topics, N_PHRASES), np.uint64)
        self._probabilities = np.zeros((n_topics, N_PHRASES), np.float32)
        self._made_at = 0  # the articles that phrases had been learned from

    def name(self, topic: int) -> str:
        return ", ".join(self.phrases[topic][:N_IN_NAME])

    def update(self, lda: StreamingLDA, replaced: Sequence[int], n_articles: int) -> None:
        """Label the topics that were replaced or whose words have moved, and leave the others.

        `n_articles` is how many the topics have been learned from.
        """
        n_learned = self._model.tally.n_learned
        if n_learned < max(min(n_articles, _LEAST), 1):
            return
        if self._made_at < _SETTLED and n_learned >= 2 * self._made_at:
            self._made_at, replaced = n_learned, range(len(self.phrases))
        self._keys[list(replaced)] = 0
        if not len(moved := self._moved(lda)):
            return
        top = lda.top_words(_CANDIDATES)[moved]
        entries, columns = _entries_within(self._model.book, self._vocabulary, top)
        for topic, words in zip(moved.tolist(), relevant_words(lda, moved, top), strict=True):
            self._label(topic, words, entries, columns)

    def _moved(self, lda: StreamingLDA) -> Array:
        columns = self._vocabulary.columns(self._keys.ravel())
        topics = np.repeat(np.arange(len(self._keys)), N_PHRASES)
        now = lda.word_probabilities(np.maximum(columns, 0))[np.arange(len(columns)), topics]
        now, then = (now * (columns >= 0)).reshape(self._keys.shape), self._probabilities
        movement = np.abs(now - then).sum(axis=1) / np.maximum(then.sum(axis=1), 1e-30)
        furthest = np.argsort(-movement, kind="stable")[:_MOST_MOVED]
        is_due = ~self._keys.any(axis=1) | (2 * now < then)[:, :N_IN_NAME].any(axis=1)
        is_due[furthest] |= movement[furthest] >= _MOVED
        return np.flatnonzero(is_due)

    def _label(self, topic: int, words: RelevantWords, entries: Array, columns: Array) -> None:
        keys = self._vocabulary.keys(words.columns)
        spelt = [self._vocabulary.words[column] for column in words.columns.tolist()]
        best = _best_phrases(self._model.book, words, entries, columns)
        named = dict(zip(self._keys[topic, :N_IN_NAME].tolist(), self.phrases[topic], strict=False))
        is_named = np.array([key in named for key in keys.tolist()], bool)
        is_fragment = np.array([len(word) <= 3 for word in spelt], bool)
        relevance = words.relevance + _INCUMBENT * is_named
        for i, (phrase, places) in best.items():
            relevance[i] += _TELLING * (len(places) > 1 or not phrase.islower())
            is_fragment[i] = False
        relevance += _FRAGMENT * is_fragment * bool(best)
        chosen: dict[int, str] = {}  # by the place of its word
        said: set[str] = set()
        for i in np.argsort(-relevance, kind="stable").tolist():
            phrase, places = best.get(i, (spelt[i], [i]))
            if is_named[i] and named[keys[i]] != spelt[i]:
                phrase = named[keys[i]]
            stems = {stem(word) for word in (*phrase.lower().split(), *(spelt[j] for j in places))}
            if said.isdisjoint(stem(spelt[j]) for j in places):
                chosen[i] = phrase
                said |= stems
            if len(chosen) == N_PHRASES:
                break
        order = list(chosen)
        if is_named[order[:N_IN_NAME]].all():  # the same three keep their order
            order[:N_IN_NAME] = sorted(order[:N_IN_NAME], key=lambda i: list(named).index(keys[i]))
        self.phrases[topic] = [chosen[i] for i in order]
        for stored, values in ((self._keys, keys), (self._probabilities, words.probabilities)):
            stored[topic] = 0
            stored[topic, : len(order)] = values[order]

    def get_state(self) -> State:
        return {"phrases": self.phrases, "made_at": self._made_at, **self._arrays()}

    def set_state(self, state: StateReader) -> None:
        if self._model.tally.n_learned:
            self.phrases = [list(row) for row in state.value("phrases", list[list[str]])]
            state.require(len(self.phrases) == len(self._keys), "phrases")
            self._made_at = state.value("made_at", Count)
            state.fill(self._arrays())

    def _arrays(self) -> dict[str, Array]:
        return {"keys": self._keys, "probabilities": self._probabilities}


def _entries_within(book: Book, vocabulary: Vocabulary, wanted: Array) -> tuple[Array, Array]:
    """The book's slots whose words all have `wanted` columns, and their columns, padded with -1."""
    is_wanted = np.zeros(len(vocabulary) + 1, bool)  # the last is for the column -1
    is_wanted[wanted] = True
    slots = np.flatnonzero(is_wanted[vocabulary.columns(book.words[:, 0].copy())])
    keys = book.words[slots]
    columns = vocabulary.columns(keys.ravel()).reshape(keys.shape)
    whole = (is_wanted[columns] | (keys == 0)).all(axis=1)
    return slots[whole], columns[whole]


def _best_phrases(
    book: Book, words: RelevantWords, entries: Array, columns: Array
) -> dict[int, tuple[str, list[int]]]:
    """For each word's place, the phrase in which the topic uses it most, and its words' places.

    The topic is taken to have as large a share of a phrase's uses as it has of its words'.
    """
    place_of = np.full(max(columns.max(initial=0), words.columns.max(initial=0)) + 2, -1)
    place_of[words.columns] = np.arange(len(words.columns))
    rows = np.flatnonzero(place_of[columns[:, 0]] >= 0)
    rows = rows[((place_of[columns[rows]] >= 0) | (columns[rows] < 0)).all(axis=1)]
    places, slots = place_of[columns[rows]], entries[rows]
    lengths = (places >= 0).sum(axis=1)
    shares = np.append(words.shares, 1)[places].prod(axis=1) ** (1 / lengths)
    order = np.argsort(
        book.uses[slots] * shares * np.where(lengths > 1, _SEVERAL_WORDS, 1), kind="stable"
    )
    best = {}
    for phrase, row in zip(book.spell(slots[order]), places[order].tolist(), strict=True):
        inside = [place for place in row if place >= 0]
        best.update(dict.fromkeys(inside, (phrase, inside)))
    return best
