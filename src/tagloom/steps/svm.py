"""Support vector machines."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from tagloom.labels import Labels
from tagloom.learn.kernels.svm import MAX_SAMPLES, SVMTagger
from tagloom.steps.base import Column, ScoringStep, joined


class Svm(ScoringStep):
    """Reads features of a fixed size, joins them, and gives a score for each label."""

    stage = "decide"
    leaves_one_out = True
    limit = MAX_SAMPLES

    kernel: Literal["linear", "intersection", "rbf"] = "linear"
    costs: list[PositiveFloat] = Field([0.1, 0.4, 1.6, 6.4], min_length=1)

    def estimator(self) -> SVMTagger:
        return SVMTagger(self.kernel, self.costs)

    def fit(self, model: Any, labels: Labels, *features: Column) -> None:
        model.fit(joined(features), labels.matrix)
        model.widths_ = [column[0].size for column in features]  # so that reasons can tell them apart

    def apply(self, model: SVMTagger, *features: Column) -> np.ndarray:
        return 4 * model.label_scores(joined(features))

    def left_out(self, model: SVMTagger) -> np.ndarray:
        return 4 * model.left_out_
