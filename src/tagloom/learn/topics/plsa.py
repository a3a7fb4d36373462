"""Probabilistic latent semantic analysis (Hofmann 2001)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.learn.terms import TopTermsMixin
from tagloom.learn.topics.e_step import TINY, expect
from tagloom.parallel import blocks, thread_map

DENSE_ABOVE = 0.15  # above this share of non-zeros, dense matrix products are faster than a sparse loop
MOST_MOMENTUM = 0.7


class PLSA(TopTermsMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Probabilistic latent semantic analysis, which models documents as mixtures of topics.

    The model [1]_ is fitted by expectation-maximisation (EM), accelerated by doubled steps and
    momentum. A step that would lower the likelihood is rejected.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics.
    max_iter : int, default=200
        The largest number of accepted steps in `fit`.
    tol : float, default=1e-5
        From step 30 on, stop when the last ten steps have raised the log-likelihood by less than this
        share of its magnitude.
    fold_in_steps : int, default=200
        The largest number of EM steps for a document in `transform`.
    fold_in_tol : float, default=1e-4
        `transform` stops updating a document once every topic's share changes by less than this.
    random_state : int, RandomState instance or None, default=0
        Seeds the initial topics and mixtures.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
        P(word | topic).
    likelihoods_ : ndarray of shape (n_iter_,)
        The log-likelihood at the start and after each accepted step. It never decreases.
    n_iter_ : int
        The number of accepted steps, plus one for the start.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Hofmann, 2001.

    Examples
    --------
    >>> plsa = PLSA(2).fit([[9, 9, 0, 0], [0, 0, 9, 9]])
    >>> sorted(plsa.transform([[3, 3, 1, 1]])[0].astype(float).round(2).tolist())
    [0.25, 0.75]
    """

    def __init__(
        self,
        n_components: int = 10,
        max_iter: int = 200,
        tol: float = 1e-5,
        fold_in_steps: int = 200,
        fold_in_tol: float = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.fold_in_steps = fold_in_steps
        self.fold_in_tol = fold_in_tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, mixtures: np.ndarray | None = None) -> Self:
        """Learn the topics.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Non-negative word counts.
        y : None, default=None
            Ignored.
        mixtures : ndarray of shape (n_documents, n_components) or None, default=None
            P(topic | document), to be held fixed while the topics are learned. None learns both.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        X, held = self._counts(X, reset=True), mixtures is not None
        random = check_random_state(self.random_state)
        parts = blocks(X.shape[0], max(128, -(-X.shape[0] // 8) if issparse(X) else 0))
        pieces = [(X[part], part) for part in parts]
        frequencies = np.asarray(X.sum(axis=0)).ravel()
        topics = shares(frequencies * random.uniform(0.2, 1, (self.n_components, X.shape[1])))
        mixtures = shares(
            random.uniform(0.2, 1, (X.shape[0], self.n_components)) if mixtures is None else mixtures
        )

        def measure(mixtures: np.ndarray, topics: np.ndarray) -> tuple[Any, Any, float]:
            steps = thread_map(lambda p: expect(p[0], mixtures[p[1]], topics, True), pieces, self.n_jobs)
            by_document, by_word, likelihoods = zip(*steps, strict=True)
            return np.concatenate(by_document), sum(by_word), sum(likelihoods)

        by_document, by_word, likelihood = measure(mixtures, topics)
        history, earlier, streak = [likelihood], (mixtures, topics), 0
        while len(history) <= self.max_iter:
            momentum = min(streak / (streak + 3), MOST_MOMENTUM)
            trial = (
                mixtures if held else _step(mixtures, by_document, earlier[0], momentum),
                _step(topics, by_word, earlier[1], momentum),
            )
            *gradients, likelihood = measure(*trial)
            if likelihood >= history[-1]:
                earlier, (mixtures, topics), (by_document, by_word) = (mixtures, topics), trial, gradients
                history.append(likelihood)
                streak += 1
            elif streak:
                streak = 0
            else:
                break  # a plain EM step lowers the likelihood only by rounding, so it has converged
            if len(history) > 30 and history[-1] - history[-11] < self.tol * abs(history[-1]):
                break
        self.components_, self.likelihoods_, self.n_iter_ = topics, np.array(history), len(history)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Fold in documents: estimate their mixtures with the topics held fixed.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Non-negative word counts.

        Returns
        -------
        mixtures : ndarray of shape (n_documents, n_components), dtype float32
            P(topic | document). An empty document gets equal shares.
        """
        check_is_fitted(self)
        X = self._counts(X, reset=False)
        return np.concatenate(
            thread_map(lambda part: self._fold_in(X[part]), blocks(X.shape[0], 256), self.n_jobs)
        )

    def _fold_in(self, X: Any) -> np.ndarray:
        result = shares(np.ones((X.shape[0], len(self.components_))))
        active = np.arange(len(result))
        for _ in range(self.fold_in_steps):
            before = result[active]
            after = shares(before * expect(X, before, self.components_, False).by_document)
            result[active] = after
            if not (moving := np.abs(after - before).max(axis=1) >= self.fold_in_tol).all():
                if not moving.any():
                    break
                active, X = active[moving], X[moving]
        return result

    def _term_weights(self) -> np.ndarray:
        return self.components_ - 2 * TINY

    def _counts(self, X: Any, reset: bool) -> Any:
        options = {"accept_sparse": "csr", "dtype": np.float32, "order": "C", "ensure_non_negative": True}
        X = validate_data(self, X, reset=reset, **options)
        return X.toarray() if issparse(X) and X.nnz > DENSE_ABOVE * np.prod(X.shape) else X

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def shares(weights: np.ndarray) -> np.ndarray:
    """Scale rows to sum to 1, in float32 and never quite 0. A row of zeros gets equal shares."""
    weights = weights.astype(np.float32) + np.float32(1e-30)
    return np.maximum(weights / weights.sum(axis=-1, keepdims=True), TINY)


def _step(rows: np.ndarray, gradient: np.ndarray, earlier: np.ndarray, momentum: float) -> np.ndarray:
    """Take one EM step, which multiplies each probability by a factor.

    With momentum, the factor is applied twice and part of the previous change is repeated.
    """
    if not momentum:
        return shares(rows * gradient)
    factor = gradient / ((rows * gradient).sum(axis=1, keepdims=True) + TINY)
    return shares(rows * factor * factor * (rows / earlier) ** np.float32(momentum))
