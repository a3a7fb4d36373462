"""Clustering of a numeric table, with a description of each cluster in words."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.errors import TagloomError
from tagloom.learn.afs.clustering import AFSClusters, Description
from tagloom.learn.afs.granules import granule_membership, inside, make_granules, reassigned
from tagloom.learn.afs.membership import TERMS, concept_weights, membership

USUAL_COUNTS = range(3, 7)


class AFSGranules(ClusterMixin, BaseEstimator):
    """Clustering by axiomatic fuzzy sets (AFS), refined by information granules.

    Each feature gives three fuzzy concepts: large, small and medium [1]_. Samples are clustered by the
    concepts that fit them best, at the threshold whose classes overlap least. Each class then gets a
    granule, which is an interval on each feature, and samples move to the class whose granule fits them
    best [2]_.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of classes. None chooses from 3 to 6 if a threshold gives that many, and fewer
        otherwise.
    alpha : float, default=2.0
        The penalty on the width of an interval. Higher values narrow the intervals.
    gamma : float, default=0.0
        The penalty on membership that an interval leaves out. Higher values widen the intervals.
    omega : float, default=0.6
        The share of a class's members that must meet a conjunction of concepts for it to enter the
        class's description.
    degree : float, default=0.6
        The membership from which a sample counts as meeting that conjunction.
    min_share : float, default=0.05
        A class with a smaller share of the samples is dissolved.
    by_description : bool, default=True
        Whether a sample's membership in a granule is capped by its membership in the class's
        description. The paper has no cap, which lets medium samples move into the large and the small
        class.
    max_reference : int, default=1000
        Classes are found on a random subset of at most this many samples, and memberships are computed
        relative to it. The remaining work is linear in the number of samples.
    random_state : int, RandomState instance or None, default=0
        Seeds the choice of that subset.
    compact : bool, default=True
        Whether the overlap chooses only the number of classes, and the threshold is the one that gives so many
        with the least variance within them. The paper's overlap alone can cut through well separated groups.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The class of each training sample.
    first_labels_ : ndarray of shape (n_samples,)
        The class of each training sample before reassignment by the granules.
    granules_ : ndarray of shape (n_classes, 3, n_features)
        Lower bounds, centres and upper bounds, in the units of `X`.
    scaled_granules_ : ndarray of shape (n_classes, 3, n_features)
        The same, with each feature scaled from 0 to 1.
    threshold_ : float
        The chosen threshold on the similarity between samples.
    conditions_, descriptions_ : list of tuple of int
        The concepts of each class, before and after reassignment. Concept ``3 * feature + term`` has
        term 0 for large, 1 for small and 2 for medium.
    coverage_ : ndarray of shape (n_classes,)
        The mean membership of all training samples in each granule.
    specificity_ : ndarray of shape (n_classes,)
        The share of each class's feature values that lie outside its intervals.
    low_, span_ : ndarray of shape (n_features,)
        The minimum and the range of each feature. A constant feature has a span of 1.
    reference_ : ndarray of shape (n_reference, n_features)
        The scaled subset on which the classes were found.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Liu and Pedrycz, 2009.
    .. [2] "A facial semantic extraction method based on axiomatic fuzzy sets and granular computing".

    Examples
    --------
    >>> heights = np.r_[np.linspace(150, 160, 20), np.linspace(190, 200, 20)][:, None]
    >>> AFSGranules(2).fit(heights).describe(["height"])
    ['large height', 'small height']
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        alpha: float = 2.0,
        gamma: float = 0.0,
        omega: float = 0.6,
        degree: float = 0.6,
        min_share: float = 0.05,
        by_description: bool = True,
        max_reference: int = 1000,
        random_state: Any = 0,
        compact: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.gamma = gamma
        self.omega = omega
        self.degree = degree
        self.min_share = min_share
        self.by_description = by_description
        self.max_reference = max_reference
        self.random_state = random_state
        self.compact = compact

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find, refine and describe the classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples. At least two are needed.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        TagloomError
            If all samples are equal, or no threshold gives `n_clusters` classes.
        """
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        self.low_, self.span_ = X.min(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
        scaled = (X - self.low_) / self.span_
        drawn = np.sort(check_random_state(self.random_state).permutation(len(X))[: self.max_reference])
        self.reference_ = scaled[drawn]
        if not np.ptp(self.reference_, axis=0).any():
            raise TagloomError("Every row is the same, so there is nothing to tell apart.")

        clusters = AFSClusters(concept_weights(self.reference_, self.reference_), self.omega, self.degree)
        self.threshold_, self.conditions_, self.scaled_granules_ = self._choose(clusters)
        self.granules_ = self.scaled_granules_ * self.span_ + self.low_
        belonging, degrees = self._degrees(scaled)
        self.first_labels_, self.labels_ = belonging.argmax(axis=0), self._classes(belonging, degrees)
        members = self.labels_ == np.arange(len(degrees))[:, None]
        self.descriptions_ = [
            (own[drawn].any() and clusters.describe(own[drawn])) or before
            for own, before in zip(members, self.conditions_, strict=True)
        ]
        self.coverage_ = degrees.mean(axis=1)
        pairs = zip(members, self.scaled_granules_, strict=True)
        self.specificity_ = np.array(
            [1 - inside(scaled[own], g).mean() if own.any() else 1 for own, g in pairs]
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Assign each sample to a class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The class whose granule fits best. A sample outside every granule gets the class whose
            concepts fit best.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return self._classes(*self._degrees((X - self.low_) / self.span_))

    def describe(self, feature_names: Sequence[str] | None = None) -> list[str]:
        """Describe each class in words.

        Parameters
        ----------
        feature_names : sequence of str or None, default=None
            The name of each feature. None uses `feature_names_in_` if it is defined, and otherwise
            "x0", "x1" and so on.

        Returns
        -------
        descriptions : list of str
            One for each class, such as "large height and small width".
        """
        check_is_fitted(self)
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered) if feature_names is None else feature_names
        return [" and ".join(f"{TERMS[c % 3]} {names[c // 3]}" for c in own) for own in self.descriptions_]

    def _degrees(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the memberships in the classes' descriptions and in their granules, as (classes, rows)."""
        weights, reference = (concept_weights(rows, self.reference_) for rows in (scaled, self.reference_))
        belonging = np.array([membership(weights, reference, own) for own in self.conditions_])
        return belonging, np.array(
            [granule_membership(scaled, self.reference_, g) for g in self.scaled_granules_]
        )

    def _classes(self, belonging: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return reassigned(
            belonging.argmax(axis=0), np.minimum(belonging, degrees) if self.by_description else degrees
        )

    def _choose(self, clusters: AFSClusters) -> tuple[float, list[Description], np.ndarray]:
        settled = [(threshold, *self._settle(clusters, found)) for threshold, found in clusters.candidates()]
        counts = {len(descriptions) for _, descriptions, _ in settled}
        wanted = {self.n_clusters} if self.n_clusters else counts.intersection(USUAL_COUNTS) or {max(counts)}
        if not counts & wanted:
            raise TagloomError(
                f"No threshold gives {self.n_clusters} classes; the most is {max(counts)}. "
                "Ask for fewer, or lower min_share."
            )
        best = min((s for s in settled if len(s[1]) in wanted), key=lambda s: clusters.validity(s[1]))
        if not self.compact:
            return best
        rivals = [s for s in settled if len(s[1]) == len(best[1])]
        return min([best, *rivals], key=lambda s: self._scatter(clusters, s[1]))

    def _scatter(self, clusters: AFSClusters, descriptions: list[Description]) -> float:
        classes = np.argmax([clusters.meets(own) for own in descriptions], axis=0)
        members = (self.reference_[classes == c] for c in np.unique(classes))
        return sum(len(rows) * rows.var(axis=0).sum() for rows in members)

    def _settle(
        self, clusters: AFSClusters, descriptions: list[Description]
    ) -> tuple[list[Description], np.ndarray]:
        """Dissolve classes until there are few enough, and each has `min_share` of the rows.

        That share is required both before and after reassignment by the granules.
        """
        rows, least = self.reference_, max(1, self.min_share * len(self.reference_))
        while True:
            belonging = np.array([clusters.meets(own) for own in descriptions])
            first = belonging.argmax(axis=0)
            sizes = np.bincount(first, minlength=len(descriptions))
            if sizes.min() >= least and len(sizes) > (self.n_clusters or max(USUAL_COUNTS)):
                descriptions = min(
                    map(list, combinations(descriptions, len(sizes) - 1)), key=clusters.validity
                )
                continue
            if sizes.min() >= least:
                granules = np.array(
                    [
                        make_granules(rows, first == c, own, self.alpha, self.gamma)
                        for c, own in enumerate(belonging)
                    ]
                )
                final = self._classes(
                    belonging, np.array([granule_membership(rows, rows, g) for g in granules])
                )
                sizes = np.bincount(final, minlength=len(descriptions))
                if sizes.min() >= least:
                    return descriptions, granules
            descriptions = [own for c, own in enumerate(descriptions) if c != sizes.argmin()]
