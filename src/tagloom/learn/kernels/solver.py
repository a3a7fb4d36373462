"""The algebra of kernel ridge regression, with a ridge for each sample and leave-one-out scores."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack, solve
from sklearn.utils import check_random_state

from tagloom.labels import UNKNOWN, YES
from tagloom.learn.base import base_rates
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks

BLOCK = 2048


class Fit(NamedTuple):
    """The scores of any samples are ``kernel(samples, X[rows]) @ dual``."""

    rows: np.ndarray
    dual: np.ndarray
    left_out: np.ndarray


class Solver(NamedTuple):
    """Exact up to `max_exact` samples, and beyond that by Nyström's approximation on random landmarks."""

    gamma: float
    max_exact: int
    landmarks: int
    random_state: Any
    dtype: Any = np.float64  # the exact form can also work in float32

    def kernel(self, X: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return exp(-gamma / 2 * |x - point|²)."""
        same, points = X is points, points.astype(self.dtype)
        X = points if same else X.astype(self.dtype)  # a symmetric product takes half as long
        values = X @ points.T
        values -= np.einsum("ij,ij->i", X, X)[:, None] / 2
        values -= np.einsum("ij,ij->i", points, points) / 2
        values *= self.gamma
        return np.exp(values, out=values)

    def regress(self, X: np.ndarray, points: np.ndarray, dual: np.ndarray) -> np.ndarray:
        """Return the scores of some samples."""
        return np.concatenate([self.kernel(X[part], points) @ dual for part in blocks(len(X), BLOCK)])

    def fit(self, X: np.ndarray, labels: np.ndarray, ridges: np.ndarray) -> Fit:
        """Regress a yes/no/unknown matrix, in which unknown values are imputed."""
        unknown = labels == UNKNOWN
        targets = np.where(unknown, base_rates(labels).astype(np.float32), labels == YES)
        mostly = 2 * unknown[:, ~unknown.all(axis=0)].sum(axis=1) < np.sum(~unknown.all(axis=0))
        if mostly.all() or not mostly.any():
            return self.solve(X, targets, ridges)
        # A target imputed by the first fit has a zero residual, so it does not bias the second fit.
        first = self.solve(X[mostly], targets[mostly], ridges[mostly])
        imputed = self.regress(X[~mostly], X[mostly][first.rows], first.dual)
        targets[~mostly] = np.where(unknown[~mostly], imputed, targets[~mostly])
        second = self.solve(X, targets, ridges)
        second.left_out[mostly] = first.left_out
        return second

    def solve(self, X: np.ndarray, targets: np.ndarray, ridges: np.ndarray) -> Fit:
        """Regress any numbers."""
        if len(X) > self.max_exact:
            return self._solve_low_rank(X, targets, ridges)
        return self.solve_exact(X, targets, ridges)

    def solve_exact(
        self,
        X: np.ndarray,
        targets: np.ndarray,
        ridges: np.ndarray,
        sure: np.ndarray | None = None,
        sure_ridge: float = 0,
    ) -> Fit:
        """The targets that are `sure` have `sure_ridge`, which is lower, in place of their sample's ridge.

        One factorisation serves all labels. Each label's sure targets correct it by Woodbury's identity.
        """
        root = _inverse_root(self.kernel(X, X), ridges)
        dual, diagonal = root.T @ (root @ targets), np.einsum("ij,ij->j", root, root)
        left_out = targets - dual / diagonal[:, None]
        for label in () if sure is None else np.flatnonzero(sure.any(axis=0)):
            rows = np.flatnonzero(sure[:, label])  # type: ignore[index]
            columns = blas.dtrmm(1, root, root[:, rows], lower=True, trans_a=True)
            inner = np.diag(1 / (ridges[rows] - sure_ridge)) - columns[rows]
            spread = solve(inner, columns.T, assume_a="sym")
            dual[:, label] += dual[rows, label] @ spread
            own_diagonal = diagonal + np.einsum("ij,ji->i", columns, spread)
            left_out[:, label] = targets[:, label] - dual[:, label] / own_diagonal
        return Fit(np.arange(len(X)), dual, left_out.astype(np.float32))

    def _solve_low_rank(self, X: np.ndarray, targets: np.ndarray, ridges: np.ndarray) -> Fit:
        drawn = np.sort(check_random_state(self.random_state).permutation(len(X))[: self.landmarks])
        points, parts, scales = X[drawn], blocks(len(X), BLOCK), ridges[:, None] ** -0.5
        normal = np.asfortranarray(self.kernel(points, points))
        moments = np.zeros((len(normal), targets.shape[1]))
        for part in parts:
            rows = self.kernel(X[part], points)
            rows *= scales[part]
            normal = blas.dsyrk(1, rows.T, 1, normal, lower=True, overwrite_c=True)
            moments += rows.T @ (targets[part] * scales[part])
        root = _inverse_root(normal.T, 1e-10 * normal.diagonal().max())
        dual = root.T @ (root @ moments)
        left_out = np.empty(targets.shape, np.float32)
        for part in parts:
            rows = self.kernel(X[part], points)
            whitened = blas.dtrmm(1, root, rows.T, lower=True)
            leverage = (np.einsum("ij,ij->j", whitened, whitened) / ridges[part])[:, None]
            left_out[part] = (rows @ dual - leverage * targets[part]) / (1 - leverage)
        return Fit(drawn, dual, left_out)

    def qualities(self, X: np.ndarray, yes: np.ndarray, ridges: tuple[float, ...]) -> np.ndarray:
        """Return for each ridge the mean correlation between a label and its leave-one-out scores."""
        values, vectors = np.linalg.eigh(self.kernel(X, X))
        projected, truth = vectors.T @ yes, unit((yes - yes.mean(axis=0)).T)

        def correlation(ridge: float) -> float:
            inverse = 1 / (values + ridge)
            left_out = yes - (vectors * inverse) @ projected / (vectors**2 @ inverse)[:, None]
            return np.vdot(unit((left_out - left_out.mean(axis=0)).T), truth) / len(truth)

        return np.array(list(map(correlation, ridges)))


def _inverse_root(matrix: np.ndarray, ridges: np.ndarray | float) -> np.ndarray:
    """Return lower-triangular R with R'R = inverse(matrix + diag(ridges)), in the matrix's memory."""
    matrix[np.diag_indices_from(matrix)] += ridges
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
