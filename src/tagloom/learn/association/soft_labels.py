"""Labels blurred over look-alikes, so that a few rules for a rare word do not fit its examples by chance."""

import numpy as np

from tagloom.bags import Bags
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.kernels.solver import Solver

WIDTH, RIDGE, SHARPNESS = 1.0, 0.2, 1.5
MOST_EXACT, LANDMARKS = 6000, 3000


def soft_labels(memberships: Bags, labels: np.ndarray, smoothing: float) -> np.ndarray:
    """Move a share of each label's weight to the images whose look-alikes have it.

    How far they do is the leave-one-out score of a kernel regression on the mean memberships. A label's
    weights add up to about its number of examples, and none is above 1.
    """
    sizes = np.diff(memberships.starts)[:, None]
    X = np.add.reduceat(memberships.rows, memberships.starts[:-1]) / sizes
    solver = Solver(WIDTH / max(X.var(axis=0).sum(), 1e-12), MOST_EXACT, LANDMARKS, 0)
    likeness = solver.fit(X, labels, np.full(len(X), RIDGE)).left_out.clip(0, 1) ** SHARPNESS
    likeness *= labels != UNKNOWN
    yes = labels == YES
    likeness *= yes.sum(axis=0) / np.maximum(likeness.sum(axis=0), 1e-12)
    return np.minimum((1 - smoothing) * yes + smoothing * likeness, 1, dtype=np.float32)
