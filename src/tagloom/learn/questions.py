"""Choosing the photos whose answers would teach most about a label."""

import numpy as np

from tagloom.learn.normalise import unit

MOST_TELLING = 0.32  # below a half, since a yes is rarer and teaches more than a no
CANDIDATES_A_QUESTION = 6
NOISE = 0.3
ANSWERS_TO_TELL, SETTLED = 20, 0.1  # a label has settled if so many answers moved it by less than this share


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


class Stability:
    """Follows one label from fit to fit. When answers hardly move its probabilities, more would add little."""

    def __init__(self) -> None:
        self._fits: dict[int, np.ndarray] = {}

    def is_moving(self, answers: int, chances: np.ndarray) -> bool | None:
        """Note a fit on so many answers, and compare it with one from some rounds before, if there is one.

        `chances` are 0 or 1 where the user has spoken. Only the photos that may have the label count.
        """
        fits = {
            count: own for count, own in self._fits.items() if count < answers and len(own) == len(chances)
        }
        before = max((count for count in fits if count <= answers - ANSWERS_TO_TELL), default=-1)
        self._fits = {count: own for count, own in fits.items() if count >= before} | {answers: chances}
        if before < 0:
            return None
        both = np.stack([fits[before], chances])
        both = both[:, both.max(axis=0) >= MOST_TELLING]
        return bool(np.abs(both[0] - both[1]).sum() > SETTLED * both.max(axis=0).sum() + 1)
