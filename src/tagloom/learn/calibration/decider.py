"""The last step of every method: probabilities, a ranking of each image's labels, and the tags to keep."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from tagloom.evidence import Evidence
from tagloom.labels import NO, UNKNOWN, parent_pairs
from tagloom.learn.calibration.doubts import IMPRECISE, doubts
from tagloom.learn.calibration.probabilities import LabelCalibrator, given_omission
from tagloom.learn.calibration.ranking import MOST_JUDGED, best_order, priorities
from tagloom.learn.calibration.thresholds import LEAST_LIKELY, likely_threshold, precise_thresholds
from tagloom.learn.calibration.typicality import doubted_below, strangers_below

THOROUGH = 0.8  # from this propensity up, a label that is left out is taken to be absent
LOWEST = 0.35  # whatever precision is asked, a tag less likely than this is not kept
# Strangers are expected more where there are too few unlabelled images to tell how common they are.
USUAL_DOUBT, BLIND_DOUBT, TELLING = 0.05, 0.15, 50
# A bounded score must reach BOUND: less so for a label with examples, and less again if it is often left out.
BOUND, FOR_EXAMPLES, FOR_OMISSIONS, STEEPER = 1.5, 0.4, 1.8, 2


class Decisions(NamedTuple):
    """Three (images, labels) arrays."""

    score: np.ndarray
    rank: np.ndarray
    kept: np.ndarray


class Decider(LabelCalibrator):
    """Calibrates held-out scores, and uses them to choose thresholds and a ranking of the labels.

    Parameters
    ----------
    exclusive : bool or None, default=None
        Whether an image has at most one of the given labels. None means that it has if no image was
        given two and few labels seem to have been left out.
    words : int or None, default=5
        Rank by ``(probability - offset) / frequency ** rarity``, with the offset and rarity that give
        the best mean F1 per label when each image gets this many labels. None ranks by probability.
    own_order : bool, default=False
        Whether to rank by the learner's uncalibrated scores instead, as the published baselines do.
    precision : float or None, default=None
        The share of each label's kept tags that must be right. None keeps the tags that are likely.
    doubt : float or None, default=None
        The share of the examples that is too untypical to be tagged. None chooses it, for exclusive labels.
    bounded : bool, default=False
        Whether the first kind of score has taken unlabelled images into account. Calibration sees the
        labelled ones alone, so it may then lower that score freely but raise it only a little.
    min_examples : int, default=3
        A label with fewer independent examples is held back.
    """

    blend_: np.ndarray  # each learner's share, where the step `calibrate` merges their scores

    def __init__(
        self,
        exclusive: bool | None = None,
        words: int | None = 5,
        own_order: bool = False,
        precision: float | None = None,
        doubt: float | None = None,
        bounded: bool = False,
        min_examples: int = 3,
    ) -> None:
        self.exclusive, self.words, self.own_order = exclusive, words, own_order
        self.precision, self.doubt, self.bounded, self.min_examples = precision, doubt, bounded, min_examples

    def fit(self, X: Any, evidence: Evidence, typical: np.ndarray | None = None, named: Any = False) -> Self:
        """Fit on held-out scores. Labels that are `named` are known to the scores without any example."""
        X, given, chosen = np.atleast_3d(X), evidence.volunteered, evidence.given.sum(axis=1)
        super().fit(X, evidence if self.bounded else evidence.opposed)
        propensity = float(self.propensities_[given].mean()) if given.any() else 1
        exclusive = self.exclusive
        if exclusive is None:
            exclusive = propensity >= THOROUGH and given.sum() > 1 and chosen.max() == 1
        self.rivals_ = given & exclusive
        self.leniency_ = given * (FOR_EXAMPLES + FOR_OMISSIONS * (1 - self.propensities_))

        typical = self._typical(X, typical)
        self.doubts_ = np.where(named, "", doubts(X[..., 0], evidence, self.min_examples)).tolist()
        self._choose_least_typical(X, evidence, typical)
        self._choose_thresholds(X, evidence, typical, propensity)
        self._choose_order(X, evidence)
        self.parents_ = parent_pairs(evidence.names)
        return self

    def decide(self, X: Any, typical: np.ndarray | None = None) -> Decisions:
        """Return probabilities, ranks from 1, and which tags are kept."""
        X = np.atleast_3d(X)
        odds = self.log_odds(X)
        priority = priorities(expit(odds), self.examples_, self.rarity_, self.offset_)
        priority = X[..., 0] if self.own_order else priority
        order = np.argsort(-priority, axis=1, kind="stable")
        rank = np.empty(order.shape, np.int16)
        np.put_along_axis(rank, order, np.arange(1, order.shape[1] + 1), axis=1)
        chances = self._chances(X, odds)
        kept = (chances >= self.thresholds_) & self._eligible(X, self._typical(X, typical), priority)
        for child, parent in self.parents_:
            kept[:, parent] |= kept[:, child] & np.isfinite(self.thresholds_[parent])
        return Decisions(chances.astype(np.float32), rank, kept)

    def _chances(self, X: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """Return each label's probability on an image of which nothing else is known."""
        if self.bounded:
            bound = X[..., 0] + self.leniency_
            odds = np.minimum(odds, bound + STEEPER * np.maximum(bound - BOUND, 0))
        return expit(odds)

    def _typical(self, X: np.ndarray, typical: np.ndarray | None) -> np.ndarray:
        return X[..., 0].max(axis=1, initial=-np.inf) if typical is None else typical

    def _eligible(self, X: np.ndarray, typical: np.ndarray, priority: np.ndarray) -> np.ndarray:
        """What a tag needs besides its probability, whatever precision is asked."""
        best = np.where(self.rivals_, priority, -np.inf).max(axis=1, keepdims=True, initial=-np.inf)
        eligible = ~self.rivals_ | (priority >= best)
        eligible &= (typical >= self.least_typical_)[:, None] | (self.propensities_ == 0)
        return eligible & (X[..., 0] + self.leniency_ >= BOUND) if self.bounded else eligible

    def _choose_least_typical(self, X: np.ndarray, evidence: Evidence, typical: np.ndarray) -> None:
        """Only the photos that would otherwise get a tag are at stake."""
        self.least_typical_, odds = -np.inf, self.log_odds(X)
        likely = self._eligible(X, typical, odds) & (self._chances(X, odds) >= LEAST_LIKELY)
        tagged = (likely & evidence.volunteered).any(axis=1)
        usual = USUAL_DOUBT if np.sum(~evidence.labelled) >= TELLING else BLIND_DOUBT
        doubt = usual * self.rivals_.any() if self.doubt is None else self.doubt
        examples, unlabelled = evidence.given.any(axis=1), ~evidence.labelled
        self.least_typical_ = max(
            doubted_below(typical[examples], doubt),
            strangers_below(typical[tagged & examples], typical[tagged & unlabelled]),
        )

    def _choose_thresholds(
        self, X: np.ndarray, evidence: Evidence, typical: np.ndarray, propensity: float
    ) -> None:
        odds = self.log_odds(X)
        chances = self._chances(X, odds) * self._eligible(X, typical, odds)
        doubted = np.array(self.doubts_, str) != ""
        # Answers are about photos in doubt, so they would understate how many tags are right.
        judged = evidence.labelled[:, None] & evidence.volunteered & (propensity >= THOROUGH)
        truth = np.where(judged, evidence.matrix, np.int8(UNKNOWN))
        likely = likely_threshold(chances[:, ~doubted], truth[:, ~doubted], propensity)
        self.thresholds_ = np.full(chances.shape[1], likely)
        if self.precision:
            omitted = (evidence.matrix == NO) & ~evidence.stated & (propensity < THOROUGH)
            credit = np.where(omitted, given_omission(chances, self.propensities_), 0)
            lowest = likely if self.rivals_.any() else LOWEST
            self.thresholds_ = precise_thresholds(chances, evidence.matrix, credit, self.precision, lowest)
            unreached = zip(self.doubts_, np.isinf(self.thresholds_), strict=True)
            self.doubts_ = [doubt or (IMPRECISE if out else "") for doubt, out in unreached]
        self.thresholds_[doubted] = np.inf

    def _choose_order(self, X: np.ndarray, evidence: Evidence) -> None:
        examples, words = evidence.examples, self.words
        usual = np.median(examples[examples > 0]) if examples.any() else 1
        self.examples_, self.rarity_, self.offset_ = np.where(examples > 0, examples, usual), 0.0, 0.0
        rows = np.flatnonzero(np.isfinite(X).all(axis=2).any(axis=1) & evidence.labelled)[:MOST_JUDGED]
        if words and len(examples) > 2 * words and (evidence.given[rows].sum(axis=1) > 1).any():
            chances = np.nan_to_num(expit(self.log_odds(X[rows])))
            self.rarity_, self.offset_ = best_order(chances, evidence.matrix[rows], self.examples_, words)
