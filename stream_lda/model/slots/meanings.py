"""Notices when a topic has become something else, so that the change can be announced."""

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.reporting.relevance import relevant_top_words
from stream_lda.model.storage.state import State, StateReader

N_WORDS, _CANDIDATES = 10, 40
_N_RECORDS = 10  # spread over `constants.MEANING_DAYS`


def leading_words(lda: StreamingLDA) -> Array:
    """The columns of each topic's most relevant words: (n_topics, N_WORDS), padded with -1."""
    leading = np.full((lda.n_components, N_WORDS), -1, np.int32)
    for topic, words in enumerate(relevant_top_words(lda, _CANDIDATES)):
        first = words.columns[:N_WORDS]
        leading[topic, : len(first)] = first
    return leading


class Meanings:
    """Records each topic's leading words now and then, for as long as vectors and profiles last."""

    def __init__(self) -> None:
        self._records = np.empty((0, 0), np.int32)  # a row of `leading_words` for each of `_days`
        self._days = np.empty(0)
        self._checked_on = 0.0

    def changed(self, lda: StreamingLDA, day: float, replaced: list[int]) -> list[int]:
        """The topics that have lost most of their recorded words, and those that were `replaced`.

        Their records start again. Unless something has happened, it looks only once a day.
        """
        if len(self._days) and not replaced and abs(day - self._checked_on) < 1:
            return []
        now, self._checked_on = leading_words(lda), day
        lasting = np.abs(day - self._days) <= constants.MEANING_DAYS
        lasting[-1:] = True
        records, days = self._records[lasting].reshape(-1, *now.shape), self._days[lasting]
        lost = (records >= 0) & (records[..., None] != now[:, None, :]).all(axis=-1)
        changed = (lost.sum(axis=-1) >= constants.WORDS_LOST).any(axis=0)
        changed[replaced] = True
        records[:, changed] = now[changed]
        if not len(days) or abs(day - days[-1]) >= constants.MEANING_DAYS / _N_RECORDS:
            records, days = np.concatenate([records, now[None]]), np.append(days, day)
        self._records, self._days = records.reshape(len(days), -1)[-_N_RECORDS:], days[-_N_RECORDS:]
        return np.flatnonzero(changed).tolist()

    def get_state(self) -> State:
        return {"records": self._records, "days": self._days, "checked_on": self._checked_on}

    def set_state(self, state: StateReader, n_topics: int) -> None:
        self._days = state.array("days", float, (None,)).copy()
        shape = len(self._days), n_topics * N_WORDS if len(self._days) else 0
        self._records = state.array("records", np.int32, shape).copy()
        self._checked_on = state.value("checked_on", float)
