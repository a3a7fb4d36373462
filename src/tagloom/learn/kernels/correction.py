"""Moving one label's probabilities toward some new answers, far sooner than a new fit could."""

import numpy as np
from scipy.special import expit, logit

from tagloom.learn.kernels.solver import Solver
from tagloom.learn.kernels.weighing import ANSWER_RIDGE, UNLABELLED_WEIGHTS
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks

ANSWERED, SUREST = 3.5, 5.5  # the log-odds that a yes stands for, and the most that an answer has to overturn
MOST_ANSWERS, MOST_SETTLED, WEAK = 300, 80, 80
BLOCK = 1024


class Corrector:
    """Regresses what some probabilities get wrong, in log-odds, with the kernel and ridges of a full fit.

    It keeps the photos' vectors centred and in int8, which takes a quarter of the memory.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self._solver = Solver(gamma=1, max_exact=len(vectors), landmarks=0, random_state=0)
        centre = unit(_spread(vectors, 2000).astype(np.float32)).sum(axis=0) / (min(len(vectors), 2000) + 10)
        self._vectors, self._lengths = np.empty_like(vectors), np.empty(len(vectors), np.float32)
        for part in blocks(len(vectors), BLOCK):
            centred = unit(vectors[part].astype(np.float32)) - centre
            centred = np.rint(centred * (127 / np.abs(centred).max(axis=1, keepdims=True)))
            self._vectors[part], self._lengths[part] = centred, np.linalg.norm(centred, axis=1)

    def corrected(
        self, chances: np.ndarray, rows: np.ndarray, yes: np.ndarray, settled: np.ndarray
    ) -> np.ndarray:
        """Return every photo's probability after the answers `yes` about `rows`.

        The `settled` rows had been learned from before, so near them little should change.
        """
        odds = logit(np.clip(chances, 1e-6, 1 - 1e-6))
        rows, yes = _spread(rows, MOST_ANSWERS), _spread(yes, MOST_ANSWERS)
        before = np.clip(odds[rows], -SUREST, SUREST)
        wanted = np.where(yes, np.maximum(before, ANSWERED), np.minimum(before, -ANSWERED))
        sure, weak = np.r_[rows, _spread(settled, MOST_SETTLED)], _spread(np.arange(len(odds)), WEAK)
        points = unit(self._vectors[np.r_[sure, weak]].astype(np.float32))
        ridges = np.r_[np.full(len(sure), ANSWER_RIDGE), np.full(len(weak), WEAK / UNLABELLED_WEIGHTS[0])]
        residuals = np.r_[wanted - before, np.zeros(len(points) - len(rows))]
        dual = self._solver.solve_exact(points, residuals[:, None], ridges).dual[:, 0].astype(np.float32)
        for part in blocks(len(odds), BLOCK):  # the solver's kernel, for unit vectors and in single precision
            cosines = self._vectors[part].astype(np.float32) @ points.T / self._lengths[part, None]
            odds[part] += np.exp(cosines - 1) @ dual
        return expit(odds)


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]
