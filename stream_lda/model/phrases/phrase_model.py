"""What a model has learned of names and phrases."""

from collections.abc import Iterator

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.phrases.book import Book
from stream_lda.model.phrases.joining import join
from stream_lda.model.phrases.keywords import choose_keywords
from stream_lda.model.phrases.tally import Tally, fill_used
from stream_lda.model.storage.state import State, StateReader, nested
from stream_lda.text import Bags, Tokenizer

_SLOTS = 1 << 18
_LEARN_ALL, _SAMPLE = 4096, 256  # after so many articles, only a sample of each minibatch is read
_PART = 128  # articles that are read at once, so that their words stay in the processor's cache


class PhraseModel:
    """Learns phrases from the openings in bags, and gives articles their keywords.

    Attributes
    ----------
    book : Book
        The most used phrases.
    tally : Tally
        How many articles have each word and run of words.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.book, self.tally, self._tokenizer = Book.empty(), Tally(_SLOTS), tokenizer

    def learn(self, bags: Bags) -> None:
        """Learn from a minibatch. A slow feed is read in full, and a fast one need not be."""
        rows, tally = np.flatnonzero(bags.openings != ""), self.tally
        step = 1 if tally.n_learned < _LEARN_ALL else 1 + (len(rows) - 1) // _SAMPLE
        for part in _parts(bags, rows[:: max(step, 1)]):
            words = self._tokenizer.opening_words(part)
            phrases = join(words, tally.rows, tally.n_counted, tally.n_learned)
            self.book.add(words, phrases, part.is_text, self._tokenizer)
            if tally.advance(len(part)):
                self.book.articles[:] //= 2
                self.book.uses[:] //= 2

    def keywords(self, bags: Bags) -> list[str]:
        """Each article's keywords as JSON, which `decode_keywords` reads."""
        if not any(bags.openings):
            return ["[]"] * len(bags)
        found = []
        for part in _parts(bags, np.arange(len(bags))):
            words = self._tokenizer.opening_words(part)
            phrases = join(words, self.tally.rows, self.tally.n_counted)
            found += choose_keywords(words, phrases, self.book, self.tally.n_counted)
        return found

    def get_state(self) -> State:
        used = self.book.keys > 0
        book = nested("book", {name: array[used] for name, array in self.book._asdict().items()})
        return {**self.tally.get_state(), "booked": np.packbits(used), **book}

    def set_state(self, state: StateReader) -> None:
        self.tally.set_state(state)
        if self.tally.n_learned:
            fill_used(state, "booked", nested("book", self.book._asdict()))


def _parts(bags: Bags, rows: Array) -> Iterator[Bags]:
    for start in range(0, len(rows), _PART):
        yield bags if len(rows) == len(bags) <= _PART else bags.take(rows[start : start + _PART])
