"""How often a topic's words occur together, within a window of words or a whole article."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import kernel

WHOLE_ARTICLE = 2**31


class Texts:
    """Articles as sequences of word numbers, at four bytes a word."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._words = array("i")
        self._ends = array("q")
        self._ordered = array("b")

    def add(self, words: Iterable[str], ordered: bool = True) -> None:
        """Add an article. If its words have no order, as in a basket, it is always one window."""
        self._words.extend(map(self._numbers.__getitem__, words))
        self._ends.append(len(self._words))
        self._ordered.append(ordered)

    def together(self, topics: Sequence[Sequence[str]], window: int) -> NDArray[np.float64]:
        """The share of windows that hold both of two words of a topic: (topics, words, words).

        The diagonal is for a word by itself. A word that never occurs counts as having occurred
        once, alone: that keeps every measure finite, and scores its pairs like any that never meet.
        """
        unknown = len(self._numbers)
        top = np.array([[self._numbers.get(word, unknown) for word in words] for words in topics])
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
    """Count each pair's windows once, when the first of its two words leaves.

    `slots[first_slot[w]:first_slot[w + 1]]` are the places of word w in the flattened `top`. The
    work is per word that enters or leaves, so a wide window costs no more than a narrow one.

    As in gensim, whose figures are the ones people compare with, a word leaves when any copy of
    it slides out, even if another is still inside.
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
