"""How words are used over the long run, which shows rarity, drift and new subjects."""

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array
from stream_lda.model.lda.table import decay
from stream_lda.model.storage.state import Amount, Count, State, StateReader


class WordStatistics:
    """Running means for each column of the vocabulary.

    Attributes
    ----------
    shares : ndarray of shape (capacity,)
        The share of articles that hold the word.
    horizon : float
        The forgetting horizon, in articles, that suits how fast the words are changing.
    """

    def __init__(self, capacity: int) -> None:
        self._n_articles, self.horizon = 0, constants.HORIZON
        self.shares = np.zeros(capacity, np.float32)

    def free_words(self, words: Array) -> None:
        self.shares[words] = 0

    def adapt_horizon(self, document_frequency: Array, n: int) -> None:
        """Shorten `horizon` as far as the words of `n` recent articles differ from the usual ones.

        The drift is chi-square for each degree of freedom, which is 1 if the news does not change.
        """
        usual = self.shares[: len(document_frequency)]
        testable = np.flatnonzero((n * usual > 10) & (usual < 0.5))
        behind = min(max(self._n_articles, 1), 2 * constants.WORD_STATISTICS_ARTICLES)
        share, variance = usual[testable], n + n * n / behind
        squares = (document_frequency[testable] - n * share) ** 2 / (variance * share * (1 - share))
        drift = max(float(squares.sum()) / max(len(squares), 1), 1)
        shortened = constants.HORIZON / drift**constants.DRIFT_POWER
        self.horizon = max(shortened, constants.SHORTEST_HORIZON)

    def update(self, document_frequency: Array, n: int, min_horizon: float) -> None:
        """Take in how many of `n` articles hold each word."""
        self._n_articles += n
        window = max(constants.WORD_STATISTICS_ARTICLES, min_horizon)
        step = min(1.0, n / min(self._n_articles, window))
        shares = self.shares[: len(document_frequency)]
        decay(shares, 1 - step)
        shares += step / n * document_frequency

    def get_state(self, n_words: int) -> State:
        shares = self.shares[:n_words]
        return {"n_articles": self._n_articles, "horizon": self.horizon, "shares": shares}

    def set_state(self, state: StateReader, n_words: int) -> None:
        self._n_articles = state.value("n_articles", Count)
        self.horizon = max(state.value("horizon", Amount), 1.0)
        state.fill({"shares": self.shares[:n_words]})
