"""Divisive information-theoretic clustering of features (Dhillon, Mallela and Kumar 2003)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import xlogy
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.labels import YES
from tagloom.learn.base import label_matrix
from tagloom.learn.terms import TopTermsMixin
from tagloom.parallel import blocks, thread_map


class DITC(TopTermsMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Merge the columns of a count matrix by divisive information-theoretic clustering.

    Each column has a distribution P(class | column). Columns are first grouped by their most likely
    class, and each group is split evenly. Each iteration then moves every column to the cluster whose
    distribution is nearest in Kullback-Leibler divergence [1]_.

    Parameters
    ----------
    n_clusters : int, default=100
        The largest number of clusters. Clusters that become empty are dropped.
    smoothing : float, default=0.1
        The pseudo-count added to each column, as a multiple of the mean column total. It is divided
        among the classes in proportion to their total counts.
    max_iter : int, default=20
        The largest number of iterations.
    tol : float, default=0.01
        Stop when an iteration lowers the loss by no more than this share of it.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    labels_ : ndarray of shape (n_features,)
        The cluster of each column.
    totals_ : ndarray of shape (n_features,)
        The total of each column.
    losses_ : ndarray of shape (n_iter_ + 1,)
        The mutual information with the class that merging loses, in nats, at the start and after each
        iteration. It never increases.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Dhillon, Mallela and Kumar, 2003.

    Examples
    --------
    >>> DITC(2).fit_transform([[4, 3, 0, 0], [0, 1, 5, 2]], ["a", "b"]).tolist()
    [[7.0, 0.0], [1.0, 7.0]]
    """

    def __init__(
        self,
        n_clusters: int = 100,
        smoothing: float = 0.1,
        max_iter: int = 20,
        tol: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Cluster the columns.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Non-negative counts.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            One class for each sample, or a matrix of 1 (yes), 0 (no) and -1 (unknown) with at least two
            columns.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = self._counts(X, reset=True)
        members = csr_array(label_matrix(y, X.shape[0])[0].T == YES).astype(np.float32)
        sums = members @ X
        return self.fit_sums(sums.toarray().T if issparse(sums) else sums.T)

    def fit_sums(self, sums: np.ndarray) -> Self:
        """Cluster the columns from their totals by class, for data too large to hold in memory.

        Parameters
        ----------
        sums : ndarray of shape (n_features, n_classes)
            The total of each column in each class. A C-contiguous float32 array is modified in place.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        joint = np.ascontiguousarray(sums, np.float32)
        self.n_features_in_, self.totals_ = len(joint), joint.sum(axis=1)
        by_class = joint.sum(axis=0, dtype=float) + 1e-9
        joint += (max(self.smoothing, 1e-6) * by_class / len(joint)).astype(np.float32)
        information = sum(_negative_entropy(joint[part].astype(float)) for part in blocks(len(joint), 4096))
        total, labels = joint.sum(dtype=float), _first_clusters(joint, min(self.n_clusters, len(joint)))

        losses: list[float] = []
        while True:
            labels = np.unique(labels, return_inverse=True)[1]
            merged = _merge(joint, labels)
            losses.append((information - _negative_entropy(merged)) / total)
            if len(losses) > self.max_iter or (
                len(losses) > 1 and losses[-2] - losses[-1] <= self.tol * losses[-2]
            ):
                break
            labels = self._nearest(joint, merged)
        self.labels_, self.losses_, self.n_iter_ = labels.astype(np.int32), np.array(losses), len(losses) - 1
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Sum each sample's counts by cluster.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Non-negative counts.

        Returns
        -------
        merged : ndarray of shape (n_samples, n_clusters_found), dtype float32
            The summed counts. They are dense even if `X` is sparse.
        """
        check_is_fitted(self)
        merged = self._counts(X, reset=False) @ _membership(self.labels_)
        return merged.toarray() if issparse(merged) else merged

    def _nearest(self, joint: np.ndarray, merged: np.ndarray) -> np.ndarray:
        logs = np.log(merged / merged.sum(axis=1, keepdims=True)).T.astype(np.float32, order="C")
        parts = blocks(len(joint), 256)
        return np.concatenate(
            thread_map(lambda part: (joint[part] @ logs).argmax(axis=1), parts, self.n_jobs)
        )

    def _term_weights(self) -> Any:
        return (self.totals_ * (self.labels_ == cluster) for cluster in range(self._n_features_out))

    def _counts(self, X: Any, reset: bool) -> Any:
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=np.float32, ensure_non_negative=True
        )

    @property
    def _n_features_out(self) -> int:
        return int(self.labels_.max()) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _first_clusters(joint: np.ndarray, count: int) -> np.ndarray:
    """Sort the columns by most likely class and its probability, and split each class's group evenly."""
    likeliest = joint.argmax(axis=1)
    _, group, sizes = np.unique(likeliest, return_inverse=True, return_counts=True)
    if count < len(sizes):
        return group % count
    ends = np.floor(
        np.cumsum(sizes - 1) * (count - len(sizes)) / max(len(joint) - len(sizes), 1) + 1e-9
    ).astype(int)
    pieces = np.diff(ends, prepend=0) + 1
    order = np.lexsort((joint.max(axis=1) / joint.sum(axis=1), group))
    place = np.empty(len(joint), int)
    place[order] = np.arange(len(joint)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (np.cumsum(pieces) - pieces)[group] + place * pieces[group] // sizes[group]


def _membership(labels: np.ndarray) -> csr_array:
    return csr_array((np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)))


def _merge(joint: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = _membership(labels)
    return sum((members[p].T @ joint[p].astype(float) for p in blocks(len(joint), 50_000)), np.zeros(1))


def _negative_entropy(joint: np.ndarray) -> float:
    """Σ counts × log P(class | row)."""
    return float(xlogy(joint, joint / joint.sum(axis=1, keepdims=True)).sum())
