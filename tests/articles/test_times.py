from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda.articles import format_time, parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-01T15:30:00Z",
        "2024-02-01T15:30:00.0000000Z",
        "2024-02-01 15:30",
        "2024-02-01T16:30:00+0100",
        "2024/02/01 15:30:00",
        "2024-02-01 15:30:00 UTC",
        "20240201153000",
        "Thu, 01 Feb 2024 10:30:00 EST",
        "Thu, 1 Feb 2024 16:30:00 CET",
        "Thu, Feb 01 2024 03:30:00 PM",
        "Thu Feb 01 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "1706801400",
        "1706801400000",
        "1.7068014e15",
    ],
)
def test_dates_as_feeds_write_them(text):
    assert parse_time(text) == datetime(2024, 2, 1, 15, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text", ["", "nan", "1e999", "15:30", "March 2024", "01/02/2024", "1 Feb 2024 15:30 XYZ"]
)
def test_nothing_is_guessed(text):
    with pytest.raises(ValueError):
        parse_time(text)


def test_a_format_settles_day_and_month():
    assert format_time(parse_time("01/02/2024", "%d/%m/%Y")) == "2024-02-01T00:00:00Z"


@given(st.integers(10**8, 4 * 10**9), st.integers(-12 * 60, 14 * 60))
def test_every_notation_agrees(seconds, offset):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=offset)))
    notations = moment.isoformat(), format_datetime(moment), str(seconds), f"{seconds}000"
    assert {parse_time(text) for text in (*notations, format_time(seconds))} == {seconds}
