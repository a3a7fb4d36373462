"""Counting clusters when each row is shared among the nearest few."""

import numpy as np
from scipy.special import softmax

from tagloom.bags import Bags
from tagloom.parallel import blocks, thread_map


def soft_counts(bags: Bags, centres: np.ndarray, nearest: int, width: float) -> np.ndarray:
    """Return (images, clusters). A row's shares sum to 1, and fall with exp(-squared distance / width)."""
    norms, count = np.square(centres).sum(axis=1), min(nearest, len(centres))

    def share(part: slice) -> tuple[np.ndarray, np.ndarray]:
        distances = norms - 2 * bags.rows[part] @ centres.T
        near = np.argpartition(distances, count - 1, axis=1)[:, :count].copy()
        return near, softmax(-np.take_along_axis(distances, near, axis=1) / width, axis=1)

    near, shares = map(np.concatenate, zip(*thread_map(share, blocks(len(bags.rows), 512)), strict=True))
    counts = np.zeros((bags.size, len(centres)), np.float32)
    np.add.at(counts, (bags.owners[:, None], near), shares)
    return counts
