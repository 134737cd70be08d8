"""The latest articles learned, and how fast articles arrive."""

from collections import deque

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.storage.state import Amount, Count, State, StateReader, nested

REVIEWED_ARTICLES = 2048  # the latest, in which new subjects are looked for
MAX_ARTICLES = 20_000  # that a young model keeps, for relearning
MAX_ENTRIES = 2_000_000  # so fewer articles are kept if they are long. Each takes six bytes
_RATE_SECONDS = 14 * 86_400.0  # the period over which the feed's rate is measured
_UNDATED_A_DAY = 100
_TIMED_ARTICLES = 9  # the fewest whose median is the feed's time, so that no wrong clock sets it


class RecentArticles:
    """The weighted counts of the latest articles.

    It is a reservoir of every article for as long as they fit. After that it keeps only those that
    are reviewed.

    Attributes
    ----------
    n_added : int
        How many articles have ever been added. An article's number is its place among those.
    time : float
        The median publication time of the latest dated articles, or 0 if none was dated.
    """

    def __init__(self, max_words: int) -> None:
        self._parts = deque([_packed(Counts.stack([]))])
        self._n_articles = self._n_entries = 0  # in `_parts`, whose first may be partly outdated
        self.n_added = 0
        # A column changes hands when its word is evicted. Older articles then lose that entry.
        self._first_article_of_column = np.zeros(max_words, np.int64)
        self.time = 0.0
        self._latest_times = np.empty(0)
        self._volume = 0.0  # about the number of articles in the _RATE_SECONDS before `time`

    def add(self, counts: Counts, times: Array) -> None:
        """`times` are in epoch seconds, with NaN for an undated article."""
        self._parts.append(_packed(counts))
        self.n_added += counts.n_articles
        self._n_articles += counts.n_articles
        self._n_entries += len(counts.words)
        while (
            self._n_articles - self._parts[0].n_articles >= self._most
            or self._n_entries - len(self._parts[0].words) > MAX_ENTRIES
        ):
            oldest = self._parts.popleft()
            self._n_articles -= oldest.n_articles
            self._n_entries -= len(oldest.words)
        if len(dated := times[np.isfinite(times)]):
            latest = np.concatenate([self._latest_times, dated])
            now = max(float(np.median(latest[-max(len(dated), _TIMED_ARTICLES) :])), 0.0)
            self._volume *= float(np.exp(min(self.time - now, 0) / _RATE_SECONDS))
            self._volume += len(dated)
            self.time, self._latest_times = now, latest[-_TIMED_ARTICLES:]

    def free_words(self, words: Array) -> None:
        self._first_article_of_column[words] = self.n_added

    def remove_phrase(self, words: Array) -> None:
        """Take one of each of some distinct words from every article that has them all."""
        for part in self._parts:
            among = np.isin(part.words, words)
            has_all = (part.sums(among) == len(words)).repeat(np.diff(part.indptr))
            part.values[among & has_all] = np.maximum(part.values[among & has_all] - 1, 0)

    @property
    def has_every_article(self) -> bool:
        return self._n_articles == self.n_added <= MAX_ARTICLES and self._n_entries <= MAX_ENTRIES

    @property
    def _most(self) -> int:
        return MAX_ARTICLES if self.has_every_article else REVIEWED_ARTICLES

    @property
    def day(self) -> float:
        """`time` in days. Undated articles are taken to come at a small newsroom's pace."""
        return self.time / 86_400 if self.time else self.n_added / _UNDATED_A_DAY

    @property
    def n_reviewed(self) -> int:
        return min(self.n_added, REVIEWED_ARTICLES)

    @property
    def min_horizon(self) -> float:
        """The shortest forgetting horizon for this feed: its articles of the last few days."""
        return self._volume * constants.MIN_HORIZON_DAYS * 86_400 / _RATE_SECONDS

    def counts(self, most: int = REVIEWED_ARTICLES) -> Counts:
        """The latest articles, oldest first, without the words that have since been evicted."""
        packed = self._latest(most)
        numbers = np.arange(self.n_added - packed.n_articles, self.n_added)
        valid = self._first_article_of_column[packed.words] <= numbers.repeat(
            np.diff(packed.indptr)
        )
        return packed.with_values(packed.values.astype(np.float32) * valid)

    def _latest(self, most: int) -> Counts:
        parts, most = list[Counts](), min(most, self._most)
        lacking = most
        for part in reversed(self._parts):
            parts.append(part.rows(max(part.n_articles - lacking, 0), part.n_articles))
            if (lacking := lacking - part.n_articles) <= 0:
                break
        packed = Counts.stack(parts[::-1])
        fitting = int(np.searchsorted(packed.indptr, packed.indptr[-1] - MAX_ENTRIES))
        return packed.rows(fitting, packed.n_articles)

    def get_state(self, n_words: int) -> State:
        return {
            "n_added": self.n_added,
            "first_article_of_column": self._first_article_of_column[:n_words],
            "time": self.time,
            "latest_times": self._latest_times,
            "volume": self._volume,
            **nested("articles", self._latest(MAX_ARTICLES)._asdict()),
        }

    def set_state(self, state: StateReader, n_words: int) -> None:
        packed = state.counts("articles", n_words, np.float16)
        self._parts = deque([packed])
        self._n_articles, self._n_entries = packed.n_articles, len(packed.words)
        self.n_added = state.value("n_added", Count)
        state.require(packed.n_articles <= min(MAX_ARTICLES, self.n_added), "articles")
        state.fill({"first_article_of_column": self._first_article_of_column[:n_words]})
        self.time, self._volume = state.value("time", Amount), state.value("volume", Amount)
        self._latest_times = state.array("latest_times", float, (None,), signed=True).copy()


def _packed(counts: Counts) -> Counts:
    return Counts(counts.indptr.copy(), counts.words.copy(), counts.values.astype(np.float16))
