"""Triangular fuzzy partitions."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar

from tagloom.bags import is_bags
from tagloom.learn.validation import validate_bags

SET_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
    6: ("very low", "low", "fairly low", "fairly high", "high", "very high"),
    7: ("very low", "low", "fairly low", "medium", "fairly high", "high", "very high"),
}


class FuzzyPartition(TransformerMixin, BaseEstimator):
    """Replace each feature by its memberships in overlapping triangles, which sum to 1.

    X has one row for each image, or is a list with a (regions, features) array for each. Column
    `feature * n_sets + set` of the result is one *term*, such as "dark tone is high".

    Parameters
    ----------
    n_sets : triangles for each feature. Their peaks lie at training quantiles; the ends are flat.
    peaks : rising peak positions to use instead, shared or as (features, sets).
    crisp : give each value wholly to its nearest peak, which makes hard intervals.

    Examples
    --------
    >>> FuzzyPartition(peaks=[0, 30, 60]).fit_transform([[12.0]]).round(2)
    array([[0.6, 0.4, 0. ]], dtype=float32)
    """

    def __init__(self, n_sets: int = 6, peaks: Any = None, crisp: bool = False) -> None:
        self.n_sets = n_sets
        self.peaks = peaks
        self.crisp = crisp

    def fit(self, X: Any, y: Any = None) -> Self:
        """Place the peaks."""
        check_scalar(self.n_sets, "n_sets", Integral, min_val=2)
        rows = validate_bags(self, X, reset=True).rows
        if self.peaks is None:
            self.peaks_ = np.array([_quantile_peaks(values, self.n_sets) for values in rows.T])
        else:
            peaks = np.atleast_2d(np.asarray(self.peaks, float))
            if (np.diff(peaks) <= 0).any():
                raise ValueError(f"peaks must rise, got {self.peaks}.")
            self.peaks_ = np.broadcast_to(peaks, (rows.shape[1], peaks.shape[1])).copy()
        return self

    def transform(self, X: Any) -> Any:
        """Return the memberships, grouped as X is."""
        bags = validate_bags(self, X, reset=False)
        sets = np.arange(self.peaks_.shape[1], dtype=np.float32)
        position = np.empty_like(bags.rows)
        for feature, peaks in enumerate(self.peaks_):
            position[:, feature] = np.interp(bags.rows[:, feature], peaks, sets)
        position = np.rint(position) if self.crisp else position
        memberships = np.maximum(1 - np.abs(position[..., None] - sets), 0)
        memberships = memberships.reshape(len(position), -1)
        return bags.split(memberships) if is_bags(X) else memberships

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name the terms."""
        count = self.peaks_.shape[1]
        sets = SET_NAMES.get(count) or [f"at level {i + 1} of {count}" for i in range(count)]
        if input_features is None:
            numbered = [f"x{i}" for i in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        return np.array([f"{name} is {s}" for name in input_features for s in sets], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _quantile_peaks(values: np.ndarray, count: int) -> np.ndarray:
    """Strictly rising peaks, even where many values are equal, as in an empty histogram bin."""
    levels = (np.arange(count) + 0.5) / count
    peaks = np.quantile(values.astype(float), levels)
    if (np.diff(peaks) > 0).all():
        return peaks
    distinct = np.unique(values).astype(float)
    if len(distinct) == 1:
        return distinct[0] + np.arange(count)
    return np.quantile(distinct, np.linspace(0, levels[-1], count))
