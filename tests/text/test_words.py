"""What counts as a word."""

import pickle

import pytest

from stream_lda.settings.text import TextSettings
from stream_lda.text import get_tokenizer
from stream_lda.text.lists import CONTENT_WORDS
from stream_lda.text.readers import stop_lists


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
        ("ja", "東京で5G通信とAmazon.comの発表", "東京 5g 通信 amazon.com 発表"),
        ("it", "Il governo e il ministro dell'Italia in città", "governo ministro italia città"),
        ("it", "Quell'uomo parla ai giovani di AI", "uomo parla giovani ai"),
        ("es", "Estados Unidos llega a un acuerdo", "estados unidos llega acuerdo"),
        ("pt", "Eu acho que o povo apoia a UE", "acho povo apoia ue"),
        ("de", "Das Recht auf Zeit im 5G-Netz der 80er", "recht zeit 5g netz"),
        ("uk", "прем'єр Прем’єр ОБʼЄКТ", "прем'єр прем'єр об'єкт"),
        ("tr", "IŞIK ışık BAKANI Türkiye'nin ABD’de 2024'te", "ışık ışık bakanı türkiye abd"),
        (
            "fr",
            "aujourd'hui lorsqu'elle puisqu’il quelqu'un jusqu'à L'ÉTAT d'Israël",
            "état israël",
        ),
        ("ca", "el col·legi d'Andorra", "col·legi andorra"),
        ("ar", "الحكومة الحُكُومَة الحـــكومة فِي في", "الحكومة " * 3),
        ("ru", "учёные ученые УЧЁНЫЕ уче\u0301ные всё", "ученые " * 4),
        ("he", "צה״ל צה\"ל ארה״ב צ'כיה צ׳כיה שָׁלוֹם", "צה״ל צה״ל ארה״ב צ'כיה צ'כיה שלום"),
    ],
)
def test_other_languages(language, text, expected):
    assert words(text, language=language) == expected.split()


def test_extra_stop_words_match_in_any_case_and_spelling():
    stop_words = ("Reuters", "COVID-19", "cafe\u0301", "U.S.")
    assert words("REUTERS: covid-19 shuts U.S. café", stop_words=stop_words) == ["shuts"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "WHO warns US over IT failures as May meets Will",
            "who warns us it failures may meets will",
        ),
        ("Who told us it may fail? It will.", "told fail"),
        ("The anti-US rally and the WHO's US-China talks", "anti us rally who us china talks"),
        (
            "Theresa\xa0May said that Will Smith left in May.",
            "theresa may said will smith left may",
        ),
        ("May's plan failed. May has resigned.", "may plan failed may resigned"),
        ("Rates rose. Will voters care? May the best win.", "rates rose voters care best win"),
        ("Fed May Cut Rates as US Banks Will Fail", "fed cut rates us banks fail"),
        ("Who Will Pay for It\nthe bill arrived", "pay bill arrived"),
        ("Brexit Talks Fail as May Meets Merkel", "brexit talks fail may meets merkel"),
        ("Sales Rise in May", "sales rise may"),
        ("Will Smith Wins Oscar", "will smith wins oscar"),
        ("Will Rates Rise in 2025?", "rates rise"),
        ("MAYOR WON'T QUIT", "mayor quit"),
        (
            "MAN WHO SOLD IT TELLS US WHY HE MAY QUIT\nHe spoke today",
            "man sold tells quit spoke today",
        ),
        ("US STOCKS FALL IN MAY", "us stocks fall may"),
        ("JAPAN OPENS TO US BEEF", "japan opens us beef"),
        ('He wrote: "THEY LIED TO US." Voters WILL care', "wrote lied voters care"),
        ("Don Lemon said “ Don ’ t go ”", "lemon said"),
        ("5G hits 3M, the 49ers and Amazon.com on 9/11", "5g hits 3m 49ers amazon.com 9/11"),
        ("23andMe's 3D-printed (4K) post-9/11 kit", "23andme 3d printed 4k post 9/11 kit"),
        ("$3M 5M 1.3M 10GB 5PM 21ST 5g 1990S 9/11/2001 19/11 1/2", ""),
        ("www.Amazon.com Amazon.com/deals Jo@Amazon.com https://Amazon.com", ""),
    ],
)
def test_names_are_kept_and_pronouns_and_verbs_are_not(text, expected):
    assert words(text) == expected.split()


def test_a_name_is_judged_within_its_own_text():
    tokenizer = get_tokenizer(TextSettings())
    bags = tokenizer.bags(["Fed May Cut", "talks with", "THEY HATE US", "we met", "US", "It Will"])
    assert bags.spell(bags.keys) == ["fed", "cut", "talks", "hate", "met", "us"]
    assert bags.indptr.tolist() == [0, 2, 3, 4, 5, 6, 6]


def test_names_have_no_lemmas():
    assert words("The US banks met May in 3D", lemmas="lookup") == [
        "us",
        "bank",
        "meet",
        "may",
        "3d",
    ]


def test_a_name_can_be_a_stop_word():
    stop_words = ("us", "5g", "Amazon.com", "top")
    assert words("The top US 5G bid by Amazon.com in May", stop_words=stop_words) == ["bid", "may"]


def test_any_word_can_be_kept():
    keep_words = ("No 10", "x", "C++", "example.org", "one", "24/7", "bank")
    text = "No 10 left X, not 100 or 1.10, for c++ at Example.org: ONE bank, 24/7."
    expected = "no 10 left x c++ example.org one bank 24/7"
    assert words(text, keep_words=keep_words) == expected.split()
    assert words("dpa", keep_words=("dpa",), stop_words=("dpa",)) == ["dpa"]


@pytest.mark.parametrize(
    ("language", "phrase", "text", "expected"),
    [
        ("en", "New York Times", "The NEW YORK\xa0TIMES on new York rents", "new york rents"),
        ("en", "New York Times", "He left New York. Times change", "left new york times change"),
        ("en", "read more", "Read more: pupils read, spread more", "pupils read spread"),
        (
            "en",
            "U.S. News",
            "U.S. News ranks U.S. news sites, U.S. banks",
            "ranks sites u.s. banks",
        ),
        ("en", "Editor's note", "Editor’s note: an editor left a note", "editor left note"),
        ("en", "sign-up", "Sign up, sign-up or sign", "sign"),
        ("en", "US Weekly", "US Weekly said the US won", "said us won"),
        ("ja", "共同通信", "共同通信が通信の共同研究を発表", "通信 共同 研究 発表"),
    ],
)
def test_a_stop_phrase_removes_only_the_phrase(language, phrase, text, expected):
    assert words(text, language=language, stop_words=(phrase,)) == expected.split()


def test_listed_content_words_are_stop_words_of_spacys():
    for language, listed in CONTENT_WORDS.items():
        assert set(listed.split()) - set(stop_lists()[language]) == set(), language


def test_equal_settings_share_a_tokenizer():
    tokenizer = get_tokenizer(TextSettings())
    assert get_tokenizer(TextSettings(language="en")) is tokenizer
    assert pickle.loads(pickle.dumps(tokenizer)) is tokenizer
    assert get_tokenizer(TextSettings(language="de")) is not tokenizer
