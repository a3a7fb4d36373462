"""One-against-all support vector machines that share a kernel matrix."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import njit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.errors import TagloomError
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.base import Tagger
from tagloom.learn.kernels.intersection import intersection_kernel
from tagloom.metrics import confusion, mean_average_precision, mean_class_accuracy
from tagloom.parallel import blocks, thread_map

MAX_SAMPLES = 20_000
TOLERANCE = 0.002


class SVMTagger(Tagger):
    """One-vs-rest support vector machines with squared hinge loss, and C chosen by cross-validation.

    The kernel matrix is computed once, then centred and scaled to a mean diagonal of 1, so that one
    range of C suits any features. Every label, fold and C is solved on that matrix by dual coordinate
    descent. This suits many features and up to 20,000 samples. A sample is left out of a label's
    problem if that label is unknown for it.

    Parameters
    ----------
    kernel : {"linear", "intersection", "rbf"}, default="linear"
        The kernel. "rbf" standardises the features and uses ``gamma = 1 / n_features``.
    Cs : sequence of float, default=(0.1, 0.4, 1.6, 6.4)
        The candidates for C, the inverse regularisation strength. One is chosen for all labels: by mean
        accuracy per class if every sample has exactly one label, and otherwise by mean average
        precision.
    cv : int, default=4
        The number of cross-validation folds.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    C_ : float
        The chosen C.
    left_out_ : ndarray of shape (n_samples, n_labels)
        The out-of-fold scores of the training samples at `C_`.
    coef_ : ndarray of shape (n_labels, n_features)
        For the linear kernel only. The scores are ``X @ coef_.T + intercept_``.
    intercept_ : ndarray of shape (n_labels,)
        The constant term of each label's score.
    points_ : ndarray of shape (n_samples, n_features)
        For the other kernels only: the training samples, standardised for "rbf".
    dual_ : ndarray of shape (n_labels, n_samples)
        For the other kernels only: the dual coefficients.
    mean_, scale_ : ndarray of shape (n_features,)
        The mean and the standard deviation of each feature.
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
    >>> SVMTagger().fit([[0], [1], [5], [6]], ["low", "low", "high", "high"]).predict([[5.5]])
    array(['high'], dtype='<U4')
    """

    def __init__(
        self,
        kernel: str = "linear",
        Cs: Sequence[float] = (0.1, 0.4, 1.6, 6.4),
        cv: int = 4,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.Cs = Cs
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Choose C by cross-validation, and refit on all samples.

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

        Raises
        ------
        TagloomError
            If there are more than 20,000 samples.
        """
        if self.kernel not in ("linear", "intersection", "rbf"):
            raise ValueError(f"kernel must be 'linear', 'intersection' or 'rbf', got {self.kernel!r}.")
        X = validate_data(self, X, dtype=np.float32, order="C")
        labels = self._read_labels(y, len(X))
        if len(X) > MAX_SAMPLES:
            raise TagloomError(
                f"The SVM's cost is quadratic, and its limit is {MAX_SAMPLES:,} training images, not "
                f"{len(X):,}. Train on fewer, or use the method `embedding`."
            )
        self.mean_, self.scale_ = X.mean(axis=0), X.std(axis=0) + np.float32(1e-6)
        self.points_ = self._prepare(X)
        gram = self._kernel(self.points_, None)
        means = gram.mean(axis=0, dtype=float)
        spread = max(gram.diagonal().mean(dtype=float) - means.mean(), 1e-12)
        gram -= means.astype(np.float32)
        gram -= (means - means.mean()).astype(np.float32)[:, None]
        gram /= spread
        gram += 1  # a constant added to the kernel acts as the intercept

        signs = np.where(labels == UNKNOWN, 0, np.where(labels == YES, 1, -1)).astype(np.int8).T
        self.C_, self.left_out_ = self._choose(gram, signs, labels)
        self._fit_scaling(self.left_out_, labels)
        path = np.array([C for C in sorted(self.Cs) if C <= self.C_], float)
        dual = np.array(thread_map(lambda sign: _solve(gram, sign.copy(), path)[0], signs, self.n_jobs))
        self.dual_ = (dual - dual.mean(axis=1, keepdims=True)) / spread
        self.intercept_ = dual.sum(axis=1) - self.dual_ @ means
        if self.kernel == "linear":
            self.coef_ = self.dual_.astype(np.float32) @ self.points_
            self.intercept_ -= self.coef_ @ self.mean_.astype(float)
            del self.points_, self.dual_
        return self

    def label_scores(self, X: Any) -> np.ndarray:
        """Compute the decision value of every label.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels)
            The decision values. The margins are at -1 and 1.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)

        def scores(rows: np.ndarray) -> np.ndarray:
            if self.kernel == "linear":
                return rows.astype(float) @ self.coef_.T
            return self._kernel(self._prepare(rows), self.points_) @ self.dual_.T

        return np.concatenate([scores(X[part]) for part in blocks(len(X), 512)]) + self.intercept_

    def _prepare(self, X: np.ndarray) -> np.ndarray:
        if self.kernel == "intersection":
            return X
        return (X - self.mean_) / self.scale_ if self.kernel == "rbf" else X - self.mean_

    def _kernel(self, X: np.ndarray, points: np.ndarray | None) -> np.ndarray:
        if self.kernel == "intersection":
            return intersection_kernel(X, points, self.n_jobs)
        points = X if points is None else points
        pair = rbf_kernel if self.kernel == "rbf" else lambda a, b: a @ b.T
        return np.concatenate(
            thread_map(lambda part: pair(X[part], points), blocks(len(X), 256), self.n_jobs)
        )

    def _choose(self, gram: np.ndarray, signs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        Cs, folds = np.array(sorted(self.Cs), float), np.empty(len(labels), int)
        folds[np.argsort((labels == YES).argmax(axis=1), kind="stable")] = np.arange(len(labels)) % self.cv

        def held_out(sign: np.ndarray) -> np.ndarray:
            scores = np.empty((len(Cs), len(sign)), np.float32)
            for fold in range(self.cv):
                scores[:, folds == fold] = _solve(gram, sign * (folds != fold), Cs)[1][:, folds == fold]
            return scores

        def quality(scores: np.ndarray) -> float:
            if ((labels == YES).sum(axis=1) == 1).all():
                return mean_class_accuracy(confusion(scores.argmax(axis=1), labels))
            return mean_average_precision(scores, labels) if (labels == YES).any() else 0

        scores = np.stack(thread_map(held_out, signs, self.n_jobs), axis=-1)
        best = max(reversed(range(len(Cs))), key=lambda c: quality(scores[c]))
        return float(Cs[best]), scores[best]


@njit(cache=True, nogil=True, fastmath=True)
def _solve(gram: np.ndarray, signs: np.ndarray, Cs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the last C's signed dual, and all samples' scores at each C. Samples of sign 0 are not fitted.

    Each pass moves only the coordinates that are far from optimal, in a random order, which
    converges many times faster than a fixed one.
    """
    dual, scores = np.zeros(len(signs), np.float32), np.zeros(len(signs), np.float32)
    path, gaps = np.empty((len(Cs), len(signs)), np.float32), np.empty(len(signs), np.float32)
    sign = signs.astype(np.float32)
    np.random.seed(0)  # noqa: NPY002
    for step, C in enumerate(Cs):
        softness = np.float32(0.5 / C)
        for _ in range(5000):
            for i in range(len(signs)):
                slope = sign[i] * (sign[i] - scores[i] - softness * dual[i])
                gaps[i] = abs(slope) if dual[i] != 0 else max(slope, np.float32(0))
            worst = gaps.max()
            if worst < TOLERANCE:
                break
            chosen = np.flatnonzero(gaps >= 0.1 * worst)
            np.random.shuffle(chosen)  # noqa: NPY002 (numba's own generator, one for each thread)
            for place in range(len(chosen)):
                i = int(chosen[place])
                move = (sign[i] - scores[i] - softness * dual[i]) / (gram[i, i] + softness)
                move = np.float32(sign[i] * max(sign[i] * move, -abs(dual[i])))
                dual[i] += move
                row = gram[i]
                for j in range(len(signs)):
                    scores[j] += move * row[j]
        path[step] = scores
    return dual.astype(np.float64), path
