"""Counting, tokens, limits and keys."""

import numpy as np
import pytest

from stream_lda.settings.text import TextSettings
from stream_lda.text import MAX_CHARACTERS, MAX_WORDS, Bags, get_tokenizer, word_keys


@pytest.fixture
def tokenizer():
    return get_tokenizer(TextSettings())


def rows(bags):
    singles = [bags.take([i]) for i in range(len(bags))]
    return [dict(zip(b.spell(b.keys), b.counts.tolist(), strict=True)) for b in singles]


def test_texts_and_tokens_mix_in_order(tokenizer):
    bags = tokenizer.bags(
        [["The", "whole milk", "The"], "The bank, the Bank", {"a": 0.5, "b": 0}, "", [], "loan"]
    )
    assert rows(bags) == [{"The": 2, "whole milk": 1}, {"bank": 2}, {"a": 0.5}, {}, {}, {"loan": 1}]
    assert bags.is_text.tolist() == [False, True, False, True, False, True]
    assert not bags.truncated.any()


def test_a_word_has_one_key_as_text_and_as_a_token(tokenizer):
    words = ["bank", "café", "internationalisation", "covid-19"]
    bags = tokenizer.bags([" ".join(words), words])
    assert bags.keys.tolist() == word_keys(words).tolist() * 2


def test_keys_never_change():
    assert word_keys(["trump", "covid-19", "x", "internationalisation", ""]).tolist() == [
        18111589855556757696,
        15792170995545561852,
        13917579218056105378,
        14980611641861838174,
        12409150748775695114,
    ]


def test_keys_of_similar_words_are_distinct_and_evenly_mixed():
    keys = word_keys(f"{stem}{i}" for stem in ("", "w" * 14, "é" * 20) for i in range(20_000))
    assert len(np.unique(keys)) == len(keys)
    assert np.abs(np.unpackbits(keys.view(np.uint8)).reshape(-1, 64).mean(0) - 0.5).max() < 0.01


def test_take_and_concatenate(tokenizer):
    bags = tokenizer.bags(["bank loan", ["milk"], "rate"])
    assert rows(bags.take([2, 0, 2])) == [{"rate": 1}, {"bank": 1, "loan": 1}, {"rate": 1}]
    assert rows(bags.take(~bags.is_text)) == rows(bags.take(slice(1, 2))) == [{"milk": 1}]
    assert rows(Bags.concatenate([bags, bags.take([]), tokenizer.bags([["tea"]])])) == [
        *rows(bags),
        {"tea": 1},
    ]
    assert len(Bags.concatenate([])) == len(tokenizer.bags([])) == 0
    with pytest.raises(KeyError):
        bags.spell(word_keys(["neverseenanywhere"]))


@pytest.mark.parametrize("text", ["", " \n", "the and of", "12 34.5 !!!"])
def test_a_text_without_words_is_an_empty_bag(tokenizer, text):
    assert rows(tokenizer.bags([text, "bank", text])) == [{}, {"bank": 1}, {}]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_limits_cut_and_flag_a_text(language):
    tokenizer = get_tokenizer(TextSettings(language=language))
    full = "bank".ljust(MAX_CHARACTERS)
    bags = tokenizer.bags(["loan", full, full + "loan " * 200_000, "oil " * (MAX_WORDS + 1), "oil"])
    assert rows(bags) == [{"loan": 1}, {"bank": 1}, {"bank": 1}, {"oil": MAX_WORDS}, {"oil": 1}]
    assert bags.truncated.tolist() == [False, False, True, True, False]


def test_limits_cut_and_flag_tokens(tokenizer):
    many = {str(i): 1 for i in range(MAX_WORDS + 1)}
    bags = tokenizer.bags(
        [["a"] * MAX_WORDS, ["a"] * MAX_WORDS + ["b"], {"a": 1e300}, ["a", "b" * 1001], many]
    )
    assert rows(bags)[:4] == [{"a": MAX_WORDS}] * 3 + [{"a": 1}]
    assert len(rows(bags)[4]) == MAX_WORDS
    assert bags.truncated.tolist() == [False, True, True, True, True]


@pytest.mark.timeout(30)
@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("unit", ["!", "😀", "(", ".", "\u0301\u0323", "-_", "\ud800"])
def test_an_endless_run_neither_hangs_nor_hides_the_words_around_it(language, unit):
    tokenizer = get_tokenizer(TextSettings(language=language))
    assert tokenizer.words("bank " + unit * 100_000 + " loan") == ["bank", "loan"]


def test_a_lone_surrogate_in_a_token_can_be_stored(tokenizer):
    assert rows(tokenizer.bags([["a\ud800", "a\udc00"]])) == [{"a?": 2}]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ("one text", "list of documents"),
        ([None], "not NoneType"),
        ([b"bytes"], "not bytes"),
        ([[1, 2]], "token must be a string"),
        ([{"a": -1}], "not negative"),
        ([{"a": float("nan")}], "finite"),
    ],
)
def test_bad_documents_are_refused_with_the_cause(tokenizer, documents, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tokenizer.bags(documents)
