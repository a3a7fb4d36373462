"""Pruning rules, and voting with those that remain."""

from typing import Literal

from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from tagloom.labels import Labels
from tagloom.learn.association.tagger import RuleTagger
from tagloom.steps.base import Column, ScoringStep


class PruneRules(ScoringStep):
    """Reads memberships and a miner, and gives each label's log-odds."""

    stage = "decide"

    gain: Literal["exact", "printed", "none"] = "exact"
    min_gain: float = Field(0, ge=0)
    max_rules: int | None = Field(None, ge=1)
    penalty: float = Field(0.3, gt=0)
    smoothing: float = Field(0, ge=0, le=1)

    def estimator(self) -> RuleTagger:
        return RuleTagger(
            None,
            self.gain,
            self.min_gain,
            self.max_rules,
            self.penalty,
            partition=None,
            smoothing=self.smoothing,
        )

    def fit(self, model: RuleTagger, labels: Labels, terms: Column, miner: BaseEstimator) -> None:
        model.set_params(miner=FrozenEstimator(miner)).fit(terms, labels.matrix)

    def figures(self, model: RuleTagger) -> dict[str, float]:
        return {"rules_mined": model.n_mined_, "rules": len(model.rules_)}
