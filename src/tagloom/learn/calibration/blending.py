"""How much to listen to each of several learners."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tagloom.labels import YES

PULL = 0.5  # toward equal weights, which settles them where every learner is always right


def blend_weights(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the shares, which sum to 1, under which held-out scores best pick out each image's labels.

    Scores have the shape (images, labels, learners), and NaN marks a missing one. The shares maximise
    the likelihood of a softmax over the labels.
    """
    count, scored = scores.shape[2], np.isfinite(scores).all(axis=2)
    rows = scored.any(axis=1)
    scores, yes = (
        values[rows][:, scored[rows].all(axis=0)] for values in (scores.astype(float), labels == YES)
    )
    if not yes.any():
        return np.full(count, 1 / count)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, offset = log_softmax(scores @ weights, axis=1), weights - 1 / count
        excess = np.exp(logs) * yes.sum(axis=1, keepdims=True) - yes
        return PULL * offset @ offset - logs[yes].sum(), 2 * PULL * offset + np.tensordot(excess, scores)

    weights = minimize(loss, np.full(count, 1 / count), jac=True, bounds=[(1e-6, None)] * count).x
    return weights / weights.sum()
