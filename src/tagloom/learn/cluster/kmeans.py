"""K-means in blocks of a fixed size, so that the number of threads cannot change the codebook."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.learn.normalise import unit
from tagloom.learn.terms import TopTermsMixin
from tagloom.parallel import blocks, thread_map


class Codebook(TopTermsMixin, ClusterMixin, BaseEstimator):
    """K-means clustering by Lloyd's algorithm, in float32.

    The initial centres are distinct samples drawn at random. The result does not depend on the number
    of threads.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres, or visual words. There are fewer if `X` has fewer distinct rows.
    max_iter : int, default=15
        The largest number of iterations. Fitting stops earlier if no sample changes cluster.
    spherical : bool, default=False
        Whether to keep the centres at unit length, so that samples are assigned by cosine similarity.
    max_samples : int, default=150000
        The centres are fitted on a random subset of at most this many samples.
    random_state : int, RandomState instance or None, default=0
        Seeds the subset and the initial centres.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_centres, n_features)
        The centres.
    labels_ : ndarray of shape (n_samples,)
        The nearest centre of each training sample.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    Examples
    --------
    >>> Codebook(2).fit([[0], [1], [10], [11]]).cluster_centers_.ravel().tolist()
    [0.5, 10.5]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        max_iter: int = 15,
        spherical: bool = False,
        max_samples: int = 150_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.spherical = spherical
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        X = validate_data(self, X, dtype=np.float32, order="C")
        random = check_random_state(self.random_state)
        sample = X if len(X) <= self.max_samples else X[random.permutation(len(X))[: self.max_samples]]
        finish = unit if self.spherical else np.asarray
        centres = finish(first_centres(sample, self.n_clusters, random))
        words, self.n_iter_ = nearest(sample, centres, self.n_jobs), 0
        while self.n_iter_ < self.max_iter:
            self.n_iter_ += 1
            centres = finish(cluster_means(sample, words, centres))
            words, before = nearest(sample, centres, self.n_jobs), words
            if np.array_equal(words, before):
                break
        self.cluster_centers_ = centres
        self.labels_ = words if sample is X else nearest(X, centres, self.n_jobs)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Assign each sample to its nearest centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Indices into `cluster_centers_`.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return nearest(X, self.cluster_centers_, self.n_jobs)


def first_centres(X: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Draw up to `count` distinct rows, passing over rows of zeros unless there are no others."""
    seen: dict[bytes, int] = {}
    for row in random.permutation(len(X)):
        seen.setdefault(X[row].tobytes(), row)
        if len(seen) > count:
            break
    rows = sorted(seen.values(), key=lambda row: not X[row].any())
    return X[rows[:count]]


def nearest(X: np.ndarray, centres: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """Return the number of each row's nearest centre."""
    columns, offsets = np.ascontiguousarray(centres.T), np.square(centres).sum(axis=1) / 2

    def block(part: slice) -> np.ndarray:
        closeness = X[part] @ columns
        closeness -= offsets
        return closeness.argmax(axis=1)

    return np.concatenate(
        [np.zeros(0, np.intp), *thread_map(block, blocks(len(X), max(256, 65_536 // len(centres))), n_jobs)]
    )


def cluster_means(X: np.ndarray, words: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return each cluster's mean. An empty cluster keeps its centre."""
    members = csr_array((np.ones(len(X), X.dtype), words, np.arange(len(X) + 1)), (len(X), len(centres)))
    sizes = np.bincount(words, minlength=len(centres)).astype(X.dtype)[:, None]
    return np.where(sizes > 0, members.T @ X / np.maximum(sizes, 1), centres)
