"""The cache and its shortcuts give the words that spaCy gives, whatever state they are in."""

import gzip
import json
import pickle
import pkgutil
import random
import re
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy.lang
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda.settings.text import TextSettings
from stream_lda.text import Bags, Tokenizer, get_tokenizer, word_keys
from stream_lda.text.simple import IRREGULAR_LANGUAGES

SEGMENTED = {"ja", "ko", "th", "vi", "zh"}
LANGUAGES = {module.name for module in pkgutil.iter_modules(spacy.lang.__path__) if module.ispkg}
FRAGMENTS = [
    *"  \n\t\xa0.,.'’-–—&@:/_()“”«»\"$%!?…\xad\u0301\ud800😀aAsSéßΣİя中の079²",
    *["bank", "Trump", "THE", "can", "not", "don", "n't", "gonna", "km", "pm", "com", "COVID"],
    *["Dr.", "U.S.", "http://", "EE. UU.", "z.B.", "Häuser", "канд. техн. наук", "и т.д.", "д-р"],
    *["北京", "東京都に行った", "x" * 19],
    *["US", "May", "WILL", "IT", " in ", "WON'T", "5G", "49ers", "9/11", "Amazon.com", "top", "1"],
    *["/", "x.com/", "://", "7", "ers", "4chan", "$4B", "it", "Who", "Don"],
    *["прем", "єр", "ё", "I", "ı", "l·l", "ˑ", "ʼ", "צה", "ל", "ج", "\u064e", "ـ", "C++", "Jahr"],
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=40).map("".join)


def counted(bags):
    pairs = list(zip(bags.spell(bags.keys), bags.counts.tolist(), strict=True))
    return [pairs[start:end] for start, end in zip(bags.indptr, bags.indptr[1:], strict=False)]


def expected(tokenizer, texts):
    return [list(Counter(tokenizer.uncached_words(text)).items()) for text in texts]


def novel_texts(n, seed):
    """Words that never repeat: simple ones, pairs, and some that only spaCy can read."""
    rng = random.Random(seed)
    endings = ["", ",", "-based", "-19"]

    def word():
        return "".join(rng.choices("bcdfgé", k=12)) + rng.choices(endings, [8, 8, 3, 1])[0]

    return [" ".join(["bank", *(word() for _ in range(30))]) for _ in range(n)]


@pytest.fixture
def small(monkeypatch):
    """A tokenizer whose cache is full after about 30 `novel_texts`."""
    monkeypatch.setattr("stream_lda.text.cache.CAPACITY", 2047)
    return Tokenizer(TextSettings())


@pytest.mark.parametrize("language", ["en", "de", "es", "ru", "el", "ja", "zh", "tr", "uk", "fr"])
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(texts=st.lists(TEXTS, max_size=4))
def test_any_text_has_the_same_words_with_and_without_the_cache(language, texts):
    tokenizer = get_tokenizer(TextSettings(language=language))
    assert counted(tokenizer.bags(texts)) == expected(tokenizer, texts)
    assert list(map(tokenizer.words, texts)) == list(map(tokenizer.uncached_words, texts))
    in_order = [word_keys(tokenizer.uncached_words(text)).tolist() for text in texts]
    assert [keys.tolist() for keys in tokenizer.keys_in_order(texts)] == in_order


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(texts=st.lists(TEXTS, max_size=4))
def test_the_users_lists_do_the_same_with_and_without_the_cache(texts):
    lists = {
        "stop_words": ("the bank", "a Trump", "5G", "IT"),
        "keep_words": ("s", "7", "C++", "not"),
    }
    tokenizer = get_tokenizer(TextSettings(**lists))
    assert counted(tokenizer.bags(texts)) == expected(tokenizer, texts)


@pytest.mark.parametrize("language", sorted(LANGUAGES - SEGMENTED - IRREGULAR_LANGUAGES))
def test_no_affix_or_special_case_contradicts_the_simple_substrings(language):
    rules = spacy.util.get_lang_class(language).Defaults
    patterns = "|".join([*(rules.prefixes or ()), *(rules.suffixes or ()), *(rules.infixes or ())])
    literals = {p for p in re.split(r"[|()\[\]]", patterns.replace("\\", "")) if len(p) < 12}
    affixes = sorted(filter(re.compile(r"\w").search, literals))
    cases = [text for text, parts in rules.tokenizer_exceptions.items() if len(parts) > 1]
    probes = [form.format(affix) for affix in affixes for form in ("{}ab", "Ab{}", "B7{}")]
    probes += [form.format(case) for case in cases for form in ("{}", "({}).")]
    probes += [a + b for a in ("xyz", "XYZ", "g7", "Жук") for b in ("Qwe", "7", "'s", "-cd", ".")]
    tokenizer = Tokenizer(TextSettings(language=language))
    text = " ".join(probes)
    assert tokenizer.words(text) == tokenizer.uncached_words(text) != []


@pytest.mark.parametrize(
    ("file", "language"),
    [("allsides/2020", "en"), ("20newsgroups", "en"), ("reuters21578", "en"), ("gnad_de", "de")],
)
def test_real_articles_have_the_same_words_with_and_without_the_cache(corpora, file, language):
    with gzip.open(corpora / f"{file}.jsonl.gz") as lines:
        texts = [json.loads(next(lines))["body"] for _ in range(150)]
    tokenizer = Tokenizer(TextSettings(language=language))
    cold, warm = tokenizer.bags(texts), tokenizer.bags(texts)
    assert counted(cold) == counted(warm) == expected(tokenizer, texts)


def test_encoded_data_has_no_names_with_or_without_the_cache():
    tokenizer, text = get_tokenizer(TextSettings()), "bank " + "QZ=ab]1WB?" * 6
    assert tokenizer.words(text) == tokenizer.uncached_words(text) == ["bank"]


def test_bags_outlive_the_cache_that_made_them(small):
    texts = novel_texts(200, seed=0)
    bags = Bags.concatenate([small.bags([text]) for text in texts])
    assert len(bags.lexicons) > 3
    assert counted(bags) == counted(pickle.loads(pickle.dumps(bags))) == expected(small, texts)


def test_threads_share_a_cache_that_keeps_filling_up(small):
    texts = novel_texts(300, seed=1)
    batches = [texts[start : start + 3] for start in range(len(texts))] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda batch: counted(small.bags(batch)), batches))
    truth = dict(zip(texts, expected(small, texts), strict=True))
    assert found == [[truth[text] for text in batch] for batch in batches]


def test_memory_levels_off_under_new_words(small):
    texts = novel_texts(600, seed=2)
    small.bags(texts[:1])
    strings = small._reader._tokenizer.vocab.strings
    known = len(strings)
    tracemalloc.start()
    try:
        for text in texts:
            small.bags([text])
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 400_000  # one cache takes 150 kB, and the words filled 20
    assert len(strings) == known
