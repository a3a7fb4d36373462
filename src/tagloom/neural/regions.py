"""Regions as groups of like patch tokens."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage


def group_patches(patches: np.ndarray, count: int) -> np.ndarray:
    """Cut a (rows, columns, width) grid into at most `count` regions, by Ward's clustering."""
    tokens = patches.reshape(-1, patches.shape[-1])
    tokens = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    cosines = (tokens @ tokens.T)[np.triu_indices(len(tokens), 1)]
    tree = linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0)), "ward")
    return (fcluster(tree, count, "maxclust") - 1).astype(np.uint8).reshape(patches.shape[:2])
