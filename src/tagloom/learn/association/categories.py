"""Tables whose columns are not all numbers."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

MOST_CATEGORIES = 50  # of one column, the commonest


def is_mixed(X: Any) -> bool:
    """Whether X is a table that may hold more than plain numbers."""
    if hasattr(X, "columns"):
        return not all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in X.dtypes)
    if isinstance(X, list):
        return bool(X) and np.ndim(X[0]) == 1 and np.asarray(X).dtype.kind in "OU"
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU"


def coded(X: Any, categories: dict[int, list[str]], learn: bool) -> np.ndarray:
    """Return a table in numbers: a category is its place in its column's list, and a missing value is NaN.

    With `learn`, the lists of the columns that hold text, truth values or pandas' categories are filled in.
    """
    import pandas as pd

    table, columns = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X, object)), []
    for j, (name, column) in enumerate(table.items()):
        column = column.infer_objects()
        missing, is_number = column.isna().to_numpy(), column.dtype.kind in "fiu"
        if column.dtype.kind in "mM":
            raise ValueError(
                f"The column {name!r} holds times. Turn them into numbers, such as years or days."
            )
        if learn and not is_number and not missing.all():
            categories[j] = sorted(_texts(column[~missing]).value_counts().index[:MOST_CATEGORIES])
        if j in categories:
            codes = pd.Index(categories[j]).get_indexer(_texts(column))
            columns.append(np.where(missing, np.nan, codes))
        else:
            columns.append(column.to_numpy(float, na_value=np.nan))
    return check_array(np.transpose(columns), dtype=np.float32, order="C", ensure_all_finite="allow-nan")


def _texts(column: Any) -> Any:
    """pandas turns whole numbers into floats where one is missing, and 2.0 is still the category 2."""
    return column.astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
