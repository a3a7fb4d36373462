"""Measures of tagging and classification. Matrices are (images, labels)."""

import numpy as np

from tagloom.labels import UNKNOWN, YES

BEST_WORDS = 49


def word_counts(given: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return (3, labels) counts of true positives, predicted positives and actual positives.

    Unknown labels are not counted.
    """
    yes = truth == YES
    return np.stack([(given & yes).sum(axis=0), (given & (truth != UNKNOWN)).sum(axis=0), yes.sum(axis=0)])


def annotation_scores(given: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Score a fixed number of words an image, as the annotation literature does.

    Precision and recall are means over the words that occur in `truth`, and F1 comes from the two
    means. `n_plus` counts words with any recall. The 49 best words are those with the best F1.
    """
    counts = word_counts(given, truth)
    right, chosen, true = counts[:, counts[2] > 0]
    precision, recall = right / np.maximum(chosen, 1), right / true
    best = np.argsort(-right / (chosen + true), kind="stable")[:BEST_WORDS]
    return _with_f1(precision.mean(), recall.mean()) | {
        "n_plus": int((right > 0).sum()),
        "best49_precision": float(precision[best].mean()),
        "best49_recall": float(recall[best].mean()),
    }


def kept_scores(kept: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return the kept tags' micro-averaged precision, recall and F1, and the share of untagged images."""
    right, chosen, true = word_counts(kept, truth).sum(axis=1)
    untagged = float(1 - kept.any(axis=1).mean())
    return _with_f1(right / max(chosen, 1), right / max(true, 1)) | {"untagged": untagged}


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """Return the mean precision at each relevant item. Tied items are retrieved together."""
    ranked, hits = np.sort(-scores), np.sort(-scores[relevant])
    return float(np.mean(np.searchsorted(hits, hits, "right") / np.searchsorted(ranked, hits, "right")))


def mean_average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean of the average precision over the words that occur in `truth`."""
    columns = ((s[t != UNKNOWN], t[t != UNKNOWN] == YES) for s, t in zip(scores.T, truth.T, strict=True))
    return float(np.mean([average_precision(s, yes) for s, yes in columns if yes.any()]))


def confusion(best: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Count images by true label (rows) and by first-ranked label (columns)."""
    counts = np.zeros((truth.shape[1],) * 2, int)
    images, labels = np.nonzero(truth == YES)
    np.add.at(counts, (labels, best[images]), 1)
    return counts


def mean_class_accuracy(counts: np.ndarray) -> float:
    """Return the mean recall per class, from a confusion matrix."""
    sizes = counts.sum(axis=1)
    return float(np.mean(counts.diagonal()[sizes > 0] / sizes[sizes > 0]))


def wilson_interval(right: float, total: int, z: float) -> tuple[float, float]:
    """Return the Wilson score interval for a proportion, at z standard deviations."""
    centre = (right + z**2 / 2) / (total + z**2)
    spread = z / (total + z**2) * (right * (total - right) / max(total, 1) + z**2 / 4) ** 0.5
    return centre - spread, centre + spread


def _with_f1(precision: float, recall: float) -> dict[str, float]:
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0
    return {"precision": float(precision), "recall": float(recall), "f1": float(f1)}
