"""Stock scikit-learn's LDA, LSA and pLSA, learned from the same counts."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import NMF, LatentDirichletAllocation, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from stream_lda.model.counts import Array

LDA_ARTICLES = 20_000  # a smaller corpus is passed over again, up to scikit-learn's own ten times
PLSA_ITERATIONS = 50


class Baseline(NamedTuple):
    topic_word: Array
    transform: Callable[[Any], Array]
    alpha: float | None  # the prior on an article's mix; None if the topics are not probabilities


def lda(counts: Any, n_topics: int, seed: int) -> Baseline:
    n_articles = counts.shape[0]
    model = LatentDirichletAllocation(n_topics, total_samples=n_articles, random_state=seed)
    for _ in range(np.clip(LDA_ARTICLES // n_articles, 1, model.max_iter)):
        model.partial_fit(counts.astype(float))
    return Baseline(model.components_, model.transform, model.doc_topic_prior_)


def lsa(counts: Any, n_topics: int, seed: int) -> Baseline:
    tfidf = TfidfTransformer().fit(counts)
    model = TruncatedSVD(min(n_topics, *counts.shape), random_state=seed)
    model.fit(tfidf.transform(counts))
    return Baseline(model.components_, lambda new: model.transform(tfidf.transform(new)), None)


def plsa(counts: Any, n_topics: int, seed: int) -> Baseline:
    """NMF under the Kullback-Leibler loss has pLSA's objective."""
    model = NMF(
        n_topics,
        beta_loss="kullback-leibler",
        solver="mu",
        max_iter=PLSA_ITERATIONS,
        random_state=seed,
    )

    def quietly(method: Callable[[Any], Any], counts: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return method(counts)

    sizes = quietly(model.fit, counts).components_.sum(axis=1)
    # pLSA has no prior, but a mix needs one to predict from: it gets that of scikit-learn's LDA.
    return Baseline(
        model.components_, lambda new: quietly(model.transform, new) * sizes, 1 / n_topics
    )


BASELINES = {"scikit-learn LDA": lda, "LSA": lsa, "pLSA": plsa}
