"""Scores the latest articles again when a topic is replaced, so that it lists its founders."""

from collections import deque
from dataclasses import dataclass, replace

from stream_lda.clock import Clock
from stream_lda.model import TopicModel
from stream_lda.store.publisher import Publisher
from stream_lda.stream.footprint import range_bytes
from stream_lda.stream.records import RecordRange
from stream_lda.stream.scoring import score

KEPT_ARTICLES = 4096  # the learner looks for new subjects in half as many
KEPT_BYTES = 32 << 20
KEPT_SECONDS = 7 * 86_400
# Rescoring only fills what the feed leaves of this rate, so that new articles do not wait for it.
ARTICLES_PER_SECOND = 512
LEAST_ARTICLES = 16  # in one write, which costs as much as several articles


@dataclass(slots=True)
class _Kept:
    records: RecordRange
    n_bytes: int
    read_at: float
    version: int  # of the model that scored them last


class Refresher:
    """Keeps what one scorer has read lately. Redis leaves alone any that has changed since."""

    def __init__(self, keep_days: float, clock: Clock) -> None:
        # A write starts an article's time in Redis afresh, which must not go on for ever.
        self._seconds, self._clock = min(KEPT_SECONDS, keep_days * 86_400), clock
        self._kept: deque[_Kept] = deque()
        self._n_articles = self._n_bytes = 0
        self._stepped_at = clock.monotonic()
        self._allowance = 0.0  # the articles that may be rescored now

    def keep(self, model: TopicModel, ranges: list[RecordRange]) -> None:
        for records in ranges:
            bags = replace(records.bags, tokens={}, lexicons=())  # scoring spells no word
            records = replace(records, bags=bags, rejects=[], bad_date_offsets=[])
            self._kept.append(
                _Kept(records, range_bytes(records), self._clock.time(), model.version)
            )
            self._count(self._kept[-1], 1)
            self._allowance = max(0, self._allowance - len(records.articles))
        while self._n_articles > KEPT_ARTICLES or self._n_bytes > KEPT_BYTES:
            self._count(self._kept.popleft(), -1)

    def step(self, model: TopicModel, publisher: Publisher) -> None:
        """Write some of the articles that were scored before a topic changed, the newest first."""
        before, self._stepped_at = self._stepped_at, self._clock.monotonic()
        earned = ARTICLES_PER_SECOND * (self._stepped_at - before)
        self._allowance = min(self._allowance + earned, ARTICLES_PER_SECOND)
        while self._kept and self._kept[0].read_at < self._clock.time() - self._seconds:
            self._count(self._kept.popleft(), -1)
        changed = model.since_versions.max()
        if not self._kept or self._kept[0].version >= changed:
            self._allowance = 0
        if self._allowance < LEAST_ARTICLES:
            return
        stale, n_articles = [], 0
        for kept in reversed(self._kept):
            if kept.version < changed and n_articles < self._allowance:
                stale.append(kept)
                n_articles += len(kept.records.articles)
        publisher.refresh(model, score(model, [kept.records for kept in stale[::-1]])[1])
        self._allowance = 0
        for kept in stale:
            kept.version = model.version

    def _count(self, kept: _Kept, sign: int) -> None:
        self._n_articles += sign * len(kept.records.articles)
        self._n_bytes += sign * kept.n_bytes
