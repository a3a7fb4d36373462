"""Short rule books on tables, beside imodels: `python tables.py`, or `python tables.py chosen-on`.

DATA/tables holds the files of data_cleaned/ in github.com/csinva/imodels-data.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from harness import DATA, row
from imodels import FIGSClassifier, RuleFitClassifier
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from tagloom import RuleTagger

RULES = 20
REPORTED = [
    "load_breast_cancer",
    "load_diabetes",
    "heart",
    "compas_two_year_clean",
    "csi_pecarn_pred",
    "credit_card_clean",
]
CHOSEN_ON = ["breast_cancer", "credit_g", "haberman", "fico", "enhancer"]
MODELS = {
    "RuleTagger": lambda: RuleTagger(max_rules=RULES // 2),
    "RuleFit": lambda: RuleFitClassifier(max_rules=RULES, random_state=0),
    "FIGS": lambda: FIGSClassifier(max_rules=RULES, random_state=0),
}


def table(name):
    """Every table has two classes, as RuleFit needs. Diabetes is cut at its median."""
    if name.startswith("load_"):
        X, y = getattr(datasets, name)(return_X_y=True)
    else:
        *columns, y = pd.read_csv(DATA / "tables" / f"{name}.csv").to_numpy(float).T
        X = np.transpose(columns)
    return X, (y > (np.median(y) if len(set(y)) > 2 else y.min())).astype(int)


def measure(make, X, y):
    """Return the mean accuracy over five folds, and the seconds to fit and predict one."""
    right, started = [], time.perf_counter()
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        right.append(np.mean(make().fit(X[train], y[train]).predict(X[test]) == y[test]))
    return np.mean(right), (time.perf_counter() - started) / 5


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = []
    with threadpool_limits(1):
        measure(MODELS["RuleTagger"], *table("haberman"))  # compiles the kernels
        for name in CHOSEN_ON if sys.argv[1:] else REPORTED:
            X, y = table(name)
            results.append([measure(make, X, y) for make in MODELS.values()])
            row(name, f"{len(X):,}", *(f"{right:.1%}, {seconds:.3f} s" for right, seconds in results[-1]))
    row("Mean", "", *(f"{right:.1%}, {seconds:.3f} s" for right, seconds in np.mean(results, axis=0)))
