"""The few directions in which rows differ. Nearest centres are found there in a fraction of the time."""

from typing import NamedTuple, Self

import numpy as np

NOISE = 1e-10  # a direction with less than this share of the largest variance holds only rounding errors


class Subspace(NamedTuple):
    """A point and orthonormal columns. Among centres that lie in it, a row's nearest is that of its projection."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, most: int | None = None) -> Self:
        """Find the principal components of some float32 rows."""
        centred = X - (mean := X.mean(axis=0, dtype=float))
        variances, axes = np.linalg.eigh(centred.T @ centred)
        count = max(1, int(np.sum(variances > NOISE * variances[-1])))
        return cls(mean.astype(np.float32), axes[:, ::-1][:, :count][:, :most].astype(np.float32, order="C"))

    def project(self, X: np.ndarray) -> np.ndarray:
        """Return the coordinates of some rows."""
        return X @ self.axes - self.mean @ self.axes

    def restore(self, coordinates: np.ndarray) -> np.ndarray:
        """Return the rows that have these coordinates."""
        return coordinates @ self.axes.T + self.mean
