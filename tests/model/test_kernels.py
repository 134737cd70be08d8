"""The compiled update against a plain numpy one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_lda import OnlineLDA
from stream_lda.compiled import index
from stream_lda.compiled.lanes import LANES
from stream_lda.model.constants import SWEEPS
from stream_lda.model.counts import Counts
from stream_lda.model.lda import kernels
from stream_lda.model.lda.inference import fixed_topics, infer, widened
from stream_lda.model.slots.subjects import mixture_em
from tests.model import planted


def reference_shares(word_topic, counts, alpha, sweeps, group=kernels.GROUP):
    """CVB0 for one article: each word's shares over the topics."""
    shares = np.zeros_like(word_topic)
    for _ in range(sweeps):
        for start in range(0, len(counts), group):
            part = slice(start, start + group)
            others = counts @ shares - np.minimum(counts[part], 1)[:, None] * shares[part]
            new = word_topic[part] * (np.maximum(others, 0) + alpha)
            shares[part] = new / new.sum(axis=1, keepdims=True)
    return shares


@given(st.integers(1, 40), st.integers(0, 30), st.integers(1, 6), st.integers(0, 1000))
def test_inference_matches_the_reference(n_topics, length, sweeps, seed):
    random = np.random.default_rng(seed)
    word_topic = random.dirichlet(np.full(50, 0.3), n_topics).T + 1e-9
    alpha = random.uniform(0.02, 1, n_topics)
    dense = np.zeros((2, 50))
    dense[0], dense[1, :length] = 1, random.choice([0.4, 1, 1, 2, 7], length)

    used, _ = infer(fixed_topics(word_topic), Counts.of(dense), alpha, sweeps)

    counts = dense[1, :length]
    expected = counts @ reference_shares(word_topic[:length], counts, alpha, sweeps)
    np.testing.assert_allclose(used[1, :n_topics], expected, atol=2e-3, rtol=1e-3)
    assert not used[:, n_topics:].any()


def test_a_step_adds_the_counts_of_plain_cvb0():
    counts, _ = planted.matrix(700, 6)
    state = OnlineLDA(6, random_state=0).partial_fit(counts[:600])._collapsed
    table, batch, size = state.table, counts[600:].toarray(), 0.25
    word_topic = kernels.probabilities(
        table.view(eta_share=1), np.arange(table.n_words, dtype="i4")
    )[:, :6]
    expected = np.zeros(word_topic.shape)
    for article in batch:
        words = np.flatnonzero(article)
        shares = reference_shares(word_topic[words], article[words], state.alpha, SWEEPS)
        expected[words] += article[words, None] * shares
    before, scale = table.counts(slice(None)), table.scale

    state.step(Counts.of(batch), size)

    added = (table.counts(slice(None)) - before * table.scale / scale) * len(batch) / size
    assert np.abs(added - expected).sum() < 0.02 * expected.sum()
    np.testing.assert_allclose(added.sum(axis=1), batch.sum(axis=0), atol=0.01)
    np.testing.assert_allclose(table.totals, table.counts(slice(None)).sum(axis=0), rtol=1e-4)


@given(st.integers(0, 9), st.integers(1, 40), st.integers(0, 1000))
def test_products_and_predictions_match_numpys(n_articles, n_topics, seed):
    random = np.random.default_rng(seed)
    dense = random.poisson(0.3, (n_articles, 13)).astype(float)
    word_topic, mixes = random.random((13, n_topics)), random.random((n_articles, n_topics))
    counts = Counts.of(dense)

    product = kernels.product(counts, widened(word_topic))
    predicted = kernels.predict(fixed_topics(word_topic), counts, widened(mixes))

    np.testing.assert_allclose(product[:, :n_topics], dense @ word_topic, rtol=1e-5)
    np.testing.assert_allclose(predicted, (mixes @ word_topic.T)[dense > 0], rtol=1e-5)


@pytest.mark.parametrize("n", [1, 7, 500])
def test_top_words_are_the_most_probable_in_order(n):
    table = OnlineLDA(19).partial_fit(planted.matrix(200, 5)[0])._collapsed.table
    probabilities = table.probabilities(np.arange(table.n_words)).T
    found = np.take_along_axis(probabilities, table.top_words(n), axis=1)
    np.testing.assert_array_equal(found, -np.sort(-probabilities)[:, :n])


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 12)), max_size=60))
def test_the_index_behaves_like_a_dict(puts):
    keys, expected = index.KeyIndex.of_size(8), {}
    for slot, key in puts:
        key *= 32  # all in one bucket
        index.put_all(keys, np.array([slot]), np.array([key], np.uint64))
        expected = {k: s for k, s in expected.items() if s != slot} | ({key: slot} if key else {})
    asked = np.arange(13, dtype=np.uint64) * 32
    assert index.find_all(keys, asked).tolist() == [expected.get(k, -1) for k in asked.tolist()]


def reference_mixture(counts, predicted, weights, smoothing, min_weight, rounds):
    """Leave-one-out EM for one candidate, on dense (articles, words) arrays."""
    claimed, weights, ratios = counts * weights[:, None], weights.copy(), np.ones_like(counts)
    for _ in range(rounds):
        for i, article in enumerate(counts):
            others = claimed.sum(axis=0) - claimed[i]
            ratio = (others + smoothing * predicted[i]) / (others.sum() + smoothing) / predicted[i]
            weight = max(weights[i], 2 * min_weight)
            for _ in range(3):
                claimed[i] = article * weight * ratio / (1 - weight + weight * ratio)
                weight = claimed[i].sum() / (article.sum() + 1)
            member = np.clip(weight / min_weight - 1, 0, 1)
            claimed[i] *= member
            weights[i] = weight * member
            ratios[i] = 1 - weights[i] + weights[i] * ratio
    return claimed.sum(axis=0), ratios[counts > 0], weights


@given(st.integers(1, 12), st.integers(1, 3), st.integers(0, 1000))
def test_the_candidates_of_new_subjects_match_the_reference(n, rounds, seed):
    random = np.random.default_rng(seed)
    dense = random.poisson(0.8, (n, 20)).astype(float)
    predicted = random.uniform(0.01, 0.08, dense.shape)
    first = (random.random((n, LANES)) < 0.5) * 0.42
    weights, by_entry = first.astype(np.float32), predicted[dense > 0].astype(np.float32)

    found = *mixture_em(Counts.of(dense), by_entry, 20, weights, 30.0, 0.14, rounds), weights

    for lane in (0, LANES - 1):
        expected = reference_mixture(dense, predicted, first[:, lane], 30.0, 0.14, rounds)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours[:, lane], theirs, atol=2e-3, rtol=2e-3)
