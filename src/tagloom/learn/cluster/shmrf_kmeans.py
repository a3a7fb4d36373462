"""K-means under soft pairwise constraints (after Basu, Bilenko and Mooney 2004)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numba import njit
from scipy.sparse import coo_array
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.learn.cluster.kmeans import cluster_means, first_centres, nearest
from tagloom.learn.terms import TopTermsMixin
from tagloom.parallel import blocks, thread_map


class SHMRFKMeans(TopTermsMixin, ClusterMixin, BaseEstimator):
    """K-means with soft must-link and cannot-link constraints.

    The objective is the sum of squared distances to the centres plus the costs of the violated
    constraints, after [1]_. Each iteration moves every sample in turn to its cheapest cluster, given
    the other samples' clusters, and then updates the centres. With no constraints this is k-means.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. There are fewer if `X` has fewer distinct rows. Not used if `init` is
        given.
    must_weight : float, default=0.3
        The cost of violating a must-link of strength 1, as a multiple of the mean squared distance to a
        centre after one k-means step.
    cannot_weight : float, default=0.3
        The cost of violating a cannot-link of strength -1, in the same unit.
    max_iter : int, default=20
        The largest number of iterations. Fitting stops earlier if no sample changes cluster.
    init : array-like of shape (n_clusters, n_features) or None, default=None
        The initial centres. None draws distinct samples at random.
    random_state : int, RandomState instance or None, default=0
        Seeds the initial centres.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_centres, n_features)
        The centres.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample under the constraints. It can differ from the nearest
        centre, which `predict` returns.
    objectives_ : ndarray of shape (n_iter_,)
        The objective after each iteration. It never increases.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Basu, Bilenko and Mooney, 2004.

    Examples
    --------
    >>> model = SHMRFKMeans(2, must_weight=100, init=[[0], [9]])
    >>> model.fit([[0], [1], [4], [9]], constraints=[(2, 3, 1.0)]).labels_.tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        must_weight: float = 0.3,
        cannot_weight: float = 0.3,
        max_iter: int = 20,
        init: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.must_weight = must_weight
        self.cannot_weight = cannot_weight
        self.max_iter = max_iter
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, constraints: Any = ()) -> Self:
        """Cluster the samples under the constraints.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : None, default=None
            Ignored.
        constraints : array-like of shape (n_constraints, 3), default=()
            Rows of (a, b, strength), where a and b index two different samples and the strength is from
            -1 to 1. A positive strength is a must-link, and a negative one a cannot-link.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        X = validate_data(self, X, dtype=np.float32, order="C")
        a, b, strengths = np.asarray(constraints, float).reshape(-1, 3).T
        a, b = a.astype(np.intp), b.astype(np.intp)
        if (np.abs(strengths) > 1).any() or (a == b).any() or not np.isin([a, b], np.arange(len(X))).all():
            raise ValueError("A constraint joins two different rows of X with a strength from -1 to 1.")
        random = check_random_state(self.random_state)
        centres = (
            first_centres(X, self.n_clusters, random)
            if self.init is None
            else np.array(self.init, np.float32)
        )
        labels = nearest(X, centres, self.n_jobs)
        centres = cluster_means(X, labels, centres)

        unit = scatter(X, centres, labels) / len(X)
        costs = unit * strengths * np.where(strengths > 0, self.must_weight, self.cannot_weight)
        links = coo_array((np.r_[costs, costs], (np.r_[a, b], np.r_[b, a])), (len(X), len(X))).tocsr()
        objectives = []
        for _ in range(self.max_iter):
            moved = self._sweep(X, centres, labels, links)
            centres = cluster_means(X, labels, centres)
            broken = (labels[a] == labels[b]) == (costs < 0)
            objectives.append(scatter(X, centres, labels) + np.abs(costs[broken]).sum())
            if not moved:
                break
        self.cluster_centers_, self.labels_ = centres, labels
        self.objectives_, self.n_iter_ = np.array(objectives), len(objectives)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Assign each sample to its nearest centre, without constraints.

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

    def _sweep(self, X: np.ndarray, centres: np.ndarray, labels: np.ndarray, links: Any) -> int:
        """Distances are worked out in parallel, a batch at a time; rows then move one by one."""
        columns, norms, moved = (np.ascontiguousarray(-2 * centres.T), np.square(centres).sum(axis=1), 0)

        def distances(part: slice) -> tuple[int, np.ndarray, np.ndarray]:
            values = X[part] @ columns
            values += norms
            return part.start, values, values.argmin(axis=1)

        parts = blocks(len(X), 512)
        for batch in blocks(len(parts), 16):
            for start, values, closest in thread_map(distances, parts[batch], self.n_jobs):
                moved += _move(start, values, closest, labels, links.indptr, links.indices, links.data)
        return moved


@njit(cache=True, nogil=True)
def _move(
    start: int,
    costs: np.ndarray,
    closest: np.ndarray,
    labels: np.ndarray,
    pointers: np.ndarray,
    partners: np.ndarray,
    links: np.ndarray,
) -> int:
    """Reassign rows one at a time, and return how many moved.

    A link's cost is subtracted for the partner's cluster. That cost is negative for a cannot-link.
    """
    moved = 0
    for offset, cost in enumerate(costs):
        row, best = start + offset, closest[offset]
        plain = cost[best]
        for link in range(pointers[row], pointers[row + 1]):
            cost[labels[partners[link]]] -= links[link]
        if cost[best] > plain:
            best = cost.argmin()
        for link in range(pointers[row], pointers[row + 1]):
            if cost[labels[partners[link]]] < cost[best]:
                best = labels[partners[link]]
        if cost[best] < cost[labels[row]]:
            labels[row] = best
            moved += 1
    return moved


@njit(cache=True, nogil=True, fastmath=True)
def scatter(X: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    """Return the sum of the rows' squared distances to their centres."""
    total = 0.0
    for row in range(len(X)):
        for column in range(X.shape[1]):
            total += np.float64(X[row, column] - centres[labels[row], column]) ** 2
    return total
