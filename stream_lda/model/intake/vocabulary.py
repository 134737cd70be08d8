"""The words that the model knows: a fixed number of columns, which new words take over."""

from collections.abc import Callable

import numpy as np

from stream_lda.compiled.index import KeyIndex, find_all, put_all
from stream_lda.model.counts import Array, Counts
from stream_lda.model.storage.state import State, StateReader
from stream_lda.text import Bags

# Stored as the byte FF, which is in no UTF-8 text, while a token may hold any character.
_SEPARATOR = "\udcff"
# Two limits that keep junk from evicting the vocabulary. Real news brings under 10 new words an
# article once the vocabulary is full.
_EVICTIONS_PER_ARTICLE = 20
_UNOPPOSED_SHARE = 0.1  # of the vocabulary, in one minibatch
_EXAMINED_PER_EVICTION = 8  # so an evicted word is among about the least used eighth


class Vocabulary:
    """Maps a word's key, which is the hash of its spelling, to its column."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.words: list[str] = []
        self._index = KeyIndex.of_size(capacity)

    def __len__(self) -> int:
        return len(self.words)

    def columns(self, keys: Array) -> Array:
        """The column of each key, or -1."""
        return find_all(self._index, keys)

    def keys(self, columns: Array) -> Array:
        """The key of the word in each column."""
        keys: Array = self._index.keys[columns]
        return keys

    def look_up(self, bags: Bags) -> Counts:
        """Every entry of the bags, with the column -1 for each unknown word."""
        return Counts(bags.indptr, self.columns(bags.keys), bags.counts)

    def admit(
        self, bags: Bags, keys: Array, frequency: Array,
        usage: Callable[[Array], Array], random: np.random.Generator,
    ) -> Array:  # fmt: skip
        """Give columns to new words, the most frequent first, and return those that changed hands.

        When the vocabulary is full, the least used words of a random sample are evicted, so that
        the cost follows the number of new words and not the size of the vocabulary. Past
        `_UNOPPOSED_SHARE`, a new word must be used more than the word it evicts.

        Parameters
        ----------
        keys, frequency : ndarray of shape (n_new,)
            The new words of `bags`, and the document frequency of each.
        usage : callable
            Gives a count of recent occurrences for each of some columns.
        """
        order = np.argsort(-frequency, kind="stable")
        keys, frequency = keys[order], frequency[order]
        free = np.arange(len(self), min(len(self) + len(keys), self.capacity))
        evicted, wanted = free[:0], min(len(keys) - len(free), _EVICTIONS_PER_ARTICLE * len(bags))
        if wanted:
            size = min(len(self), _EXAMINED_PER_EVICTION * (wanted + 32))
            sample = random.choice(len(self), size, replace=False, shuffle=False)
            used = usage(sample)
            least = np.argsort(used, kind="stable")[:wanted]
            unopposed = np.arange(len(least)) < _UNOPPOSED_SHARE * self.capacity
            rivals = np.where(unopposed, np.inf, frequency[len(free) :][: len(least)])
            evicted = sample[least[used[least] < rivals]]
        columns = np.concatenate([free, evicted])
        keys = keys[: len(columns)]
        words = bags.spell(keys)
        put_all(self._index, columns, keys)
        self.words += words[: len(free)]
        for column, word in zip(evicted.tolist(), words[len(free) :], strict=True):
            self.words[column] = word
        return evicted

    def get_state(self) -> State:
        words = _SEPARATOR.join(self.words).encode(errors="surrogateescape")
        return {"keys": self._index.keys[: len(self)], "words": np.frombuffer(words, np.uint8)}

    def set_state(self, state: StateReader) -> None:
        keys = state.array("keys", np.uint64, (None,))
        stored = state.array("words", np.uint8, (None,)).tobytes()
        stored.replace(b"\xff", b" ").decode()  # raises UnicodeError unless every word is UTF-8
        words = stored.decode(errors="surrogateescape")
        state.require(len(keys) <= self.capacity, "keys")
        state.require(words.count(_SEPARATOR) == max(len(keys) - 1, 0), "words")
        self.words = words.split(_SEPARATOR)[: len(keys)]
        put_all(self._index, np.arange(len(keys)), keys.copy())
