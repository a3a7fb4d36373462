"""Manifold ranking (Zhou et al. 2004)."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numba import njit
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import validate_data

from tagloom.errors import TagloomError
from tagloom.parallel import blocks, thread_map

MAX_POINTS = 10_000
ERROR = 1e-10


class ManifoldRanking(BaseEstimator):
    """Propagate scores over a similarity graph by manifold ranking.

    The result is the fixed point of ``T = alpha A T + (1 - alpha) T0`` [1]_. The edge between two
    points has the weight ``exp(-d / sigma)``, where d is the L1 distance between their standardised
    features. A is the matrix of weights, divided on both sides by the square roots of its row sums.

    Parameters
    ----------
    alpha : float, default=0.3
        The weight of the neighbours' scores against the initial ones, in the range [0, 1).
    width : float, default=0.2
        The bandwidth sigma, as a multiple of the median distance to the nearest neighbour. Must be
        positive.
    solver : {"auto", "direct", "iterate"}, default="auto"
        "direct" solves the linear system by Cholesky factorisation. "iterate" repeats the update, with
        Chebyshev's acceleration, until the error has shrunk by a factor of 1e10. "auto" takes the quicker.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The propagated scores, in the shape of `y`.
    affinity_ : ndarray of shape (n_samples, n_samples)
        The normalised matrix A.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Zhou et al., 2004.

    Examples
    --------
    >>> ManifoldRanking(0.5).fit([[0], [1], [2], [9]], [1, 0, 0, 0]).ranking_.argsort().tolist()
    [3, 2, 1, 0]
    """

    def __init__(self, alpha: float = 0.3, width: float = 0.2, solver: str = "auto") -> None:
        self.alpha = alpha
        self.width = width
        self.solver = solver

    def fit(self, X: Any, y: Any) -> Self:
        """Build the graph and propagate the scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The initial scores T0.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        TagloomError
            If there are more than 10,000 points.
        """
        check_scalar(self.alpha, "alpha", Real, min_val=0, max_val=1, include_boundaries="left")
        check_scalar(self.width, "width", Real, min_val=0, include_boundaries="neither")
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        if len(X) > MAX_POINTS:
            raise TagloomError(f"Manifold ranking takes at most {MAX_POINTS:,} points, not {len(X):,}.")
        if self.solver not in ("auto", "direct", "iterate"):
            raise ValueError(f"solver must be 'auto', 'direct' or 'iterate', got {self.solver!r}.")
        self.affinity_ = ties = _affinity(X / (X.std(axis=0) + 1e-12), self.width)

        start = (1 - self.alpha) * y
        rate = max(
            self.alpha / (1 + np.sqrt(1 - self.alpha**2)), ERROR
        )  # by which each step shrinks the error
        steps = int(np.ceil(np.log(ERROR / 2) / np.log(rate)))
        is_quicker = 8 * steps * max(y.size // len(y), 16) < len(X)
        if self.solver == "iterate" or (self.solver == "auto" and is_quicker):
            before, self.ranking_, weight = np.zeros_like(start), start, 2.0
            for _ in range(steps - 1):
                weight = 1 / (1 - self.alpha**2 * weight / 4)
                update = self.alpha * (ties @ self.ranking_) + start
                before, self.ranking_ = self.ranking_, before + weight * (update - before)
        else:
            system = -self.alpha * ties
            np.fill_diagonal(system, 1)
            self.ranking_ = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), start)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def _affinity(X: np.ndarray, width: float) -> np.ndarray:
    """Each pass does all that it can to a few rows, while they are in the cache."""
    ties, columns, parts = np.empty((len(X), len(X))), np.ascontiguousarray(X.T), blocks(len(X), 32)

    def measure(part: slice) -> np.ndarray:
        _cityblock(np.ascontiguousarray(X[part]), columns, ties[part])
        np.fill_diagonal(ties[part, part], np.inf)
        return ties[part].min(axis=1)

    def weigh(part: slice) -> np.ndarray:
        return np.exp(ties[part] * (-1 / sigma), out=ties[part]).sum(axis=1)

    def normalise(part: slice) -> None:
        ties[part] *= scales[part, None] * scales

    nearest = np.concatenate(thread_map(measure, parts))
    sigma = width * (np.median(nearest) if len(X) > 1 else 1) + 1e-12
    scales = 1 / (np.sqrt(np.concatenate(thread_map(weigh, parts))) + 1e-150)
    thread_map(normalise, parts)
    return ties


@njit(cache=True, nogil=True, fastmath=True)
def _cityblock(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Fill in the L1 distances of some rows from all points, which are given as columns."""
    for start in range(0, columns.shape[1], 512):
        for row in range(len(rows)):
            sums = out[row, start : start + 512]
            sums[:] = 0
            for feature in range(len(columns)):
                value, others = rows[row, feature], columns[feature, start:]
                for point in range(len(sums)):
                    sums[point] += abs(value - others[point])
