"""Dates as feeds write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE]\+?\d+)?")
_COMPACT_DATE = re.compile(r"(19|20)\d{6}(\d{6})?")
_RFC_822 = re.compile(r"(\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d(:\d\d)? ([+-]\d{4}|GMT|[ECMP][SD]T)")
# dateutil takes JavaScript's "GMT+0100 (Central European Time)" for an hour behind GMT.
_JAVASCRIPT_ZONE = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$")
_ZONE_HOURS = {
    "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
_LONGEST = 80


def parse_time(text: str, date_format: str | None = None) -> float:
    """Epoch seconds from ISO 8601, RFC 822, an epoch number, or a date spelled out in English.

    A time without a zone is UTC. Raises ValueError rather than guess, as at 01/02/2024.
    """
    text = text.strip()
    if len(text) > _LONGEST:
        raise ValueError("it is too long for a date")
    if date_format:
        with suppress(ValueError):
            return _seconds(datetime.strptime(text, date_format))
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_epoch(float(text))
    try:
        return _seconds(datetime.fromisoformat(text))
    except ValueError:
        return _seconds(parsedate_to_datetime(text) if _RFC_822.fullmatch(text) else _loose(text))


def format_time(seconds: float) -> str:
    """ISO 8601 in UTC, as `parse_time` reads it."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _from_epoch(number: float) -> float:
    for per_second in (1, 1e3, 1e6, 1e9):
        if -1e10 < number / per_second < 1e11:  # the years 1653 to 5138
            return number / per_second
    raise ValueError("it is out of range for an epoch time")


def _loose(text: str) -> datetime:
    """Read it twice with opposite guesses: only a date that needs none comes out the same."""
    from dateutil.parser import parse

    text = _JAVASCRIPT_ZONE.sub("", text)
    year_first = text[:4].isdigit()
    try:
        one: datetime = parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
        other = parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not year_first)
    except (ValueError, ArithmeticError):
        raise ValueError("it is not ISO 8601, RFC 822 or an epoch time") from None
    if one != other:
        raise ValueError("it is incomplete, or could be day first or month first")
    return one


def _zone(name: str | None, offset: int | None) -> int:
    if offset is None and name and name not in _ZONE_HOURS:
        raise ValueError(f"unknown time zone {name}")
    return _ZONE_HOURS.get(name or "", 0) * 3600 if offset is None else offset
