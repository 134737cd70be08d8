"""`OnlineLDA`: scikit-learn's estimator interface, over the collapsed or the variational update."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from joblib import effective_n_jobs
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.decomposition._online_lda_fast import _dirichlet_expectation_2d
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.collapsed import MAX_STEP, CollapsedLDA
from stream_lda.model.lda.heldout import HeldoutSplit
from stream_lda.model.lda.inference import normalised
from stream_lda.model.lda.table import TopicTable
from stream_lda.model.lda.validation import checked_prior

_PRIOR = [None, Interval(Real, 0, None, closed="neither"), StrOptions({"auto"}), "array-like"]
_ARTICLES_PER_ITERATION = 64  # the unit of t in the collapsed step size


class _FittedAttribute:
    """An attribute that scikit-learn's update assigns, and that is otherwise computed on demand.

    The collapsed update would ignore an assignment, so it refuses one.
    """

    def __init__(self, compute: Callable[[OnlineLDA], Any]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, lda: OnlineLDA | None, owner: type | None = None) -> Any:
        if lda is None:
            return self
        if self._name in lda.__dict__:
            return lda.__dict__[self._name]
        lda._require_fitted()  # NotFittedError is an AttributeError
        return self._compute(lda)

    def __set__(self, lda: OnlineLDA, value: Any) -> None:
        if lda.inference != "variational":
            raise AttributeError(f'{self._name} can be assigned only with inference="variational"')
        lda.__dict__[self._name] = value
        if self._name == "components_":
            for derived in ("exp_dirichlet_component_", "_variational_table"):
                lda.__dict__.pop(derived, None)


class OnlineLDA(LatentDirichletAllocation):  # type: ignore[misc]
    """Latent Dirichlet allocation that learns good topics in one pass over a stream.

    The parameters and attributes are those of scikit-learn's `LatentDirichletAllocation`, with the
    changes below. `score` and `perplexity` use document completion, not the variational bound.

    Parameters
    ----------
    inference : {"collapsed", "variational"}, default="collapsed"
        "collapsed" starts from clusters of the first articles, and takes compiled steps of
        stochastic CVB0 (Foulds et al. 2013) whose size is in proportion to their articles. It
        makes a fixed number of sweeps over an article, and so ignores `max_doc_update_iter` and
        `mean_change_tol`. "variational" is scikit-learn's own update (Hoffman et al. 2010) and
        `transform`, unchanged.
    memory : float, default=6000
        The longest forgetting horizon of the collapsed update: what was learned this many articles
        ago has decayed by a factor of e or more. It is a floor under the step size rho. `np.inf`
        lets rho shrink for ever.
    min_memory : float, default=0
        The shortest forgetting horizon, and so a ceiling on rho. It overrides `memory`.
    doc_topic_prior : "auto", float or array of shape (n_components,), default="auto"
        Alpha. The collapsed "auto" learns a value for each topic. The variational "auto" is
        `1 / n_components`, and that update takes no array.
    topic_word_prior : "auto", float or array of shape (n_components, n_features), default="auto"
        Eta, against the counts of `total_samples` articles. The collapsed "auto" follows each
        word's frequency and the size of the topics, so that `total_samples` only scales
        `components_`. The variational "auto" is `1 / n_components`.
    learning_method : {"auto", "online", "batch"}, default="auto"
        How `fit` learns. "auto" is online when collapsed, and batch when variational.
    learning_decay, learning_offset, batch_size : default=0.8, 5.0 and 256
        Kappa, tau_0, and the articles in one step. The collapsed update counts its iterations t in
        units of 64 articles, whatever the size of a step.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Lambda. When collapsed, it is a read-only copy that is made on demand.
    n_samples_seen_ : int
        The number of articles that the steps have learned from.
    n_clustered_ : int
        The number of articles whose clusters the collapsed topics started from. While they are
        few, `partial_fit` starts afresh each time that they double.
    batch_doc_topic_ : ndarray of shape (n_samples, n_components)
        When collapsed, the topic vectors with which the last call of `partial_fit` learned its
        articles. An empty article has zeros.
    forgetting_rate_ : float
        One over the forgetting horizon of the last step, in articles.

    Examples
    --------
    >>> counts = [[4, 3, 0, 0], [0, 0, 5, 2]] * 10
    >>> lda = OnlineLDA(n_components=2, random_state=0).partial_fit(counts)
    >>> lda.transform([[2, 2, 0, 0]]).max().round(1)
    np.float64(1.0)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **LatentDirichletAllocation._parameter_constraints,
        "doc_topic_prior": _PRIOR,
        "topic_word_prior": _PRIOR,
        "learning_method": [StrOptions({"auto", "online", "batch"})],
        "inference": [StrOptions({"collapsed", "variational"})],
        "memory": [Interval(Real, 1, np.inf, closed="both")],
        "min_memory": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        inference: str = "collapsed",
        memory: float = 6000.0,
        min_memory: float = 0.0,
        doc_topic_prior: Any = "auto",
        topic_word_prior: Any = "auto",
        learning_method: str = "auto",
        learning_decay: float = 0.8,
        learning_offset: float = 5.0,
        max_iter: int = 10,
        batch_size: int = 256,
        evaluate_every: int = -1,
        total_samples: float = 1e6,
        perp_tol: float = 1e-1,
        mean_change_tol: float = 1e-3,
        max_doc_update_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_components,
            doc_topic_prior=doc_topic_prior,
            topic_word_prior=topic_word_prior,
            learning_method=learning_method,
            learning_decay=learning_decay,
            learning_offset=learning_offset,
            max_iter=max_iter,
            batch_size=batch_size,
            evaluate_every=evaluate_every,
            total_samples=total_samples,
            perp_tol=perp_tol,
            mean_change_tol=mean_change_tol,
            max_doc_update_iter=max_doc_update_iter,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.inference = inference
        self.memory = memory
        self.min_memory = min_memory

    # scikit-learn's interface

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a minibatch: counts of shape (n_samples, n_features)."""
        if self.inference == "variational":
            super().partial_fit(X)
            return self
        self._validate_params()
        counts, _ = self._counts(X, "partial_fit", reset=not self.__sklearn_is_fitted__())
        has_words = counts.sums() > 0
        counts = counts.take(has_words)
        self._collapsed.start(counts, self.random_state_)
        vectors = np.zeros((len(has_words), self.n_components), np.float32)
        vectors[has_words] = self._collapsed_pass(counts)
        self.batch_doc_topic_ = vectors
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, and make up to `max_iter` passes over the articles."""
        if self.inference == "variational":
            super().fit(X)
            return self
        self._validate_params()
        counts, _ = self._counts(X, "fit", reset=True)
        self._set_priors(total_samples=counts.n_articles)
        split, counts = HeldoutSplit(counts), counts.take(counts.sums() > 0)
        self._collapsed.start(counts, self.random_state_, final=True)
        previous = np.inf
        for iteration in range(1, self.max_iter + 1):
            self._collapsed_pass(counts, one_step=self.learning_method == "batch")
            progress, converged = f"iteration: {iteration} of max_iter: {self.max_iter}", False
            if self.evaluate_every > 0 and iteration % self.evaluate_every == 0:
                perplexity = split.per_word(self.completion_log_likelihood(split))
                progress += f", perplexity: {perplexity:.4f}"
                converged, previous = abs(previous - perplexity) < self.perp_tol, perplexity
            if self.verbose:
                print(progress)
            if converged:
                break
            self.n_iter_ += 1
        self.bound_ = split.per_word(self.completion_log_likelihood(split))
        return self

    def transform(self, X: Any, *, normalize: bool = True) -> Array:
        """Each article's topic vector, theta, which depends on no other article."""
        if self.inference == "variational":
            self._require_fitted()
            if not isinstance(X, Counts):
                return np.asarray(super().transform(X, normalize=normalize))
            vectors = np.empty((X.n_articles, self.n_components), np.float32)
            if X.n_articles:
                matrix = self._counts(X)[0].matrix(self.n_features_in_)
                vectors[:] = super().transform(matrix, normalize=normalize)
            return vectors
        counts, dtype = self._counts(X, "transform")
        vectors = self._collapsed.transform(counts, self._n_threads).astype(dtype, copy=False)
        return normalised(vectors) if normalize else vectors

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood of half of each article's words, given the other half."""
        return self.completion_log_likelihood(HeldoutSplit(self._counts(X, "score")[0]))

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """`score` as a perplexity per hidden word, which the number of articles does not skew."""
        split = HeldoutSplit(self._counts(X, "perplexity")[0])
        return split.per_word(self.completion_log_likelihood(split))

    @_FittedAttribute
    def components_(self) -> Array:
        def compute() -> Array:
            table, shape = self._table, (self.n_components, self.n_features_in_)
            result = np.zeros(shape, self._dtype)
            if table.prior is None and not table.totals.any():
                result[:] = 1 / self.n_components  # there is no frequency for "auto" to follow
            else:
                probabilities = table.probabilities(np.arange(table.n_words))
                counts = probabilities * (table.masses() * self._total_samples)
                result[:, : table.n_words] = counts.T
            result.flags.writeable = False
            return result

        return self._table.cached("components", compute)

    @_FittedAttribute
    def exp_dirichlet_component_(self) -> Array:
        def compute() -> Array:
            return np.asarray(np.exp(_dirichlet_expectation_2d(np.array(self.components_))))

        if self.inference == "variational":
            return np.asarray(self.__dict__.setdefault("exp_dirichlet_component_", compute()))
        return self._table.cached("exp_dirichlet", compute)

    @property
    def n_clustered_(self) -> int:
        return self._collapsed.n_clustered if self.inference == "collapsed" else 0

    @_FittedAttribute
    def doc_topic_prior_(self) -> Array:
        return self._collapsed.alpha.copy()

    @_FittedAttribute
    def topic_word_prior_(self) -> float | Array:
        return self._table.prior_counts() * self._total_samples

    def completion_log_likelihood(self, split: HeldoutSplit) -> float:
        """The log likelihood of the hidden words of some articles, given their other words."""
        for half in (split.given, split.hidden):
            self._counts(half)
        alpha = np.broadcast_to(self.doc_topic_prior_, self.n_components)
        return split.log_likelihood(self._table.view(), alpha)

    # The two updates

    def _init_latent_vars(self, n_features: int, dtype: Any = np.float64) -> None:
        """scikit-learn's hook for starting afresh, which serves both updates."""
        for name in ("_collapsed", "components_", "exp_dirichlet_component_"):
            self.__dict__.pop(name, None)
        for name in ("doc_topic_prior_", "topic_word_prior_"):
            self.__dict__.pop(name, None)
        self._n_words, self._dtype = n_features, dtype
        self.n_samples_seen_, self.forgetting_rate_ = 0, 0.0
        self._priors(n_features)  # refuse them before the estimator counts as fitted
        if self.inference == "variational":
            super()._init_latent_vars(n_features, dtype)
        else:
            self.random_state_ = check_random_state(self.random_state)
            self.n_batch_iter_, self.n_iter_ = 1, 0
            self._collapsed = CollapsedLDA(n_features, self.n_components)
        self._set_priors(self.total_samples)

    def _priors(self, n_features: int) -> tuple[Any, Any]:
        n_topics = self.n_components
        alpha = checked_prior("doc_topic_prior", self.doc_topic_prior, (n_topics,))
        if isinstance(alpha, np.ndarray) and self.inference == "variational":
            raise ValueError('a vector doc_topic_prior needs inference="collapsed"')
        return alpha, checked_prior(
            "topic_word_prior", self.topic_word_prior, (n_topics, n_features)
        )

    def _set_priors(self, total_samples: float) -> None:
        (alpha, eta), self._total_samples = self._priors(self._n_words), total_samples
        if self.inference == "variational":
            self.doc_topic_prior_ = 1 / self.n_components if alpha is None else alpha
            self.topic_word_prior_ = 1 / self.n_components if eta is None else eta
        else:
            ones = np.ones(self.n_components)
            self._collapsed.fixed_alpha = None if alpha is None else alpha * ones
            self._collapsed.table.set_prior(None if eta is None else eta / total_samples)

    def _collapsed_pass(self, counts: Counts, one_step: bool = False) -> Array:
        """Learn from articles that all have words, and return their topic vectors."""
        vectors = [np.empty((0, self.n_components), np.float32)]
        size = max(counts.n_articles, 1) if one_step else self.batch_size
        for start in range(0, counts.n_articles, size):
            batch = counts.rows(start, start + size)
            self.forgetting_rate_ = self._collapsed_rate()
            rho = 1.0 if one_step else -np.expm1(-self.forgetting_rate_ * batch.n_articles)
            vectors.append(self._collapsed.step(batch, min(rho, MAX_STEP), self._n_threads))
            self.n_samples_seen_ += batch.n_articles
            self.n_batch_iter_ += 1
        return np.concatenate(vectors)

    def _collapsed_rate(self) -> float:
        """rho = (tau_0 + t) ** -kappa as a rate for one article, within the two horizons."""
        t = self.n_samples_seen_ / _ARTICLES_PER_ITERATION
        rho = min((self.learning_offset + t) ** -self.learning_decay, 0.9)
        rate = max(-np.log1p(-rho) / _ARTICLES_PER_ITERATION, 1 / self.memory)
        return float(min(rate, 1 / max(self.min_memory, 1)))

    def _em_step(self, X: Any, *args: Any, **kwargs: Any) -> None:
        """scikit-learn's own step, with a note of its size."""
        rho = min((self.learning_offset + self.n_batch_iter_) ** -self.learning_decay, MAX_STEP)
        super()._em_step(X, *args, **kwargs)
        self.forgetting_rate_ = float(-np.log1p(-rho) / X.shape[0])
        self.n_samples_seen_ += X.shape[0]

    def _perplexity_precomp_distr(self, X: Any, *_: Any, **__: Any) -> float:
        """What scikit-learn's `fit` reports. Its own bound cannot take a matrix prior."""
        return self.perplexity(Counts.of(X))

    @property
    def _table(self) -> TopicTable:
        """The topics in the kernels' form: when variational, a copy that is only read."""
        self._require_fitted()
        if self.inference == "collapsed":
            return self._collapsed.table
        if "_variational_table" not in self.__dict__:
            table = TopicTable(self._n_words, self.n_components)
            table.set_prior(0.0)
            table.add(slice(None), self.components_[:, : self._n_words].T / self._total_samples)
            self._variational_table = table
        return self._variational_table

    # Validation

    def _counts(self, X: Any, method: str = "", reset: bool = False) -> tuple[Counts, Any]:
        """Checked counts and the type of their numbers. `reset` starts afresh for their width."""
        if not reset:
            self._require_fitted()
        if isinstance(X, Counts):
            return X.validated(self._n_words), np.float32
        # scikit-learn's checks take longer than learning an article, and ours cover these matrices.
        plain = sp.issparse(X) and X.format == "csr" and X.dtype in (np.float32, np.float64)
        if reset or not (plain and X.shape[1:] == (self.n_features_in_,) and X.shape[0]):
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=["f8", "f4"])
            check_non_negative(X, f"OnlineLDA.{method}")
        counts = Counts.of(X).validated(X.shape[1] if reset else self._n_words)
        if reset:
            self._init_latent_vars(X.shape[1], X.dtype)
        return counts, X.dtype

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # the full check is slow, so it only makes the error
            check_is_fitted(self)

    @property
    def _n_threads(self) -> int:
        return self.n_jobs if (self.n_jobs or 0) > 0 else effective_n_jobs(self.n_jobs)  # type: ignore[no-any-return]

    @property
    def _n_features_out(self) -> int:
        self._require_fitted()
        return int(self.n_components)

    def __sklearn_is_fitted__(self) -> bool:
        return ("components_" if self.inference == "variational" else "_collapsed") in self.__dict__
