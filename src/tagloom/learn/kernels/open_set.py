"""Kernel regression on a collection in which most photos are unlabelled, and many show none of the labels."""

from typing import NamedTuple, Self

import numpy as np

from tagloom.evidence import Evidence
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.kernels.plateaus import ANSWERS_TO_SETTLE, mean_of_best, plateaus
from tagloom.learn.kernels.solver import BLOCK, Fit, Solver
from tagloom.learn.normalise import unit
from tagloom.parallel import blocks

RIDGES = (0.05, 0.15, 0.5, 1.5)  # a labelled photo's ridge is the one of these that fits best
CHOSEN_ON = 1000
ANSWER_RIDGE = 0.1
OUTVOTED_RIDGE = 3  # that of a few photos' omissions, where there are far more answers than examples
# An unlabelled photo is a weak no. Together they weigh as much as 50 to 200 photos with a ridge of 1.
UNLABELLED_WEIGHTS, WEIGHT_AN_EXAMPLE, LEAST_UNLABELLED_RIDGE = (50, 200), 10, 4
MOST_WEAK = 3000
TEXT_WEIGHT, EXAMPLES_WORTH_A_WORD = 0.4, 8
# A word's examples are guessed twice: from its name, and then from its name and the first guesses.
GUESSES, RIVALRY, LIKENESS_WEIGHT = ((0.65, 1), (0.5, 0.7)), 10, 1.6
SMOOTHING, FEW_LABELLED = 2, 300  # with fewer labelled photos, vectors are drawn toward their neighbours
NEIGHBOURS, PHOTOS_A_NEIGHBOUR = 24, 30
NEAR = 0.4  # neighbours with a lower cosine draw a vector less, so that a stranger stays one
SAME = 0.99999  # vectors with this cosine are one photo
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
        sparseness, plain = _sparseness(evidence), X
        self.smoothing_ = SMOOTHING * sparseness
        self.neighbours_ = min(NEIGHBOURS, len(X) // PHOTOS_A_NEIGHBOUR) if self.smoothing_ else 0
        self.anchors_ = X if self.neighbours_ else X[:0]
        X, given = self.smoothed(X), evidence.volunteered
        self.ridge_ = self.ridge or self._best_ridge(X, evidence)
        self.text_weights_ = TEXT_WEIGHT / (1 + given * evidence.examples / EXAMPLES_WORTH_A_WORD)
        prior = np.zeros(evidence.matrix.shape, np.float32)
        prior += 0 if text is None else self.text_weights_ * text

        kinds = [(given, self._from_labels), (~given, self._from_answers)]
        fits = [(own, learn(X, evidence, own, prior[:, own])) for own, learn in kinds if own.any()]
        self.point_rows_ = np.unique(np.concatenate([[0], *(fit.rows for _, fit in fits)]))
        self.points_, self.point_labels_ = X[self.point_rows_], evidence.matrix[self.point_rows_] == YES
        self.dual_ = np.zeros(self.point_labels_.shape)
        for own, fit in fits:
            self.dual_[np.ix_(np.searchsorted(self.point_rows_, fit.rows), own)] = fit.dual
            prior[:, own] += fit.left_out
        scores, self.unlabelled_ = prior, (evidence.matrix[self.point_rows_] == UNKNOWN).all(axis=1)
        rest = self.point_rows_[self.unlabelled_]
        self.own_pull_ = np.zeros(self.dual_.shape, np.float32)
        if len(rest):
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
        """Add to each vector the mean of its neighbours, so that a few examples stand for their cluster."""
        if not self.neighbours_:
            return X
        means = []
        for part in blocks(len(X), BLOCK):
            cosines = X[part] @ self.anchors_.T
            cosines[cosines > SAME] = -1
            # Weights reach zero at the first photo that is left out, so that rounding cannot tip a score.
            edge = -np.partition(-cosines, self.neighbours_, axis=1)[:, [self.neighbours_]]
            weights = np.maximum(cosines - edge, 0)
            weights /= weights.sum(axis=1, keepdims=True) + 0.01
            near = np.clip(np.einsum("ij,ij->i", weights, cosines) / NEAR, 0, 1) ** 2
            means.append(near[:, None] * (weights @ self.anchors_))
        return unit(X + self.smoothing_ * np.concatenate(means))

    def fading(self, nearest: np.ndarray) -> np.ndarray:
        """Return the factor on a photo's scores: 1 from the usual cosine up, and 0 from half of it down."""
        return np.clip(2 * nearest / self.usual_ - 1, 0, 1)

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

    def _best_ridge(self, X: np.ndarray, evidence: Evidence) -> float:
        """Many omissions are noise, which calls for a higher ridge."""
        rows = _some(np.flatnonzero(evidence.labelled), CHOSEN_ON)
        targets = (evidence.matrix[rows] == YES) & ~evidence.stated[rows]
        telling = (targets.sum(axis=0) > 1) & ~targets.all(axis=0)
        return self.solver.best_ridge(X[rows], targets[:, telling], RIDGES) if telling.any() else RIDGES[2]

    def _from_labels(self, X: np.ndarray, evidence: Evidence, own: np.ndarray, prior: np.ndarray) -> Fit:
        """Fit labels that the user gives unasked, so that leaving one out counts against it."""
        matrix, labelled = evidence.matrix[:, own], evidence.labelled
        few = labelled.sum() < FEW_LABELLED
        known, examples = matrix != UNKNOWN, ((matrix == YES) & labelled[:, None]).sum(axis=0)
        answers = evidence.answers[own].mean()
        ridge = (
            max(self.ridge_, OUTVOTED_RIDGE * answers / (answers + examples.mean())) if few else self.ridge_
        )
        ridges = np.where(labelled, ridge, _weak_ridge(np.sum(~labelled), examples.mean()))
        targets = (matrix == YES) - prior
        if (blank := ~known & labelled[:, None]).any():
            imputed = self.solver.fit(X[labelled], matrix[labelled], ridges[labelled]).left_out
            targets[blank] += imputed[blank[labelled]]
        if known.any(axis=1).sum() > self.solver.max_exact:
            return self.solver.solve(X, targets, ridges)
        sure = known & ~labelled[:, None]
        if few and ridge > ANSWER_RIDGE:
            sure |= evidence.stated[:, own] | (matrix == YES)
        return self.solver.solve_exact(X, targets, ridges, sure, ANSWER_RIDGE)

    def _from_answers(self, X: np.ndarray, evidence: Evidence, own: np.ndarray, prior: np.ndarray) -> Fit:
        """Fit labels that are known by their names and from answers alone, which omissions say nothing of.

        The photos that a name fits best are taken for examples first, and answers correct the outcome.
        """
        matrix = evidence.matrix[:, own]
        rows = np.union1d(
            np.flatnonzero((matrix != UNKNOWN).any(axis=1)), _some(np.arange(len(X)), MOST_WEAK)
        )
        points, matrix, prior = X[rows], matrix[rows], prior[rows]
        ridges, sure = np.full(len(rows), _weak_ridge(len(rows), 0)), matrix != UNKNOWN
        dual, left_out = np.zeros(matrix.shape), np.zeros(matrix.shape, np.float32)
        for lowest, full in GUESSES if prior.any() else ():
            guesses = _guesses(prior + left_out, lowest, full)
            _, dual, left_out = self.solver.solve_exact(points, guesses, ridges / 2)
            scale = (
                LIKENESS_WEIGHT
                * np.maximum(mean_of_best(prior), 0)
                / np.maximum(mean_of_best(left_out), 1e-3)
            )
            dual, left_out = dual * scale, left_out * scale
        if sure.any():
            residuals = np.where(sure, (matrix == YES) - prior - left_out, 0)
            correction = self.solver.solve_exact(points, residuals, ridges, sure, ANSWER_RIDGE)
            dual, left_out = dual + correction.dual, left_out + correction.left_out
        scores = self.solver.regress(X, points, dual)
        scores[rows] = left_out
        return Fit(rows, dual, scores)


def _sparseness(evidence: Evidence) -> float:
    """Return how far, from 0 to 1, labels must lean on clusters. Those that share photos cut across them."""
    labelled, answers = evidence.labelled.sum(), evidence.answers.sum() / max(len(evidence.names), 1)
    several = np.sum(((evidence.matrix == YES) & ~evidence.stated).sum(axis=1) > 1) / max(labelled, 1)
    need = max(0, 1 - labelled / FEW_LABELLED) * max(0, 1 - 2 * several)
    return float(need / (1 + answers / ANSWERS_TO_SETTLE))


def _guesses(scores: np.ndarray, lowest: float, full: float) -> np.ndarray:
    """Return how far each photo is taken for an example. It is less so if another word fits it better."""
    fit = (scores / np.maximum(mean_of_best(scores), 1e-3) - lowest) / (full - lowest)
    return np.clip(fit, 0, 1) * np.exp(RIVALRY * (scores - scores.max(axis=1, keepdims=True)))


def _weak_ridge(count: int, examples: float) -> float:
    return max(count / np.clip(WEIGHT_AN_EXAMPLE * examples, *UNLABELLED_WEIGHTS), LEAST_UNLABELLED_RIDGE)


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // most))]
