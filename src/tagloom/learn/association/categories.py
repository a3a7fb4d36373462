"""Tables whose columns are not all numbers."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

MOST_CATEGORIES = 50  # of one column, the commonest
TRUTHS = {"0": "False", "1": "True"}
GAPS = ["", "?", "-", "na", "n/a", "nan", "null", "none"]  # among numbers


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
        if column.dtype.kind in "mM":
            raise ValueError(
                f"The column {name!r} holds times. Turn them into numbers, such as years or days."
            )
        missing, numbers = column.isna().to_numpy(), _numbers(column)
        if (
            learn
            and (numbers is None or column.dtype.kind == "b" or column.dtype == "category")
            and not missing.all()
        ):
            counts = _texts(column[~missing]).value_counts()
            usual = (
                counts[counts > 1] if len(counts) > MOST_CATEGORIES else counts
            )  # names and ids say nothing
            categories[j] = sorted(usual.index[:MOST_CATEGORIES])
        if j in categories:
            texts = (
                _texts(column).replace(TRUTHS) if {*categories[j]} <= {*TRUTHS.values()} else _texts(column)
            )
            columns.append(np.where(missing, np.nan, pd.Index(categories[j]).get_indexer(texts)))
        elif numbers is None:
            raise ValueError(f"The column {name!r} held numbers in `fit`, but now holds text.")
        else:
            columns.append(numbers)
    return check_array(np.transpose(columns), order="C", ensure_all_finite="allow-nan")


def _numbers(column: Any) -> np.ndarray | None:
    """Read a column as numbers, even if they are written as text. None if it holds anything else."""
    import pandas as pd

    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    texts = column.astype(str).str.strip().str.casefold()
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers if (column.isna() | texts.isin(GAPS))[np.isnan(numbers)].all() else None


def _texts(column: Any) -> Any:
    """pandas turns whole numbers into floats where one is missing, and 2.0 is still the category 2."""
    return column.astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
