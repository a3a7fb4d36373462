"""Putting region features on one scale."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field

from tagloom.bags import Bags
from tagloom.labels import Labels
from tagloom.learn.normalise import unit
from tagloom.learn.whitening import whitening_map
from tagloom.parallel import thread_map
from tagloom.steps.base import Column, FittedStep


class Standardise(FittedStep):
    """Gives each region's features with mean 0 and deviation 1.

    With `components`, gives so many of their principal components, partly whitened and at unit
    length, so that features which vary together do not count twice.
    """

    stage = "encode"
    supervised = False
    sample = 15_000

    components: int | None = Field(None, ge=1)

    def fit(self, model: SimpleNamespace, labels: Labels, regions: Column) -> None:
        rows = Bags.of(regions).rows.astype(np.float32)
        model.mean_, model.scale_ = rows.mean(axis=0), rows.std(axis=0) + np.float32(1e-6)
        if self.components:
            model.axes_ = whitening_map((rows - model.mean_) / model.scale_, 0.35, self.components)[1]

    def apply(self, model: SimpleNamespace, regions: Column) -> Column:
        def standardise(rows: np.ndarray) -> np.ndarray:
            rows = (rows - model.mean_) / model.scale_
            return unit(rows @ model.axes_) if self.components else rows

        return thread_map(standardise, regions, n_jobs=1)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str] | None:
        return None if self.components else inputs
