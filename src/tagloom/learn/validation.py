"""scikit-learn's input checks, for estimators that also take several rows an image."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from tagloom.bags import Bags, is_bags


def validate_bags(estimator: BaseEstimator, X: Any, reset: bool, **options: Any) -> Bags:
    """Check a matrix with one row an image, or a list with one matrix an image."""
    if not reset:
        check_is_fitted(estimator)
    bags = Bags.of(X) if is_bags(X) else None
    options = {"dtype": np.float32, "order": "C"} | options
    rows = validate_data(estimator, bags.rows if bags else X, reset=reset, **options)
    return Bags(rows, bags.starts if bags else np.arange(len(rows) + 1))
