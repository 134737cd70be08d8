"""What a model has learned of names and phrases."""

from collections.abc import Iterator

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.phrases.book import Book
from stream_lda.model.phrases.joining import join
from stream_lda.model.phrases.keywords import Keywords, choose_keywords
from stream_lda.model.phrases.tally import ARTICLES, CHECK, new_tally
from stream_lda.model.storage.state import Count, State, StateReader, nested
from stream_lda.text import Bags, Tokenizer

_MEMORY = 16_384  # articles; when the counts cover more, they are halved
_LEARN_ALL, _SAMPLE = 4096, 512  # after so many articles, only a sample of each minibatch is read
_PART = 128  # articles that are read at once, so that their words stay in the processor's cache


class PhraseModel:
    """Learns phrases from the openings in bags, and gives articles their keywords.

    Attributes
    ----------
    book : Book
        The most used phrases.
    n_learned : int
        The articles that it has learned from.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.book, self.n_learned = Book.empty(), 0
        self._tokenizer, self._tally = tokenizer, new_tally()
        self._n_counted = 0  # halved with the counts

    def learn(self, bags: Bags) -> None:
        """Learn from a minibatch. A slow feed is read in full, and a fast one need not be."""
        rows = np.flatnonzero(bags.openings != "")
        step = 1 if self.n_learned < _LEARN_ALL else 1 + (len(rows) - 1) // _SAMPLE
        for part in _parts(bags, rows[:: max(step, 1)]):
            words = self._tokenizer.opening_words(part)
            phrases = join(words, self._tally, self._n_counted, self.n_learned)
            self.book.add(words, phrases, part.is_text, self._tokenizer)
            self.n_learned += len(part)
            self._n_counted += len(part)
            if self._n_counted > _MEMORY:
                self._n_counted //= 2
                for counts in (self._tally[:, ARTICLES], self.book.articles, self.book.uses):
                    counts //= 2

    def keywords(self, bags: Bags) -> list[Keywords]:
        if not any(bags.openings):
            return [[] for _ in range(len(bags))]
        found = []
        for part in _parts(bags, np.arange(len(bags))):
            words = self._tokenizer.opening_words(part)
            phrases = join(words, self._tally, self._n_counted)
            found += choose_keywords(words, phrases, self.book, self._n_counted)
        return found

    def get_state(self) -> State:
        """Only the slots in use are stored, with a bit for each slot that says which those are."""
        tallied, booked = self._tally[:-1, CHECK] > 0, self.book.keys > 0
        return {
            "n_learned": self.n_learned,
            "n_counted": self._n_counted,
            "tallied": np.packbits(tallied),
            "tally": self._tally.view(np.uint64)[:-1, 0][tallied],
            "booked": np.packbits(booked),
            **nested("book", {name: array[booked] for name, array in self.book._asdict().items()}),
        }

    def set_state(self, state: StateReader) -> None:
        self.n_learned = state.value("n_learned", Count)
        if not self.n_learned:
            return
        self._n_counted = state.value("n_counted", Count)
        state.require(self._n_counted <= _MEMORY, "n_counted")
        _fill(state, "tallied", {"tally": self._tally.view(np.uint64)[:-1, 0]})
        _fill(state, "booked", nested("book", self.book._asdict()))


def _parts(bags: Bags, rows: Array) -> Iterator[Bags]:
    for start in range(0, len(rows), _PART):
        yield bags if len(rows) == len(bags) <= _PART else bags.take(rows[start : start + _PART])


def _fill(state: StateReader, bits: str, targets: State) -> None:
    for name, target in targets.items():
        used = np.unpackbits(state.array(bits, np.uint8, (len(target) // 8,))).astype(bool)
        target[used] = state.array(name, target.dtype, (used.sum(), *target.shape[1:]))
