"""Fuzzy sets."""

from collections.abc import Sequence

from pydantic import Field

from tagloom.rules.partition import FuzzyPartition
from tagloom.steps.base import FittedStep


class Fuzzify(FittedStep):
    """Gives each region's membership in every term."""

    stage = "encode"
    supervised = False

    sets: int = Field(6, ge=2, le=20)
    crisp: bool = False

    def estimator(self) -> FuzzyPartition:
        return FuzzyPartition(self.sets, crisp=self.crisp)

    def column_names(self, model: FuzzyPartition, inputs: Sequence[str] | None) -> Sequence[str]:
        return model.get_feature_names_out(inputs).tolist()
