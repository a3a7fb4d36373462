"""Kernel ridge regression for all labels in one solve, with leave-one-out scores."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.labels import YES
from tagloom.learn.base import Tagger
from tagloom.learn.kernels.solver import Solver

MARGIN = 30  # how many times the ridge must exceed a bound on the rounding errors in the kernel matrix


class KernelTagger(Tagger):
    """Kernel ridge regression of all labels at once, with leave-one-out scores.

    Each label's 0/1 value is regressed on the kernel ``exp(-gamma / 2 * |x - y|²)``, which for unit
    vectors equals ``exp(gamma * (cosine - 1))``. A score estimates the share of similar samples that
    have the label.

    The work is done in float32 if `X` is float32 and the ridge is far above the rounding errors.

    If at least half of a sample's labels are unknown, as after a review, they are imputed by a first
    fit on the other samples, if there are any. Any other unknown label is replaced by its base rate.

    Parameters
    ----------
    gamma : float, default=1.0
        The kernel's inverse squared bandwidth. Must be positive.
    ridge : float, default=0.05
        The regularisation strength, which is added to the diagonal of the kernel matrix. Must be
        positive.
    max_exact : int, default=10000
        With more samples than this, the Nyström approximation is used. Time and memory are then linear
        in the number of samples.
    n_landmarks : int, default=6000
        The number of samples that the Nyström approximation draws at random as its basis.
    random_state : int, RandomState instance or None, default=0
        Seeds the choice of landmarks.

    Attributes
    ----------
    left_out_ : ndarray of shape (n_samples, n_labels)
        The leave-one-out scores of the training samples, computed in closed form.
    points_ : ndarray of shape (n_points, n_features)
        The training samples, or the landmarks.
    dual_ : ndarray of shape (n_points, n_labels)
        The dual coefficients. The scores are ``kernel(X) @ dual_``.
    point_rows_ : ndarray of shape (n_points,)
        The index of each point in the training data.
    point_labels_ : ndarray of bool of shape (n_points, n_labels)
        Whether each point has each label.
    scaling_ : ndarray of shape (2,)
        The slope and the offset by which `predict_proba` turns scores into log-odds.
    classes_ : ndarray of shape (n_labels,)
        The sorted classes, or the column numbers if `y` was a matrix.
    multilabel_ : bool
        Whether `y` was a matrix.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    Examples
    --------
    >>> KernelTagger().fit([[0], [1], [5], [6]], ["low", "low", "high", "high"]).predict([[5.5]])
    array(['high'], dtype='<U4')
    """

    _neutral_score = 0.5

    def __init__(
        self,
        gamma: float = 1.0,
        ridge: float = 0.05,
        max_exact: int = 10_000,
        n_landmarks: int = 6000,
        random_state: Any = 0,
    ) -> None:
        self.gamma = gamma
        self.ridge = ridge
        self.max_exact = max_exact
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the regression for all labels.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            One class for each sample, or a matrix of 1 (yes), 0 (no) and -1 (unknown) with at least two
            columns.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.ridge, "ridge", Real, min_val=0, include_boundaries="neither")
        X = validate_data(self, X, dtype=[np.float64, np.float32])
        labels = self._read_labels(y, len(X))
        error = np.finfo(X.dtype).eps * len(X) * max(1, self.gamma * np.vecdot(X, X).max())
        dtype = X.dtype if len(X) <= self.max_exact and MARGIN * error < self.ridge else np.float64
        self.point_rows_, self.dual_, self.left_out_ = self._solver(dtype).fit(
            X, labels, np.full(len(X), float(self.ridge))
        )
        self.points_, self.point_labels_ = X[self.point_rows_], labels[self.point_rows_] == YES
        self._fit_scaling(self.left_out_, labels)
        return self

    def _solver(self, dtype: Any) -> Solver:
        return Solver(self.gamma, self.max_exact, self.n_landmarks, self.random_state, dtype)

    def label_scores(self, X: Any) -> np.ndarray:
        """Evaluate the regression for every label.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels)
            Estimates of the 0/1 labels, with 0.5 as neutral. They can fall outside [0, 1].
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self._solver(self.dual_.dtype).regress(X, self.points_, self.dual_)

    def kernel(self, X: np.ndarray) -> np.ndarray:
        """Compute the kernel between samples and `points_`.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples. They are not validated.

        Returns
        -------
        K : ndarray of shape (n_samples, n_points), dtype float64
            The kernel matrix.
        """
        return self._solver(np.float64).kernel(X, self.points_)
