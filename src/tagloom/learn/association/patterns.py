"""Histograms of pattern sets (Voravuthikunchai, Crémilleux and Jurie 2014)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from tagloom.bags import Bags
from tagloom.errors import NothingLearnedError
from tagloom.learn.association.conditions import Conditions
from tagloom.learn.association.miner import RuleMiner
from tagloom.parallel import thread_map


class PatternCounts(BaseEstimator):
    """Describe a histogram by how many of each class's patterns it shows.

    Each projection is a few dimensions drawn at random, of which an image's `largest` form a
    transaction. Patterns are the item sets that the rule miner finds for a class. The result has
    a column for each projection and class: the share of those patterns that the image shows.
    """

    def __init__(
        self,
        n_projections: int = 200,
        width: int = 24,
        largest: int = 6,
        min_confidence: float = 0.5,
        random_state: Any = 0,
    ) -> None:
        self.n_projections = n_projections
        self.width = width
        self.largest = largest
        self.min_confidence = min_confidence
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Draw the projections and mine each. `y` is a label matrix."""
        random, self.scale_ = np.random.default_rng(self.random_state), X.mean(axis=0) + 1e-12
        used = np.flatnonzero(X.any(axis=0))
        self.projections_ = np.array(
            [random.permutation(used)[: self.width] for _ in range(self.n_projections)]
        )
        self.classes_ = y.shape[1]

        def mine(projection: np.ndarray) -> np.ndarray | None:
            miner = RuleMiner(3, 0.15, 2, self.min_confidence, beam=None, n_jobs=1)
            try:
                return miner.fit(self._transactions(X, projection), y).rules_
            except NothingLearnedError:
                return None

        mined = thread_map(mine, self.projections_)
        self.projections_ = self.projections_[[rules is not None for rules in mined]]
        self.patterns_ = [rules for rules in mined if rules is not None]
        if not self.patterns_:
            raise NothingLearnedError(f"0 patterns: lower min_confidence ({self.min_confidence}).")
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return (images, projections × classes)."""

        def count(number: int) -> np.ndarray:
            items, patterns = self._transactions(X, self.projections_[number]), self.patterns_[number]
            shown = Conditions(Bags.single(items), "product").degrees(patterns["terms"].copy())
            owners = (patterns["label"][:, None] == np.arange(self.classes_)).astype(np.float32)
            return shown.T @ (owners / np.maximum(owners.sum(axis=0), 1))

        return np.hstack(thread_map(count, range(len(self.patterns_))))

    def _transactions(self, X: np.ndarray, projection: np.ndarray) -> np.ndarray:
        values = X[:, projection] / self.scale_[projection]
        bar = np.sort(values, axis=1)[:, -min(self.largest, len(projection)), None]
        return ((values >= bar) & (values > 0)).astype(np.float32)
