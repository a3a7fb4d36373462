"""Fuzzy sets."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from tagloom.learn.association.partition import FuzzyPartition
from tagloom.steps.base import FittedStep

type Share = Annotated[float, Field(ge=0, le=1)]


class Fuzzify(FittedStep):
    """Gives each region's membership in every term.

    The sets peak at `quantiles`, or else at so many `sets` evenly spaced over the two quantiles of `span`.
    """

    stage = "encode"
    supervised = False

    sets: int = Field(6, ge=2, le=20)
    span: tuple[Share, Share] | None = None
    quantiles: list[Share] | None = Field(None, min_length=2)
    lowest: bool = True
    crisp: bool = False

    def estimator(self) -> FuzzyPartition:
        quantiles = self.quantiles or (self.span and np.linspace(*self.span, self.sets).tolist())
        return FuzzyPartition(self.sets, None, quantiles and sorted(quantiles), self.lowest, self.crisp)

    def column_names(self, model: FuzzyPartition, inputs: Sequence[str] | None) -> Sequence[str]:
        return model.get_feature_names_out(inputs).tolist()
