"""Regions as groups of patch tokens that are alike and near each other."""

from functools import cache

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from tagloom.learn.normalise import unit

BLUR = 0.6  # the Gaussian's sigma, in patches; without blurring, a texture splits into scattered patches
NEARNESS = 0.8  # added to the squared distance between two unit tokens that are one image width apart


def group_patches(patches: np.ndarray, count: int) -> np.ndarray:
    """Cut a (rows, columns, width) grid into at most `count` regions, by Ward's clustering."""
    if patches[..., 0].size == 1:
        return np.zeros((1, 1), np.uint8)
    blur, apart = _geometry(*patches.shape[:2])
    tokens = patches.reshape(len(blur), -1)
    tokens = unit(blur @ unit(tokens))
    cosines = squareform(tokens @ tokens.T, checks=False)
    tree = linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0) + apart), "ward")
    return (fcluster(tree, count, "maxclust") - 1).astype(np.uint8).reshape(patches.shape[:2])


@cache
def _geometry(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    squared = pdist(np.indices((rows, columns)).reshape(2, -1).T, "sqeuclidean")
    blur = np.exp(-squareform(squared) / (2 * BLUR**2)).astype(np.float32)
    return blur * (blur > 1e-3), NEARNESS * squared / (rows * columns)
