"""Learn a few readable rules from a table that has categories and gaps."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

from tagloom import RuleTagger

X, y = load_wine(return_X_y=True, as_frame=True)
y = y.map({0: "first grower", 1: "second grower", 2: "third grower"})
X["hue"] = pd.cut(X["hue"], 3, labels=["purple", "red", "tawny"])
X.loc[::10, "alcohol"] = np.nan

rules = RuleTagger(max_rules=3).fit(X, y)
print(rules)
print(rules.rule_table()[["label", "condition", "weight"]].head(3))
print(pd.DataFrame(rules.predict_proba(X.head(2)), columns=rules.classes_).round(2))
print(f"Accuracy: {cross_val_score(rules, X, y).mean():.2f}")
