from itertools import batched

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import gensim_peer
from stream_lda.analysis.coherence import COHERENCE_MEASURES
from stream_lda.analysis.windows import WordSequences
from stream_lda.text import word_keys

GENSIM_NAMES = {"umass": "u_mass", "uci": "c_uci", "npmi": "c_npmi", "c_v": "c_v"}


def texts_of(articles, ordered=True):
    texts = WordSequences()
    for some in batched(articles, 7):
        texts.add(list(map(word_keys, some)), ordered)
    return texts


def test_every_measure_agrees_with_gensim():
    random = np.random.default_rng(0)
    lengths = [0, 1, 9, 10, 11, 109, 110, 111, *random.integers(2, 250, 30)]
    articles = [[f"w{n % 60}" for n in random.zipf(1.3, length)] for length in lengths]
    articles.append(["lonely"])
    topics = [[f"w{n}" for n in random.choice(40, 6, replace=False)] for _ in range(8)]
    topics[0][3] = "lonely"
    theirs = gensim_peer.call(gensim_peer.coherence, articles, topics, [*GENSIM_NAMES.values()])
    for name, measure in COHERENCE_MEASURES.items():
        _, figures = theirs[GENSIM_NAMES[name]]
        ours = measure(texts_of(articles), topics)
        np.testing.assert_allclose(ours, figures, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("measure", COHERENCE_MEASURES)
def test_a_word_that_never_occurs_lowers_the_score(measure):
    texts = texts_of([["tea", "milk", "sugar"], ["tea", "milk"], ["oil"], ["gas"]] * 5)
    topics = [["tea", "milk", "sugar"], ["tea", "milk", "absent"], ["absent", "tea", "milk"]]
    whole, last, first = COHERENCE_MEASURES[measure](texts, topics)
    assert -np.inf < last < whole
    assert -np.inf < first < whole


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=14), max_size=5))
def test_every_measure_is_finite_on_any_texts(articles):
    topics = [["a", "b", "c"], ["d", "x", "a"], ["x", "y", "z"]]
    scores = {
        name: measure(texts_of(articles), topics) for name, measure in COHERENCE_MEASURES.items()
    }
    assert np.isfinite(list(scores.values())).all()
    assert (np.abs([scores["npmi"], scores["c_v"]]) <= 1 + 1e-6).all()


def test_a_basket_is_one_window_however_large():
    basket = ["bread", *(f"item{n}" for n in range(30)), "butter"]
    topic = [["bread", "butter"]]
    assert texts_of([basket, ["soap"]], ordered=False).cooccurrence(topic, 10)[0, 0, 1] == 0.5
    assert texts_of([basket, ["soap"]]).cooccurrence(topic, 10)[0, 0, 1] == 0
