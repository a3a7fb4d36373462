"""Kernel regression in which every kind of statement has the ridge that it deserves.

Each fit is of what a `prior` score leaves unexplained, for the labels that `own` picks out.
"""

import numpy as np

from tagloom.evidence import Evidence
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.kernels.plateaus import mean_of_best
from tagloom.learn.kernels.solver import Fit, Solver

RIDGES, CHOSEN_ON = (0.05, 0.15, 0.5, 1.5), 1000  # a labelled photo's ridge is the one that fits best
AS_WELL = 0.015
ANSWER_RIDGE = 0.2
FEW_LABELLED = 300
OUTVOTED_RIDGE = 3  # that of a few photos' omissions, where there are far more answers than examples
# An unlabelled photo is a weak no. Together they weigh as much as 50 to 200 photos with a ridge of 1.
UNLABELLED_WEIGHTS, WEIGHT_AN_EXAMPLE, LEAST_UNLABELLED_RIDGE = (50, 200), 10, 4
MOST_WEAK = 3000
# A word's examples are guessed twice: from its name, and then from its name and the first guesses.
GUESSES = (0.7, 1), (0.52, 0.72)
LIKENESS_WEIGHT = 2.5  # likeness to the guessed examples counts so many times as much as the name


def best_ridge(solver: Solver, X: np.ndarray, evidence: Evidence) -> tuple[float, float]:
    """Return the lowest ridge that fits the labelled photos about as well as any, and how well that is.

    Many omissions are noise, which calls for a higher one.
    """
    rows = _some(np.flatnonzero(evidence.labelled), CHOSEN_ON)
    given = evidence.given[rows]
    if not (telling := (given.sum(axis=0) > 1) & ~given.all(axis=0)).any():
        return RIDGES[2], 0
    found = solver.qualities(X[rows], given[:, telling], RIDGES)
    return RIDGES[np.argmax(found >= found.max() - AS_WELL * abs(found.max()))], found.max()


def fit_given(
    solver: Solver, X: np.ndarray, evidence: Evidence, own: np.ndarray, prior: np.ndarray, ridge: float
) -> Fit:
    """Fit labels that the user gives unasked, so that leaving one out counts against it."""
    matrix, examples = evidence.matrix[:, own], evidence.given[:, own].sum(axis=0).mean()
    known, targets = matrix != UNKNOWN, (matrix == YES) - prior
    exact = known.any(axis=1).sum() <= solver.max_exact
    # The low-rank form has one ridge a photo, so there a photo with an answer counts as labelled.
    labelled = evidence.labelled if exact else evidence.labelled | known.any(axis=1)
    sure = known & ~labelled[:, None]
    if labelled.sum() < FEW_LABELLED:
        answers = evidence.answers[own].mean()
        ridge = max(ridge, OUTVOTED_RIDGE * answers / (answers + examples))
        sure |= (evidence.stated[:, own] | (matrix == YES)) & (ridge > ANSWER_RIDGE)
    ridges = np.where(labelled, ridge, _weak_ridge(np.sum(~labelled), examples))
    if (blank := ~known & labelled[:, None]).any():
        targets[blank] += solver.fit(X[labelled], matrix[labelled], ridges[labelled]).left_out[
            blank[labelled]
        ]
    if exact:
        return solver.solve_exact(X, targets, ridges, sure, ANSWER_RIDGE)
    return solver.solve(X, targets, ridges)


def fit_asked(solver: Solver, X: np.ndarray, evidence: Evidence, own: np.ndarray, prior: np.ndarray) -> Fit:
    """Fit labels that are known by their names and from answers alone, which omissions say nothing of.

    The photos that a name fits best are taken for examples first, and answers correct the outcome.
    """
    answered = np.flatnonzero((evidence.matrix[:, own] != UNKNOWN).any(axis=1))
    rows = np.union1d(answered, _some(np.arange(len(X)), MOST_WEAK))
    points, matrix, prior = X[rows], evidence.matrix[rows][:, own], prior[rows]
    ridges, sure = np.full(len(rows), _weak_ridge(len(rows), 0)), matrix != UNKNOWN
    dual, left_out = np.zeros(matrix.shape), np.zeros(matrix.shape, np.float32)
    height = LIKENESS_WEIGHT * np.maximum(mean_of_best(prior), 0)
    for lowest, full in GUESSES if prior.any() else ():
        _, dual, left_out = solver.solve_exact(points, _guesses(prior + left_out, lowest, full), ridges / 2)
        scale = height / np.maximum(mean_of_best(left_out), 1e-3)
        dual, left_out = dual * scale, left_out * scale
    if sure.any():
        residuals = np.where(sure, (matrix == YES) - prior - left_out, 0)
        correction = solver.solve_exact(points, residuals, ridges, sure, ANSWER_RIDGE)
        dual, left_out = dual + correction.dual, left_out + correction.left_out
    scores = solver.regress(X, points, dual)
    scores[rows] = left_out
    return Fit(rows, dual, scores)


def _guesses(scores: np.ndarray, lowest: float, full: float) -> np.ndarray:
    """Return how far each photo is taken for an example."""
    fit = (scores / np.maximum(mean_of_best(scores), 1e-3) - lowest) / (full - lowest)
    return np.clip(fit, 0, 1)


def _weak_ridge(count: int, examples: float) -> float:
    return max(count / np.clip(WEIGHT_AN_EXAMPLE * examples, *UNLABELLED_WEIGHTS), LEAST_UNLABELLED_RIDGE)


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // most))]
