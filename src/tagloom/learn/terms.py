"""Naming an estimator's columns, and listing those that its components rest on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted


def feature_names(estimator: Any, given: Sequence[str] | None) -> list[str]:
    """Return the given names, or those that `fit` saw, or "x0", "x1" and so on."""
    check_is_fitted(estimator)
    count = estimator.n_features_in_
    names = (
        getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(count)]) if given is None else given
    )
    if isinstance(names, Mapping):  # a vectoriser's `vocabulary_`
        names = sorted(names, key=names.__getitem__)
    if len(names) != count:
        raise ValueError(f"There are {count} features, but {len(names)} names.")
    return list(map(str, names))


class TopTermsMixin:
    """For estimators whose topics, clusters or centres are weights on their columns."""

    def top_terms(self, names: Sequence[str] | None = None, n: int = 10) -> list[list[str]]:
        """List the columns that weigh most in each topic, cluster or centre.

        Parameters
        ----------
        names : sequence of str or None, default=None
            The name of each column, such as a vectoriser's `get_feature_names_out()`. None uses the columns
            of the data frame that `fit` saw, or else "x0", "x1" and so on.
        n : int, default=10
            The most names in one list.

        Returns
        -------
        terms : list of list of str
            For each, the names with a positive weight, the heaviest first. A centre's weights are how far it
            lies above the mean of the centres.
        """
        names = feature_names(self, names)
        return [
            [names[j] for j in np.argsort(-own, kind="stable")[:n] if own[j] > 0]
            for own in self._term_weights()
        ]

    def _term_weights(self) -> Any:
        centres = vars(self)["cluster_centers_"]
        return centres - centres.mean(axis=0) * (len(centres) > 1)
