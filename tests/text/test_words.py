"""What counts as a word."""

import pickle

import pytest

from stream_lda.settings.text import TextSettings
from stream_lda.text import get_tokenizer


def words(text, **settings):
    tokenizer = get_tokenizer(TextSettings(**settings))
    found = tokenizer.words(text)
    assert found == tokenizer.uncached_words(text)
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Senate voted, and the senate adjourned.", "senate voted senate adjourned"),
        ("Trump's health-care plan", "trump health care plan"),
        ("COVID-19 (covid-19) G7's H1N1 F-16.", "covid-19 covid-19 g7 h1n1 f-16"),
        ("U.S. U.S U.S.-led AT&T O'Brien", "u.s. u.s. u.s. led at&t o'brien"),
        ("1987 3.5% $12,000 10km 21st 5pm mid-1990s 10-year", "mid year"),
        ("won't ain't don't cannot they're AI", "ai"),
        ("didn ’ t DON'T gonna won www . example . com", "won example"),
        ("x y é я — ... !? 😀 _", ""),
        ("read https://example.org/rate-cut www.example.org (jo@example.org) @bank", "read bank"),
        ("rates rose.Banks fell", "rates rose banks fell"),
        ("z" * 40 + " " + "z" * 41, "z" * 40),
        ("data " + "aGVsbG8+d29ybGQ/" * 4, "data"),
        (",".join(["apples", "pears"] * 6), "apples pears " * 6),
        ("rate\x00cut\x1bbank\ud800loan", "rate cut bank loan"),
    ],
)
def test_english(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("govern\xadment", "government"),
        ("eco\u200bnomy \ufeffbank", "economy bank"),
        ("cafe\u0301", "café"),
        ("cafe\xad\u0301", "café"),
        ("interest\xa0rates\u202frise\u3000fast", "interest rates rise fast"),
        ("\xa0".join(["rates", "rise"] * 50), " ".join(["rates", "rise"] * 50)),
        ("Trump’s “plan” won’t suit O’Brien", "Trump's \"plan\" won't suit O'Brien"),
        ("COVID\u201119", "COVID-19"),
        ("Ｇ７ ﬁnance", "G7 finance"),
        ("Windows™", "Windows"),
    ],
)
def test_typography_does_not_change_words(written, plain):
    assert words(written) == words(plain) != []


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Die Häuser an der Straße, z.B. beim G7-Gipfel", "häuser straße z.b. g7 gipfel"),
        ("es", "¿Viajó a EE. UU. el niño?", "viajó ee uu niño"),
        ("ru", "Канд. техн. наук изучает Москву", "канд техн наук изучает москву"),
        ("tr", "İstanbul", "istanbul"),
        ("hi", "भारत की राजधानी", "भारत राजधानी"),
        ("ja", "東京の銀行はhttps://example.org/aで金利を発表した。", "東京 銀行 金利 発表"),
        ("ja", "ｶﾞｽとＢＡＮＫ", "ガス bank"),
        ("zh", "北京的银行", "北 京 银 行"),
    ],
)
def test_other_languages(language, text, expected):
    assert words(text, language=language) == expected.split()


def test_extra_stop_words_match_in_any_case_and_spelling():
    stop_words = ("Reuters", "COVID-19", "cafe\u0301", "U.S.")
    assert words("REUTERS: covid-19 shuts U.S. café", stop_words=stop_words) == ["shuts"]


def test_equal_settings_share_a_tokenizer():
    tokenizer = get_tokenizer(TextSettings())
    assert get_tokenizer(TextSettings(language="en")) is tokenizer
    assert pickle.loads(pickle.dumps(tokenizer)) is tokenizer
    assert get_tokenizer(TextSettings(language="de")) is not tokenizer
