"""The points from which tags are kept."""

import numpy as np

from tagloom.labels import UNKNOWN, YES

# By default nine tags in ten must be right. Their probabilities must promise more, as calibration errs.
RIGHT, AIM, LEAST_LIKELY, MOST_LIKELY = 0.9, 0.925, 0.65, 0.95
UNDERSTATED = 0.15
LEAST_RIGHT = 3
PROMISE = 20  # the weight of the mean probability in the estimate of precision, in held-out tags


def likely_threshold(chances: np.ndarray, labels: np.ndarray, propensity: float) -> float:
    """Return the lowest threshold, within limits, above which tags are as likely and as often right as wanted.

    `labels` is unknown where a tag cannot be judged. How often a label is left out varies between photos,
    which calibration takes for doubt. So where many are left out the probabilities err low, and so may the aim.
    """
    aim, least = np.array([AIM, LEAST_LIKELY]) - UNDERSTATED * (1 - propensity)
    cuts, likely = np.linspace(least, MOST_LIKELY, 61), chances >= least
    chances, labels = chances[likely], labels[likely]
    if not len(chances):  # nothing speaks against taking the probabilities at their word
        return RIGHT

    def above(weights: np.ndarray) -> np.ndarray:
        sums = np.bincount(np.searchsorted(cuts, chances, "right") - 1, weights, len(cuts))
        return np.cumsum(sums[::-1])[::-1]

    promised = above(chances) / np.maximum(above(np.ones(len(chances))), 1)
    count = above(labels != UNKNOWN) + PROMISE
    seen = (above(labels == YES) + PROMISE * promised) / count
    enough = (promised >= aim) & (seen - np.sqrt(seen * (1 - seen).clip(0) / count) / 2 >= RIGHT)
    enough |= (promised >= aim) & (count == PROMISE)
    return float(cuts[enough.argmax()] if enough.any() else MOST_LIKELY)


def precise_thresholds(
    chances: np.ndarray, labels: np.ndarray, credit: np.ndarray, precision: float, lowest: float
) -> np.ndarray:
    """Return each label's lowest threshold at which its held-out tags reach a precision, or infinity.

    A tag that was not given counts as right to the extent of its `credit`. Precision measured on a few
    tags is noisy, so it is shrunk toward their mean probability. Too few tags show nothing, even if all are right.
    """
    least_right = max(LEAST_RIGHT, round(1 / (1 - precision)) - 2)  # by Laplace's rule of succession
    thresholds, cuts = np.full(labels.shape[1], np.inf), np.linspace(lowest, 0.995, 140)
    for label, (own, truth, worth) in enumerate(zip(chances.T, labels.T, credit.T, strict=True)):
        likely = (own >= lowest) & (truth != UNKNOWN)
        kept, yes = own[likely] >= cuts[:, None], truth[likely] == YES
        count, right = kept.sum(axis=1), kept @ np.where(yes, 1, worth[likely])
        estimate = (right + PROMISE * (kept @ own[likely]) / np.maximum(count, 1)) / (count + PROMISE)
        if (good := (estimate >= precision) & ((kept & yes).sum(axis=1) >= least_right)).any():
            # No tag below the lowest kept one was observed, so raise the threshold toward that tag.
            thresholds[label] = max(cuts[good][0], min(own[likely][kept[good][0]].min(), precision))
            # Wrong tags below the last right one would lower the precision and find nothing.
            last_right = own[(truth == YES) & (own >= thresholds[label])].min()
            if (wrong := own[(truth != UNKNOWN) & (own >= thresholds[label]) & (own < last_right)]).size:
                thresholds[label] = (wrong.max() + last_right) / 2
    return thresholds
