"""The order of an image's labels, where a fixed number of them is wanted."""

from itertools import product

import numpy as np

from tagloom.metrics import annotation_scores

RARITIES = (0, 0.25, 0.5, 0.75)
OFFSETS = (0, 0.03, 0.1)
JUDGED_TOGETHER, MOST_JUDGED = 500, 10_000


def priorities(chances: np.ndarray, examples: np.ndarray, rarity: float, offset: float) -> np.ndarray:
    """Favour the labels that have few examples."""
    return (chances - offset) / examples**rarity


def best_order(
    chances: np.ndarray, labels: np.ndarray, examples: np.ndarray, words: int
) -> tuple[float, float]:
    """Return the rarity and offset with the best mean F1 per label, when each image gets so many words."""
    groups = -(-len(labels) // JUDGED_TOGETHER)

    def f1(choice: tuple[float, float]) -> float:
        best = np.argpartition(-priorities(chances, examples, *choice), words, axis=1)[:, :words]
        given = np.zeros(chances.shape, bool)
        np.put_along_axis(given, best, True, axis=1)
        return sum(annotation_scores(given[g::groups], labels[g::groups])["f1"] for g in range(groups))

    return max(product(RARITIES, OFFSETS), key=f1)
