"""How untypical a photo must be to count as showing none of the labels."""

import numpy as np

FEWEST = 15  # fewer photos do not show how typical their kind is
PLAINLY_TYPICAL = 0.7  # as a share of the examples' median
WRONG_COSTS = 6  # a wrong tag costs as much as so many missing ones
CAUTION = 2  # in standard deviations of a count


def doubted_below(examples: np.ndarray, doubt: float) -> float:
    """Return the examples' quantile `doubt`."""
    examples = examples[np.isfinite(examples)]
    if len(examples) < FEWEST or doubt * len(examples) < 1:
        return -np.inf
    return _sparing(_just_below(np.quantile(examples, doubt, method="lower")), examples)


def strangers_below(examples: np.ndarray, unlabelled: np.ndarray) -> float:
    """Return the cut that best trades strangers shut out against familiar photos lost.

    If the unlabelled photos were all of the examples' kinds, as many of them would lie below any value as
    the examples suggest. Any excess is strangers.
    """
    examples, unlabelled = (np.sort(values[np.isfinite(values)]) for values in (examples, unlabelled))
    if min(len(examples), len(unlabelled)) < FEWEST:
        return -np.inf
    cuts = np.r_[-np.inf, _just_below(examples[: len(examples) // 2])]
    above = np.sum(unlabelled >= np.median(examples))
    scale = (above + np.sqrt(above) + 1) / (len(examples) / 2)
    below = np.arange(len(cuts))
    familiar = scale * (below + CAUTION * np.sqrt(below))
    best = np.argmax(WRONG_COSTS * (np.searchsorted(unlabelled, cuts) - familiar) - familiar)
    return _sparing(cuts[best], examples)


def _sparing(cut: float | np.ndarray, examples: np.ndarray) -> float:
    """Never shut out a plainly typical photo. Examples from one outing are more alike than their kind is."""
    usual = np.median(examples)
    return float(min(float(cut), PLAINLY_TYPICAL * usual) if usual > 0 else cut)


def _just_below(values: np.ndarray) -> np.ndarray:
    """A copy of an example must not fall on the other side by rounding."""
    return values - 1e-3 * np.abs(values)
