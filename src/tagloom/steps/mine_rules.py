"""Mining rules."""

from typing import Any, Literal

from pydantic import Field

from tagloom.errors import NothingLearnedError
from tagloom.labels import Labels
from tagloom.learn.association.miner import RuleMiner
from tagloom.steps.base import Column, FittedStep


class MineRules(FittedStep):
    """Reads memberships and, so as not to join two terms of one feature, the features themselves.

    If it also reads a codebook of concepts, it keeps only the rules that the codebook allows.
    """

    stage = "learn"

    max_terms: int = Field(3, ge=1, le=8)
    min_support: float = Field(0.05, ge=0, le=1)
    min_hits: float = Field(1, ge=0)
    min_confidence: float = Field(0, ge=0, le=1)
    min_lift: float = Field(2, ge=0)
    support_within: Literal["label", "all"] = "label"
    beam: int | None = Field(400, ge=1)
    conjunction: Literal["product", "minimum"] = "product"

    def estimator(self) -> RuleMiner:
        return RuleMiner(**self.model_dump())

    def fit(
        self,
        model: RuleMiner,
        labels: Labels,
        terms: Column,
        features: Column | None = None,
        codebook: Any = None,
    ) -> None:
        if features is not None:
            model.set_params(terms_per_feature=terms[0].shape[-1] // features[0].shape[-1])
        rules = model.fit(terms, labels.matrix).rules_
        if codebook is not None:
            concepts = rules["terms"] // model.terms_per_feature  # padding, being -1, stays as it is
            model.rules_ = rules[codebook.allows(rules["label"], concepts)]
            if not len(model.rules_):
                raise NothingLearnedError(
                    "0 rules: none rests on a part of the photos that carries its label."
                )
