"""Choosing the photos whose answers would teach most about a label."""

import numpy as np

from tagloom.learn.normalise import unit

MOST_TELLING = 0.32  # below a half, since a yes is rarer and teaches more than a no
CANDIDATES_A_QUESTION = 6
NOISE = 0.3


def doubt_of(chances: np.ndarray) -> np.ndarray:
    """Return how much in doubt these probabilities are, from 0 to 1."""
    return np.minimum(chances / MOST_TELLING, (1 - chances) / (1 - MOST_TELLING))


def most_telling(doubt: np.ndarray, vectors: np.ndarray | None, count: int) -> np.ndarray:
    """Return the rows to ask about, the best first. A row that is in no doubt is not asked.

    They are those in most doubt. With `vectors`, each counts for less the more that the earlier ones
    would settle it, as in a Gaussian process.
    """
    rows = np.argsort(-doubt, kind="stable")[: min(CANDIDATES_A_QUESTION * count, np.count_nonzero(doubt))]
    if vectors is None or not len(rows):
        return rows[:count]
    points = unit(vectors[rows].astype(np.float32))
    covariance, doubt, asked = np.exp(points @ points.T - 1), doubt[rows], []
    variance, factors = np.ones(len(rows)), np.zeros((count, len(rows)))
    for turn in range(min(count, len(rows))):
        asked.append(best := int(np.argmax(doubt * variance)))
        factors[turn] = (covariance[best] - factors[:, best] @ factors) / np.sqrt(variance[best] + NOISE)
        variance -= factors[turn] ** 2
        doubt[best] = -1
    return rows[asked]
