import doctest
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from stream_lda import OnlineLDA
from stream_lda.model.counts import Counts
from stream_lda.model.lda import estimator
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.lda.table import Anchor
from tests.model import planted

COUNTS, TOPICS = planted.matrix(3000, 10)
UNSEEN, _ = planted.matrix(1000, 10, seed=1)


def topics(lda):
    return normalize(lda.components_, "l1")


def learned(counts=COUNTS, n_components=10, **parameters):
    return StreamingLDA(n_components, random_state=0, **parameters).partial_fit(counts)


@parametrize_with_checks([OnlineLDA(max_iter=2), OnlineLDA(max_iter=2, inference="variational")])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_the_docstrings_example():
    result = doctest.testmod(estimator)
    assert result.attempted
    assert not result.failed


def test_it_works_in_a_pipeline():
    pipeline = clone(make_pipeline(CountVectorizer(), OnlineLDA(3, random_state=0)))
    pipeline.fit(planted.articles(200, range(3)))
    found = [pipeline.transform(planted.articles(5, [s])).argmax(axis=1) for s in range(3)]
    assert sorted(np.unique(each).item() for each in found) == [0, 1, 2]
    assert len(pipeline.get_feature_names_out()) == 3


def test_variational_is_scikit_learns_own_update():
    shared = {"n_components": 10, "batch_size": 128, "random_state": 0}
    shared |= {"learning_decay": 0.7, "learning_offset": 10}
    ours = OnlineLDA(inference="variational", **shared).partial_fit(COUNTS[:300])
    theirs = LatentDirichletAllocation(**shared).partial_fit(COUNTS[:300])
    np.testing.assert_array_equal(ours.components_, theirs.components_)
    np.testing.assert_array_equal(ours.transform(UNSEEN[:9]), theirs.transform(UNSEEN[:9]))


@pytest.mark.parametrize("size", [1, 16, 3000])
def test_planted_topics_come_back_whatever_the_batches(size):
    lda = OnlineLDA(10, random_state=0)
    for start in range(0, 3000, size):
        lda.partial_fit(COUNTS[start : start + size])
    assert (normalize(TOPICS) @ normalize(lda.components_).T).max(axis=1).mean() > 0.95


def test_movement_is_in_proportion_to_the_articles():
    def moved(n):
        lda = learned()
        before = topics(lda)
        return np.abs(topics(lda.partial_fit(UNSEEN[:n])) - before).sum()

    assert moved(257) == pytest.approx(moved(256), rel=0.03)
    assert moved(1) < moved(256) / 10


def test_the_step_has_a_floor_and_a_ceiling():
    def rate(**horizons):
        return learned(**horizons).forgetting_rate_

    assert rate(memory=100) == pytest.approx(1e-2)
    assert rate(memory=np.inf) == pytest.approx((5 + 2816 / 64) ** -0.8 / 64, rel=0.03)
    assert rate(memory=100, min_memory=1e6) == pytest.approx(1e-6)


def test_results_do_not_depend_on_threads_company_or_storage():
    counts, _ = planted.matrix(600, 40, length=1500)
    one, three = (learned(counts, 100, n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(one.components_, three.components_)
    vectors = three.transform(counts)
    np.testing.assert_array_equal(vectors[5:6], one.transform(counts[5:6].toarray()))
    np.testing.assert_array_equal(vectors, pickle.loads(pickle.dumps(one)).transform(counts))


def test_perplexity_is_the_same_whole_or_in_tens():
    lda = learned()
    parts = sum(lda.score(UNSEEN[start : start + 10]) for start in range(0, 1000, 10))
    assert parts == pytest.approx(lda.score(UNSEEN))
    assert lda.perplexity(UNSEEN[:100]) == pytest.approx(lda.perplexity(UNSEEN), rel=0.15)


def test_perplexity_prefers_the_planted_number_of_topics():
    counts, unseen = (planted.matrix(n, 20, seed)[0] for n, seed in ((3000, 0), (500, 1)))
    assert learned(counts, 20).perplexity(unseen) < 0.6 * learned(counts, 5).perplexity(unseen)


@pytest.mark.parametrize("total_samples", [1e4, 1e8])
def test_a_wrong_total_samples_does_no_harm(total_samples):
    wrong = learned(total_samples=total_samples)
    assert wrong.perplexity(UNSEEN) == pytest.approx(learned().perplexity(UNSEEN))
    assert wrong.components_.sum() == pytest.approx(80 * total_samples, rel=0.5)


@pytest.mark.parametrize("inference", ["collapsed", "variational"])
def test_a_matrix_prior_draws_words_into_a_topic(inference):
    eta = np.full(TOPICS.shape, 0.01)
    eta[3, :5] = 1e5
    lda = learned(COUNTS[:600], topic_word_prior=eta, total_samples=600, inference=inference)
    assert set(np.argsort(-lda.components_[3])[:5]) == set(range(5))
    np.testing.assert_allclose(lda.topic_word_prior_, eta)
    np.testing.assert_allclose(lda.transform(UNSEEN[:20]).sum(axis=1), 1)
    assert 1 < lda.perplexity(UNSEEN[:50]) < TOPICS.shape[1]


def test_a_vector_prior_weighs_the_topics():
    alpha = np.array([5.0] + [0.1] * 9)
    lda = learned(doc_topic_prior=alpha)
    assert lda.transform(UNSEEN).mean(axis=0).argmax() == 0
    np.testing.assert_array_equal(lda.doc_topic_prior_, alpha)
    assert np.isfinite(lda.score(UNSEEN))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"doc_topic_prior": [1, 2]}, "shape"),
        ({"topic_word_prior": -np.ones(TOPICS.shape)}, "between"),
        ({"doc_topic_prior": np.ones(10), "inference": "variational"}, "collapsed"),
    ],
)
def test_unusable_priors_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        learned(**parameters)


def test_extremes_give_finite_vectors():
    lda = learned(COUNTS[:300], 500, doc_topic_prior=1e-30, topic_word_prior=1e-30)
    odd = np.zeros((3, COUNTS.shape[1]))
    odd[0, 0], odd[1, 1] = 100_000, 1e-20
    vectors = lda.partial_fit(odd).transform(sp.vstack([odd, UNSEEN[:5]]))
    np.testing.assert_allclose(vectors.sum(axis=1), 1)
    assert np.isfinite(lda.components_).all()


def test_many_lifetimes_of_forgetting_keep_the_totals_true():
    lda = learned(COUNTS[:600], memory=20, batch_size=10).partial_fit(COUNTS)
    table = lda._collapsed.table
    np.testing.assert_allclose(table.totals, table.counts(slice(None)).sum(axis=0), rtol=1e-3)
    assert lda.perplexity(UNSEEN) < TOPICS.shape[1]


def test_empty_articles_take_no_step_and_input_is_left_alone():
    counts = COUNTS.astype(np.float32)
    lda = learned(counts)
    before = lda.components_
    np.testing.assert_array_equal(lda.partial_fit(np.zeros((5, 300))).components_, before)
    assert (counts != COUNTS).nnz == 0


@pytest.mark.parametrize(
    "name", ["components_", "exp_dirichlet_component_", "doc_topic_prior_", "topic_word_prior_"]
)
def test_an_assignment_that_the_collapsed_update_would_ignore_is_refused(name):
    lda = learned(COUNTS[:100])
    with pytest.raises(AttributeError, match="variational"):
        setattr(lda, name, getattr(lda, name))
    with pytest.raises(ValueError, match="read-only"):
        lda.components_[0, 0] = 1


def test_assigned_variational_components_take_effect():
    lda = learned(COUNTS[:300], inference="variational")
    vectors, words = lda.transform(UNSEEN[:20]), lda.word_probabilities()
    lda.components_ = lda.components_[::-1].copy()
    np.testing.assert_allclose(lda.transform(UNSEEN[:20]), vectors[:, ::-1], atol=1e-6)
    np.testing.assert_allclose(lda.word_probabilities(), words[:, ::-1], rtol=1e-5)


def broken(**arrays):
    matrix = COUNTS[:3].copy()
    for name, change in arrays.items():
        setattr(matrix, name, change(getattr(matrix, name)))
    return matrix


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lda: lda.partial_fit(broken(indices=lambda i: i + 300)), "column indices"),
        (lambda lda: lda.transform(broken(indptr=lambda i: i[[0, 2, 1, 3]])), "row pointers"),
        (lambda lda: lda.partial_fit(broken(data=lambda d: d * np.nan)), "between 0"),
        (lambda lda: lda.transform(broken(data=lambda d: -d)), "between 0"),
        (lambda lda: lda.word_probabilities([300]), "between 0 and 299"),
        (lambda lda: lda.word_counts([0.5]), "whole numbers"),
        (lambda lda: lda.free_words([-1]), "between 0 and 299"),
        (lambda lda: lda.free_words([1, 1]), "distinct"),
        (lambda lda: lda.scale_words([1, 2], [0.5]), "shape"),
        (lambda lda: lda.scale_words([1], [2]), "between 0 and 1"),
        (lambda lda: lda.replace_topic(10, [1], [1], 0.1), "topic must lie"),
        (lambda lda: lda.replace_topic(0, [1], [np.nan], 0.1), "counts must lie"),
        (lambda lda: lda.set_anchors([Anchor(0, [300], 0.1)]), "between 0 and 299"),
        (lambda lda: lda.set_anchors([Anchor(0, [3], 1)]), "share must lie"),
        (lambda lda: lda.grow_vocabulary(301), "n_words must lie"),
        (lambda lda: lda.predict_words(Counts.of(COUNTS[:3]), np.ones((2, 10))), "shape"),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(call, message):
    lda = learned(COUNTS[:100])
    before = lda.word_probabilities()
    with pytest.raises(ValueError, match=message):
        call(lda)
    np.testing.assert_array_equal(lda.word_probabilities(), before)


def test_columns_are_read_only_once_they_are_in_use():
    lda = StreamingLDA(10, random_state=0).initialize(400)
    wide = sp.hstack([COUNTS[:200], sp.csr_array((200, 100))], format="csr")
    with pytest.raises(ValueError, match="column indices"):
        lda.partial_fit(wide)
    lda.grow_vocabulary(300)
    narrow = learned(COUNTS[:200]).word_probabilities()
    np.testing.assert_array_equal(lda.partial_fit(wide).word_probabilities(), narrow)
    lda.grow_vocabulary(400)  # with no update in between, which would refresh the kernels' view
    assert lda.word_probabilities([399]).max() < 1e-12


@pytest.mark.parametrize("inference", ["collapsed", "variational"])
def test_a_freed_word_keeps_nothing_but_the_prior(inference):
    lda = learned(COUNTS[:600], inference=inference, topic_word_prior=0.5)
    words = np.argsort(-lda.components_.sum(axis=0))[:3]
    lda.free_words(words)
    np.testing.assert_allclose(lda.components_[:, words], 0.5, rtol=1e-3)
    np.testing.assert_allclose(lda.word_probabilities(words), topics(lda)[:, words].T, rtol=1e-3)


def test_a_replaced_topic_has_its_new_words_and_the_others_are_unchanged():
    lda = learned()
    before = lda.word_counts(range(300))
    lda.replace_topic(3, [7, 8], [2.0, 1.0], article_share=0.1)
    assert lda.top_words(2)[3].tolist() == [7, 8]
    others = np.arange(10) != 3
    np.testing.assert_array_equal(lda.word_counts(range(300))[:, others], before[:, others])
    with pytest.raises(ValueError, match="collapsed"):
        learned(COUNTS[:9], inference="variational").replace_topic(3, [7], [1.0], 0.1)


def test_a_topic_that_is_unused_for_many_horizons_still_takes_its_subject():
    def about(subjects, n):
        own_words = np.arange(100) // 20 == random.choice(subjects, n)[:, None]
        return random.poisson(0.5 * own_words)

    random = np.random.default_rng(0)
    lda = learned(about(range(5), 500), 5, memory=500)
    home = lda.transform(about([4], 50)).mean(axis=0).argmax()
    lda.partial_fit(about(range(4), 30_000))
    returning = about([4], 50) + about([0], 50)
    assert lda.transform(returning)[:, home].mean() == pytest.approx(0.5, abs=0.1)
