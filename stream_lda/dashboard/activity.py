"""The history of throughput and lag, kept in a Redis list to which every replica appends."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from stream_lda.dashboard.trends import rounded
from stream_lda.errors import StreamLDAError
from stream_lda.store.connection import Database

log = logging.getLogger(__name__)

PERIOD = 5  # seconds between samples
KEPT = 8640  # twelve hours of one replica's samples
MAX_POINTS = 120
SAMPLE = np.dtype([("period", "<u8"), ("published", "<f4"), ("lag", "<f4")])


class Activity:
    """Records this replica's samples, and summarises those of all replicas.

    Only one thread may call `sample`. Any thread may call `history`.
    """

    def __init__(
        self,
        db: Database,
        status: Callable[[], dict[str, float]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._db, self._status, self._clock = db, status, clock
        self._published = 0.0
        self._unsent: deque[bytes] = deque(maxlen=KEPT)
        self._read: tuple[int, dict[str, Any]] = (0, {})

    def seconds_to_next(self) -> float:
        """Return the wait until the next sample is due.

        Every replica samples in the middle of the same periods, so that their samples can be
        summed.
        """
        return PERIOD - (self._clock() + PERIOD / 2) % PERIOD

    def sample(self) -> None:
        """Record what happened since the last call. Samples are buffered while Redis is down."""
        status = self._status()
        if not status.get("scoring", True):  # so the samples end when the last scorer does
            return
        fresh = status["articles_published"] - self._published
        self._published += fresh
        row = (self._period(), fresh, status["consumer_lag"])
        self._unsent.append(np.array(row, SAMPLE).tobytes())
        try:
            self._db.call("RPUSH", self._db.keys.activity, *self._unsent)
            self._unsent.clear()
            self._db.call("LTRIM", self._db.keys.activity, -KEPT, -1)
        except StreamLDAError as error:
            log.debug("cannot record the dashboard's history: %s", error)

    def history(self) -> dict[str, Any]:
        """Return articles a second and lag over all replicas, oldest first. Cached for a period."""
        now = self._period()
        if self._read[0] != now:
            stored = self._db.call("LRANGE", self._db.keys.activity, -KEPT, -1)
            samples = np.frombuffer(b"".join(stored), SAMPLE)
            # The current period may still lack some replicas' parts.
            self._read = (now, _summarise(samples[samples["period"] < now], now))
        return self._read[1]

    def _period(self) -> int:
        return int(self._clock() // PERIOD)


def _summarise(samples: Any, now: int) -> dict[str, Any]:
    if not len(samples):
        return {"time": [], "rate": [], "lag": [], "published_last_hour": 0}
    periods, period = np.unique(samples["period"].astype(np.int64), return_inverse=True)
    rate = np.bincount(period, samples["published"]) / PERIOD
    lag = np.bincount(period, samples["lag"])
    # Counted from the end, so that the last point is the latest period alone.
    width = math.ceil(len(periods) / (MAX_POINTS - 1))
    starts = np.unique(np.arange(len(periods) - 1, -width, -width).clip(0))
    return {
        "time": (periods[starts] * PERIOD).tolist(),
        "rate": rounded(np.add.reduceat(rate, starts) / np.diff([*starts, len(periods)])),
        "lag": np.maximum.reduceat(lag, starts).tolist(),
        "published_last_hour": round(PERIOD * rate[periods >= now - 3600 // PERIOD].sum()),
    }
