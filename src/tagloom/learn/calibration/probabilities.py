"""From scores to probabilities, even for labels with a handful of examples, many of them left out."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from tagloom.evidence import Evidence
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.calibration.logistic import fit_logistic

MOST_NEGATIVES, PLAINLY_NOT = 200_000, -3  # beyond so many, those that score below this are sampled
LEAST_SLOPE = 0.05
USUAL_SPREAD = 2  # of log-odds
NEVER = -20  # the log-odds of a label with no example and no other evidence
USUAL_PROPENSITY = 1.5  # the logit of the propensity that is assumed until the labels show another
ROUNDS, SETTLED = 8, 0.01  # curves and propensities are fitted in turn, until the latter move less than this
ANSWERED_LABELS, FIRM_SLOPE = 8, 10_000
SUREST = 0.97  # no score is believed beyond this against the user's own labels


class LabelCalibrator:
    """Fits a logistic curve and a propensity for each label, shrunk toward those of similar labels.

    The curve gives the probability that a label applies, and the propensity how often the user then gives
    it. They can be told apart because the share of labelled photos levels off at the propensity.

    Scores have the shape (images, labels), or (images, labels, kinds) for several kinds of evidence. They
    must be held-out scores, and NaN marks a missing one. The prior takes the first kind for log-odds.
    """

    def fit(self, X: Any, evidence: Evidence) -> Self:
        """Fit on held-out scores."""
        scores, given = np.atleast_3d(X), evidence.volunteered
        # A lone example's held-out score came from a model that had no example at all.
        usable = (evidence.matrix != UNKNOWN) & np.isfinite(scores).all(axis=2) & (evidence.examples > given)
        curves = np.zeros((len(given), scores.shape[2] + 2))
        for labels in filter(np.any, (given, ~given)):
            curves[labels] = _curves(scores, evidence, usable & labels, labels)[labels]
        curves[~given & ~usable.any(axis=0)] = np.eye(curves.shape[1])[0]  # a word that is not yet answered
        curves[:, 0] = np.maximum(curves[:, 0], LEAST_SLOPE)
        if scores.shape[2] == 1:
            curves[evidence.examples == 0] = 0, NEVER, 0
        self.slopes_, self.intercepts_ = curves[:, :-2], curves[:, -2]
        self.propensities_ = np.where(given, expit(curves[:, -1]), 0)
        return self

    def log_odds(self, X: Any) -> np.ndarray:
        """Return (images, labels) log-odds."""
        return np.einsum("ilk,lk->il", np.atleast_3d(X), self.slopes_) + self.intercepts_


def given_omission(chances: np.ndarray, propensities: np.ndarray) -> np.ndarray:
    """Return the probability that a label applies although the user left it out."""
    chances = np.where(propensities > 0, np.minimum(chances, SUREST), chances)
    return chances * (1 - propensities) / (1 - chances * propensities)


def _curves(scores: np.ndarray, evidence: Evidence, usable: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's slopes, intercept and logit of propensity."""
    deviations = np.zeros(len(labels))
    for _ in range(ROUNDS):
        shared = _shared_curves(scores, evidence, usable, labels, deviations)
        curves = shared.copy()
        for label in np.flatnonzero(usable.any(axis=0)):
            own = usable[:, label], label
            curves[label] = _own_curve(
                shared[label], scores[own], evidence.matrix[own] == YES, evidence.stated[own]
            )
        moved = np.abs(expit(curves[:, -1]) - expit(shared[:, -1] + deviations))
        deviations = curves[:, -1] - shared[:, -1]
        if np.average(moved, weights=labels * (evidence.examples + 1)) < SETTLED:
            break
    return curves


def _own_curve(shared: np.ndarray, scores: np.ndarray, yes: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """Stretch and shift the shared curve's log-odds, and shift its propensity."""
    X = np.column_stack([scores @ shared[:-2] + shared[-2], np.ones(len(scores))])
    prior, precision, offsets = np.array([1, 0, shared[-1]]), np.diag([36, 4, 2]), np.where(stated, np.inf, 0)
    stretch, shift, propensity = fit_logistic(X, yes, np.ones(len(X)), prior, precision, offsets)
    curve = shared * max(stretch, LEAST_SLOPE)
    curve[-2:] = curve[-2] + shift, propensity
    return curve


def _shared_curves(
    scores: np.ndarray, evidence: Evidence, usable: np.ndarray, labels: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """Fit one propensity, from which labels have these deviations, and a curve that varies with frequency."""
    frequency = np.log(np.maximum(evidence.examples, 2))
    frequency -= frequency[labels].mean()
    stride = max(1, -(-int(usable.sum()) // MOST_NEGATIVES))
    sampled = np.equal.outer(np.arange(len(usable)) % stride, np.arange(len(labels)) % stride)
    whole = (evidence.matrix == YES) | (scores[..., 0] > PLAINLY_NOT)
    if np.sum(usable & whole) > 10 * MOST_NEGATIVES:
        whole = evidence.matrix == YES
    pairs = np.nonzero(usable & (sampled | whole))
    plain = np.column_stack([scores[pairs], np.ones(len(pairs[0]))])
    X, size = np.hstack([plain, plain * frequency[pairs[1], None]]), plain.shape[1]
    yes, weights = evidence.matrix[pairs] == YES, np.where(whole[pairs], 1.0, stride)
    # Answers are about photos in doubt. Those on a few labels would tell the others to doubt too.
    answered = (usable & evidence.stated)[~evidence.labelled].any(axis=0).sum()
    is_answer = evidence.stated[pairs] & ~evidence.labelled[pairs[0]]
    weights[is_answer] *= np.clip(answered / ANSWERED_LABELS - 1, 0, 1)
    offsets = np.where(evidence.stated[pairs], np.inf, deviations[pairs[1]])
    fitted = fit_logistic(X, yes, weights, *_prior(plain, evidence.volunteered[labels].any()), offsets)
    curves = fitted[:size] + frequency[:, None] * fitted[size:-1]
    return np.column_stack([curves, np.full(len(curves), fitted[-1])])


def _prior(plain: np.ndarray, given: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return its mean and precision. Scores that hardly vary are no log-odds, so their slope is left freer.

    Labels that are not `given` have only answers, about photos in doubt. Those show where the curve lies but
    hardly how steep it is, and a slope taken from them would cost the plainest photos their tags.
    """
    size = plain.shape[1]
    mean = np.r_[1, np.zeros(2 * size - 1), USUAL_PROPENSITY]
    precision, change = np.diag([*[4] * (size - 1), 0.25, *[25] * (size - 1), 4, 0.5]), np.eye(len(mean))
    if len(plain):
        belief = np.clip(plain[:, 0].std() / USUAL_SPREAD, 0.01, 1)
        change[0, 0], change[size - 1, 0] = belief, (1 - belief) * plain[:, 0].mean()
    slopes = np.r_[[1] * (size - 1), 0, [1] * (size - 1), 0, 0]
    return mean, change.T @ precision @ change + np.diag(slopes * (0 if given else FIRM_SLOPE))
