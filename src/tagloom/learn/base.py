"""What all of tagloom's supervised estimators share: how they read labels."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from tagloom.labels import UNKNOWN, YES

MOST_SCORES, TINY = 100_000, 1e-300


def label_matrix(y: Any, samples: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the yes/no/unknown matrix, its columns' names, and whether `y` was a matrix."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    if len(y) != samples:
        raise ValueError(f"X has {samples} samples but y has {len(y)}.")
    if y.ndim == 2 and (y.shape[1] > 1 or y.dtype == np.int8):  # to scikit-learn, one column is classes
        labels = y.astype(np.int8)
        if (labels != y).any() or labels.min() < UNKNOWN or labels.max() > YES:
            raise ValueError("A label matrix holds only 1 (yes), 0 (no) and -1 (unknown).")
        return labels, np.arange(y.shape[1]), True
    y = column_or_1d(y, warn=True)
    check_classification_targets(y)
    classes, index = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y has only one class; at least two are needed.")
    return (index[:, None] == np.arange(len(classes))).astype(np.int8), classes, False


def base_rates(labels: np.ndarray) -> np.ndarray:
    """Return each label's frequency where it is known, smoothed so that it is never 0 or 1."""
    return ((labels == YES).sum(axis=0) + 0.5) / ((labels != UNKNOWN).sum(axis=0) + 1)


def _chances(scores: np.ndarray, scaling: np.ndarray, multilabel: bool) -> np.ndarray:
    odds = scaling[0] * scores.astype(float) + scaling[1]
    return expit(odds) if multilabel else softmax(odds, axis=1)


class Tagger(ClassifierMixin, BaseEstimator):
    """A classifier that gives every sample a score for every label.

    `y` is one class for each sample, or a (samples, labels) matrix of 1 (yes), 0 (no) and
    -1 (unknown). Subclasses implement `fit` and `label_scores`.
    """

    _neutral_score = 0.0

    def label_scores(self, X: Any) -> np.ndarray:
        """Score every label for every sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels)
            A higher score means that the label is more likely.
        """
        raise NotImplementedError

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute scores in scikit-learn's convention, in which the decision boundary is at zero.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, in any form that `fit` accepts.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels) or (n_samples,)
            `label_scores`, shifted so that 0 is neutral. If `y` was a vector of two classes, the second
            class's score minus the first's.
        """
        scores = self.label_scores(X) - self._neutral_score
        binary = not self.multilabel_ and len(self.classes_) == 2
        return scores[:, 1] - scores[:, 0] if binary else scores

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class or the labels of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, in any form that `fit` accepts.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            The class with the highest score. If `y` was a matrix, 1 where `decision_function` is
            positive and 0 elsewhere.
        """
        scores = self.label_scores(X)
        if self.multilabel_:
            return (scores > self._neutral_score).astype(int)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate the probability of each class or label.

        Scores are scaled by a logistic fit to those of the training samples, held out where the estimator has
        `left_out_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples, in any form that `fit` accepts.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_labels)
            Each row sums to 1, unless `y` was a matrix: then each label has a probability of its own.
        """
        return _chances(self.label_scores(X), self.scaling_, self.multilabel_).clip(1e-15, 1 - 1e-15)

    def _fit_scaling(self, scores: np.ndarray, labels: np.ndarray) -> None:
        """Fit a slope and an offset. As in Platt's, targets stop short of 0 and 1."""
        rows = slice(None, None, 1 + labels.size // MOST_SCORES)
        scores, known, yes = scores[rows].astype(float), labels[rows] != UNKNOWN, labels[rows] == YES
        doubt = 1 / (np.where(yes, yes.sum(), (known & ~yes).sum()) + 2)
        targets = np.where(yes, 1 - doubt, doubt)
        targets /= 1 if self.multilabel_ else targets.sum(axis=1, keepdims=True)

        def loss(scaling: np.ndarray) -> tuple[float, np.ndarray]:
            chances = _chances(scores, scaling, self.multilabel_)
            surprise = -targets * np.log(chances + TINY) - self.multilabel_ * (1 - targets) * np.log(
                1 - chances + TINY
            )
            errors = (chances - targets) * known
            return (surprise * known).sum(), np.array([np.vdot(errors, scores), errors.sum()])

        self.scaling_ = minimize(loss, [1.0, 0.0], jac=True, bounds=[(1e-3, None), (None, None)], tol=1e-5).x

    def _read_labels(self, y: Any, samples: int) -> np.ndarray:
        labels, self.classes_, self.multilabel_ = label_matrix(y, samples)
        return labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
