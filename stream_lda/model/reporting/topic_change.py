"""How fast the topics are moving, in a measure that does not depend on the minibatch size."""

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.storage.state import Amount, State, StateReader

WINDOW_ARTICLES = 2048
_WATCHED_WORDS = 512


class TopicChange:
    """The share of the topics' probability that has moved over the last `WINDOW_ARTICLES` or so.

    It keeps a decaying sum of the signed changes in p(word | topic) for the commonest words, so
    many small updates add up to what one large one would show. Each update is weighted so that the
    sum has the same variance however the articles are cut into minibatches.
    """

    def __init__(self, n_topics: int) -> None:
        self._words = np.empty(0, np.int64)  # the watched columns, in ascending order
        self._movement = np.zeros((0, n_topics), np.float32)
        self._filled = 0.0  # the share of the window that has been observed

    def watch(self, lda: StreamingLDA) -> Array:
        """Call before an update. Returns what `measure` needs after it."""
        frequencies = lda.word_frequencies()
        # Favour the watched words, or those near the cut would leave and lose their sums often.
        frequencies[self._words[self._words < len(frequencies)]] *= 2
        n = min(_WATCHED_WORDS, len(frequencies))
        words = np.sort(np.argpartition(frequencies, -n)[-n:])
        if not np.array_equal(words, self._words):
            _, new, old = np.intersect1d(
                words, self._words, assume_unique=True, return_indices=True
            )
            movement = np.zeros((n, self._movement.shape[1]), np.float32)
            movement[new] = self._movement[old]
            self._words, self._movement = words, movement
        return lda.word_probabilities(words)

    def measure(self, lda: StreamingLDA, before: Array, n_articles: int) -> float:
        """The figure, from 0 to 1, after an update by `n_articles`."""
        after, windows = lda.word_probabilities(self._words), n_articles / WINDOW_ARTICLES
        fresh = -np.expm1(-2 * windows)
        self._movement *= np.float32(np.exp(-windows))
        self._movement += np.float32(np.sqrt(fresh / (2 * windows))) * (after - before)
        self._filled += float(fresh * (1 - self._filled))
        moved = np.abs(self._movement).sum() / np.sqrt(self._filled)
        return float(min(moved / (after + before).sum(), 1))

    def get_state(self) -> State:
        return {"words": self._words, "movement": self._movement, "filled": self._filled}

    def set_state(self, state: StateReader) -> None:
        self._words = state.array("words", np.int64, (None,)).copy()
        state.require((np.diff(self._words, prepend=-1) > 0).all(), "words")
        shape = len(self._words), self._movement.shape[1]
        self._movement = state.array("movement", np.float32, shape, signed=True).copy()
        self._filled = min(state.value("filled", Amount), 1.0)
