"""Keywords, on synthetic articles and on real news."""

import gzip
import json
import random
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda import TopicModel
from stream_lda.model.phrases.keywords import decode_keywords
from stream_lda.model.phrases.phrase_model import PhraseModel
from stream_lda.model.storage.state import StateReader
from stream_lda.settings.text import TextSettings
from stream_lda.text import get_tokenizer
from tests.model.planted import articles
from tests.text.test_cache import TEXTS

STORY = (
    "Tankers Wait Outside Strait Of Hormuz\nThe White House said tankers in the Strait of Hormuz "
    "were safe. O'Brien and Jane Okafor said a tanker had left. Okafor blamed the weather."
)


def keywords_of(model, bags):
    return decode_keywords(model.keywords(bags))


def keywords(document, learned=(), **options):
    tokenizer = get_tokenizer(TextSettings(**options))
    model = PhraseModel(tokenizer)
    model.learn(tokenizer.bags(learned))
    return [phrase for phrase, _ in keywords_of(model, tokenizer.bags([document]))[0]]


def news(sentence, n=10):
    """Articles of which `n` have the sentence."""
    return [f"\n{text}. {sentence * (i < n)}" for i, text in enumerate(articles(200, range(4)))]


def test_a_first_name_that_is_a_stop_word_is_shown_before_a_surname_only():
    found = keywords("\nThe boxer sued Don King. Don't expect a deal. Don ’ t hope. DON'T PANIC.")
    assert [phrase for phrase in found if "don" in phrase.lower()] == ["Don King"]


def test_names_are_found_as_written_before_anything_is_learned():
    found = keywords(STORY)
    assert {"Strait of Hormuz", "White House", "Jane Okafor", "tankers"} <= set(found)
    assert not {"Hormuz", "Okafor", "tanker", "Tankers", "Strait Of Hormuz"} & set(found)


@pytest.mark.parametrize(
    "name",
    [
        "George W. Bush",
        "St. Louis",
        "Beto O'Rourke",
        "AT&T",
        "Ocasio-Cortez",
        "U.S.",
        "WHO",
        "iPhone",
    ],
)
def test_a_name_keeps_its_spelling(name):
    assert keywords(f"\nThey were with {name} for it.") == [name]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("White House", "White\xa0House"),
        lambda text: text.replace("White House", "White\r\nHouse"),
        lambda text: text.replace("Hormuz", "Hor\xadmuz"),
        lambda text: text.replace("'", "’"),
        lambda text: text.replace("Jane", "Ｊａｎｅ"),
        lambda text: f"{text} https://example.org/Some-Page jo@example.org",
    ],
)
def test_text_as_people_save_it_has_the_keywords_of_clean_text(change):
    assert keywords(change(STORY)) == keywords(STORY)


def test_an_address_is_no_keyword():
    assert keywords("\nIt is at https://example.org/Some-Page or jo@example.org") == []


def test_words_that_recur_together_become_a_phrase():
    text = "\nThey are for a carbon tax."
    assert "carbon tax" not in keywords(text)
    assert keywords(text, news("It is a carbon tax.")) == ["carbon tax"]


def test_a_title_is_not_part_of_the_name_after_it():
    learned = news("They met Governor Jane Okafor.") + news("The governor left.", 60)
    assert "Jane Okafor" in keywords("\nThey met Governor Jane Okafor.", learned)


@pytest.mark.parametrize(
    "headline", ["Jane Okafor Quits Over Pensions", "JANE OKAFOR QUITS OVER PENSIONS"]
)
def test_a_headline_takes_its_names_and_spelling_from_ordinary_sentences(headline):
    learned = news("They say Jane Okafor often quits, for the pensions.")
    assert keywords(headline, learned) == ["Jane Okafor", "quits", "pensions"]


@pytest.mark.parametrize(
    ("options", "text", "name"),
    [
        ({"language": "de"}, "Am Montag sprach Jürgen Özdemir über Häuser.", "Jürgen Özdemir"),
        ({"language": "de", "lemmas": "lookup"}, "Dort brennen die Häuser.", "Häuser"),
        ({"language": "ru"}, "Вчера приехал Пётр Семёнов.", "Пётр Семёнов"),
        ({"language": "tr"}, "Dün bakan Işık Ilgaz'ın evine gitti.", "Işık Ilgaz"),
        ({"language": "ja"}, "昨日はトロント映画祭に行った。", "トロント映画祭"),
    ],
)
def test_other_languages(options, text, name):
    assert name in keywords(text, **options)


def test_chinese_words_are_learned_from_their_characters():
    others = ["".join(chr(0x5000 + 7 * i + j) for j in range(7)) for i in range(100)]
    learned = [f"{text}，{'北京' * (i < 10)}" for i, text in enumerate(others)]
    assert keywords("飞北京", learned, language="zh") == ["北京"]


def test_the_documented_example_holds():
    page = (Path(__file__).parents[2] / "docs/keywords.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0], {})


def test_tokens_are_taken_as_they_are():
    assert keywords({"Whole milk": 1, 'the "x"': 3}) == ['the "x"', "Whole milk"]


def test_stop_words_and_stop_phrases_are_no_keywords():
    found = " ".join(keywords(STORY, stop_words=("tankers", "white house")))
    assert "Hormuz" in found and "tankers" not in found.lower() and "House" not in found


def test_scores_have_keywords_unless_the_caller_wants_none():
    model = TopicModel(3).partial_fit(news(STORY))
    (found,) = model.score(model.tokenizer.bags([STORY])).keywords
    weights = [weight for _, weight in found]
    assert weights[0] == 1 and weights == sorted(weights, reverse=True) and weights[-1] > 0
    assert model.score(model.tokenizer.bags([STORY], keywords=False)).keywords == [[]]
    assert model.copy().score(model.tokenizer.bags([STORY])).keywords == [found]


@pytest.mark.parametrize("language", ["en", "ru", "ja"])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(documents=st.lists(TEXTS | st.lists(st.text(max_size=5)), max_size=4))
def test_any_articles_keywords_do_not_depend_on_its_batch(language, documents):
    tokenizer = get_tokenizer(TextSettings(language=language))
    model, bags = PhraseModel(tokenizer), tokenizer.bags(documents)
    for _ in range(4):
        model.learn(bags)
    together = keywords_of(model, bags)
    assert together == [keywords_of(model, tokenizer.bags([one]))[0] for one in documents]
    assert all(0 < len(phrase.encode()) <= 64 for row in together for phrase, _ in row)


@pytest.mark.parametrize("token", ['a "b"', "c:\\u0041", "\t\x1f" * 32, "line\u2028é"])
def test_a_token_is_a_keyword_whatever_its_characters(token):
    assert keywords([token]) == [token]


def test_a_phrase_outlasts_a_flood_of_junk_and_a_restart():
    tokenizer, rng = get_tokenizer(TextSettings()), random.Random(0)
    model = PhraseModel(tokenizer)
    model.learn(tokenizer.bags(news("It is a carbon tax.")))
    letters = bytes(b"bcdfghjklmnpqrst"[i % 16] for i in range(256))
    junk = [rng.randbytes(1000).translate(letters).decode() for _ in range(2000)]
    model.learn(tokenizer.bags([" ".join(t[i : i + 5] for i in range(0, 1000, 6)) for t in junk]))
    state = model.get_state()
    assert len(state["tally"]) > 0.95 * 2**18
    assert sum(np.asarray(value).nbytes for value in state.values()) < 6e6
    restored = PhraseModel(tokenizer)
    restored.set_state(StateReader(state))
    assert keywords_of(restored, tokenizer.bags(["\nOn a carbon tax."])) == [[("carbon tax", 1.0)]]


def test_real_news_is_known_by_its_names(corpora):
    with gzip.open(corpora / "allsides/2014.jsonl.gz") as lines:
        texts = [f"{a['title']}\n{a['body']}" for a in map(json.loads, islice(lines, 1000))]
    tokenizer = get_tokenizer(TextSettings())
    model, bags = PhraseModel(tokenizer), tokenizer.bags(texts)
    model.learn(bags)
    found = [{phrase for phrase, _ in row} for row in keywords_of(model, bags)]
    for name in ("Chris Christie", "Supreme Court", "minimum wage"):
        about = [row for row, text in zip(found, texts, strict=True) if text[:1000].count(name) > 1]
        assert len(about) > 3 and np.mean([name in row for row in about]) > 0.7
