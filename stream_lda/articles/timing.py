"""When an article counts as published, and until when it is embargoed."""

import time
from typing import Any
from zoneinfo import ZoneInfo

from stream_lda.articles import values
from stream_lda.articles.limits import CLOCK_ERROR_SECONDS, EARLIEST_TIME, LATEST_TIME
from stream_lda.articles.paths import ABSENT, comparable
from stream_lda.articles.times import Timestamp, exact_iso_seconds, parse_timestamp
from stream_lda.errors import BadArticle
from stream_lda.settings import FeedSettings

_UTC = ZoneInfo("UTC")


class Timing:
    """Reads the dates in records by the feed's settings, and counts those that are unusable."""

    def __init__(self, settings: FeedSettings) -> None:
        self.bad_dates = 0
        self.last_bad_date = ""  # the latest of them, and what was wrong with it
        self._format = settings.date_format
        self._zone = ZoneInfo(settings.timezone) if settings.timezone else None

    def published_at(
        self, found: Any, record_time: float | None, is_utc: bool = False
    ) -> float | None:
        """The date that was found in a record. Without a usable one, the record's own time."""
        if found is not None and found is not ABSENT:
            try:
                if not self._format and 1e5 < (seconds := exact_iso_seconds(found)) < LATEST_TIME:
                    return seconds
                return _settled(self._timestamp(found, is_utc), record_time)
            except ValueError as error:
                self._count(f"{_text(found)[:80]!r}: {error}")
                return record_time and min(record_time, time.time())
        if record_time is not None and record_time > time.time() + CLOCK_ERROR_SECONDS:
            self._count(f"{record_time:.0f}: the record's timestamp is ahead of the clock")
            return time.time()
        return record_time

    def updated_at(self, found: Any, record_time: float | None) -> float | None:
        if found is None or found is ABSENT:
            return None
        try:
            return min(_settled(self._timestamp(found), record_time), time.time())
        except ValueError:
            return None

    def embargoed_until(self, found: Any) -> float | None:
        """The latest moment that an embargo can mean. Raises BadArticle if it cannot be read."""
        if found is None or found is ABSENT or comparable(found) in ("false", "0"):
            return None
        if type(found) is list:
            return max(filter(None, map(self.embargoed_until, found)), default=None)
        try:
            return min(self._timestamp(found).latest, LATEST_TIME)
        except ValueError as error:
            raise BadArticle(
                "bad_embargo",
                f"it is kept back, as its embargo {_text(found)[:80]!r} cannot be read: {error}. "
                "See feed.embargoed_until and feed.date_format",
            ) from None

    def _timestamp(self, found: Any, is_utc: bool = False) -> Timestamp:
        stamp = parse_timestamp(_text(found), self._format, _UTC if is_utc else self._zone)
        if 1e4 < stamp.seconds < 1e5:
            raise ValueError("it may be a spreadsheet's day number, so format its column as dates")
        if stamp.seconds < EARLIEST_TIME or abs(stamp.seconds) < 1e5:
            raise ValueError("it is a placeholder, or only a year")
        return stamp

    def _count(self, what: str) -> None:
        self.bad_dates += 1
        self.last_bad_date = what


def _text(found: Any) -> str:
    return values.as_field(found[0] if type(found) is list else found)


def _settled(stamp: Timestamp, record_time: float | None) -> float:
    """Epoch seconds. If the zone or the time of day is missing, the record's timestamp decides."""
    seconds = stamp.seconds
    if record_time is not None and not (stamp.has_zone and stamp.has_time_of_day):
        sent_at = min(record_time, time.time() + CLOCK_ERROR_SECONDS)
        if sent_at < stamp.earliest - CLOCK_ERROR_SECONDS:
            # The date is in the future in every zone, so hold it until it has come in all.
            seconds = Timestamp(seconds, stamp.has_zone).latest
        elif sent_at <= stamp.latest + CLOCK_ERROR_SECONDS:
            seconds = min(record_time, time.time())
    return min(seconds, LATEST_TIME)
