"""The most used phrases and words, as they are usually written."""

from typing import NamedTuple

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import prefetch
from stream_lda.model.counts import Array
from stream_lda.model.phrases.joining import MAX_WORDS, Phrases
from stream_lda.text import Tokenizer
from stream_lda.text.openings import MAX_PHRASE_BYTES, SHORT, TELLS_CASE, OpeningWords

N_SLOTS, _BUCKET = 1 << 15, 4
_MIN_ARTICLES = 2
_MAX_VOTES = 8
_SPACE, _NEWLINE = b" \n"


class Book(NamedTuple):
    """A key has one bucket of slots, where it replaces a phrase that fewer articles have."""

    keys: Array  # 0 in a free slot
    articles: Array  # the recent ones that have the phrase
    uses: Array  # recent ones, not counting those inside a longer phrase
    votes: Array  # by which its spelling leads; 0 if it is from a headline or a sentence's start
    spellings: Array  # (N_SLOTS, MAX_PHRASE_BYTES): UTF-8, padded with zeros
    words: Array  # (N_SLOTS, MAX_WORDS): the keys of the tokenizer's words in it, padded with zeros

    @classmethod
    def empty(cls) -> Book:
        return cls(
            np.zeros(N_SLOTS, np.uint64),
            np.zeros(N_SLOTS, np.int32),
            np.zeros(N_SLOTS, np.int32),
            np.zeros(N_SLOTS, np.int32),
            np.zeros((N_SLOTS, MAX_PHRASE_BYTES), np.uint8),
            np.zeros((N_SLOTS, MAX_WORDS), np.uint64),
        )

    def spell(self, slots: Array) -> list[str]:
        rows = self.spellings[slots].view(f"S{MAX_PHRASE_BYTES}").ravel().tolist()
        return [row.decode(errors="replace") for row in rows]

    def add(
        self, words: OpeningWords, phrases: Phrases, is_text: Array, tokenizer: Tokenizer
    ) -> None:
        """Take in the phrases of texts. Tokens need no entry, as the vocabulary spells them."""
        _add(self, words, phrases, np.ascontiguousarray(is_text), is_new := np.zeros(N_SLOTS, bool))
        if len(slots := np.flatnonzero(is_new)):
            bags = tokenizer.bags(self.spell(slots), keywords=False)
            lengths = np.diff(bags.indptr)
            fits = lengths <= MAX_WORDS
            keys = np.zeros((len(slots), MAX_WORDS), np.uint64)
            keys[np.arange(MAX_WORDS) < (lengths * fits)[:, None]] = bags.take(fits).keys
            self.words[slots] = keys


@helper
def _bucket(key: np.uint64) -> int:
    return int(np.int64(key >> np.uint64(20) & np.uint64(N_SLOTS - _BUCKET)))


@helper
def find(book: Book, key: np.uint64) -> int:
    """The slot that holds the key, or -1."""
    first, slot = _bucket(key), -1
    for i in range(_BUCKET):
        slot = first + i if book.keys[np.uint64(first + i)] == key else slot
    return slot


@helper
def written(text: Array, at: int) -> int:
    """A byte of a phrase, in which a line break is a space."""
    return _SPACE if text[np.uint64(at)] == _NEWLINE else int(np.int64(text[np.uint64(at)]))


@helper
def _vote(book: Book, slot: int, text: Array, start: int, end: int, votes: int) -> None:
    """Keep the spelling that most uses have, by Boyer and Moore's majority vote."""
    if book.votes[slot]:
        differs = 0
        for i in range(end - start):
            differs |= book.spellings[slot, i] ^ written(text, start + i)
        book.votes[slot] = min(book.votes[slot] + (-votes if differs else votes), _MAX_VOTES)
    if not book.votes[slot]:
        book.votes[slot] = votes
        for i in range(MAX_PHRASE_BYTES):
            book.spellings[slot, i] = written(text, start + i) if i < end - start else 0


@kernel
def _add(book: Book, words: OpeningWords, phrases: Phrases, is_text: Array, is_new: Array) -> None:
    for row in range(len(is_text)):
        for i in range(words.bounds[row], words.bounds[row + is_text[row]]):
            length, key = phrases.lengths[i], phrases.keys[i]
            prefetch(book.keys, _bucket(phrases.keys[min(i + 8, len(phrases.keys) - 1)]))
            if not length or phrases.articles[i] < _MIN_ARTICLES:
                continue
            if length == 1 and words.traits[i] & SHORT:
                continue
            slot, votes = find(book, key), 1 if words.traits[i] & TELLS_CASE else 0
            is_absent = slot < 0
            if is_absent:
                slot = _bucket(key)
                for other in range(slot + 1, slot + _BUCKET):
                    slot = other if book.articles[other] < book.articles[slot] else slot
                if book.articles[slot] >= phrases.articles[i]:
                    continue
                book.keys[slot], book.uses[slot], book.votes[slot], is_new[slot] = key, 0, 0, True
            book.articles[slot] = phrases.articles[i]
            book.uses[slot] += 1
            # A settled spelling is checked only now and then.
            if is_absent or (votes and (book.votes[slot] < _MAX_VOTES or not book.uses[slot] & 7)):
                _vote(book, slot, words.text, words.starts[i], words.ends[i + length - 1], votes)
