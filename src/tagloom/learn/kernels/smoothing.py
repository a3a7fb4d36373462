"""Drawing each vector toward its neighbours, so that a few examples stand for their cluster."""

import numpy as np

from tagloom.learn.kernels.solver import BLOCK
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks

NEIGHBOURS, PHOTOS_A_NEIGHBOUR = 24, 30
NEAR = 0.4  # neighbours with a lower cosine draw a vector less, so that a stranger stays one
SAME = 0.99999  # vectors with this cosine are one photo


def smoothed(X: np.ndarray, anchors: np.ndarray, strength: float) -> np.ndarray:
    """Add to each unit vector a weighted mean of the nearest other anchors, and normalise the sum."""
    if not (count := min(NEIGHBOURS, len(anchors) // PHOTOS_A_NEIGHBOUR)):
        return X
    means = []
    for part in blocks(len(X), BLOCK):
        cosines = X[part] @ anchors.T
        cosines[cosines > SAME] = -1
        # Weights reach zero at the first anchor that is left out, so that rounding cannot tip a score.
        edge = -np.partition(-cosines, count, axis=1)[:, [count]]
        weights = np.maximum(cosines - edge, 0)
        weights /= weights.sum(axis=1, keepdims=True) + 0.01
        near = np.clip(np.einsum("ij,ij->i", weights, cosines) / NEAR, 0, 1) ** 2
        means.append(near[:, None] * (weights @ anchors))
    return unit(X + strength * np.concatenate(means))
