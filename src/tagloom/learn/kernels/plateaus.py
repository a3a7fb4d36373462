"""The score of a photo that plainly shows a label, where most such photos were never given it."""

import numpy as np

from tagloom.evidence import Evidence
from tagloom.labels import YES

BEST, PHOTOS_A_BEST = 5, 30  # a plateau is the mean of so many best scores; of fewer in a small collection
USUAL_RECOGNITION = 0.5  # examples that score less than this share of the plateau make a label doubtful
POOLED = 4  # the other labels' recognition counts as much as so many examples
UNLIKE, ALIKE = 0.03, 0.22  # the mean cosine between the examples of a doubtful label, and of a sound one
UNTESTED = 0.8  # the belief in a lone example, which no other can recognise
ANSWERS_TO_SETTLE = 10


def plateaus(
    scores: np.ndarray, X: np.ndarray, evidence: Evidence, text: np.ndarray | None, sparseness: float
) -> np.ndarray:
    """Estimate each label's plateau from the held-out scores of all photos.

    Any label has best scores, even one that no photo shows. So the plateau is put above them if its own
    examples score poorly or, where it has none, if its name fits no photo well. Answers settle that doubt.
    `sparseness`, from 0 to 1, says how little the labels can check each other. Examples must then also look
    alike, or else what they share is likely their setting.
    """
    # Answers are about photos in doubt, so they count as examples only where there are no others.
    given = (evidence.matrix == YES) & ~(evidence.stated & evidence.volunteered)
    examples, answers = given.sum(axis=0), evidence.answers
    best = np.maximum(mean_of_best(scores, examples * evidence.volunteered), 1e-3)
    belief = np.where(examples == 1, UNTESTED, 0.0)
    if (tested := examples > 1).any():
        count = examples[tested]
        own = (scores * given).sum(axis=0)[tested] / count / best[tested]
        belief[tested] = np.minimum(
            (count * own + POOLED * own.mean()) / (count + POOLED) / USUAL_RECOGNITION, 1
        )
        if sparseness:
            cosines = (np.sum((given[:, tested].T @ X) ** 2, axis=1) - count) / (count * (count - 1))
            belief[tested] *= 1 - sparseness * np.clip((ALIKE - cosines) / (ALIKE - UNLIKE), 0, 1)
    if text is not None:
        belief = np.where(
            evidence.volunteered & (examples > 2), belief, np.maximum(belief, mean_of_best(text))
        )
    belief = np.clip(belief, 0.1, 1)
    belief += (1 - belief) * answers / (answers + ANSWERS_TO_SETTLE)
    # Answers are fitted at 0 and 1, so their scale is about true as it is.
    return np.where(~evidence.volunteered & (answers > 0), np.maximum(best / belief, 0.8), best / belief)


def mean_of_best(scores: np.ndarray, counts: np.ndarray | int = 0) -> np.ndarray:
    """Return the mean of each column's `counts` highest values, or of a few if that is more."""
    least = min(BEST, len(scores) // PHOTOS_A_BEST + 1)
    each = zip(scores.T, np.broadcast_to(np.maximum(counts, least), scores.shape[1]), strict=True)
    return np.array([np.partition(own, -count)[-count:].mean() for own, count in each])
