"""Recurring passages are left out, and recurring words are not."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda import TopicModel
from stream_lda.model.phrases.boilerplate import Boilerplate
from stream_lda.settings.text import TextSettings
from stream_lda.text import get_tokenizer
from tests.model.planted import articles
from tests.text.test_cache import counted

FOOTER = "Sign up for the Daily Planet newsletter. Readers in the US May Write To Us."


def without_boilerplate(text, learned, language="en"):
    tokenizer, boilerplate = get_tokenizer(TextSettings(language=language)), Boilerplate()
    boilerplate.learn(tokenizer.bags(learned))
    return dict(counted(boilerplate.remove(tokenizer.bags(["", text, ["token"]])))[1])


def words(text, language="en"):
    return Counter(get_tokenizer(TextSettings(language=language)).words(text))


def feed(form, every=3):
    texts = enumerate(articles(120, range(3), length=20))
    return [(form if i % every == 0 else "{}").format(f"Report {i}\n{text}.") for i, text in texts]


@pytest.mark.parametrize("form", [f"{{}} {FOOTER}", f"{{}}\r\n\r\n{FOOTER}\n", "{}\nADVERTISEMENT"])
def test_a_recurring_passage_goes_and_its_words_stay_elsewhere(form):
    text = "Why IT Will Pay\nA daily advertisement is a sign of the planet's health."
    assert without_boilerplate(form.format(text), feed(form)) == words(text)


@pytest.mark.parametrize("form", ["{}\n詳細は公式サイトで確認。", "{}\n関連記事\n"])
def test_so_it_does_in_japanese(form):
    text = "東京の話題\n公式の記事を読んだ。"
    learned = [form.format(f"話題{i}\n{i}人が映画を見た。") for i in range(70)]
    assert without_boilerplate(form.format(text), learned, "ja") == words(text, "ja")


@pytest.mark.parametrize(
    ("text", "learned"),
    [
        ("News\nVirus cases rose again.", [f"News\nVirus cases rose by {i}." for i in range(200)]),
        (f"News\n{FOOTER}", [f"News {i}\n{FOOTER}" for i in range(40)] + feed("{}")),
        ("Letters to the editor\nTaxes rose.", feed("Letters to the editor\n{}")),
        ("News\nPresident Donald J. Trump left.", feed("{} President Donald J. Trump won.")),
        (f"\n{FOOTER}", feed(f"{{}} {FOOTER}")),
    ],
    ids=["common words", "a quotation of the hour", "a title", "a name", "nothing else"],
)
def test_what_is_no_boilerplate_stays(text, learned):
    assert without_boilerplate(text, learned) == words(text)


def test_a_footer_makes_no_topic_term_or_keyword_also_after_a_restart():
    model = TopicModel(3).partial_fit(feed(f"{{}}\n{FOOTER}")).copy()
    text = f"Report\n{articles(1, [0], 1, length=20)[0]}."
    plain, footed = (model.score(model.tokenizer.bags([t])) for t in (text, f"{text}\n{FOOTER}"))
    assert "newsletter" not in model.vocabulary
    assert footed.keywords == plain.keywords
    np.testing.assert_array_equal(footed.vectors, plain.vectors)
    np.testing.assert_array_equal(footed.terms, plain.terms)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 9) | st.integers(0, 2**16 - 1), max_size=9), st.binary(max_size=1))
def test_damaged_passages_touch_no_other_article(numbers, tail):
    tokenizer, boilerplate = get_tokenizer(TextSettings()), Boilerplate()
    boilerplate.learn(tokenizer.bags(feed("{}\nADVERTISEMENT")))
    bags = tokenizer.bags(["Taxes rose again and again\nADVERTISEMENT", "Rain fell"])
    damaged = bags.passages[0][:4] + np.array(numbers, "<u2").tobytes() + tail
    bags = replace(bags, passages=np.array([damaged, b""], object))
    assert counted(boilerplate.remove(bags))[1] == [("rain", 1), ("fell", 1)]
