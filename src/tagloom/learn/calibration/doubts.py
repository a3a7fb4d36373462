"""Labels that are better not predicted, and why."""

import numpy as np

from tagloom.evidence import Evidence
from tagloom.labels import NO, YES

FEW, ALONE, UNSEEN, IMPRECISE = "few", "alone", "unseen", "imprecise"
HELD_BACK = {
    FEW: "too few different examples; give three or more",
    ALONE: "it is on every photo, so there is nothing to tell apart",
    UNSEEN: "its examples do not look alike, so pictures may not show it",
    IMPRECISE: "too little evidence for the precision that you asked",
}
LEAST_AUC, SURE = 0.65, 1.64  # the examples must outscore other photos this often, and beyond chance


def doubts(scores: np.ndarray, evidence: Evidence, min_examples: int) -> list[str]:
    """Return for each label why it is held back, or "". `scores` are held out, and NaN where missing."""

    def doubt(own: np.ndarray, said: np.ndarray, examples: int) -> str:
        if examples < min_examples:
            return FEW
        if (said == YES).all():
            return ALONE
        scored = np.isfinite(own)
        yes = own[scored & (said == YES)]
        if examples < 3 or not len(yes):  # there is nothing to judge by
            return ""
        others = (own[scored & rows] for rows in (said == NO, said != YES))
        return "" if any(_outscore(yes, rest, examples) for rest in others) else UNSEEN

    return list(map(doubt, scores.T, evidence.matrix.T, evidence.independent, strict=True))


def _outscore(examples: np.ndarray, others: np.ndarray, independent: int) -> bool:
    """A Mann-Whitney test, in which a burst counts once."""
    if not len(others):
        return False
    others = np.sort(others)
    auc = np.mean([np.searchsorted(others, examples, side) for side in ("left", "right")]) / len(others)
    return bool(auc >= max(LEAST_AUC, 0.5 + SURE * np.sqrt((1 / independent + 1 / len(others)) / 12)))
