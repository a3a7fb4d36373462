"""How sure a tag must be to be kept."""

import numpy as np

from tagloom.labels import UNKNOWN, YES

LOWEST = 0.3  # a tag less likely than this is never kept
WEIGHT_OF_ALL = 20  # a label with this many examples counts as much as all labels together


def choose_thresholds(chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's threshold, from held-out probabilities (NaN where there is none).

    It lies between the cut with the best F1 for that label and the best cut for all labels
    together, nearer the label's own the more examples it has.
    """
    usable, yes = (labels != UNKNOWN) & np.isfinite(chances), labels == YES
    shared = best_cut(chances[usable], yes[usable])
    own = [best_cut(c[u], y[u]) for c, y, u in zip(chances.T, yes.T, usable.T, strict=True)]
    examples = (yes & usable).sum(axis=0)
    return (examples * own + WEIGHT_OF_ALL * shared) / (examples + WEIGHT_OF_ALL)


def best_cut(chances: np.ndarray, yes: np.ndarray) -> float:
    """Return the cut with the best F1, on a grid; of equally good ones, that nearest to a half."""
    cuts = np.linspace(LOWEST, 0.9, 61)
    likely = chances >= LOWEST
    kept, right = (
        len(c) - np.searchsorted(np.sort(c), cuts) for c in (chances[likely], chances[likely & yes])
    )
    f1 = right / np.maximum(kept + yes.sum(), 1)
    best = cuts[f1 == f1.max()]
    return float(best[np.abs(best - 0.5).argmin()])
