"""Triangular fuzzy partitions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.bags import Bags, is_bags
from tagloom.learn.association.categories import coded, is_mixed
from tagloom.learn.terms import feature_names
from tagloom.learn.validation import validate_bags
from tagloom.parallel import blocks, thread_map

CACHED = 60_000  # values in one block, few enough to stay in the CPU's cache
SET_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
    6: ("very low", "low", "fairly low", "fairly high", "high", "very high"),
    7: ("very low", "low", "fairly low", "medium", "fairly high", "high", "very high"),
}


class FuzzyPartition(TransformerMixin, BaseEstimator):
    """Replace each feature by its memberships in overlapping triangular fuzzy sets.

    A feature's memberships sum to 1, and the first and last sets stay at 1 beyond their peaks. Each
    column of the result is one *term*, such as "dark tone is high". The sets of one feature are in
    consecutive columns, from low to high.

    A column of text, truth values or pandas' categories gets a term for each of its 50 commonest values.
    Text that is all numbers, but for gaps such as "?", is read as numbers. A
    missing value belongs to no set, and a feature that had any in `fit` gets the term "is missing". These
    two kinds of term come last.

    Parameters
    ----------
    n_sets : int, default=6
        The number of sets for each feature, at least 2. Their peaks lie at evenly spaced quantiles of
        the training data. Not used if `peaks` or `quantiles` is given.
    peaks : array-like of shape (n_sets,) or (n_features, n_sets), or None, default=None
        Strictly increasing positions of the peaks. Takes precedence over `quantiles`.
    quantiles : array-like of shape (n_sets,) or None, default=None
        The quantiles of the training data at which to put the peaks, such as (0.8, 1).
    lowest : bool, default=True
        Whether to keep each feature's lowest set. Without it, values up to the first peak have only
        zero memberships.
    crisp : bool, default=False
        Whether to give each value wholly to its nearest peak, which makes hard intervals.
    cumulative : bool, default=False
        Whether to make, in the place of triangles, the terms "is above t" and "is below t" for each point t
        midway between two peaks. They change from 0 to 1 between those peaks. Categories also get "is not".
        Short rule books for tables are more accurate in these terms.

    Attributes
    ----------
    peaks_ : ndarray of shape (n_features, n_sets)
        The positions of the peaks. Where tied values make quantiles equal, the peaks are spread over
        the feature's distinct values.
    categories_ : list of (int, list of str)
        The number and the values of each column of categories.
    incomplete_ : list of int
        The columns that had missing values.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    Examples
    --------
    >>> FuzzyPartition(peaks=[0, 30, 60]).fit_transform([[12.0]]).round(2)
    array([[0.6, 0.4, 0. ]], dtype=float32)
    """

    categories_: Sequence[tuple[int, list[str]]] = ()
    incomplete_: Sequence[int] = ()

    def __init__(
        self,
        n_sets: int = 6,
        peaks: Any = None,
        quantiles: Any = None,
        lowest: bool = True,
        crisp: bool = False,
        cumulative: bool = False,
    ) -> None:
        self.n_sets = n_sets
        self.peaks = peaks
        self.quantiles = quantiles
        self.lowest = lowest
        self.crisp = crisp
        self.cumulative = cumulative

    def fit(self, X: Any, y: Any = None) -> Self:
        """Place the peaks of the fuzzy sets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or list of ndarray
            One row for each image, or one array of shape (n_regions, n_features) for each image.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.n_sets, "n_sets", Integral, min_val=2)
        rows = self._read(X, reset=True).rows
        self.incomplete_ = np.flatnonzero(np.isnan(rows).any(axis=0)).tolist()
        if self.peaks is None:
            even = (np.arange(self.n_sets) + 0.5) / self.n_sets
            levels = even if self.quantiles is None else np.asarray(self.quantiles, float)
            self.peaks_ = np.array([_quantile_peaks(values, levels) for values in rows.T])
        else:
            peaks = np.atleast_2d(np.asarray(self.peaks, float))
            if (np.diff(peaks) <= 0).any():
                raise ValueError(f"peaks must rise, got {self.peaks}.")
            self.peaks_ = np.broadcast_to(peaks, (rows.shape[1], peaks.shape[1])).copy()
        return self

    def transform(self, X: Any) -> Any:
        """Compute the membership of each value in each of its feature's sets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or list of ndarray
            One row for each image, or one array of shape (n_regions, n_features) for each image.

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_terms), or list of ndarray
            Float32 memberships, grouped as `X` is. Each feature has `n_sets` terms, or one fewer if
            `lowest` is False.
        """
        bags = self._read(X, reset=False)
        numbers = self._numeric if self.categories_ else slice(None)
        terms = [self._memberships(bags.rows[:, numbers], self.peaks_[numbers])]
        for column, values in self.categories_:
            terms.append(bags.rows[:, [column]] == np.arange(len(values)))
            terms += [~terms[-1] & ~np.isnan(bags.rows[:, [column]])] * self._negates(values)
        terms += [np.isnan(bags.rows[:, [column]]) for column in self.incomplete_]
        memberships = terms[0] if len(terms) == 1 else np.hstack(terms, dtype=np.float32)
        return bags.split(memberships) if is_bags(X) else memberships

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name the terms.

        Parameters
        ----------
        input_features : sequence of str or None, default=None
            The name of each feature. None uses `feature_names_in_` if it is defined, and otherwise
            "x0", "x1" and so on.

        Returns
        -------
        names : ndarray of str objects of shape (n_terms,)
            The name of each output column, such as "x0 is very low".
        """
        names = feature_names(self, input_features)
        return np.array([f"{names[column]} is {words}" for column, _, words in self._terms()], dtype=object)

    def term_groups(self) -> np.ndarray:
        """Say which terms a rule has no use for together.

        Returns
        -------
        groups : ndarray of shape (n_terms,)
            The same number for the terms of one feature. Its "above" and "below" terms have a number each.
        """
        check_is_fitted(self)
        return np.array([2 * column + side for column, side, _ in self._terms()])

    def _terms(self) -> Iterator[tuple[int, int, str]]:
        """Yield each term's feature, 1 if it says "below" and otherwise 0, and its words."""
        count = self.peaks_.shape[1]
        sets = SET_NAMES.get(count) or [f"at level {i + 1} of {count}" for i in range(count)]
        for column in self._numeric:
            if self.cumulative:
                cuts = [_midway(*pair) for pair in pairwise(self.peaks_[column])]
                yield from (
                    (column, k, f"{way} {cut}") for k, way in enumerate(("above", "below")) for cut in cuts
                )
            else:
                yield from ((column, 0, words) for words in sets[not self.lowest :])
        for column, values in self.categories_:
            yield from (
                (column, 0, f"{way}{k}") for way in ("", "not ")[: 1 + self._negates(values)] for k in values
            )
        yield from ((column, 0, "missing") for column in self.incomplete_)

    def _memberships(self, values: np.ndarray, peaks: np.ndarray) -> np.ndarray:
        sets = np.arange(0 if self.lowest else 1, peaks.shape[1], dtype=np.float32)
        starts, widths = (np.ascontiguousarray(a.T, values.dtype) for a in (peaks, np.diff(peaks)))
        memberships = np.empty((*values.shape, 2 * len(widths) if self.cumulative else len(sets)), np.float32)

        def fill(part: slice) -> None:
            position = np.zeros_like(rows := values[part])
            for start, width in zip(starts, widths, strict=False):
                position += np.clip((rows - start) / width, 0, 1)
            position = np.rint(position) if self.crisp else position
            if self.cumulative:
                above = np.clip(position[..., None] - np.arange(len(widths), dtype=np.float32), 0, 1)
                memberships[part] = np.fmax(np.dstack([above, 1 - above]), 0)  # fmax makes NaN 0
            for column, peak in enumerate(() if self.cumulative else sets):
                memberships[part, :, column] = np.fmax(1 - np.abs(position - peak), 0)

        thread_map(fill, blocks(len(values), max(1, CACHED // max(values.shape[1], 1))))
        return memberships.reshape(len(values), -1)

    def _read(self, X: Any, reset: bool) -> Bags:
        if not reset:
            check_is_fitted(self)
        categories = {} if reset else dict(self.categories_)
        if categories or is_mixed(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            rows = coded(X, categories, learn=reset)
            bags = Bags.single(rows)
        else:
            bags = validate_bags(
                self, X, reset=reset, dtype=[np.float32, np.float64], ensure_all_finite="allow-nan"
            )
        if reset:
            self.categories_ = list(categories.items())
        return bags

    @property
    def _numeric(self) -> list[int]:
        return sorted(set(range(self.n_features_in_)) - dict(self.categories_).keys())

    def _negates(self, values: list[str]) -> bool:
        return self.cumulative and len(values) > 2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _midway(low: float, high: float) -> str:
    """Write the middle of two peaks, to about a tenth of their distance."""
    digits = 1 - int(np.floor(np.log10(high - low) + 1e-6))
    return np.format_float_positional(round((low + high) / 2, digits) + 0.0, trim="-")


def _quantile_peaks(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Strictly rising peaks, even where many values are equal, as in an empty histogram bin."""
    count, values = len(levels), values[~np.isnan(values)]
    values = values if len(values) else np.zeros(1)
    peaks = np.interp(levels * (len(values) - 1), np.arange(len(values)), np.sort(values))
    if (np.diff(peaks) > 0).all():
        return peaks
    distinct = np.unique(values).astype(float)
    if len(distinct) == 1:
        return distinct[0] + np.arange(count)
    return np.quantile(distinct, np.linspace(0, levels[-1], count))
