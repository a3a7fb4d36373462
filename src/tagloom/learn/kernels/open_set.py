"""Kernel regression on a collection in which most photos are unlabelled, and many show none of the labels."""

from typing import NamedTuple, Self

import numpy as np

from tagloom.evidence import Evidence
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.kernels.plateaus import ANSWERS_TO_SETTLE, plateaus
from tagloom.learn.kernels.smoothing import SAME, smoothed
from tagloom.learn.kernels.solver import BLOCK, Fit, Solver
from tagloom.learn.kernels.weighing import FEW_LABELLED, best_ridge, fit_asked, fit_given
from tagloom.parallel import blocks

TEXT_WEIGHT, EXAMPLES_WORTH_A_WORD = 0.3, 8
SMOOTHING, HARM = 2, 0.03
STRANGEST = 0.05  # `usual_` is this quantile of the cosines between a photo and its nearest other
MOST_USUAL = 0.55  # a cap on `usual_`, which bursts would inflate


class Scores(NamedTuple):
    """`plain` estimates the share of like photos that were given a label; `relative` is 1 on its plateau."""

    plain: np.ndarray
    relative: np.ndarray
    nearest: np.ndarray  # the cosine with the nearest training photo


class OpenSetTagger:
    """Regresses each label on unit vectors, with every statement weighed by what it is worth.

    Few of the photos that show a label have been given it, so the regression levels off below 1. That
    plateau is estimated, and scores are taken relative to it. They fade to zero for a photo unlike any
    that was seen. `text`, if given, says from about 0 to 1 how well each label's name fits each photo.
    The regression then fits what that leaves unexplained.
    """

    def __init__(self, solver: Solver, ridge: float | None = None) -> None:
        self.solver, self.ridge = solver, ridge

    def fit(self, X: np.ndarray, evidence: Evidence, text: np.ndarray | None = None) -> Self:
        """Fit all labels. `left_out_` has each photo's scores from a fit without what was said of it."""
        sparseness, plain, given = _sparseness(evidence), X, evidence.volunteered
        self.anchors_, self.smoothing_ = X if sparseness else X[:0], SMOOTHING * sparseness
        ridge, quality = best_ridge(self.solver, X, evidence)
        if sparseness:
            smooth_ridge, smooth_quality = best_ridge(self.solver, X := self.smoothed(X), evidence)
            if smooth_quality < quality - HARM:  # these labels do not follow the clusters
                X, self.anchors_ = plain, X[:0]
            else:
                ridge = smooth_ridge
        self.ridge_ = self.ridge or ridge
        self.text_weights_ = TEXT_WEIGHT / (1 + evidence.given.sum(axis=0) / EXAMPLES_WORTH_A_WORD)
        scores = np.zeros(evidence.matrix.shape, np.float32)
        scores += 0 if text is None else self.text_weights_ * text

        fits = []
        if given.any():
            fits.append((given, fit_given(self.solver, X, evidence, given, scores[:, given], self.ridge_)))
        if not given.all():
            fits.append((~given, fit_asked(self.solver, X, evidence, ~given, scores[:, ~given])))
        self._join(fits, X, evidence)
        for own, fit in fits:
            scores[:, own] += fit.left_out
        if len(rest := self.point_rows_[self.unlabelled_]):
            fitted = self._regress(X[rest], None if text is None else text[rest])
            self.own_pull_[self.unlabelled_] = fitted - scores[rest]

        nearest = self.nearest(X, training=True)[0]
        self.usual_ = float(np.clip(np.quantile(nearest, STRANGEST), 0.1, MOST_USUAL))
        self.plateaus_ = plateaus(scores, plain, evidence, text, sparseness)
        self.left_out_ = self._scores(scores, nearest)
        return self

    def scores(self, X: np.ndarray, text: np.ndarray | None = None) -> Scores:
        """Score any photos. One that served as a weak no is scored as if it had not."""
        X = self.smoothed(X)
        scores, (nearest, served) = self._regress(X, text), self.nearest(X)
        scores[served[0]] -= self.own_pull_[served[1]]
        return self._scores(scores, nearest)

    def smoothed(self, X: np.ndarray) -> np.ndarray:
        """Return photos' vectors as the kernel sees them."""
        return smoothed(X, self.anchors_, self.smoothing_)

    def fading(self, nearest: np.ndarray) -> np.ndarray:
        """Return the factor on a photo's scores: 1 from the usual cosine up, and 0 from half of it down."""
        return np.clip(2 * nearest / self.usual_ - 1, 0, 1)

    def _join(self, fits: list[tuple[np.ndarray, Fit]], X: np.ndarray, evidence: Evidence) -> None:
        """Lay the fits of some labels each over one set of points, which is never empty."""
        self.point_rows_ = np.unique(np.concatenate([[0], *(fit.rows for _, fit in fits)]))
        self.points_, said = X[self.point_rows_], evidence.matrix[self.point_rows_]
        self.point_labels_, self.unlabelled_ = said == YES, (said == UNKNOWN).all(axis=1)
        self.dual_, self.own_pull_ = np.zeros(said.shape), np.zeros(said.shape, np.float32)
        for own, fit in fits:
            self.dual_[np.ix_(np.searchsorted(self.point_rows_, fit.rows), own)] = fit.dual

    def _regress(self, X: np.ndarray, text: np.ndarray | None) -> np.ndarray:
        scores = self.solver.regress(X, self.points_, self.dual_)
        return scores if text is None else scores + self.text_weights_ * text

    def _scores(self, scores: np.ndarray, nearest: np.ndarray) -> Scores:
        faded = scores * self.fading(nearest)[:, None]
        return Scores(faded, faded / self.plateaus_, nearest)

    def nearest(self, X: np.ndarray, training: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each photo's cosine with its nearest other, and which photos are which unlabelled points."""
        nearest, served = [], []
        for part in blocks(len(X), BLOCK):
            cosines = X[part] @ self.points_.T
            rows, points = np.nonzero((cosines > SAME) & self.unlabelled_)
            cosines[rows, points] = -1
            if training:
                cosines[np.arange(part.start, part.stop)[:, None] == self.point_rows_] = -1
            nearest.append(cosines.max(axis=1))
            served.append([part.start + rows, points])
        return np.concatenate(nearest), np.hstack(served)


def _sparseness(evidence: Evidence) -> float:
    """Return how far, from 0 to 1, labels must lean on clusters. Those that share photos cut across them."""
    labelled, answers = evidence.labelled.sum(), evidence.answers.sum() / max(len(evidence.names), 1)
    several = np.sum(evidence.given.sum(axis=1) > 1) / max(labelled, 1)
    need = max(0, 1 - labelled / FEW_LABELLED) * max(0, 1 - 2 * several)
    return float(need / (1 + answers / ANSWERS_TO_SETTLE))
