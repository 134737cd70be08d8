"""Reads dates and times, by the same rules for every feed, file format and command.

dateutil does the reading. Text in strict ISO 8601 or RFC 822 takes a shortcut through the standard
library, which is many times faster and which tests hold to the same results.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from email.utils import parsedate_to_datetime

import msgspec
from dateutil.parser import ParserError, parse

from stream_lda.articles.limits import EARLIEST_TIME, LATEST_TIME
from stream_lda.articles.month_names import translations

_HOUR = 3600
_MAX_LENGTH = 80
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE]\+?\d+)?")
_COMPACT_DATE = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?")
_RFC_822 = re.compile(
    r"(\w{3}, )?\d\d? \w{3} [12]\d{3} \d\d:\d\d(:\d\d)? (\+\d{4}|-(?!0000)\d{4}|GMT|[ECMP][SD]T)"
)
_HOUR_DIRECTIVE = re.compile("%[HIXc]")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}([-/.]\d|\d{4})|^\d{4}")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d")
_DATE_IN_NUMBERS = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{4}\b")
_THREE_SHORT_NUMBERS = re.compile(r"(?<!\d)\d\d[-/.]\d\d?[-/.]\d\d(?!\d)")
# dateutil would move such a year into this century. It is neither an offset nor a fraction.
_YEAR_BELOW_100 = re.compile(r"(?<![\d+-])(?<!:\d\d\.)00\d\d(?!\d)|-0001\b")
# dateutil takes JavaScript's "GMT+0100 (Central European Time)" for an hour behind GMT.
_JAVASCRIPT_ZONE = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$")
# Names in wide use for several zones, such as IST, are left out, unless RFC 822 defines them.
_ZONE_HOURS = {
    "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3,
    "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


class Timestamp(msgspec.Struct, frozen=True, gc=False):
    """A time parsed from text, and whether the text stated a zone and a time of day."""

    seconds: float  # since the epoch; a missing zone counts as UTC, a missing time as midnight
    has_zone: bool = True
    has_time_of_day: bool = True

    @property
    def earliest(self) -> float:
        """The earliest moment that the text can mean. Zones run from UTC-12 to UTC+14."""
        return self.seconds - (0 if self.has_zone else 14 * _HOUR)

    @property
    def latest(self) -> float:
        """The latest moment that the text can mean."""
        hours = (0 if self.has_zone else 12) + (0 if self.has_time_of_day else 24)
        return self.seconds + hours * _HOUR


def parse_timestamp(
    text: str, date_format: str | None = None, zone: tzinfo | None = None
) -> Timestamp:
    """Read ISO 8601, RFC 822, an epoch number, or a date with its month's name in any language.

    `date_format` is a `strptime` format to try first, and `zone` is for text that names none.
    Raises ValueError, with the cause, if the text is no date, is incomplete, or can be read in two
    ways, as 01/02/2024 can.
    """
    stamp = _from_text(text.strip(), date_format)
    if zone is None or stamp.has_zone:
        return stamp
    local = datetime.fromtimestamp(min(stamp.seconds, LATEST_TIME), UTC).replace(tzinfo=zone)
    # When the clocks go back, an hour occurs twice. Take the later, so that no embargo ends early.
    seconds = max(local.timestamp(), local.replace(fold=1).timestamp())
    return Timestamp(seconds, True, stamp.has_time_of_day)


def _from_text(text: str, date_format: str | None) -> Timestamp:
    if len(text) > _MAX_LENGTH:
        raise ValueError("it is too long for a date")
    if date_format:
        with suppress(ValueError):
            moment = datetime.strptime(text, date_format)
            return _timestamp(moment, bool(_HOUR_DIRECTIVE.search(date_format)))
    if _NUMBER.fullmatch(text):
        if not (compact := _COMPACT_DATE.fullmatch(text)):
            return _from_epoch(float(text))
        text = "T".join(filter(None, compact.groups()))
    try:
        return _timestamp(datetime.fromisoformat(text), len(text) > len("2024-02-01"))
    except ValueError:
        return _from_words(text)


def exact_iso_seconds(value: object) -> float:
    """A shortcut for the commonest form, ISO 8601 with a time and a zone. 0 for any other."""
    if type(value) is not str or value[10:11] != "T":
        return 0
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return 0
    return moment.timestamp() if moment.tzinfo else 0


def parse_time(text: str, date_format: str | None = None) -> float:
    """The epoch seconds of `parse_timestamp`, for callers to whom uncertainty does not matter."""
    return parse_timestamp(text, date_format).seconds


def looks_like_date(text: str) -> bool:
    """Whether text is a date, even one that can be read two ways. A bare number is not."""
    if len(text) > 40 or sum(map(str.isdigit, text)) < 5 or _NUMBER.fullmatch(text):
        return False
    if not _YEAR.search(text):  # an id must not make us load the months of every language
        return False
    with suppress(ValueError):
        return parse_time(text) > 0
    return bool(_DATE_IN_NUMBERS.match(text))


def format_time(seconds: float) -> str:
    """Write epoch seconds as ISO 8601 in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _timestamp(moment: datetime, has_time_of_day: bool) -> Timestamp:
    has_zone = moment.tzinfo is not None
    seconds = (moment if has_zone else moment.replace(tzinfo=UTC)).timestamp()
    return Timestamp(seconds, has_zone, has_time_of_day)


def _from_epoch(number: float) -> Timestamp:
    for per_second in (1, 1e3, 1e6, 1e9):
        if EARLIEST_TIME < number / per_second < LATEST_TIME:
            return Timestamp(number / per_second)
    raise ValueError("it is out of range for an epoch time")


def _from_words(text: str) -> Timestamp:
    """Read it as English, else in every language that has its month's name. All must agree."""
    if _RFC_822.fullmatch(text):
        with suppress(ValueError):
            return _timestamp(parsedate_to_datetime(text), True)
    if _YEAR_BELOW_100.search(text):
        raise ValueError("its year is a placeholder")
    text = _JAVASCRIPT_ZONE.sub("", text)
    if english := _from_english(text):
        return english
    readings = [reading for reading in set(map(_from_english, translations(text))) if reading]
    if len(readings) > 1:
        raise ValueError("its month's name means different months in different languages")
    if not readings:
        raise ValueError("it is not ISO 8601, RFC 822, an epoch time or a date in words")
    return readings[0]


def _from_english(text: str) -> Timestamp | None:
    """Return None if dateutil cannot read the text, and raise ValueError if it has to guess.

    dateutil guesses in silence. So it reads the text again with other defaults and another order
    of day, month and year: only a date that needs no guess comes out the same.
    """
    other_order = {
        "dayfirst": not _YEAR_FIRST.search(text),
        "yearfirst": bool(_THREE_SHORT_NUMBERS.search(text)),
    }
    try:
        one = parse(text, default=datetime(2000, 1, 1), tzinfos=_zone_offset)
        other = parse(text, default=datetime(2004, 3, 15, 1), tzinfos=_zone_offset, **other_order)
    except ParserError, ArithmeticError:
        return None
    if one.date() != other.date():
        raise ValueError("it is incomplete, or could be day first or month first")
    return _timestamp(one, has_time_of_day=one.hour == other.hour)


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    """The seconds ahead of UTC, for dateutil. None if the text names no zone."""
    if offset is not None or not name:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError(f"the time zone {name} is unknown, or is the name of several")
    return int(_ZONE_HOURS[name] * _HOUR)
