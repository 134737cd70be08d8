import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_lda.model import TopicModel
from stream_lda.model.terms import MAX_TERMS
from stream_lda.store.layout import pack_terms, unpack_terms
from stream_lda.text.hashing import word_keys


@pytest.fixture(scope="module")
def model():
    """Half of its articles have the word "often", and a tenth have "seldom"."""
    extras = [["often"] * (i % 2) + ["seldom"] * (i % 10 == 0) for i in range(200)]
    return TopicModel(4).partial_fit([[f"a{i}", f"b{i % 7}", *extras[i]] for i in range(200)])


def weights_of(model, document, words):
    (packed,) = pack_terms(*model.score(model.tokenizer.bags([document])).terms)
    stored = dict(zip(*unpack_terms(packed.encode()), strict=True))
    return [stored.get(key, 0) for key in word_keys(words).astype(np.uint32)]


def test_a_rarer_word_weighs_more_and_an_unknown_one_most(model):
    words = ["often", "seldom", "unheard"]
    often, seldom, unheard = weights_of(model, words, words)
    assert 0 < often < seldom < unheard


def test_the_first_words_of_a_text_weigh_more_but_the_order_of_tokens_says_nothing(model):
    words = ["volcano", "glacier"]
    first, second = weights_of(model, " ".join(words), words)
    assert first > second
    assert weights_of(model, words, words) == pytest.approx([0.5**0.5] * 2, abs=1e-4)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([1e-6, 0.5, 1, 2, 7, 1e6]), min_size=1, max_size=150))
def test_the_terms_are_the_heaviest_words_as_a_vector_of_length_one(model, counts):
    words = [f"new{i}" for i in range(len(counts))]
    weights = np.array(weights_of(model, dict(zip(words, counts, strict=True)), words))
    assert np.count_nonzero(weights) == min(len(counts), MAX_TERMS)
    assert np.linalg.norm(weights) == pytest.approx(1, abs=1e-3)
    assert np.array(counts)[weights == 0].max(initial=0) <= np.array(counts)[weights > 0].min()


def test_an_article_without_words_has_no_terms(model):
    assert pack_terms(*model.score(model.tokenizer.bags(["", "the"])).terms) == ["", ""]
