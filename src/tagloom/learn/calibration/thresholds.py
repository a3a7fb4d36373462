"""The points from which tags are kept."""

import numpy as np

from tagloom.labels import UNKNOWN, YES

# By default a tag must be so likely that nine in ten are right, with room for the errors of calibration.
AIM, LEAST_LIKELY, MOST_LIKELY = 0.925, 0.65, 0.9
UNDERSTATED = 0.15
LEAST_RIGHT = 3  # a threshold needs this many correct held-out tags to count as reaching a precision
PROMISE = 20  # the weight of the mean probability in the estimate of precision, in held-out tags
WRONG_COSTS = 2.5  # a wrong tag costs as much as so many missing ones
FEWEST_TYPICAL = 15
PLAINLY_TYPICAL = 0.7


def likely_threshold(chances: np.ndarray, propensity: float) -> float:
    """Return the lowest threshold, within limits, above which these probabilities have the mean `AIM`.

    How often a label is left out varies between photos, which calibration takes for doubt. So where many
    are left out the probabilities err low, and the aim is lower.
    """
    aim, least = np.array([AIM, LEAST_LIKELY]) - UNDERSTATED * (1 - propensity)
    ranked = np.sort(chances[chances >= least])[::-1]
    spare = np.cumsum(ranked - aim)
    if not len(ranked) or spare[-1] >= 0:
        return float(least) if len(ranked) else MOST_LIKELY
    last = max(int((spare >= 0).sum()), 1)
    return float(min(ranked[last - 1 : last + 1].mean(), MOST_LIKELY))


def precise_thresholds(
    chances: np.ndarray, labels: np.ndarray, credit: np.ndarray, precision: float, lowest: float
) -> np.ndarray:
    """Return each label's lowest threshold at which its held-out tags reach a precision, or infinity.

    A tag that was not given counts as right to the extent of its `credit`. Precision measured on a few
    tags is noisy, so it is shrunk toward their mean probability.
    """
    thresholds, cuts = np.full(labels.shape[1], np.inf), np.linspace(lowest, 0.995, 140)
    for label, (own, truth, worth) in enumerate(zip(chances.T, labels.T, credit.T, strict=True)):
        likely = (own >= lowest) & (truth != UNKNOWN)
        kept, yes = own[likely] >= cuts[:, None], truth[likely] == YES
        count, right = kept.sum(axis=1), kept @ np.where(yes, 1, worth[likely])
        estimate = (right + PROMISE * (kept @ own[likely]) / np.maximum(count, 1)) / (count + PROMISE)
        if (good := (estimate >= precision) & ((kept & yes).sum(axis=1) >= LEAST_RIGHT)).any():
            # No tag below the lowest kept one was observed, so raise the threshold toward that tag.
            thresholds[label] = max(cuts[good][0], min(own[likely][kept[good][0]].min(), precision))
            # Wrong tags below the last right one would spend the allowance and find nothing.
            last_right = own[(truth == YES) & (own >= thresholds[label])].min()
            if (wrong := own[(truth != UNKNOWN) & (own >= thresholds[label]) & (own < last_right)]).size:
                thresholds[label] = (wrong.max() + last_right) / 2
    return thresholds


def least_typical(examples: np.ndarray, unlabelled: np.ndarray, doubt: float) -> float:
    """Return the typicality below which a photo is taken to show none of the labels.

    It is at least the quantile `doubt` of the examples'. If the unlabelled photos were all of the
    examples' kinds, as many of them would lie below any value as the examples suggest. Any excess is
    strangers, and the value rises for as long as it shuts out enough of them to pay for the rest.
    """
    examples, unlabelled = (np.sort(values[np.isfinite(values)]) for values in (examples, unlabelled))
    if len(examples) < FEWEST_TYPICAL:
        return -np.inf
    lower = examples[: len(examples) // 2]
    cuts = np.r_[-np.inf, lower - 1e-3 * np.abs(lower)]
    scale = np.sum(unlabelled >= np.median(examples)) / (len(examples) / 2)
    familiar = np.arange(len(cuts))
    familiar = scale * (familiar + np.sqrt(familiar))
    gain = WRONG_COSTS * (np.searchsorted(unlabelled, cuts) - familiar) - familiar
    doubted = cuts[min(int(doubt * len(examples)), len(lower))]
    if (usual := np.median(examples)) > 0:
        doubted = min(doubted, PLAINLY_TYPICAL * usual)
    return float(max(cuts[gain.argmax()], doubted))
