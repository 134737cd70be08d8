"""Co-occurrence counts of topics' top words, in sliding windows or in whole articles."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, count

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import kernel
from stream_lda.compiled.machine import UInt64s
from stream_lda.text import word_keys

WHOLE_ARTICLE = 2**31


class WordSequences:
    """The reference texts for coherence: articles as sequences of word ids, four bytes a word."""

    def __init__(self) -> None:
        self._numbers: defaultdict[int, int] = defaultdict(count().__next__)  # by word key
        self._words = array("i")
        self._ends = array("q")
        self._ordered = array("b")
        self._counted: dict[tuple[bytes, int, int], NDArray[np.float64]] = {}

    def add(self, articles: Sequence[UInt64s], ordered: bool = True) -> None:
        """Add articles, each as its words' keys. One with no order, as a basket, is one window."""
        if not articles:
            return
        keys, places = np.unique(np.concatenate(articles), return_inverse=True)
        numbers = np.fromiter(map(self._numbers.__getitem__, keys.tolist()), np.intc, len(keys))
        self._ends.extend(len(self._words) + end for end in accumulate(map(len, articles)))
        self._words.frombytes(numbers[places].tobytes())
        self._ordered.extend([ordered] * len(articles))
        self._counted = {}

    def cooccurrence(self, topics: Sequence[Sequence[str]], window: int) -> NDArray[np.float64]:
        """Return the share of windows of `window` words that hold each pair of a topic's words.

        The result has shape (n_topics, n_top_words, n_top_words). Its diagonal is the share of
        windows that hold the single word. A word that never occurs counts as having occurred once,
        alone. That keeps every measure finite, and scores its pairs like any others that never
        occur together.
        """
        keys = np.array([word_keys(words) for words in topics])
        if (asked := (keys.tobytes(), len(keys), window)) not in self._counted:
            self._counted[asked] = self._count_shares(keys, window)  # several measures ask alike
        return self._counted[asked].copy()

    def _count_shares(self, keys: UInt64s, window: int) -> NDArray[np.float64]:
        unknown = len(self._numbers)
        top = np.array([[self._numbers.get(key, unknown) for key in row] for row in keys.tolist()])
        slots = np.argsort(top, axis=None)
        first_slot = np.searchsorted(top.ravel()[slots], np.arange(unknown + 1))
        words, ends, ordered = map(np.asarray, (self._words, self._ends, self._ordered))
        counts, windows = _count(words, ends, ordered, window, top, slots, first_slot)
        rank = np.arange(top.shape[1])
        alone = np.maximum(counts[:, rank, rank], 1)
        counts = counts + counts.transpose(0, 2, 1)
        counts[:, rank, rank] = alone
        shares: NDArray[np.float64] = counts / max(windows, 1)
        return shares


@kernel
def _count(
    words: NDArray[np.int32],
    ends: NDArray[np.int64],
    ordered: NDArray[np.int8],
    window: int,
    top: NDArray[np.int64],
    slots: NDArray[np.int64],
    first_slot: NDArray[np.int64],
) -> tuple[NDArray[np.int64], int]:
    """Count the windows that hold each pair of top words, and the windows in all.

    `words` holds all articles' word ids, and `ends` the index at which each article ends. `top` has
    shape (n_topics, n_top_words). `slots[first_slot[w]:first_slot[w + 1]]` are the indexes of word
    w in the flattened `top`.

    A run of windows that hold a pair is counted once, when the first of the two words leaves the
    window, so the caller adds the counts to their transpose. The work is per word that enters or
    leaves, and a wide window costs no more than a narrow one.

    A word leaves when any copy of it slides out, even if another copy is still inside. gensim does
    the same, and its scores are the ones that people compare with.
    """
    n_topics, n_words = top.shape
    counts = np.zeros((n_topics, n_words, n_words), np.int64)
    since = np.full(len(first_slot), -1)  # the window at which a word entered; -1 while outside

    def enter(word: int, now: int) -> None:
        if since[word] < 0:
            since[word] = now

    def leave(word: int, now: int) -> None:
        if since[word] < 0:
            return
        for slot in range(first_slot[word], first_slot[word + 1]):
            topic, rank = divmod(slots[slot], n_words)
            for other in range(n_words):
                if since[top[topic, other]] >= 0:
                    counts[topic, rank, other] += now - max(since[word], since[top[topic, other]])
        since[word] = -1

    start = now = 0
    for article, end in enumerate(ends):
        width = min(window, end - start) if ordered[article] else end - start
        for position in range(start, end):
            if position - width >= start:
                now += 1
                leave(words[position - width], now)
            enter(words[position], now)
        now += 1
        for position in range(end - width, end):
            leave(words[position], now)
        start = end
    return counts, now
